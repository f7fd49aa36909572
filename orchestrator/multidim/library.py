"""The library: the base contexts with the lessons folded in, and routing a subject to one of them."""

import hashlib
import tomllib
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from attrs import evolve, frozen

from orchestrator.multidim.model import Axis, Context, MultidimError, Trap
from orchestrator.multidim.neutrality import VARIABLE, without_forbidden
from orchestrator.multidim.parsing import parse
from orchestrator.multidim.words import contains, stems, words

FALLBACK = "generic"
FORCED = -1


@frozen(kw_only=True)
class Route:
    context: Context
    score: int
    """The number of keywords found in the subject, or `FORCED`."""
    explanation: str


@cache
def base_contexts() -> tuple[Context, ...]:
    tables = tomllib.loads(Path(__file__).with_name("contexts.toml").read_text("utf-8"))
    return tuple(parse({"name": name, **table}, Context, name) for name, table in tables.items())


def build(lessons: Iterable[Context]) -> list[Context]:
    """Every context, the most general first."""
    library = {words(context.name): context for context in base_contexts()}
    for lesson in lessons:
        key = words(lesson.name)
        library[key] = merge(library.get(key, Context(name=lesson.name)), lesson)
    return [neutral for context in library.values() if (neutral := without_forbidden(context))]


def find(library: Sequence[Context], name: str) -> Context | None:
    return next((context for context in library if words(context.name) == words(name)), None)


def route(library: Sequence[Context], subject: str, forced: str | None = None) -> Route:
    if forced:
        if not (context := find(library, forced)):
            names = ", ".join(known.name for known in library)
            raise MultidimError(f"no context is named {forced!r}; choose from {names}")
        return Route(context=context, score=FORCED, explanation="chosen by the caller")
    text = stems(subject)
    # `max` keeps the first of equals, so a tie goes to the more specific context.
    scored = [(context, _hits(context.keywords, text)) for context in reversed(library)]
    context, hits = max(scored, key=lambda pair: len(pair[1]), default=(None, []))
    if context and hits:
        return Route(context=context, score=len(hits), explanation=f"keywords in the subject: {', '.join(hits)}")
    if not (context := find(library, FALLBACK)):
        raise MultidimError(f"no context fits and {VARIABLE} hides {FALLBACK!r}; name a context")
    return Route(context=context, score=0, explanation="no keyword of any context is in the subject")


def triggered_traps(context: Context, subject: str) -> list[Trap]:
    text = stems(subject)
    return [trap for trap in context.traps if trap.active and _hits(trap.triggers, text)]


def merge(context: Context, lesson: Context) -> Context:
    """Axes merge by name, traps by id or statement."""
    axes = {words(axis.name): axis for axis in context.axes}
    for axis in lesson.axes:
        axes[words(axis.name)] = _merge_axis(axes.get(words(axis.name), Axis(name=axis.name)), axis)
    traps = context.traps
    for trap in lesson.traps:
        traps = _with_trap(traps, trap)
    return evolve(
        context,
        description=lesson.description or context.description,
        keywords=_distinct(context.keywords + lesson.keywords),
        axes=tuple(axes.values()),
        traps=traps,
    )


def _hits(keywords: Iterable[str], text: Sequence[str]) -> list[str]:
    """Two forms of one word are one hit."""
    return list({stems(keyword): keyword for keyword in keywords if contains(text, stems(keyword))}.values())


def _merge_axis(known: Axis, axis: Axis) -> Axis:
    sublenses = _distinct(known.sublenses + axis.sublenses)
    return evolve(known, question=axis.question or known.question, sublenses=sublenses)


def _with_trap(traps: tuple[Trap, ...], trap: Trap) -> tuple[Trap, ...]:
    """The trap replaces the one with its id, or else the one with its statement. Otherwise it is added."""
    same_id = [known for known in traps if known.trap_id == trap.trap_id]
    same = same_id or [known for known in traps if words(known.statement) == words(trap.statement)]
    if same:
        return tuple(evolve(trap, trap_id=known.trap_id) if known is same[0] else known for known in traps)
    # The position is part of the id, because a trap keeps its id when it is reworded.
    derived = "trap_" + hashlib.sha256(f"{len(traps)} {trap.statement}".encode()).hexdigest()[:12]
    return (*traps, evolve(trap, trap_id=trap.trap_id or derived))


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    """The first spelling of each text that has any word."""
    first: dict[tuple[str, ...], str] = {}
    for text in texts:
        first.setdefault(words(text), text)
    return tuple(text for key, text in first.items() if key)
