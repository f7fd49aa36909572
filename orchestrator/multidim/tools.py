"""The four MCP tools: what each takes, and what it answers. Nothing here needs the SDK."""

import json
from collections.abc import Callable
from typing import Any

from attrs import frozen

from orchestrator.multidim import operations
from orchestrator.multidim.model import MultidimError
from orchestrator.multidim.render import contexts_text, frame_text
from orchestrator.multidim.sections import DEFAULT_DEPTH, DEPTHS

FORMATS = ("text", "v2")


@frozen(kw_only=True)
class Tool:
    description: str
    schema: dict[str, Any]
    run: Callable[[dict[str, Any]], str]
    writes: bool = False


def call(name: str, arguments: dict[str, Any]) -> str:
    """The tool's answer. An argument that is null counts as left out, and `operations` checks the others' types."""
    if name not in TOOLS:
        raise MultidimError(f"there is no tool {name!r}; choose from {', '.join(TOOLS)}")
    tool = TOOLS[name]
    known = tool.schema["properties"]
    if unknown := sorted(set(arguments) - set(known)):
        raise MultidimError(f"unknown argument {unknown[0]!r}; {name} takes {', '.join(known) or 'none'}")
    given = {key: value for key, value in arguments.items() if value is not None}
    if missing := [key for key in tool.schema["required"] if key not in given]:
        raise MultidimError(f"the {missing[0]} is missing; {name} needs it")
    return tool.run(given)


def _analyze(arguments: dict[str, Any]) -> str:
    output_format = arguments.pop("format", "text")
    if output_format not in FORMATS:
        raise MultidimError(f"there is no format {output_format!r}; choose from {', '.join(FORMATS)}")
    frame = operations.analyze(**arguments)
    return frame_text(frame) if output_format == "text" else json.dumps(frame, ensure_ascii=False)


def _validate(arguments: dict[str, Any]) -> str:
    return json.dumps(operations.validate(**arguments), indent=2)


def _learn(arguments: dict[str, Any]) -> str:
    learned = operations.learn(**arguments)
    sizes = ", ".join(f"{part}: {len(learned[part])}" for part in ("keywords", "axes", "traps"))
    return f"Context {learned['name']!r} {learned['change']} ({sizes})."


def _object(*required: str, **properties: dict[str, Any]) -> dict[str, Any]:
    """The JSON Schema of an object."""
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


def _list(item: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": item}


_TEXT = {"type": "string"}
_AXIS = _object("name", name=_TEXT, question=_TEXT, sublenses=_list(_TEXT))
_TRAP = _object(
    "statement",
    "mandatory_question",
    "triggers",
    statement=_TEXT,
    mandatory_question=_TEXT,
    triggers=_list(_TEXT),
    trap_id=_TEXT,
    severity={**_TEXT, "enum": ["low", "medium", "high"]},
    active={"type": "boolean"},
)

TOOLS = {
    "multidim_analyze": Tool(
        description="Get a grid of axes and sub-lenses for a subject; you do the thinking. "
        "Format v2 returns a JSON frame that multidim_validate can check your analysis against.",
        schema=_object(
            "subject",
            subject=_TEXT,
            context={**_TEXT, "description": "Leave it out to route by the subject's words."},
            depth={**_TEXT, "enum": list(DEPTHS), "default": DEFAULT_DEPTH},
            format={**_TEXT, "enum": list(FORMATS), "default": "text"},
        ),
        run=_analyze,
    ),
    "multidim_validate": Tool(
        description="Check a filled analysis against its v2 frame: ACCEPT, WARNING or REJECT for each section.",
        schema=_object(
            "frame",
            "analysis",
            frame={"type": "object", "description": "The frame, exactly as multidim_analyze returned it."},
            analysis={"type": "object", "description": "A key for each of the frame's required_sections."},
        ),
        run=_validate,
    ),
    "multidim_contexts": Tool(
        description="List the contexts, with their keywords, axes and traps.",
        schema=_object(),
        run=lambda _: contexts_text(operations.contexts()),
    ),
    "multidim_learn": Tool(
        description="Create a context or add keywords, axes and traps to one, for all later analyses. "
        "A trap adds its question to every subject of that context that holds one of its triggers.",
        schema=_object(
            "context", context=_TEXT, description=_TEXT, keywords=_list(_TEXT), axes=_list(_AXIS), traps=_list(_TRAP)
        ),
        run=_learn,
        writes=True,
    ),
}
