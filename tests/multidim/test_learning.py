"""`learn`, its store, and the neutrality guard."""

import json
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator import multidim
from orchestrator.multidim.phases_oss import their_store_path
from orchestrator.multidim.store import store_path
from orchestrator.multidim.tools import TOOLS, call
from tests.support.json_values import JSON_VALUES
from tests.support.programs import ROOT

TRAP = {"statement": "Totals were rounded twice", "mandatory_question": "Where is it rounded?", "triggers": ["refund"]}


def test_a_learned_context_routes_and_its_traps_trigger():
    assert multidim.learn("billing", keywords=["invoice"], traps=[TRAP])["change"] == "created"
    assert multidim.analyze("Invoicing refunded orders")["mandatory_questions"] == ["Where is it rounded?"]
    assert multidim.analyze("Invoicing new orders")["learned_traps"] == []


def test_axes_merge_by_name_and_traps_by_id_or_statement():
    first = multidim.learn("billing", axes=[{"name": "Tax", "question": "Which?", "sublenses": ["VAT"]}], traps=[TRAP])
    multidim.learn("Billing", axes=[{"name": "tax", "sublenses": ["vat", "Duty"]}], traps=[TRAP | {"severity": "high"}])
    assert multidim.analyze("a refund", context="billing")["learned_traps"][0]["severity"] == "high"
    retired = TRAP | {"statement": "Reworded", "trap_id": first["traps"][0]["trap_id"], "active": False}
    last = multidim.learn("billing", traps=[retired])
    assert last["axes"] == [{"name": "Tax", "question": "Which?", "sublenses": ["VAT", "Duty"]}]
    assert [trap["statement"] for trap in last["traps"]] == ["Reworded"]
    assert multidim.analyze("a refund", context="billing")["learned_traps"] == []


def test_learning_the_same_twice_changes_nothing():
    multidim.learn("billing", keywords=["invoice"], traps=[TRAP])
    before = store_path().read_bytes()
    assert multidim.learn("billing", keywords=["invoice"], traps=[TRAP])["change"] == "unchanged"
    assert store_path().read_bytes() == before


@pytest.mark.parametrize(
    ("lesson", "named"),
    [
        ({"context": "This is a sentence."}, "cannot name"),
        ({"context": "one two three four five"}, "cannot name"),
        ({"context": "x" * 41}, "cannot name"),
        ({"keywords": "invoice"}, "keywords"),
        ({"axes": [{"question": "Why?"}]}, r"axes\[0\].name"),
        ({"traps": [TRAP | {"severity": "dire"}]}, "severity"),
        ({"traps": [TRAP | {"triggers": []}]}, "trigger"),
    ],
)
def test_a_bad_lesson_is_refused_by_name(lesson, named):
    with pytest.raises(multidim.MultidimError, match=named):
        multidim.learn(**{"context": "billing"} | lesson)
    assert not store_path().exists()


@pytest.mark.parametrize(
    "lesson",
    [{"context": "ÀCME"}, {"keywords": ["myAcmeClient"]}, {"traps": [TRAP | {"statement": "Blue-Sky fell over"}]}],
)
def test_forbidden_terms_are_not_learned(lesson, monkeypatch):
    monkeypatch.setenv("PHASES_OSS_EXTRA_FORBIDDEN", "acme, blue sky,")
    with pytest.raises(multidim.MultidimError, match="PHASES_OSS_EXTRA_FORBIDDEN"):
        multidim.learn(**{"context": "billing"} | lesson)
    assert not store_path().exists()


def test_terms_forbidden_later_leave_the_library(monkeypatch):
    multidim.learn("billing", keywords=["acme", "invoice"])
    monkeypatch.setenv("PHASES_OSS_EXTRA_FORBIDDEN", "acme,deadlock")
    listing = call("multidim_contexts", {}).lower()
    assert [word for word in ("acme", "deadlock", "invoice", "mutex") if word in listing] == ["invoice", "mutex"]


def test_processes_that_learn_at_once_lose_nothing():
    script = "from orchestrator.multidim import learn\nfor n in range(8): learn('a', keywords=[f'%s{n}'])"
    learners = [subprocess.Popen([sys.executable, "-c", script % prefix]) for prefix in "xyz"]
    assert [learner.wait() for learner in learners] == [0, 0, 0]
    assert len(multidim.contexts()[-1]["keywords"]) == 24


@pytest.mark.parametrize(
    ("content", "named"),
    [("{", "corrupt"), ("[]", "corrupt"), ('{"version": 1, "lessons": [3]}', "corrupt"), ('{"version": 2}', "upgrade")],
)
def test_an_unusable_store_is_reported_and_kept(content, named):
    store_path().parent.mkdir(parents=True)
    store_path().write_text(content)
    with pytest.raises(multidim.MultidimError, match=named):
        multidim.learn("billing")
    assert store_path().read_text() == content


def test_a_store_of_the_first_release_opens():
    store_path().parent.mkdir(parents=True)
    shutil.copy(ROOT / "tests/fixtures/v1/multidim/store.json", store_path())
    frame = multidim.analyze("refund an invoice")
    assert frame["mandatory_questions"] == ["Who keeps the half cent?", "Where is the total rounded?"]


@given(st.data())
def test_any_arguments_get_an_answer_or_a_named_error(data):
    name = data.draw(st.sampled_from(sorted(TOOLS)))
    keys = st.sampled_from([*TOOLS[name].schema["properties"], "other"])
    try:
        answer = call(name, data.draw(st.dictionaries(keys, JSON_VALUES, max_size=2)))
    except multidim.MultidimError as error:
        answer = str(error)
    assert answer


def test_what_phases_oss_learned_is_imported_once_without_what_it_came_with(caplog):
    trap = TRAP | {"trap_id": "trap_billing_1", "source": "explicit_learning", "schema_version": 1}
    billing = {"name": "billing", "keywords": ["invoice"], "axes": [{"name": "Tax"}], "traps": [trap]}
    axes = [{"name": "Reader", "question": "Their wording"}, {"name": "Legal"}]
    writing = {"name": "technical_writing", "keywords": ["report", "almanac"], "axes": axes}
    their_store_path().parent.mkdir(parents=True)
    their_store_path().write_text(json.dumps({"version": 1, "contexts": [writing, billing]}))
    assert multidim.analyze("Invoicing refunded orders")["mandatory_questions"] == ["Where is it rounded?"]
    multidim.learn("billing", traps=[TRAP | {"active": False}])
    stored = store_path().read_text()
    assert multidim.analyze("Invoicing refunded orders")["mandatory_questions"] == []
    assert store_path().read_text() == stored
    assert [word for word in ("almanac", "Legal", "report", "wording") if word in stored] == ["almanac", "Legal"]
    their_store_path().write_text("[")
    assert multidim.contexts()[-1]["name"] == "billing"
    assert "Nothing was imported" in caplog.text
