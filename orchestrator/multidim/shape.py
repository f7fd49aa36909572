"""Whether a section is well formed: its type, its fields and its ids."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, TypeGuard

from orchestrator.multidim.sections import SECTIONS, Problem, Section
from orchestrator.multidim.words import texts_in


def shape_problems(section: Section, value: object) -> Iterator[Problem]:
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


def _is_text(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and bool(value.strip())


def _is_filled(name: str, value: object) -> bool:
    if name == "references":
        return isinstance(value, list) and bool(value) and all(map(_is_text, value))
    if name in ("statement", "story"):
        return _is_text(value)
    # The other fields are free in form: a text, or lists and objects of texts.
    return any(map(_is_text, texts_in(value)))


def count_ids(analysis: Mapping[str, Any]) -> Counter[str]:
    """How often each id is defined. Malformed sections count, so that their fault is not the synthesis's too."""
    ids: Counter[str] = Counter()
    for name, section in SECTIONS.items():
        if section.id_field and isinstance(analysis.get(name), list):
            given = (item.get(section.id_field) for item in analysis[name] if isinstance(item, dict))
            ids.update(item_id.strip() for item_id in given if _is_text(item_id))
    return ids


def id_problems(name: str, value: Any, ids: Counter[str]) -> Iterator[Problem]:
    """For a section in which `shape_problems` found none."""
    if id_field := SECTIONS[name].id_field:
        if repeated := sorted({item[id_field] for item in value if ids[item[id_field].strip()] > 1}):
            yield Problem("DUPLICATE_ID", f"used more than once in the analysis: {', '.join(repeated)}")
    elif name == "synthesis" and (unknown := [cited for cited in value["references"] if cited.strip() not in ids]):
        yield Problem("SYNTHESIS_REFERENCES_UNKNOWN_ID", f"no item has the id {', '.join(unknown)}")
