import json
import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator import workflow
from orchestrator.workflow import glance, journal
from orchestrator.workflow.record import Phase, parse_phase
from sandbox.errors import UsageError
from tests.support.json_values import JSON_VALUES
from tests.support.programs import ROOT
from tests.support.repos import git, make_repo
from tests.workflow.driver import FILES, Driver

FIXTURES = ROOT / "tests/fixtures"
CORRUPTIONS = ["", "{", "[]", '{"active": true}', "\x00\xff", "[" * 5000]


def test_every_transition_is_an_event_with_the_whole_state(phase):
    phase.begin(level=3)
    phase.sign_off(3)
    phase.close()
    stored = json.loads((phase.root / glance.STATE_FILE).read_text())
    phase.ok("reset")
    events = phase.events()
    assert [event["event_type"] for event in events] == [
        *("phase_initialized", "phase_approved", "proof_completed", "audit_recorded", "runtime_recorded"),
        *("human_validation_recorded", "phase_closed", "phase_reset"),
    ]
    assert events[-2]["payload"]["state"] == stored
    assert {(event["schema_version"], event["phase_id"]) for event in events} == {(2, stored["phase_id"])}


def test_rebuild_needs_the_journal_alone_and_survives_a_torn_line(phase):
    phase.write({"notes.txt": "dirty before init"})
    phase.begin(level=1)
    with (phase.root / glance.JOURNAL_FILE).open("a") as file:
        file.write('{"schema_version": 2, "event_')
    phase.sign_off(1)
    state = phase.root / glance.STATE_FILE
    before = state.read_bytes()
    state.unlink()
    assert phase.status()["next_step"] == "rebuild"
    phase.ok("rebuild")
    assert state.read_bytes() == before
    assert phase.close()[0] == 0


@pytest.mark.parametrize("content", [*CORRUPTIONS, None], ids=range(7))
def test_a_corrupt_state_names_its_cures_and_never_blocks_reset(phase, content):
    phase.init()
    state = phase.root / glance.STATE_FILE
    state.unlink()
    state.mkdir() if content is None else state.write_text(content)
    assert "rebuild" in phase.refused("status")
    phase.ok("reset")
    phase.ok("rebuild")
    assert phase.status()["status"] == "none"


def test_rebuild_without_a_snapshot_keeps_the_state(phase):
    phase.init()
    phase.write({glance.JOURNAL_FILE: "garbage\n"})
    assert "no intact snapshot" in phase.refused("rebuild")
    assert phase.status()["active"]


def test_a_journal_of_the_first_release_opens(phase):
    shutil.copytree(FIXTURES / "v1/phase", phase.root / ".claude")
    phase.ok("rebuild")
    state = phase.status()
    assert (state["status"], state["risk_level"], state["human_validator"]) == ("complete", 3, "owner")


def test_the_hashes_of_the_first_release_still_hold(tmp_path):
    phase = Driver(tmp_path.resolve())
    events = (FIXTURES / "v1/phase/phase-log.jsonl").read_text().splitlines(keepends=True)
    phase.write({**FILES, glance.JOURNAL_FILE: "".join(events[:-1])})
    phase.ok("rebuild")
    assert phase.close()[0] == 0


@pytest.fixture
def inherited(tmp_path, monkeypatch):
    """A phase that phases-oss 0.1.0 began and proved, with its edit of src/app.py not yet committed."""
    with monkeypatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
        phase = Driver(make_repo(tmp_path.resolve(), FILES))
    shutil.copytree(FIXTURES / "phases-oss", phase.root / ".claude")
    phase.write({"src/app.py": "VALUE = 2\n", "notes.txt": "older than the phase"})
    for name in ("src/app.py", "notes.txt"):
        os.utime(phase.root / name, (1.6e9, 1.6e9))
    return phase


def test_a_phase_begun_by_phases_oss_carries_on(inherited):
    assert inherited.status()["next_step"] == "audit"
    inherited.ok("audit", "--report", inherited.report())
    git(inherited.root, "add", "src")
    git(inherited.root, "commit", "-qm", "work")
    assert inherited.close("HEAD")[0] == 0
    assert set(inherited.events()[0]["payload"]["state"]) < set(inherited.events()[-1]["payload"]["state"])


def test_an_inherited_proof_is_void_after_a_change(inherited):
    os.utime(inherited.write({"other.py": "changed"}) / "other.py", (4e9, 4e9))
    assert inherited.unmet() == ["proof", "audit", "scope"]


def test_what_the_hooks_use_imports_nothing_heavy(phase):
    phase.init()
    script = (
        "import sys; from orchestrator.workflow import approve, status, stray_changes\n"
        "approve(sys.argv[1], by='prompt'); print(status(sys.argv[1]).next_step, stray_changes(sys.argv[1]))\n"
        "print(sorted({'attrs', 'cattrs', 'anyio', 'trio', 'asyncio', 'click', 'structlog'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, phase.root], text=True) == "prove []\n[]\n"
    assert phase.events()[-1]["payload"]["state"]["approved_by"] == "prompt"


@given(st.sampled_from(Phase._fields), JSON_VALUES)
def test_any_value_in_the_state_is_understood_or_called_corrupt(tmp_path_factory, name, value):
    phase = Driver(tmp_path_factory.mktemp("fuzz"))
    state = json.loads((FIXTURES / "phases-oss/phase-state.json").read_text()) | {name: value}
    phase.write({glance.STATE_FILE: json.dumps(state)})
    try:
        parse_phase(state)
    except ValueError:
        with pytest.raises(UsageError, match="corrupt"):
            workflow.status(phase.root)
    else:
        assert phase.attempt("status")[0] in (0, 2)


@given(
    st.lists(st.binary(max_size=20) | JSON_VALUES.map(lambda value: json.dumps({"payload": {"state": value}}).encode()))
)
def test_junk_in_the_journal_hides_no_snapshot(tmp_path_factory, junk):
    intact = (FIXTURES / "phases-oss/phase-log.jsonl").read_bytes()
    root = Driver(tmp_path_factory.mktemp("fuzz")).write({glance.JOURNAL_FILE: intact + b"\n".join(junk)})
    assert journal.last_state(root).proof_passed
