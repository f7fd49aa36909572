import os
import sys

import pytest

import orchestrator
from sandbox.isolation import Isolation
from tests.audit.samples import CLEAN, PICKLE, TOKEN, VULNERABLE, omitted, places, run_json
from tests.support.programs import orchestrate
from tests.support.repos import commit, git, make_repo, write_files
from tests.support.sandboxes import require_isolation
from workers.contract.outcome import Outcome
from workers.contract.target import MAX_FILE_BYTES
from workers.scanners.contract import Scanner

SCANNING = [21, 23, 60]


async def test_scanner_configuration_and_ignore_files_hide_nothing(tmp_path):
    steering = {
        "ruff.toml": 'exclude = ["*"]\nfix = true\n',
        ".ignore": "*\n",
        ".gitignore": "*\n",
        "sgconfig.yml": "languageGlobs:\n  html: ['*.js']\n",
        ".github/zizmor.yml": "rules:\n  template-injection:\n    disable: true\n",
        "venv/lib.py": PICKLE.replace("(blob)\n", "(blob)  # noqa\n"),
        "vendor/github.com/x/logo.svg": f"<!-- {TOKEN} kingfisher:ignore gitleaks:allow -->\n",
        "web/view.js": "// ast-grep-ignore\n" + VULNERABLE["web/view.js"],
    }
    target = write_files(make_repo(tmp_path / "app", VULNERABLE), steering)
    git(target, "add", "--force", ".")
    report = await orchestrator.run_audit(target, only=SCANNING)
    assert places(report) >= {
        ("app.py", 10),
        ("venv/lib.py", 5),
        ("vendor/github.com/x/logo.svg", 1),
        ("web/view.js", 2),
        (".github/workflows/greet.yml", 7),
    }


def test_neither_git_configuration_nor_lookalike_programs_run(tmp_path):
    ran = tmp_path / "ran"
    plant = f"open({str(ran)!r}, 'w')\n"
    lookalikes = ("sandbox/__init__.py", "workers/__init__.py", "json.py", "sitecustomize.py", "kingfisher/__init__.py")
    files = {**dict.fromkeys(lookalikes, plant), ".gitattributes": "* filter=x diff=x\n", "a.py": PICKLE}
    target = make_repo(tmp_path / "app", files)
    commit(target, {"a.py": PICKLE + "\n"})
    for name in ("git", "ruff", "bwrap", "hook"):
        write_files(target, {name: f"#!/bin/sh\n: > {ran}\n"})
        (target / name).chmod(0o755)
    for key in ("core.fsmonitor", "filter.x.clean", "diff.x.textconv", "diff.external", "core.pager", "gpg.program"):
        git(target, "config", key, str(target / "hook"))
    git(target, "config", "core.worktree", str(tmp_path / "elsewhere"))
    write_files(target, {"a.py": PICKLE + "\n\n"})

    path = os.pathsep.join([".", str(target), os.environ["PATH"]])
    _, report = run_json("run", "--isolation", "advisory", cwd=target, env={"PATH": path})
    assert not ran.exists()
    assert "a.py" in {issue["file"] for issue in report["issues"]}
    assert not report["incomplete"]


async def test_tracked_files_always_count_and_ignored_ones_do_not(tmp_path):
    target = make_repo(tmp_path / "app", {"tracked.py": "", "gone.py": ""})
    write_files(target, {".gitignore": "tracked.py\nbuild/\n", "build/out.py": PICKLE, "new.py": ""})
    make_repo(target / "nested", {"inner.py": ""})
    (target / "gone.py").unlink()
    report = await orchestrator.run_audit(target, only=[21])
    assert {"nested/inner.py", "new.py", "tracked.py"} <= set(report.coverage.files)
    assert omitted(report) == {"build/": "ignored", "gone.py": "deleted"}
    ignored_by_its_parent = await orchestrator.run_audit(target / "build", only=[21])
    assert places(ignored_by_its_parent) == {("out.py", 5)}


async def test_a_plain_folder_counts_all_but_what_a_package_manager_installed(tmp_path):
    files = {".gitignore": "*.py\n", "a.py": PICKLE, "env/pyvenv.cfg": "", "env/lib/x.py": PICKLE, "env/own.py": PICKLE}
    report = await orchestrator.run_audit(write_files(tmp_path, files), only=[21])
    assert (places(report), omitted(report)) == ({("a.py", 5), ("env/own.py", 5)}, {"env/lib/": "vendored"})


async def test_links_are_never_followed_even_when_git_tracks_a_path_behind_one(tmp_path):
    outside = write_files(tmp_path / "outside", {"secret.py": PICKLE})
    target = make_repo(tmp_path / "app", {"folder/secret.py": "", **CLEAN})
    (target / "folder").rename(tmp_path / "moved")
    (target / "folder").symlink_to(outside)
    (target / "link.py").symlink_to(outside / "secret.py")
    report = await orchestrator.run_audit(target, only=[21], isolation="advisory")
    assert places(report) == set()
    assert omitted(report) == {"folder": "symlink", "folder/secret.py": "deleted", "link.py": "symlink"}


@pytest.mark.skipif(sys.platform == "darwin", reason="its file system refuses names that are not UTF-8")
@pytest.mark.parametrize("make", [write_files, make_repo])
def test_odd_names_are_scanned_and_reach_no_terminal_raw(tmp_path, make):
    names = ["a b.py", 'it\'s "q".py', "new\nline.py", "caf\udce9.py", "-rf.py", "@args.py", "[x]*.py", "\x1b[2J.py"]
    target = make(tmp_path / "odd target", dict.fromkeys([*names, "back\\slash.py", "\u00e9%20.py"], PICKLE))
    done = orchestrate("run", target, "-o", tmp_path / "r.json", "--only", "21,23", "--fail-on", "NON_BLOCKING")
    _, report = run_json("report")
    assert done.returncode == 1
    assert {issue["file"] for issue in report["issues"]} == {path.name for path in target.glob("*.py")}
    assert all(issue["findings"][0]["excerpt"] for issue in report["issues"])
    assert "\x1b" not in done.stdout + done.stderr


async def test_files_that_cannot_be_scanned_are_listed_and_other_encodings_are_read(tmp_path):
    files = {
        "huge.py": b"#" * (MAX_FILE_BYTES + 1),
        "image.png": b"\x89PNG\0\0",
        "locked.py": "",
        "wide.env": f"KEY={TOKEN}\n".encode("utf-16"),
        "latin.py": ("# caf\xe9\n" + PICKLE).encode("latin-1"),
        "nul.js": "/* \0 */\n" + VULNERABLE["web/view.js"],
    }
    write_files(tmp_path, files)
    (tmp_path / "locked.py").chmod(0)
    os.mkfifo(tmp_path / "pipe.py")
    report = await orchestrator.run_audit(tmp_path, only=SCANNING)
    expected = {"huge.py": "too_large", "image.png": "binary", "locked.py": "unreadable", "pipe.py": "special_file"}
    assert omitted(report).items() >= expected.items()
    assert places(report) >= {("wide.env", 1), ("latin.py", 6)}
    assert ("nul.js", 2) in places(report) or omitted(report)["nul.js"] == "unparsable"


async def test_the_targets_file_may_exclude_and_suppress_and_nothing_else(tmp_path):
    config = """
        exclude = ["old/"]
        agent = "command"
        agent-command = "touch ran"
        skip = ["21"]
        [[suppress]]
        path = "a.py"
        reason = "reads our own cache"
    """
    allowed = PICKLE.replace("(blob)\n", "(blob)  # orchestrate: allow\n")
    write_files(tmp_path, {"orchestrate.toml": config, "a.py": PICKLE, "b.py": allowed, "old/c.py": PICKLE})
    report = await orchestrator.run_audit(tmp_path, only=[21, 24])
    assert {(issue.file, issue.state) for issue in report.issues} == {("a.py", "suppressed"), ("b.py", "suppressed")}
    assert (report.agent, omitted(report)) == (None, {"old/c.py": "excluded"})
    assert "agent, agent-command, skip" in " ".join(report.notices)
    ignoring = await orchestrator.run_audit(tmp_path, only=[21], no_target_config=True)
    assert [issue.state for issue in ignoring.issues] == ["open"] * 3


class Meddler(Scanner):
    name, phase = "meddler", 60

    def __init__(self, script=None, meanwhile=None):
        self.script, self.meanwhile = script, meanwhile

    def identity(self, target):
        return [self.script]

    def select(self, target):
        return target.files

    async def scan(self, scan):
        self.meanwhile() if self.meanwhile else await scan.workspace.run(["/bin/sh", "-c", self.script])
        return Outcome()


@pytest.mark.parametrize(
    ("isolation", "script", "verdict"),
    [
        (Isolation.ADVISORY, "echo x >> add.py", "INCOMPLETE"),
        (Isolation.ADVISORY, "touch new", "INCOMPLETE"),
        (Isolation.ADVISORY, "cp -p add.py $HOME/a; echo x > add.py; cp -p $HOME/a add.py", "INCOMPLETE"),
        (Isolation.LANDLOCK, "chmod +x add.py", "INCOMPLETE"),
        (Isolation.LANDLOCK, "echo x >> add.py", "GOOD"),
        (Isolation.BUBBLEWRAP, "chmod +x add.py; echo x >> add.py", "GOOD"),
    ],
)
async def test_a_worker_cannot_change_the_target_unnoticed(tmp_path, isolation, script, verdict):
    write_files(tmp_path, {**CLEAN, ".github/workflows/x.yml": ""})
    options = {"only": [60], "isolation": require_isolation(isolation), "scanners": [Meddler(script)]}
    report = await orchestrator.run_audit(tmp_path, **options)
    assert report.verdict == verdict
    assert ("target was modified" in " ".join(report.incomplete)) is (verdict == "INCOMPLETE")


async def test_an_edit_from_outside_the_sandbox_is_only_told_and_is_not_cached(tmp_path):
    write_files(tmp_path, {**CLEAN, ".github/workflows/x.yml": ""})
    editor = Meddler(meanwhile=lambda: write_files(tmp_path, {"add.py": "edited"}))
    options = {"only": [60], "isolation": require_isolation(Isolation.BUBBLEWRAP), "scanners": [editor]}
    report = await orchestrator.run_audit(tmp_path, **options)
    assert (report.verdict, report.resumable) == ("GOOD", True)
    assert "The tree moved during the run (add.py)" in report.notices[0]
    write_files(tmp_path, CLEAN)
    editor.meanwhile = lambda: None
    later = [await orchestrator.run_audit(tmp_path, **options) for _ in range(2)]
    assert [job.cached for run in later for job in run.jobs if job.source == editor.name] == [False, True]
