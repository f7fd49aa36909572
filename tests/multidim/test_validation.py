"""Judging a filled analysis against its frame."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator import multidim
from orchestrator.multidim.frames import frame_hash
from tests.multidim.filled import SUBJECT, filled
from tests.support.json_values import JSON_VALUES

TRAP = {"statement": "A rollback lost rows", "mandatory_question": "How is it undone?", "triggers": ["order"]}


def problems(analysis, depth="full"):
    result = multidim.validate(multidim.analyze(SUBJECT, depth=depth), analysis)
    return {(r["section"], r["verdict"], code) for r in result["section_results"] for code in r["error_codes"]}


def alternatives(*statements):
    return [{"alternative_id": f"A{number}", "statement": text} for number, text in enumerate(statements)]


def fact(statement, fact_id="F1"):
    return [{"fact_id": fact_id, "statement": statement}]


def hypotheses(count):
    extra = [{"hypothesis_id": f"X{n}", "statement": f"Shard number {n} is slow."} for n in range(1, count)]
    return filled()["hypotheses"] + extra


def risk(**changes):
    return [filled()["second_order_risks"][0] | changes]


@pytest.mark.parametrize("depth", ["core", "deep", "full"])
def test_a_real_analysis_is_accepted(depth):
    frame = multidim.analyze(SUBJECT, depth=depth)
    result = multidim.validate(frame, filled())
    assert (result["verdict"], result["frame_hash"]) == ("ACCEPT", frame["frame_hash"])
    assert [section["section"] for section in result["section_results"]] == frame["required_sections"]


@pytest.mark.parametrize(
    ("section", "value", "verdict", "code"),
    [
        ("contradictions", [], "REJECT", "SECTION_MISSING"),
        ("contradictions", "none", "REJECT", "SECTION_INVALID_TYPE"),
        ("facts", [{"fact_id": "F1"}], "REJECT", "ITEM_FIELDS_MISSING"),
        ("cross_talk", {"tensions": [], "blind_spots": "Nobody asked"}, "REJECT", "SECTION_FIELDS_MISSING"),
        ("facts", fact("One thing") + fact("Another thing"), "REJECT", "DUPLICATE_ID"),
        *[("facts", fact(thin), "REJECT", "TEXT_TOO_THIN") for thin in ("x", "stuff", "N/A", "ok ok ok", "fact 1")],
        ("facts", fact("It depends. Follow best practices. Rows matter."), "REJECT", "GENERIC_DENSITY"),
        ("facts", fact("It depends on the row count. There are many rows."), "WARNING", "GENERIC_DENSITY"),
        ("hypotheses", hypotheses(2), "REJECT", "FALSIFICATION_REQUIRED"),
        ("alternatives", alternatives("Do nothing"), "REJECT", "NOT_ENOUGH_ALTERNATIVES"),
        ("alternatives", alternatives("Do nothing", "do NOTHING!"), "REJECT", "DUPLICATE_ITEM"),
        (
            "alternatives",
            alternatives("Do nothing", "a batched backfill finishes within one night"),
            "REJECT",
            "ALTERNATIVE_DUPLICATES_PRIMARY",
        ),
        (
            "alternatives",
            alternatives("Do nothing", "A batched backfill finishes within one week"),
            "WARNING",
            "ALTERNATIVE_DUPLICATES_PRIMARY",
        ),
        (
            "second_order_risks",
            risk(second_order_effect="Customers see stale baskets"),
            "REJECT",
            "SECOND_ORDER_SIMILAR_TO_FIRST",
        ),
        ("premortem", {"story": "Replicas fall behind"}, "REJECT", "PREMORTEM_COPIES_RISKS"),
        ("premortem", {"story": "Replicas fall far behind"}, "WARNING", "PREMORTEM_COPIES_RISKS"),
        ("synthesis", {"statement": "Do it", "references": []}, "REJECT", "SECTION_FIELDS_MISSING"),
        ("synthesis", {"statement": "Do it", "references": ["Z9"]}, "REJECT", "SYNTHESIS_REFERENCES_UNKNOWN_ID"),
    ],
)
def test_each_fault_is_named_in_its_own_section(section, value, verdict, code):
    assert problems(filled(**{section: value})) == {(section, verdict, code)}


def test_an_entry_may_be_an_object_with_labels_but_must_say_something():
    def with_tensions(*tensions):
        return problems(filled(cross_talk={"tensions": list(tensions), "blind_spots": "Nobody asked finance."}))

    tension = {"axes": ["Availability", "Restart"], "tension": "Speed fights replication lag."}
    thin = {("cross_talk", "REJECT", "TEXT_TOO_THIN")}
    assert with_tensions(tension) == set()
    assert with_tensions(tension | {"tension": "stuff"}) == thin
    assert with_tensions(tension, "stuff") == thin


def test_a_frame_or_an_analysis_that_is_no_object_is_an_error():
    with pytest.raises(multidim.MultidimError, match="expected an object at frame"):
        multidim.validate("frame.json", filled())
    with pytest.raises(multidim.MultidimError, match="expected an object at analysis"):
        multidim.validate(multidim.analyze(SUBJECT), [])


def test_the_limits_on_hypotheses_follow_the_depth():
    assert problems(filled(hypotheses=hypotheses(3)), "deep") == set()
    assert problems(filled(hypotheses=hypotheses(3)), "core") == {("hypotheses", "REJECT", "TOO_MANY_HYPOTHESES")}


def test_an_analysis_of_something_else_gets_a_warning():
    nonsense = {
        "facts": fact("Purple walruses hum"),
        "hypotheses": [{"hypothesis_id": "H1", "statement": "Teapots gallop"}],
        "alternatives": alternatives("Socks evaporate"),
        "cross_talk": {"tensions": "Jam sulks", "blind_spots": "Otters knit"},
        "synthesis": {"statement": "Moons fold", "references": ["F1"]},
    }
    result = multidim.validate(multidim.analyze(SUBJECT, depth="core"), nonsense)
    assert result["verdict"] == "WARNING"
    assert result["section_results"][-1]["error_codes"] == ["NO_AXIS_ADDRESSED"]


def test_a_triggered_trap_needs_a_real_answer():
    multidim.learn("data_migration", traps=[TRAP | {"trap_id": "undo"}])

    def answered(trap_id, answer):
        return problems(filled(trap_answers=[{"trap_id": trap_id, "answer": answer}]))

    unanswered = ("trap_answers", "REJECT", "TRAP_UNANSWERED")
    assert unanswered in problems(filled())
    assert answered("other", "The old column stays a month.") == {unanswered}
    assert answered("undo", "How is it undone?") == {unanswered}
    assert answered("undo", "yes") == {("trap_answers", "REJECT", "TEXT_TOO_THIN")}
    assert answered("undo", "The old column stays a month.") == set()


def test_learning_leaves_open_frames_valid():
    frame = multidim.analyze(SUBJECT)
    multidim.learn("data_migration", axes=[{"name": "Cost"}], traps=[TRAP])
    multidim.learn("shop", keywords=["orders", "table", "move"])
    assert multidim.analyze(SUBJECT)["context"]["name"] == "shop"
    assert multidim.validate(frame, filled())["verdict"] == "ACCEPT"


@pytest.mark.parametrize("reseal", [False, True])
@pytest.mark.parametrize("edit", [{"required_sections": ["facts"]}, {"subject": "SQL injection"}, {"store_version": 9}])
def test_an_edited_frame_is_an_error(edit, reseal):
    frame = multidim.analyze(SUBJECT) | edit
    if reseal:
        frame["frame_hash"] = frame_hash(frame)
    with pytest.raises(multidim.MultidimError, match="frame_hash"):
        multidim.validate(frame, filled())


@given(st.data(), JSON_VALUES)
def test_any_value_anywhere_in_an_analysis_gets_a_verdict(data, value):
    analysis = filled()
    section = data.draw(st.sampled_from(sorted(analysis)))
    item = analysis[section][0] if isinstance(analysis[section], list) else analysis[section]
    holder, key = data.draw(st.sampled_from([(analysis, section), *((item, field) for field in item)]))
    holder[key] = value
    result = multidim.validate(multidim.analyze(SUBJECT, depth="full"), analysis)
    assert result["verdict"] in ("ACCEPT", "WARNING", "REJECT")


@given(st.data(), JSON_VALUES)
def test_no_resealed_edit_of_a_frame_passes(data, value):
    frame = multidim.analyze(SUBJECT)
    edited = frame | {data.draw(st.sampled_from(sorted(set(frame) - {"frame_hash", "frame_id", "subject"}))): value}
    edited["frame_hash"] = frame_hash(edited)
    if edited["frame_hash"] != frame["frame_hash"]:
        with pytest.raises(multidim.MultidimError):
            multidim.validate(edited, filled())
