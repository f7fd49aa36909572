"""Frames and contexts as text, for a reader who wants the grid without the validation."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from orchestrator.multidim.frames import Frame


def frame_text(frame: Frame) -> str:
    context = frame["context"]
    lines = [
        f"Subject: {frame['subject']}",
        f"Context: {context['name']} ({context['explanation']})",
        f"Depth: {frame['depth']}",
        "",
        "Answer along each axis:",
        *_axes(frame["axes"]),
    ]
    if frame["learned_traps"]:
        lines += ["", "Answer for each trap met before:", *map(_trap, frame["learned_traps"])]
    lines += ["", "Then write these sections:"]
    lines += [
        f"  - {name}: {s['note']}" if "note" in s else f"  - {name}" for name, s in frame["section_schemas"].items()
    ]
    return "\n".join(lines)


def contexts_text(contexts: Iterable[Mapping[str, Any]]) -> str:
    return "\n\n".join("\n".join(_context(context)) for context in contexts)


def _context(context: Mapping[str, Any]) -> Iterator[str]:
    yield f"{context['name']}: {context['description']}".removesuffix(": ")
    if context["keywords"]:
        yield f"  Keywords: {', '.join(context['keywords'])}"
    yield from _axes(context["axes"])
    yield from (_trap(trap) for trap in context["traps"] if trap["active"])


def _axes(axes: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    for number, axis in enumerate(axes, 1):
        yield f"  {number}. {axis['name']}: {axis['question']}".removesuffix(": ")
        yield from (f"     - {lens}" for lens in axis["sublenses"])


def _trap(trap: Mapping[str, Any]) -> str:
    return f"  ! {trap['mandatory_question']} ({trap['trap_id']}, {trap['severity']}: {trap['statement']})"
