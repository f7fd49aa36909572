"""The state file and the journal: what they hold, and recovery when they are damaged."""

import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.workflow import journal, paths, progress
from orchestrator.workflow.record import Phase, parse_phase
from sandbox.base.errors import UsageError
from tests.support.json_values import JSON_VALUES
from tests.workflow.driver import FIXTURES, Driver

CORRUPTIONS = ["", "{", "[]", '{"active": true}', "\x00\xff", "[" * 5000]


def test_every_transition_is_an_event_with_the_whole_state(phase):
    phase.begin(level=3)
    phase.sign_off(3)
    phase.close()
    stored = json.loads((phase.root / paths.STATE_FILE).read_text())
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
    with (phase.root / paths.JOURNAL_FILE).open("a") as file:
        file.write('{"schema_version": 2, "event_')
    phase.sign_off(1)
    state = phase.root / paths.STATE_FILE
    before = state.read_bytes()
    state.unlink()
    assert phase.status()["next_step"] == "rebuild"
    assert "rebuild" in phase.refused("prove")
    phase.ok("rebuild")
    assert state.read_bytes() == before
    assert phase.close()[0] == 0


@pytest.mark.parametrize("content", [*CORRUPTIONS, None], ids=range(7))
def test_a_corrupt_state_names_its_cures_and_never_blocks_reset(phase, content):
    phase.init()
    state = phase.root / paths.STATE_FILE
    state.unlink()
    if content is None:
        state.mkdir()
    else:
        state.write_text(content)
    assert "rebuild" in phase.refused("status")
    phase.ok("reset")
    phase.ok("rebuild")
    assert phase.status()["status"] == "none"


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_a_journal_that_is_no_file_is_named(phase, make):
    phase.init()
    (phase.root / paths.JOURNAL_FILE).unlink()
    make(phase.root / paths.JOURNAL_FILE)
    assert "cannot read .claude/phase-log.jsonl" in phase.refused("status")


def test_rebuild_without_a_snapshot_keeps_the_state(phase):
    phase.init()
    phase.write({paths.JOURNAL_FILE: "garbage\n"})
    assert "no intact snapshot" in phase.refused("rebuild")
    assert phase.status()["active"]


@given(st.sampled_from(Phase._fields), JSON_VALUES)
def test_any_value_in_the_state_is_understood_or_called_corrupt(tmp_path_factory, name, value):
    phase = Driver(tmp_path_factory.mktemp("fuzz"))
    state = json.loads((FIXTURES / "phases-oss/phase-state.json").read_text()) | {name: value}
    phase.write({paths.STATE_FILE: json.dumps(state)})
    try:
        parse_phase(state)
    except ValueError:
        with pytest.raises(UsageError, match="corrupt"):
            progress.status(phase.root)
    else:
        assert phase.attempt("status")[0] in (0, 2)


@given(
    st.lists(st.binary(max_size=20) | JSON_VALUES.map(lambda value: json.dumps({"payload": {"state": value}}).encode()))
)
def test_junk_in_the_journal_hides_no_snapshot(tmp_path_factory, junk):
    intact = (FIXTURES / "phases-oss/phase-log.jsonl").read_bytes()
    root = Driver(tmp_path_factory.mktemp("fuzz")).write({paths.JOURNAL_FILE: intact + b"\n".join(junk)})
    assert journal.last_state(root).proof_passed
