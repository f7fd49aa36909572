"""The parts of the workflow that the hooks call."""

import json
import subprocess
import sys

import pytest

from orchestrator.workflow import paths
from orchestrator.workflow.paths import is_allowed
from tests.support.repos import write_files

OPEN = {"active": True, "status": "active", "objective": "x", "proof_command": "make", "files_allowed": ["a"]}


@pytest.mark.parametrize(
    ("entry", "covered", "not_covered"),
    [
        ("a.py", "a.py", "sub/a.py"),
        ("src", "src/deep/a.py", "src2/a.py"),
        ("./src/", "src/a.py", "src/../a.py"),
        ("src/*.py", "src/.a.py", "src/deep/a.py"),
        ("src/**/*.py", "src/a.py", "src/deep/a.txt"),
        ("**/test_?.py", "a/b/test_1.py", "a/test_12.py"),
        ("app/[id]/*.tsx", "app/[id]/page.tsx", "app/x/page.tsx"),
        (".", "anything", ".claude/phase-state.json"),
        ("", ".claude/phase-reviews/r.md", "anything"),
    ],
)
def test_files_folders_and_globs(entry, covered, not_covered):
    assert is_allowed(covered, [entry])
    assert not is_allowed(not_covered, [entry])


def test_finding_a_phase_honours_the_escape_hatch_and_ignores_the_home_folder(private_home):
    project = write_files(private_home / "project", {paths.STATE_FILE: json.dumps(OPEN)})
    write_files(private_home, {paths.STATE_FILE: json.dumps(OPEN)})
    assert paths.find_root(str(project / "not/yet/there.py")) == str(project.resolve())
    assert paths.find_root(str(private_home / "elsewhere")) is None
    assert paths.read_open_phase(str(project)) == OPEN
    write_files(project, {paths.ESCAPE_HATCH: ""})
    assert paths.read_open_phase(str(project)) is None


def test_what_the_hooks_use_imports_nothing_heavy(phase):
    phase.init()
    script = (
        "import sys; from orchestrator.workflow import progress, steps\n"
        "steps.approve(sys.argv[1], by='prompt'); print(progress.status(sys.argv[1]).next_step)\n"
        "print(sorted({'attrs', 'cattrs', 'anyio', 'trio', 'asyncio', 'click', 'structlog'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, phase.root], text=True) == "prove\n[]\n"
    assert phase.events()[-1]["payload"]["state"]["approved_by"] == "prompt"
