"""From a reply's text to bytes on disk, with no scanner."""

import os
import signal
import subprocess
import sys

import pytest

from orchestrator.fix import apply, guards
from orchestrator.fix.edits import changes_from
from orchestrator.fix.patch import PatchError, combined, shown_diff
from tests.support.repos import git, make_repo, write_files


def block(path, old, new):
    return f"{path}\n<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n"


def contents(root):
    files = (path for path in root.rglob("*") if ".git" not in path.parts)
    return {str(path.relative_to(root)): path.is_file() and path.read_bytes() for path in files}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a\nb\nc\n", b"a\nB\nB\nc\n"),
        (b"a\r\nb\r\nc\r\n", b"a\r\nB\r\nB\r\nc\r\n"),
        (b"a\nb", b"a\nB\nB"),
        (b"\xef\xbb\xbfb\n", b"\xef\xbb\xbfB\nB\n"),
        (b"# caf\xe9\x0c\nb  \n", b"# caf\xe9\x0c\nB\nB\n"),
        ("\ufeffa\r\nb\r\n".encode("utf-16-le"), "\ufeffa\r\nB\r\nB\r\n".encode("utf-16-le")),
    ],
)
def test_a_file_keeps_its_encoding_and_line_ends(tmp_path, before, after):
    write_files(tmp_path, {"a.py": before})
    [change] = changes_from(block("a.py", "b\n", "B\nB\n"), tmp_path)
    assert change.contents(tmp_path) == (before, after)
    assert "+B" in shown_diff(tmp_path, (change,))


def test_git_makes_the_same_files_from_the_shown_diff(tmp_path):
    files = {"a.py": "".join(f"x{number} = 1\n" for number in range(20)) + "end"}
    ours, theirs = write_files(tmp_path / "ours", files), make_repo(tmp_path / "theirs", files)
    reply = block("a.py", "x0 = 1\n", "") + block("a.py", "end\n", "last\n") + block("new/b.py", "", "b = 1\n")
    changes = changes_from(f"```\n{reply}```", ours)
    (tmp_path / "diff").write_text(shown_diff(ours, changes))
    git(theirs, "apply", tmp_path / "diff")
    apply.apply(ours, changes, tmp_path / "backup")
    assert contents(ours) == contents(theirs)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("Use a parameter.", "whole SEARCH"),
        (block("a.py", "b\n", "c\n") + "a.py\n<<<<<<< SEARCH\na\n", "whole SEARCH"),
        (block("a.py", "a\n", "c\n"), "2 times"),
        (block("a.py", "z\n", "c\n"), "nowhere"),
        (block("a.py", "b\n", "b\n"), "changes nothing"),
        (block("a.py", "", "c\n"), "exists already"),
        (block("a.py", "b\n", 'b = "[REDACTED]"\n'), "looks like a secret"),
        (block("../b.py", "", "c\n"), "not the path"),
        (block(".git/config", "", "c\n"), "not the path"),
        (block("link/b.py", "", "c\n"), "symbolic link"),
        (block("a.py/b.py", "", "c\n"), "cannot be read"),
        (block("d", "", "c\n") + block("d/e", "", "c\n"), "file and for a folder"),
    ],
)
def test_a_reply_that_is_no_patch_is_refused_with_the_reason(tmp_path, reply, reason):
    root = write_files(tmp_path / "root", {"a.py": "a\nb\na\n"})
    (root / "link").symlink_to(tmp_path)
    with pytest.raises(PatchError, match=reason):
        changes_from(reply, root)


def test_a_masked_line_is_matched_and_kept_but_never_shown(tmp_path):
    line = 'password = "{}"\n'
    write_files(tmp_path, {"a.py": line.format("x9Kq2mVv81LpZr") + "b\n"})
    masked = line.format("[REDACTED]")
    changes = changes_from(block("a.py", masked + "b\n", masked + "c\n"), tmp_path)
    assert changes[0].texts(tmp_path)[1] == line.format("x9Kq2mVv81LpZr") + "c\n"
    assert "x9Kq" not in shown_diff(tmp_path, changes) + repr(changes)


TEST = "def test_a():\n    assert a()\n"


@pytest.mark.parametrize(
    ("path", "old", "new", "reason"),
    [
        ("a.py", "f(x)\n", "f(x)  # orchestrate: allow\n", "suppression"),
        ("a.py", "f(x)\n", "f(x)  # nosec\n", "suppression"),
        ("a.js", "f(x)\n", "f(x) // eslint-disable-line\n", "suppression"),
        ("orchestrate.toml", "", "exclude = ['a.py']\n", "suppression"),
        ("pyproject.toml", "[project]\n", "[project]\n[tool.orchestrate]\nexclude = ['a']\n", "suppression"),
        ("app/.gitignore", "", "a.py\n", "suppression"),
        ("tests/test_a.py", TEST, "", "removes or skips"),
        ("tests/test_a.py", TEST, TEST.replace("test_a", "_test_a"), "removes or skips"),
        ("tests/test_a.py", TEST, TEST.replace("assert", "pass\n    # assert"), "removes or skips"),
        ("tests/test_a.py", TEST, "@pytest.mark.skip\n" + TEST, "removes or skips"),
        ("a.test.js", "it('a', f)\nit('b', f)\n", "it('b', f)\n", "removes or skips"),
        ("package.json", '"test": "jest",\n', '"test": "true",\n', "removes or skips"),
        ("src/lib.rs", "#[test]\nfn a() {}\n", "fn a() {}\n", "removes or skips"),
        ("tests/test_a.py", TEST, TEST + TEST.replace("test_a", "test_b"), None),
        ("a.py", "f(x)  # noqa\n", "g(x)  # noqa\n", None),
        ("pyproject.toml", "a = 1\n", "a = 2\n", None),
    ],
)
def test_a_patch_may_neither_silence_a_tool_nor_lose_a_test(tmp_path, path, old, new, reason):
    write_files(tmp_path, {path: old} if old else {})
    changes = changes_from(block(path, old, new), tmp_path)
    if reason:
        with pytest.raises(PatchError, match=reason):
            guards.check(tmp_path, changes)
    else:
        guards.check(tmp_path, changes)


def test_patches_combine_unless_they_change_the_same_lines(tmp_path):
    write_files(tmp_path, {"a.py": "top\na\nb\nc\n"})
    shared = block("a.py", "top\n", "import x\ntop\n")
    one, two, rival = (
        changes_from(shared + block("a.py", f"{a}\n", f"{b}\n"), tmp_path) for a, b in ("aA", "cC", "aZ")
    )
    assert combined([one, two])[0].texts(tmp_path)[1] == "import x\ntop\nA\nb\nC\n"
    with pytest.raises(PatchError, match="same lines"):
        combined([one, rival])


THREE_FILES = block("a.sh", "a\n", "A\n") + block("b/new.py", "", "n\n") + block("c.py", "c\n", "C\n")
KILLED_AT_A_RENAME = """
import os, signal, sys
from pathlib import Path
from orchestrator.fix import apply, edits
root, renames = Path(sys.argv[1]), iter(range(int(sys.argv[2])))
def hook(event, args):
    if event == "os.rename" and Path(args[1]).is_relative_to(root) and next(renames, None) is None:
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(hook)
apply.apply(root, edits.changes_from(sys.argv[3], root), root.with_name("backup"))
"""


@pytest.fixture
def root(tmp_path):
    root = write_files(tmp_path / "root", {"a.sh": "a\n", "c.py": "c\n"})
    (root / "a.sh").chmod(0o755)
    return root


@pytest.mark.parametrize("renames", [0, 2])
def test_an_apply_that_was_killed_is_taken_back_whole(root, renames):
    before = contents(root)
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_A_RENAME, root, str(renames), THREE_FILES], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert contents(root) != before
    assert apply.undo(root, root.with_name("backup")) == []
    assert contents(root) == before
    assert os.access(root / "a.sh", os.X_OK)


def test_nothing_is_applied_if_one_file_has_changed(root):
    changes = changes_from(THREE_FILES, root)
    before = contents(write_files(root, {"c.py": "c\nmine\n"}))
    with pytest.raises(PatchError, match=r"c\.py has changed"):
        apply.apply(root, changes, root.with_name("backup"))
    assert contents(root) == before
