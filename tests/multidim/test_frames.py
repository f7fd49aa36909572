"""Routing a subject, and the frame that it gets."""

import hashlib
import json

import pytest

from orchestrator import multidim
from orchestrator.multidim.store import store_path


@pytest.mark.parametrize(
    ("subject", "context"),
    [
        ("SQL injection in the login handler", "security"),
        ("Attackers injected scripts", "security"),
        ("Missing AUTHORIZATION checks", "security"),
        ("review this code for SQL injection", "security"),
        ("report a crash", "code_review"),
        ("Refactoring two functions", "code_review"),
        ("write a parser", "code_review"),
        ("Migrating the customer schemas", "data_migration"),
        ("Two threads deadlocked", "concurrency"),
        ("concurrent uploads", "concurrency"),
        ("Proofreading the tutorials", "technical_writing"),
        ("Décision: choosing a supplier", "decision"),
        ("the author's garden", "generic"),
    ],
)
def test_a_subject_routes_by_its_word_forms(subject, context):
    assert multidim.analyze(subject)["context"]["name"] == context


def test_every_base_context_has_eight_axes_of_three_lenses():
    contexts = multidim.contexts()
    assert len(contexts) == 7
    assert all([len(axis["sublenses"]) for axis in context["axes"]] == [3] * 8 for context in contexts)


@pytest.mark.parametrize(("depth", "sections", "rounds"), [("core", 5, 1), ("deep", 11, 2), ("full", 12, 3)])
def test_depth_sets_the_sections(depth, sections, rounds):
    frame = multidim.analyze("a garden", depth=depth)
    assert (len(frame["required_sections"]), frame["max_validation_rounds"]) == (sections, rounds)


def test_the_hash_is_of_the_rest_as_sorted_compact_json():
    frame = multidim.analyze("un café", context="Data migration")
    seal, name = frame.pop("frame_hash"), frame.pop("frame_id")
    text = json.dumps(frame, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    assert seal == hashlib.sha256(text.encode()).hexdigest()
    assert name == f"frame_{seal[:24]}"
    assert (frame["context"]["name"], frame["context"]["score"]) == ("data_migration", -1)


def test_reading_writes_nothing():
    multidim.validate(multidim.analyze("a garden"), {})
    multidim.contexts()
    assert not store_path().parent.exists()


@pytest.mark.parametrize(
    "arguments",
    [{"subject": " ?"}, {"subject": 3}, {"context": "nope"}, {"context": 3}, {"depth": "bottomless"}, {"depth": []}],
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(multidim.MultidimError):
        multidim.analyze(**{"subject": "a garden"} | arguments)
