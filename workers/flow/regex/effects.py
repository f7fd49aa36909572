"""Turns what a pattern proves into marks. The models say which fragments matter, and what lacking them clears."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cache, reduce
from operator import and_
from typing import Any, NamedTuple, Protocol

from workers.flow.models import Regex
from workers.flow.regex import proofs
from workers.flow.regex.parser import escaped, flags_of
from workers.flow.regex.tree import Mode

_WITHOUT, _AS = "without ", " as "
_TEMPLATES = {
    "dollar": r"\$(?:[&0-9`'_+]|[{<]\w+[}>])",
    "backslash": r"\\(?P<plain>\\)|\\(?:[&0-9]|[gk]<\w+>)",
    "both": r"\\(?P<plain>[\\$])|[$\\][0-9]|\$\{\w+\}",
}
"""How a replacement refers to what was matched, and how it spells a plain backslash."""


class Models(Hashable, Protocol):
    """The part of a catalogue that is needed here."""

    @property
    def tables(self) -> Mapping[str, Mapping[str, Any]]: ...
    @property
    def regexes(self) -> Sequence[Regex]: ...
    def marks(self, hazards: Iterable[str]) -> int: ...


class Use(NamedTuple):
    """One pattern, as one call applies it."""

    pattern: str
    dialect: str
    mode: Mode
    is_literal: bool = False


def use_of(catalogue: Models, model: Regex, text: str, *, is_compiled: bool, dialect: str = "") -> Use | None:
    if not is_compiled and model.strings != "pattern":
        return Use(escaped(text), "re2", model.mode, is_literal=True) if model.strings == "literal" else None
    mode: Mode = "all" if model.mode == "search" and model.follows_global_flag and "g" in flags_of(text) else model.mode
    return Use(text, dialect or model.dialect or catalogue.tables["regexes"]["dialect"], mode)


@cache
def _vocabulary(catalogue: Models) -> tuple[tuple[str, ...], list[tuple[str, str]]]:
    """The fragments, and each character with a way to escape it."""
    names = catalogue.tables["hazards"]["characters"]
    fragments = tuple(name.removeprefix(_WITHOUT) for name in names if name.startswith(_WITHOUT))
    return fragments, [(name[0], name[1:].removeprefix(_AS)) for name in names if name[1:].startswith(_AS)]


def _lacking(catalogue: Models, fragments: list[str]) -> int:
    return catalogue.marks(_WITHOUT + fragment for fragment in fragments)


def of_tests(catalogue: Models, uses: list[Use], *, matched: bool) -> int:
    """What holds whichever of the patterns it was."""
    return reduce(and_, (_of_test(catalogue, use, matched=matched) for use in uses))


def _of_test(catalogue: Models, use: Use, *, matched: bool) -> int:
    fragments, _ = _vocabulary(catalogue)
    pattern, dialect, mode, is_literal = use
    if not matched:
        return _lacking(catalogue, proofs.absent_if_unmatched(pattern, dialect, mode, fragments))
    if is_literal:
        return 0
    host = catalogue.marks(["fixed host"]) if proofs.fixes_host(pattern, dialect, mode) else 0
    return host | _lacking(catalogue, proofs.absent_if_matched(pattern, dialect, mode, fragments))


@cache
def of_match(catalogue: Models, use: Use) -> int:
    return _lacking(catalogue, proofs.absent_from_match(use.pattern, use.dialect, _vocabulary(catalogue)[0]))


@cache
def of_replacement(catalogue: Models, number: int, use: Use, replacement: str) -> tuple[int, int]:
    """The marks that the result gains, and those that it loses."""
    model, (fragments, escapes) = catalogue.regexes[number], _vocabulary(catalogue)
    plain = {fragment: fragment.removeprefix("^").removesuffix("…") for fragment in fragments}
    lost = _lacking(catalogue, [fragment for fragment in fragments if replacement and replacement in plain[fragment]])
    characters = "".join(sorted({*"".join(plain.values())}))
    replaced = proofs.replaced_characters(use.pattern, use.dialect, characters) if use.mode == "all" else ""
    written = {character: _written(model.template, replacement, character) for character in replaced}
    added = "".join(written.values())
    gone = {character for character in written if character not in added}
    # To delete `../` can join what stood around it into another, so a longer fragment must lose one of its characters.
    gained = _lacking(catalogue, [fragment for fragment in fragments if not gone.isdisjoint(plain[fragment])])
    for character, escape in escapes:
        mark = catalogue.marks([character + _AS + escape])
        if written.get(character) == escape:
            gained |= mark
        elif not written.keys().isdisjoint(escape):
            # To double the backslashes after escaping the quotes is to undo that.
            lost |= mark
    return gained, lost & ~gained


def _written(template: str, replacement: str, matched: str) -> str:
    if not template:
        return replacement
    return re.sub(_TEMPLATES[template], lambda field: field.groupdict().get("plain") or matched, replacement)
