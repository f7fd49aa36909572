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
    lines += [f"  - {_labelled(name, schema.get('note', ''))}" for name, schema in frame["section_schemas"].items()]
    return "\n".join(lines)


def contexts_text(contexts: Iterable[Mapping[str, Any]]) -> str:
    return "\n\n".join("\n".join(_context(context)) for context in contexts)


def _context(context: Mapping[str, Any]) -> Iterator[str]:
    yield _labelled(context["name"], context["description"])
    if context["keywords"]:
        yield f"  Keywords: {', '.join(context['keywords'])}"
    yield from _axes(context["axes"])
    yield from (_trap(trap) for trap in context["traps"] if trap["active"])


def _axes(axes: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    for number, axis in enumerate(axes, 1):
        yield f"  {number}. {_labelled(axis['name'], axis['question'])}"
        yield from (f"     - {lens}" for lens in axis["sublenses"])


def _labelled(label: str, text: str) -> str:
    return f"{label}: {text}" if text else label


def _trap(trap: Mapping[str, Any]) -> str:
    return f"  ! {trap['mandatory_question']} ({trap['trap_id']}, {trap['severity']}: {trap['statement']})"
