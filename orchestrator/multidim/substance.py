"""Whether a well-formed section says anything: no filler, no repeats, and an answer to what the frame asked."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from orchestrator.multidim.frames import Frame
from orchestrator.multidim.sections import GENERIC_BLACKLIST, REJECT, SECTIONS, TRAP_ANSWERS, WARNING, Problem
from orchestrator.multidim.words import contains, overlap, sentences, stems, texts_in, words

Analysis = Mapping[str, Any]
"""Only the sections whose shape is right."""

_NOT_PROSE = ("references", "focus")
"""A focus may be a bare id or the name of an axis."""
_SIMILAR = 0.5
"""The overlap of words from which two texts are much alike."""
_SIMILAR_SIBLINGS = 0.8
"""Alternatives to one hypothesis share more words than a hypothesis and its alternative do."""
_PLACEHOLDERS = re.compile(
    r"\b(?:n a|not applicable|to do|todo|tbd|tbc|to be (?:done|decided|determined)|see above|same as above|"
    r"lorem ipsum.*|placeholder|foo|bar|baz|blah|[a-z]|[a-z]?\d+)\b"
)
_TOPICAL_LENGTH = 4
"""Shorter words are mostly grammar, and say nothing of a text's topic."""


class _Named(NamedTuple):
    name: str
    """What a message calls the text."""
    text: str


def substance_problems(name: str, analysis: Analysis, frame: Frame) -> Iterator[Problem]:
    for entry in _prose_entries(name, analysis[name]):
        if all(map(_is_thin, entry)):
            yield Problem("TEXT_TOO_THIN", f"{entry[0][:40]!r} says too little")
    yield from _filler(_prose(name, analysis[name]))
    yield from _repeats(name, analysis[name])
    if check := _CHECKS.get(name):
        yield from check(analysis, frame)


def _prose_entries(name: str, value: Any) -> list[list[str]]:
    """The texts of each entry of a section: a field, or an element of a field that is a list.

    An entry that is an object has several, of which some may be mere labels, such as the axes of a tension.
    """
    section = SECTIONS[name]
    fields = [field for field in (*section.fields, "falsification_test") if field not in _NOT_PROSE]
    entries = []
    for item in value if section.id_field else [value]:
        for content in map(item.get, fields):
            entries += content if isinstance(content, list) else [content]
    texts = ([text for text in texts_in(entry) if text.strip()] for entry in entries)
    return list(filter(None, texts))


def _prose(name: str, value: Any) -> list[str]:
    return [text for entry in _prose_entries(name, value) for text in entry]


def _is_thin(text: str) -> bool:
    real_words = set(_PLACEHOLDERS.sub("", " ".join(words(text))).split())
    return len(real_words) < 2 and not _is_measure(words(text))


def _is_measure(text: tuple[str, ...]) -> bool:
    """As in "p99 < 200 ms": few real words, but a claim."""
    return len(set(text)) >= 3 and any(word.isdigit() for word in text) and any(word.isalpha() for word in text)


def _filler(texts: list[str]) -> Iterator[Problem]:
    all_sentences = [words(sentence) for text in texts for sentence in sentences(text)]
    filler = [phrases for sentence in all_sentences if (phrases := _filler_phrases(sentence))]
    if not filler:
        return
    total = len(all_sentences)
    is_mostly_filler = total >= 2 and len(filler) > total / 2
    quoted = ", ".join(sorted({repr(phrase) for phrases in filler for phrase in phrases}))
    detail = f"{len(filler)} of {total} sentences are filler: {quoted}"
    yield Problem("GENERIC_DENSITY", detail, REJECT if is_mostly_filler else WARNING)


def _filler_phrases(sentence: tuple[str, ...]) -> list[str]:
    return [phrase for phrase in GENERIC_BLACKLIST if contains(sentence, phrase.split())]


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


def _likeness(code: str, text: _Named, other: _Named) -> Iterator[Problem]:
    if words(text.text) == words(other.text):
        yield Problem(code, f"{text.name} repeats {other.name}")
    elif overlap(words(text.text), words(other.text)) >= _SIMILAR:
        yield Problem(code, f"{text.name} is much like {other.name}", WARNING)


def _hypotheses(analysis: Analysis, frame: Frame) -> Iterator[Problem]:
    hypotheses, limits = analysis["hypotheses"], frame["constraints"]
    if limits["max_hypotheses"] and len(hypotheses) > limits["max_hypotheses"]:
        yield Problem("TOO_MANY_HYPOTHESES", f"keep at most {limits['max_hypotheses']} at this depth")
    by_scope = {"none": [], "primary": hypotheses[:1], "each": hypotheses}
    for item in by_scope[limits["falsification_scope"]]:
        test = item.get("falsification_test")
        if not isinstance(test, str) or not words(test) or words(test) == words(item["statement"]):
            yield Problem("FALSIFICATION_REQUIRED", f"{item['hypothesis_id']} needs a falsification_test of its own")


def _alternatives(analysis: Analysis, frame: Frame) -> Iterator[Problem]:
    alternatives = [_Named(item["alternative_id"], item["statement"]) for item in analysis["alternatives"]]
    fewest = frame["constraints"]["min_alternatives"]
    if len(alternatives) < fewest:
        yield Problem("NOT_ENOUGH_ALTERNATIVES", f"give at least {fewest} at this depth")
    if hypotheses := analysis.get("hypotheses"):
        primary = _Named(hypotheses[0]["hypothesis_id"], hypotheses[0]["statement"])
        for alternative in alternatives:
            yield from _likeness("ALTERNATIVE_DUPLICATES_PRIMARY", alternative, primary)
    yield from _near_repeats(alternatives)


def _near_repeats(alternatives: list[_Named]) -> Iterator[Problem]:
    """Exact repeats are left to `_repeats`, which rejects them."""
    earlier: dict[tuple[str, ...], str] = {}
    for name, text in alternatives:
        said = words(text)
        for other, other_name in earlier.items():
            if other != said and overlap(other, said) >= _SIMILAR_SIBLINGS:
                yield Problem("DUPLICATE_ITEM", f"{name} is much like {other_name}", WARNING)
                break
        earlier.setdefault(said, name)


def _risks(analysis: Analysis, frame: Frame) -> Iterator[Problem]:
    for risk in analysis["second_order_risks"]:
        second = _Named(f"the second-order effect of {risk['risk_id']}", risk["second_order_effect"])
        first = _Named("its first-order effect", risk["first_order_effect"])
        yield from _likeness("SECOND_ORDER_SIMILAR_TO_FIRST", second, first)


def _premortem(analysis: Analysis, frame: Frame) -> Iterator[Problem]:
    story = _Named("the story", analysis["premortem"]["story"])
    for risk in analysis.get("second_order_risks", []):
        yield from _likeness("PREMORTEM_COPIES_RISKS", story, _Named(risk["risk_id"], risk["risk"]))


def _off_topic(analysis: Analysis, frame: Frame) -> Iterator[Problem]:
    """A fault of the whole analysis, which is reported on its synthesis."""
    asked = [frame["subject"]]
    for axis in frame["axes"]:
        asked += [axis["name"], *axis["sublenses"]]
    written = [text for name, value in analysis.items() for text in _prose(name, value)]
    if not _topics(asked) & _topics(written):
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
    "synthesis": _off_topic,
}
