import os

import pytest

import orchestrator
from orchestrator.engine import events
from sandbox.base.files import read_regular
from sandbox.stage import remove_tree
from tests.audit.samples import CLEAN, PICKLE, omitted, places
from tests.support.reports import ending
from tests.support.repos import git, make_repo, write_files
from tests.support.scripted_agent import scripted_agent
from workers.contract.exceptions import is_storage_error

FIFOS = [".gitignore", "src/.gitignore", "src/.gitattributes", ".git/refs/heads/main", ".git/objects/info/alternates"]


@pytest.mark.timeout(100)
@pytest.mark.parametrize("name", [*FIFOS, ".git/index", ".git/packed-refs", ".git/HEAD", "orchestrate.toml"])
async def test_a_fifo_where_git_or_we_would_read_stalls_nothing(tmp_path, name):
    make_repo(tmp_path, {"src/requirements.txt": "flask==3.0.0\n"})
    write_files(tmp_path, {"src/requirements.txt": "flask==3.0.1\n"})
    (tmp_path / name).unlink(missing_ok=True)
    os.mkfifo(tmp_path / name)
    report = await orchestrator.run_audit(tmp_path, only=[57, 62])
    assert "src/requirements.txt" in report.coverage.files
    assert omitted(report) == ({} if name.startswith(".git/") else {name: "special_file"})


async def test_what_a_repository_with_no_commit_ignores_is_listed(tmp_path):
    git(write_files(tmp_path, {**CLEAN, ".gitignore": "hidden.py\n", "hidden.py": PICKLE}), "init", "-q")
    assert omitted(await orchestrator.run_audit(tmp_path, only=[7])) == {"hidden.py": "ignored"}


async def test_a_folder_that_is_closed_or_too_deep_is_listed(tmp_path):
    write_files(tmp_path, {"a.py": PICKLE, "node_modules/b.py": PICKLE})
    (tmp_path / "node_modules").chmod(0)
    folder = os.open(tmp_path, os.O_RDONLY)
    for _ in range(300):
        os.mkdir("node_modules" * 2, dir_fd=folder)
        folder, parent = os.open("node_modules" * 2, os.O_RDONLY, dir_fd=folder), folder
        os.close(parent)
    os.close(folder)
    try:
        report = await orchestrator.run_audit(tmp_path, only=[21], strict=True)
    finally:
        (tmp_path / "node_modules").chmod(0o700)
        remove_tree(tmp_path / ("node_modules" * 2))
    assert (report.verdict, places(report)) == ("INCOMPLETE", {("a.py", 5)})
    assert {name[:13] for name in omitted(report)} == {"node_modules/", "node_modulesn"}


async def test_what_workers_may_not_read_is_listed_even_when_root_could(tmp_path):
    write_files(tmp_path, {**CLEAN, "theirs.js": "eval(code);\n", "private/a.js": "eval(code);\n"})
    for name in ("theirs.js", "private"):
        os.chown(tmp_path / name, *[os.geteuid() or 1, -1 if os.geteuid() else 1])
        (tmp_path / name).chmod(0 if os.geteuid() else 0o700)
    report = await orchestrator.run_audit(tmp_path, only=[7])
    (tmp_path / "private").chmod(0o700)
    assert {name.partition("/")[0]: why for name, why in omitted(report).items()} == dict.fromkeys(
        ["private", "theirs.js"], "unreadable"
    )


@pytest.mark.parametrize("table", ["exclude = ['{}']", "[[suppress]]\nreason = 'r'\npath = '{}'"])
async def test_a_pattern_that_would_take_for_ever_to_match_is_refused(tmp_path, table):
    write_files(tmp_path, {"orchestrate.toml": table.format("**/src/**/*_test*.*/**")})
    assert (await orchestrator.run_audit(tmp_path, only=[23])).verdict == "GOOD"
    write_files(tmp_path, {"orchestrate.toml": table.format("*a" * 12 + "b")})
    with pytest.raises(orchestrator.UsageError, match="more than 4 wildcards"):
        await orchestrator.run_audit(tmp_path, only=[7])


def test_a_file_that_is_too_large_to_read_is_not_taken_for_a_full_disk(tmp_path):
    with pytest.raises(OSError, match="larger than") as raised:
        read_regular(write_files(tmp_path, CLEAN) / "add.py", 1)
    assert not is_storage_error(raised.value)


async def test_a_skill_that_vanishes_during_a_run_fails_its_phase_alone(tmp_path):
    skill = write_files(tmp_path / "skills", {"find-bugs/SKILL.md": "Find them."}) / "find-bugs/SKILL.md"
    with scripted_agent() as agent:
        report = await orchestrator.run_audit(
            write_files(tmp_path / "app", CLEAN),
            only=[7, 8],
            skill_root=tmp_path / "skills",
            on_event=lambda event: isinstance(event, events.JobStarted) and skill.unlink(missing_ok=True),
            **agent.keywords,
        )
    assert [ending(report, 7)[0], ending(report, 8)[0]] == ["completed", "failed"]
