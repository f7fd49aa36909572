"""Finding and parsing a user's skills."""

import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skills_index.document import parse
from skills_index.lookup import MAX_FILE_BYTES, MAX_SUPPORTING_FILES, SkillError, find_skills

TIDY = "---\nname: qa\ndescription: Checks\n---\n\nCafé.\n\n---\n\nSecond.\n"


def write(folder, text="Body.", name="SKILL.md"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


@pytest.fixture
def qa(private_home):
    return lambda *roots, **options: find_skills(["qa"], roots=roots, home=private_home, **options).get("qa")


def test_roots_beat_bundled_which_beats_installed(qa, tmp_path, private_home):
    installed = write(private_home / ".claude/skills/qa")
    mine = write(tmp_path / "plugins/mine/skills/qa")
    assert qa().origin == "bundled"
    assert (qa(prefer_installed=True).origin, qa(bundled=False).path) == ("installed", installed)
    assert (qa(tmp_path).origin, qa(tmp_path, prefer_installed=True).path) == ("root", mine)


def test_an_absent_skill_is_never_substituted(qa, tmp_path):
    write(tmp_path / "qa-extra")
    assert qa(tmp_path, bundled=False) is None


def test_the_first_root_wins_then_folder_names_then_depth(qa, tmp_path):
    declared = write(tmp_path / "one/other", "---\nname: 'Tools:QA'\n---\nBody.")
    second = write(tmp_path / "two/qa")
    assert qa(tmp_path / "one", tmp_path / "two").path == declared
    write(tmp_path / "one/a/b/qa")
    shallow = write(tmp_path / "one/z/qa")
    assert qa(tmp_path / "one").path == shallow
    assert qa(second.parent).path == second


def test_the_newest_version_in_a_plugin_cache_wins(qa, private_home):
    plugin = private_home / ".claude/plugins/cache/market/plugin"
    paths = [write(plugin / version / "skills/qa") for version in ("1.9.0", "1.10.0", "1.2.0")]
    assert qa(bundled=False).path == paths[1]


def test_linked_skills_are_found_and_loops_end(qa, tmp_path):
    write(tmp_path / "elsewhere", "Linked.")
    root = tmp_path / "root"
    root.mkdir()
    for name, destination in {"qa": tmp_path / "elsewhere", "up": tmp_path, "self": root / "self"}.items():
        (root / name).symlink_to(destination)
    assert qa(root).body == "Linked."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_change_nothing(encoding, line_end):
    document = parse(TIDY.replace("\n", line_end).encode(encoding))
    assert (document.name, document.body) == ("qa", "Café.\n\n---\n\nSecond.")


@pytest.mark.parametrize(
    ("front_matter", "name"),
    [
        ("description: Use when: always [really\nname: qa", "qa"),
        ("name: >-\n  two\n  lines\ntools:\n- Read", "two lines"),
        ('name: "qa" # comment', "qa"),
        ("  Name : 'qa'", "qa"),
        ("metadata:\n  name: nested", ""),
        ("", ""),
    ],
)
def test_front_matter_as_people_write_it(front_matter, name):
    document = parse(f"\n--- \n{front_matter}\n---\nBody.".encode())
    assert (document.name, document.body) == (name, "Body.")


@pytest.mark.parametrize("text", ["# Title\n\nBody.", "---\nname: unclosed\nBody.", "---\nA rule above.\n---\nBody."])
def test_without_front_matter_everything_is_body(text):
    assert parse(text.encode()).body == text


@given(st.binary())
def test_any_bytes_give_a_body_that_can_be_sent(data):
    assert b"\r" not in parse(data).body.encode()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_text("---\nname: qa\n---\n\n"), "has no body"),
        (lambda path: path.write_bytes(b"x" * (MAX_FILE_BYTES + 1)), "larger than 1 MiB"),
        (lambda path: path.write_bytes(b"PK\x03\x04\x00\x00zip"), "not text"),
        (lambda path: path.symlink_to("gone"), "No such file"),
        (os.mkfifo, "not a regular file"),
    ],
)
def test_a_broken_skill_is_an_error_only_when_it_wins(qa, tmp_path, spoil, cause):
    (tmp_path / "broken/qa").mkdir(parents=True)
    spoil(tmp_path / "broken/qa/SKILL.md")
    sound = write(tmp_path / "sound/qa")
    assert qa(tmp_path / "sound", tmp_path / "broken").path == sound
    with pytest.raises(SkillError, match=cause):
        qa(tmp_path / "broken")


def test_a_root_must_be_a_folder(qa, tmp_path):
    for root in (tmp_path / "absent", write(tmp_path)):
        with pytest.raises(SkillError, match="name a folder"):
            qa(root)


def test_supporting_files_stay_within_the_skill(qa, tmp_path):
    folder = write(tmp_path / "qa").parent
    guide = write(folder, name="references/guide.md")
    for name in (".env", "nested/SKILL.md", "nested/its-own.md"):
        write(folder, name=name)
    write(folder, "x" * (MAX_FILE_BYTES + 1), "huge.txt")
    os.mkfifo(folder / "pipe")
    (folder / "alias.md").symlink_to(guide)
    (folder / "outside.md").symlink_to(write(tmp_path, name="private.md"))
    (folder / "parent").symlink_to(tmp_path)
    assert qa(tmp_path).supporting_files == (folder / "alias.md", guide)


def test_supporting_files_are_bounded_in_number(qa, tmp_path):
    folder = write(tmp_path / "qa").parent
    for number in range(MAX_SUPPORTING_FILES + 1):
        write(folder, name=f"{number}.md")
    assert len(qa(tmp_path).supporting_files) == MAX_SUPPORTING_FILES


def test_lookup_does_not_import_yaml():
    script = "import sys, skills_index.lookup; print('yaml' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
