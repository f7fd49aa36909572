"""Which fragments a text is sure to lack once it has matched a pattern, failed to, or had its matches replaced.

A fragment is plain text. One that begins with `^` counts only at the start of the text, and one that ends in `…` only
if more follows it.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from typing import TypeVar

from workers.flow.regex.automaton import START, Automaton
from workers.flow.regex.matcher import Matcher
from workers.flow.regex.parser import HOLE, parse
from workers.flow.regex.tree import (
    AT_START,
    Atomic,
    Budget,
    Choice,
    Group,
    Look,
    Mode,
    Node,
    Reference,
    Repeat,
    Sequence,
    TooComplexError,
    Unknown,
    nodes,
)

_Place = TypeVar("_Place", bound=Hashable)
_STEPS = 100_000
_FIXED_IN_HOST = 5
"""How many characters at the end of a host must be spelled out, for that to be more than a top-level domain."""
_URL_SIGNS = "/\\?#@:\t\n\r"


def _known(pattern: str, dialect: str) -> Node | None:
    """What is put into a pattern at run time could make it match anything."""
    return None if HOLE in pattern else parse(pattern, dialect)


def _plain(fragment: str) -> str:
    return fragment.removeprefix("^").removesuffix("…")


class _Accepted:
    """The texts that may match."""

    def __init__(self, root: Node, mode: Mode) -> None:
        self._budget = Budget(_STEPS)
        self._automaton = automaton = Automaton(root, mode, self._budget, of_cost=False, apart=_URL_SIGNS)
        sources: dict[int, list[int]] = {}
        for state, edges in enumerate(automaton.edges):
            for target in edges:
                sources.setdefault(target, []).append(state)
        self._useful = self._closure(automaton.accepting, lambda state: sources.get(state, ()))
        self._useful &= self._closure([START], automaton.edges.__getitem__)

    def _closure(self, starts: Iterable[_Place], following: Callable[[_Place], Iterable[_Place]]) -> set[_Place]:
        seen, pending = set(starts), list(starts)
        while pending:
            fresh = set(following(pending.pop())) - seen
            self._budget.spend(1 + len(fresh))
            seen |= fresh
            pending += fresh
        return seen

    def may_hold(self, fragment: str) -> bool:
        states = frozenset({START} if fragment.startswith("^") else self._useful)
        for mask in (*map(self._automaton.mask, _plain(fragment)), *[-1] * fragment.endswith("…")):
            states = self._automaton.after(states, mask) & self._useful
        return bool(states)

    def has_fixed_host(self) -> bool:
        """Whether each is a path on this site, or a URL whose host ends in a name that the pattern spells out."""
        places = self._closure([(START, "start", 0)], self._in_url)
        ends = ((part, fixed) for state, part, fixed in places if state in self._automaton.accepting)
        return all(part != "unsafe" for _, part, _ in places) and all(
            part in {"slash", "rest"} or (part in {"host", "port"} and fixed == _FIXED_IN_HOST) for part, fixed in ends
        )

    def _in_url(self, place: tuple[int, str, int]) -> Iterator[tuple[int, str, int]]:
        state, part, fixed = place
        for target, label in self._automaton.edges[state].items() if part not in {"rest", "unsafe"} else ():
            classes = [ranges for bit, ranges in enumerate(self._automaton.classes) if label >> bit & 1]
            is_literal = sum(last - first + 1 for ranges in classes for first, last in ranges) <= 2
            for ranges in classes if target in self._useful else ():
                yield target, *_after_in_url(part, fixed, chr(ranges[0][0]), is_literal=is_literal)


def _after_in_url(part: str, fixed: int, character: str, *, is_literal: bool) -> tuple[str, int]:
    """The part of a URL that a character leads to, and how many of the host's last characters were spelled out."""
    if character in "\\@\t\n\r":
        return "unsafe", 0
    if part in {"host", "port"}:
        if character in "/?#":
            return "rest" if fixed == _FIXED_IN_HOST else "unsafe", 0
        if character == ":" or part == "port":
            return "port", fixed
        return "host", min(fixed + 1, _FIXED_IN_HOST) if is_literal else 0
    if character == "/":
        return {"start": "slash", "colon": "colon and slash", "colon and slash": "host"}.get(part, "unsafe"), 0
    if part == "slash":
        return "rest", 0
    if part in {"start", "scheme"} and is_literal:
        return "colon" if character == ":" else "scheme", 0
    return "unsafe", 0


@lru_cache(maxsize=1024)
def absent_if_matched(pattern: str, dialect: str, mode: Mode, fragments: tuple[str, ...]) -> list[str]:
    with suppress(TooComplexError, RecursionError):
        if (root := _known(pattern, dialect)) is not None:
            accepted = _Accepted(root, mode)
            return [fragment for fragment in fragments if not accepted.may_hold(fragment)]
    return []


def absent_from_match(pattern: str, dialect: str, fragments: tuple[str, ...]) -> list[str]:
    """Those that neither the matched part nor any of its groups can hold."""
    root = _known(pattern, dialect)
    looks = [] if root is None else [node for node in nodes(root) if isinstance(node, Look)]
    if any(isinstance(node, Group) for look in looks for node in nodes(look)):
        return []
    # A group may begin anywhere, and what the pattern looks at around its match is not a part of that.
    plain = tuple(dict.fromkeys(map(_plain, fragments)))
    with suppress(TooComplexError, RecursionError):
        if root is not None:
            absent = _absent_from_part(root, plain)
            return [fragment for fragment in fragments if _plain(fragment) in absent]
    return []


def _absent_from_part(root: Node, fragments: tuple[str, ...]) -> set[str]:
    accepted = _Accepted(_rewritten(root, lambda node: Sequence(()) if isinstance(node, Look) else None), "whole")
    return {fragment for fragment in fragments if not accepted.may_hold(fragment)}


@lru_cache(maxsize=1024)
def fixes_host(pattern: str, dialect: str, mode: Mode) -> bool:
    with suppress(TooComplexError, RecursionError):
        return (root := _known(pattern, dialect)) is not None and _Accepted(root, mode).has_fixed_host()
    return False


def _rewritten(node: Node, replacement: Callable[[Node], Node | None]) -> Node:
    if (replaced := replacement(node)) is not None:
        return replaced
    if isinstance(node, Sequence | Choice):
        return node._replace(parts=tuple(_rewritten(part, replacement) for part in node.parts))
    return node._replace(body=_rewritten(node.body, replacement)) if isinstance(node, Repeat | Group | Atomic) else node


def _unconditional(node: Node, *, at_start: bool) -> Node | None:
    """Drops each way to match that depends on the text around it."""
    return Unknown() if isinstance(node, Look | Reference) and not (at_start and node is AT_START) else None


@lru_cache(maxsize=1024)
def absent_if_unmatched(pattern: str, dialect: str, mode: Mode, fragments: tuple[str, ...]) -> list[str]:
    """Those in which the pattern would have found a match, wherever they stood."""
    with suppress(TooComplexError, RecursionError):
        if (root := _known(pattern, dialect)) is not None:
            budget = Budget(_STEPS)
            inside, first = (
                Matcher(_rewritten(root, partial(_unconditional, at_start=at)), budget) for at in (False, True)
            )
            if mode == "whole":
                return [fragment for fragment in fragments if _matches_any_around(root, _plain(fragment), budget)]
            return [
                fragment
                for fragment in fragments
                if (mode != "start" or fragment[0] == "^")
                and (first if fragment[0] == "^" else inside).run(_plain(fragment), mode)[0]
            ]
    return []


def _matches_any_around(root: Node, fragment: str, budget: Budget) -> bool:
    """As `(?s).*[<>].*` does. Without that flag, a line break gets anything past it."""
    texts = (fragment, *(f"{around}{fragment}{around}" for around in ("a", "\n", "0 \r\n\n!é" * 3)))
    matcher = Matcher(root, budget)
    return all(matcher.run(text, "whole")[0] for text in texts)


@lru_cache(maxsize=1024)
def replaced_characters(pattern: str, dialect: str, characters: str) -> str:
    """Those of which a search for every match leaves none unmatched."""
    with suppress(TooComplexError, RecursionError):
        if (root := _known(pattern, dialect)) is not None:
            budget = Budget(_STEPS)
            sure, real = (
                Matcher(_rewritten(root, partial(_unconditional, at_start=False)), budget),
                Matcher(root, budget),
            )
            return "".join(
                one for one in characters if sure.run(one, "start")[0] == real.run(one, "start")[0] == [(0, 1)]
            )
    return ""
