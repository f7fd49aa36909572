"""Judges a filled analysis against its frame, section by section. Same input, same result."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from orchestrator.multidim.frames import Frame
from orchestrator.multidim.sections import SECTIONS, TRAP_ANSWERS, Section
from orchestrator.multidim.substance import ACCEPT, REJECT, WARNING, Problem, judge_substance, unanswered_traps
from orchestrator.multidim.words import texts_in

_VERDICTS = (ACCEPT, WARNING, REJECT)


def judge(frame: Frame, analysis: Mapping[str, Any]) -> dict[str, Any]:
    misshapen = {name: list(_shape(SECTIONS[name], analysis.get(name))) for name in frame["required_sections"]}
    sound = {name: analysis[name] for name, problems in misshapen.items() if not problems}
    if misshapen.get(TRAP_ANSWERS):
        misshapen[TRAP_ANSWERS] += unanswered_traps({}, frame)
    ids = _ids(analysis)
    results = [
        _result(name, problems or [*_identity(name, sound[name], ids), *judge_substance(name, sound, frame)])
        for name, problems in misshapen.items()
    ]
    return {
        "verdict": max((result["verdict"] for result in results), key=_VERDICTS.index),
        "frame_hash": frame["frame_hash"],
        "section_results": results,
    }


def _result(section: str, problems: list[Problem]) -> dict[str, Any]:
    return {
        "section": section,
        "verdict": max((problem.verdict for problem in problems), key=_VERDICTS.index, default=ACCEPT),
        "error_codes": list(dict.fromkeys(problem.code for problem in problems)),
        "details": "; ".join(problem.detail for problem in problems[:10]),
    }


def _shape(section: Section, value: object) -> Iterator[Problem]:
    if value in (None, "", [], {}):
        fields = ", ".join(filter(None, (section.id_field, *section.fields)))
        yield Problem("SECTION_MISSING", f"absent or empty; write {_kind(section)} with {fields}")
    elif section.id_field and isinstance(value, list) and all(isinstance(item, dict) for item in value):
        for number, item in enumerate(value, 1):
            if lacking := [name for name in (section.id_field, *section.fields) if not _is_text(item.get(name))]:
                yield Problem("ITEM_FIELDS_MISSING", f"item {number} needs text for {', '.join(lacking)}")
    elif not section.id_field and isinstance(value, dict):
        if lacking := [name for name in section.fields if not _is_filled(name, value.get(name))]:
            yield Problem("SECTION_FIELDS_MISSING", f"empty or of the wrong type: {', '.join(lacking)}")
    else:
        yield Problem("SECTION_INVALID_TYPE", f"must be {_kind(section)}")


def _kind(section: Section) -> str:
    return "a list of objects" if section.id_field else "an object"


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_filled(name: str, value: object) -> bool:
    if name == "references":
        return isinstance(value, list) and bool(value) and all(map(_is_text, value))
    return _is_text(value) if name in ("statement", "story") else any(map(_is_text, texts_in(value)))


def _ids(analysis: Mapping[str, Any]) -> Counter[str]:
    """How often each id is defined. Misshapen sections count, so that their fault is not the synthesis's too."""
    return Counter(
        item[section.id_field].strip()
        for name, section in SECTIONS.items()
        if section.id_field and isinstance(analysis.get(name), list)
        for item in analysis[name]
        if isinstance(item, dict) and _is_text(item.get(section.id_field))
    )


def _identity(name: str, value: Any, ids: Counter[str]) -> Iterator[Problem]:
    if id_field := SECTIONS[name].id_field:
        if repeated := sorted({item[id_field] for item in value if ids[item[id_field].strip()] > 1}):
            yield Problem("DUPLICATE_ID", f"used more than once in the analysis: {', '.join(repeated)}")
    elif name == "synthesis" and (unknown := [cited for cited in value["references"] if cited.strip() not in ids]):
        yield Problem("SYNTHESIS_REFERENCES_UNKNOWN_ID", f"no item has the id {', '.join(unknown)}")
