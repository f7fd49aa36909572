import json
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.engine import events
from orchestrator.engine.cache import ResultCache
from orchestrator.engine.journal import decode, encode
from orchestrator.engine.run import create_run, hold_run
from orchestrator.engine.state import Stop
from orchestrator.engine.store import Store
from sandbox.base.errors import UsageError
from workers.contract.finding import Finding, Severity
from workers.contract.outcome import Outcome

FINDING = Finding(title="t\n\x1b", severity=Severity.UGLY, file="caf\udce9.py", line=3)
RESULT = events.JobFinished(job="j", source="s", key="k", outcome=Outcome(findings=(FINDING,), artifacts=("a.json",)))


@pytest.fixture
def folder(tmp_path):
    store = Store(tmp_path)
    store.prepare()
    return create_run(store, kind="audit", target="/t", notes={"settings": {"jobs": 3}})


def test_an_event_survives_with_a_file_name_that_is_not_utf8():
    assert decode(encode(RESULT)) == RESULT
    assert json.loads(encode(RESULT))["v"] == 1


@given(st.data())
def test_a_changed_or_cut_line_is_never_taken_for_an_event(data):
    line = bytearray(encode(RESULT)[:-1])
    position = data.draw(st.integers(0, len(line) - 1))
    assert decode(bytes(line[:position])) is None
    line[position] ^= data.draw(st.integers(1, 255))
    assert decode(bytes(line)) is None


def sealed(record):
    body = json.dumps(record).encode()[:-1]
    return body + b',"crc":"%08x"}\n' % zlib.crc32(body)


json_values = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["job", "outcome", "at", "usage"]), inner)
    ),
)


@given(st.sampled_from([*events.EVENT_TYPES, "unknown"]), json_values)
def test_any_well_sealed_line_is_an_event_or_nothing(name, body):
    assert isinstance(decode(sealed({"v": 1, "type": name, "event": body})), events.Event | None)


def test_a_newer_format_asks_for_an_upgrade():
    with pytest.raises(UsageError, match="upgrade"):
        decode(sealed({"v": 2, "type": "attempt_ended", "event": {}}))


@pytest.mark.parametrize("lost_bytes", [1, 2, 40])
async def test_a_torn_last_line_is_tolerated_and_later_lines_are_whole(folder, lost_bytes):
    with folder.journal.open("ab") as file:
        file.write(encode(RESULT)[:-lost_bytes])
    with hold_run(folder) as run:
        run.note("later", 1)
    state = folder.load()
    assert (state.notes["later"], state.notices) == (1, {})
    assert ("j" in state.results) is (lost_bytes == 1)


def test_damage_in_the_middle_costs_that_line_alone_and_is_reported(folder):
    with folder.journal.open("ab") as file:
        file.write(encode(RESULT).replace(b"UGLY", b"NOTE") + encode(events.Noted(topic="later", value=1)))
    state = folder.load()
    assert (state.results, state.notes["later"]) == ({}, 1)
    assert "Line 3 of the journal is damaged" in next(iter(state.notices))


async def test_a_second_holder_is_refused(folder):
    with hold_run(folder):
        assert folder.is_live
        with pytest.raises(UsageError, match="in use by another process"), hold_run(folder):
            pass
    assert not folder.is_live


async def test_the_reason_for_stopping_only_escalates_until_the_next_attempt(folder):
    with hold_run(folder) as run:
        for reason in (Stop.BUDGET, Stop.UGLY, Stop.INTERRUPTED):
            run.stop(reason)
        assert run.state.stop is folder.load().stop is Stop.UGLY
        run.record(events.AttemptStarted())
        assert folder.load().stop is None


@pytest.mark.parametrize("damaged", [None, "k", "k.a.json"])
def test_the_cache_restores_artifacts_and_treats_damage_as_a_miss(tmp_path, damaged):
    cache = ResultCache(tmp_path / "cache")
    (tmp_path / "a.json").write_text("content")
    cache.put(RESULT, tmp_path)
    if damaged:
        (cache.folder / damaged).write_bytes((cache.folder / damaged).read_bytes()[:-3] + b"xyz")
        assert cache.get("k", tmp_path / "new") is None
    else:
        assert cache.get("k", tmp_path / "new") == RESULT.outcome
        assert (tmp_path / "new/a.json").read_text() == "content"
