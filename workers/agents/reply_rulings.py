"""Reads the rulings of a reply. Whatever is unclear about one leaves its issue open, and as severe as it was."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from attrs import evolve

from workers.agents.untrusted_json import as_object, as_text
from workers.contract.finding import Judgement, Ruling, Severity
from workers.formats.severity import parse_severity

KeysById = Mapping[str, Sequence[str]]
"""The keys of the findings behind each issue id."""

_ISSUE_ID = re.compile(r"\b[\da-f]{12}\b")
_CALLS_IT_A_DUPLICATE = re.compile(r"(?i)\W*(?:(?:this|it) is )?(?:an? )?duplicate(?: of\b.{0,24}|\W*$)")
_NOTHING = ("", "none", "null", "n/a", "no", "false", "-")


def named_id(raw: object) -> str:
    return str(raw).strip(" `[]#\n\t") if isinstance(raw, str | int) else ""


def read_rulings(items: Iterable[Any], asked: KeysById, by: str, clean: Callable[[str], str]) -> dict[str, Ruling]:
    """By issue id. Ids that the reviewer was not asked about are dropped."""
    rulings: dict[str, Ruling] = {}
    for item in map(as_object, items):
        if (name := named_id(item.get("id"))) in asked:
            ruling = evolve(_ruling(item, name), by=by)
            if name in rulings and rulings[name].ruling is not ruling.ruling:
                ruling = evolve(ruling, ruling=Judgement.UNSURE, severity=None)
            rulings[name] = evolve(ruling, reason=clean(ruling.reason))
    return {name: _as_duplicate(each, rulings) if each.duplicate_of else each for name, each in rulings.items()}


def links_of(rulings: Mapping[str, Ruling], listed: KeysById) -> tuple[tuple[str, str], ...]:
    """Pairs of finding keys that join each duplicate to the other issue."""
    return tuple(
        (listed[name][0], listed[ruling.duplicate_of][0]) for name, ruling in rulings.items() if ruling.duplicate_of
    )


def _ruling(item: Mapping[str, Any], name: str) -> Ruling:
    word, reason = as_text(item.get("ruling")).strip().lower(), as_text(item.get("reason")).strip()
    judgement = Judgement(word) if word in list(Judgement) else Judgement.UNSURE
    is_reasoned = bool(re.search(r"\w", reason))
    original = _original(item.get("duplicate_of"), reason)
    duplicate_of = next((other for other in _ISSUE_ID.findall(original) if other != name), None)
    # To be a duplicate of something unknown is no ground for closing.
    is_grounded = is_reasoned and (duplicate_of or not original)
    return Ruling(
        ruling=Judgement.UNSURE if judgement.closes and not is_grounded else judgement,
        reason=reason,
        severity=_severity(item.get("severity")) if is_reasoned and judgement is Judgement.CONFIRMED else None,
        duplicate_of=duplicate_of,
    )


def _original(raw: object, reason: str) -> str:
    """The words that name what an issue duplicates. Models also put them at the start of the reason."""
    named = " ".join(map(named_id, raw if isinstance(raw, list) else [raw])).strip().lower()
    if named not in _NOTHING:
        return named
    return said[0] if (said := _CALLS_IT_A_DUPLICATE.match(reason)) else ""


def _severity(raw: object) -> Severity | None:
    severity, misunderstood = parse_severity(as_text(raw))
    # Where a finding says `none` it means a remark, but here a model means no change.
    return None if misunderstood or as_text(raw).strip().lower() == "none" else severity


def _as_duplicate(ruling: Ruling, rulings: Mapping[str, Ruling]) -> Ruling:
    """Models also call a duplicate `refuted`. Two that were refuted in favour of each other would both be gone."""
    other = rulings.get(ruling.duplicate_of or "")
    if other and not other.duplicate_of:
        if other.ruling is Judgement.CONFIRMED:
            return evolve(ruling, ruling=Judgement.CONFIRMED, severity=ruling.severity or other.severity)
        if other.ruling.closes:
            # A true claim and a false one are not the same.
            return ruling if ruling.ruling.closes else evolve(ruling, duplicate_of=None)
    return evolve(ruling, ruling=Judgement.UNSURE) if ruling.ruling.closes else ruling
