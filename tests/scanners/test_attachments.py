"""Typed records on an outcome keep the stored form that released journals have."""

from workers.contract.attachments import AbsentSignal, ExaminedBy, Links
from workers.contract.outcome import Outcome
from workers.contract.records import converter, to_json


def test_records_are_read_from_a_released_journals_outcome():
    stored = converter.loads('{"data": {"links": [["a", "b"]], "examined_by": {"tool": ["x.py"]}}}', Outcome)
    assert stored.attached(Links).links == (("a", "b"),)
    assert stored.attached(ExaminedBy).examined_by == {"tool": ["x.py"]}
    assert stored.attached(AbsentSignal).signal is None


def test_a_record_replaces_only_its_own_kind_and_survives_the_journal():
    outcome = Outcome.signal_absent("api").attach(Links((("a", "b"),)))
    assert converter.loads(to_json(outcome), Outcome) == outcome
    assert outcome.attach(Links()) == Outcome.signal_absent("api")
