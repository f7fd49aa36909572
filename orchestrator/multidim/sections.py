"""What an analysis consists of at each depth, and what can be wrong with it. Frames publish this table."""

from collections.abc import Iterable
from typing import Literal

from attrs import frozen

ACCEPT, WARNING, REJECT = "ACCEPT", "WARNING", "REJECT"


@frozen
class Section:
    fields: tuple[str, ...]
    """Those that the object, or each item of the list, must have."""
    id_field: str | None = None
    """Set for a list of items; None for a single object."""
    note: str = ""


TRAP_ANSWERS = "trap_answers"

SECTIONS = {
    "facts": Section(("statement",), "fact_id", "What is known, and could be checked."),
    "hypotheses": Section(("statement",), "hypothesis_id", "The one you believe most comes first."),
    "alternatives": Section(("statement",), "alternative_id", "Unlike the first hypothesis, and unlike each other."),
    "hidden_dependencies": Section(("dependency",), "dependency_id"),
    "second_order_risks": Section(("risk", "first_order_effect", "second_order_effect"), "risk_id"),
    "contradictions": Section(("contradiction",), "contradiction_id"),
    "open_questions": Section(("question",), "question_id"),
    "decision_criteria": Section(("criterion",), "criterion_id"),
    "cross_talk": Section(("tensions", "blind_spots"), note="Where axes disagree; what none sees. Text or lists."),
    "premortem": Section(("story",), note="It has failed: tell how, without repeating a listed risk."),
    "targeted_recursion": Section(("focus", "sub_analysis"), note="Analyse the weakest point once more."),
    "synthesis": Section(("statement", "references"), note="`references` lists the ids of the items it rests on."),
    TRAP_ANSWERS: Section(("answer",), "trap_id", "One item for each entry of learned_traps."),
}

GENERIC_BLACKLIST = (
    "it depends",
    "best practices",
    "it is important to",
    "there are pros and cons",
    "many factors",
    "further analysis is needed",
    "in general",
    "as appropriate",
)


@frozen(kw_only=True)
class Depth:
    sections: tuple[str, ...]
    max_hypotheses: int | None
    min_alternatives: int
    falsification_scope: Literal["none", "primary", "each"]
    """Which hypotheses need a `falsification_test`."""
    rounds: int
    """How often the caller is advised to rewrite a rejected analysis."""


DEFAULT_DEPTH = "deep"

_FULL = tuple(name for name in SECTIONS if name != TRAP_ANSWERS)

DEPTHS = {
    "core": Depth(
        sections=("facts", "hypotheses", "alternatives", "cross_talk", "synthesis"),
        max_hypotheses=2,
        min_alternatives=1,
        falsification_scope="none",
        rounds=1,
    ),
    "deep": Depth(
        sections=tuple(name for name in _FULL if name != "targeted_recursion"),
        max_hypotheses=5,
        min_alternatives=2,
        falsification_scope="primary",
        rounds=2,
    ),
    "full": Depth(sections=_FULL, max_hypotheses=None, min_alternatives=2, falsification_scope="each", rounds=3),
}


@frozen
class Problem:
    code: str
    detail: str
    verdict: str = REJECT


def worst(verdicts: Iterable[str]) -> str:
    return max(verdicts, key=(ACCEPT, WARNING, REJECT).index, default=ACCEPT)
