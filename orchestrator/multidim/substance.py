"""Whether a well-formed section says anything: no filler, no repeats, and an answer to what the frame asked."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from attrs import frozen

from orchestrator.multidim.frames import Frame
from orchestrator.multidim.sections import GENERIC_BLACKLIST, SECTIONS, TRAP_ANSWERS
from orchestrator.multidim.words import contains, overlap, sentences, stems, texts_in, words

ACCEPT, WARNING, REJECT = "ACCEPT", "WARNING", "REJECT"

Analysis = Mapping[str, Any]
"""Only the sections whose shape is right."""

_SIMILAR = 0.5
_SIMILAR_SIBLINGS = 0.8
"""Alternatives to one hypothesis share more words than a hypothesis and its alternative do."""
_PLACEHOLDERS = re.compile(
    r"\b(?:n a|not applicable|to do|todo|tbd|tbc|to be (?:done|decided|determined)|see above|same as above|"
    r"lorem ipsum.*|placeholder|foo|bar|baz|blah|[a-z]|[a-z]?\d+)\b"
)
_TOPICAL_LENGTH = 4
"""Shorter words are mostly grammar, and say nothing of a text's topic."""


@frozen
class Problem:
    code: str
    detail: str
    verdict: str = REJECT


def judge_substance(name: str, analysis: Analysis, frame: Frame) -> Iterator[Problem]:
    texts = _texts(name, analysis[name])
    yield from (Problem("TEXT_TOO_THIN", f"{text[:40]!r} says too little") for text in texts if _is_thin(text))
    yield from _filler(texts)
    yield from _repeats(name, analysis[name])
    if check := _CHECKS.get(name):
        yield from check(analysis, frame)


def _texts(name: str, value: Any) -> list[str]:
    """The prose of a section. A focus may be a bare id or the name of an axis."""
    fields = [field for field in (*SECTIONS[name].fields, "falsification_test") if field not in ("references", "focus")]
    items = value if SECTIONS[name].id_field else [value]
    return [text for item in items for field in fields for text in texts_in(item.get(field)) if text.strip()]


def _is_thin(text: str) -> bool:
    return len(set(_PLACEHOLDERS.sub("", " ".join(words(text))).split())) < 2 and not _is_measure(words(text))


def _is_measure(text: tuple[str, ...]) -> bool:
    """As in "p99 < 200 ms": few real words, but a claim."""
    return len(set(text)) >= 3 and any(word.isdigit() for word in text) and any(word.isalpha() for word in text)


def _filler(texts: list[str]) -> Iterator[Problem]:
    all_sentences = [words(sentence) for text in texts for sentence in sentences(text)]
    found = [[phrase for phrase in GENERIC_BLACKLIST if contains(s, phrase.split())] for s in all_sentences]
    if count := sum(map(bool, found)):
        phrases = ", ".join(sorted({repr(phrase) for phrases in found for phrase in phrases}))
        verdict = REJECT if len(found) >= 2 and count * 2 > len(found) else WARNING
        yield Problem("GENERIC_DENSITY", f"{count} of {len(found)} sentences are filler: {phrases}", verdict)


def _repeats(name: str, value: Any) -> Iterator[Problem]:
    section = SECTIONS[name]
    if not section.id_field or name == TRAP_ANSWERS:
        return
    first: dict[tuple[tuple[str, ...], ...], str] = {}
    for item in value:
        said = tuple(words(item[field]) for field in section.fields)
        if said in first:
            yield Problem("DUPLICATE_ITEM", f"{item[section.id_field]} repeats {first[said]}")
        first.setdefault(said, item[section.id_field])


def _likeness(code: str, first: str, second: str, described: tuple[str, str]) -> Iterator[Problem]:
    if words(first) == words(second):
        yield Problem(code, " repeats ".join(described))
    elif overlap(words(first), words(second)) >= _SIMILAR:
        yield Problem(code, " is much like ".join(described), WARNING)


def _hypotheses(analysis: Analysis, frame: Frame) -> Iterator[Problem]:
    hypotheses, limits = analysis["hypotheses"], frame["constraints"]
    if limits["max_hypotheses"] and len(hypotheses) > limits["max_hypotheses"]:
        yield Problem("TOO_MANY_HYPOTHESES", f"keep at most {limits['max_hypotheses']} at this depth")
    for item in {"none": [], "primary": hypotheses[:1], "each": hypotheses}[limits["falsification_scope"]]:
        test = item.get("falsification_test")
        if not isinstance(test, str) or words(test) in ((), words(item["statement"])):
            yield Problem("FALSIFICATION_REQUIRED", f"{item['hypothesis_id']} needs a falsification_test of its own")


def _alternatives(analysis: Analysis, frame: Frame) -> Iterator[Problem]:
    alternatives, fewest = analysis["alternatives"], frame["constraints"]["min_alternatives"]
    if len(alternatives) < fewest:
        yield Problem("NOT_ENOUGH_ALTERNATIVES", f"give at least {fewest} at this depth")
    earlier: dict[tuple[str, ...], str] = {}
    for item in alternatives:
        name, said = item["alternative_id"], words(item["statement"])
        for primary in analysis.get("hypotheses", [])[:1]:
            described = (name, primary["hypothesis_id"])
            yield from _likeness("ALTERNATIVE_DUPLICATES_PRIMARY", item["statement"], primary["statement"], described)
        if like := [
            other for text, other in earlier.items() if text != said and overlap(text, said) >= _SIMILAR_SIBLINGS
        ]:
            yield Problem("DUPLICATE_ITEM", f"{name} is much like {like[0]}", WARNING)
        earlier.setdefault(said, name)


def _risks(analysis: Analysis, frame: Frame) -> Iterator[Problem]:
    for risk in analysis["second_order_risks"]:
        effects = risk["second_order_effect"], risk["first_order_effect"]
        described = (f"the second-order effect of {risk['risk_id']}", "its first-order effect")
        yield from _likeness("SECOND_ORDER_SIMILAR_TO_FIRST", *effects, described)


def _premortem(analysis: Analysis, frame: Frame) -> Iterator[Problem]:
    story = analysis["premortem"]["story"]
    for risk in analysis.get("second_order_risks", []):
        yield from _likeness("PREMORTEM_COPIES_RISKS", story, risk["risk"], ("the story", risk["risk_id"]))


def _synthesis(analysis: Analysis, frame: Frame) -> Iterator[Problem]:
    lenses = [[axis["name"], axis["sublenses"]] for axis in frame["axes"]]
    written = [text for name, value in analysis.items() for text in _texts(name, value)]
    if not _topics([frame["subject"], *texts_in(lenses)]) & _topics(written):
        yield Problem("NO_AXIS_ADDRESSED", "nothing in the analysis speaks of the subject or of any axis", WARNING)


def _topics(texts: list[str]) -> set[str]:
    return {stem for text in texts for stem in stems(text) if len(stem) >= _TOPICAL_LENGTH or not stem.isascii()}


def unanswered_traps(analysis: Analysis, frame: Frame) -> Iterator[Problem]:
    answers = {item["trap_id"].strip(): item["answer"] for item in analysis.get(TRAP_ANSWERS, [])}
    for trap in frame["learned_traps"]:
        answer = words(answers.get(trap["trap_id"], ""))
        if not answer or answer in (words(trap["mandatory_question"]), words(trap["statement"])):
            yield Problem("TRAP_UNANSWERED", f"answer {trap['trap_id']}: {trap['mandatory_question']}")


_CHECKS: dict[str, Callable[[Analysis, Frame], Iterator[Problem]]] = {
    "hypotheses": _hypotheses,
    "alternatives": _alternatives,
    "second_order_risks": _risks,
    "premortem": _premortem,
    "synthesis": _synthesis,
    TRAP_ANSWERS: unanswered_traps,
}
