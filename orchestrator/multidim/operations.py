"""The four operations, which the MCP server and the command line both expose."""

import re
from collections.abc import Sequence
from typing import Any

from attrs import evolve, frozen

from orchestrator.multidim import library, store
from orchestrator.multidim.frames import Frame, build_frame, reissue
from orchestrator.multidim.model import Context, MultidimError
from orchestrator.multidim.neutrality import refuse_forbidden
from orchestrator.multidim.parsing import converter, parse
from orchestrator.multidim.phases_oss import import_learned
from orchestrator.multidim.sections import DEFAULT_DEPTH, DEPTHS
from orchestrator.multidim.validator import judge
from orchestrator.multidim.words import words

_NAME_CHARACTERS = 40
_NAME_WORDS = 4
_SENTENCE_PUNCTUATION = re.compile(r"[.,;:!?]")


@frozen(kw_only=True)
class _AnalyzeArguments:
    subject: str
    context: str = ""
    depth: str


@frozen(kw_only=True)
class _ValidateArguments:
    frame: dict[str, Any]
    analysis: dict[str, Any]


def analyze(subject: str, *, context: str | None = None, depth: str = DEFAULT_DEPTH) -> Frame:
    """The v2 frame for a subject, in the context that it routes to unless one is named."""
    given = parse({"subject": subject, "context": context, "depth": depth}, _AnalyzeArguments, "cannot analyse this")
    if not words(given.subject):
        raise MultidimError("the subject is empty; say what is to be analysed")
    if given.depth not in DEPTHS:
        raise MultidimError(f"there is no depth {depth!r}; choose from {', '.join(DEPTHS)}")
    import_learned()
    return build_frame(store.read_lessons(), given.subject, given.context, given.depth)


def validate(frame: dict[str, Any], analysis: dict[str, Any]) -> dict[str, Any]:
    """ACCEPT, WARNING or REJECT for each section, and the worst of them. Nothing is written."""
    given = parse({"frame": frame, "analysis": analysis}, _ValidateArguments, "cannot validate this")
    return judge(reissue(given.frame, store.read_lessons()), given.analysis)


def contexts() -> list[dict[str, Any]]:
    """The base contexts and the learned ones, each with its keywords, axes and traps."""
    import_learned()
    return [converter.unstructure(context) for context in library.build(store.read_lessons())]


def learn(
    context: str,
    *,
    description: str = "",
    keywords: Sequence[str] = (),
    axes: Sequence[dict[str, Any]] = (),
    traps: Sequence[dict[str, Any]] = (),
) -> dict[str, Any]:
    """Create a context or add to one. Returns it as it now stands, with `change`: created, updated or unchanged."""
    given = {"name": context, "description": description, "keywords": keywords, "axes": axes, "traps": traps}
    lesson = parse(given, Context, "cannot learn this")
    _check_complete(lesson)
    refuse_forbidden(lesson)
    import_learned()
    with store.editing() as lessons:
        before = library.find(library.build(lessons), lesson.name)
        if before is None:
            _check_name(lesson.name)
        after = library.merge(before or Context(name=lesson.name), lesson)
        if after != before:
            lessons.append(evolve(lesson, name=after.name))
    return {"change": _change(before, after), **converter.unstructure(after)}


def _change(before: Context | None, after: Context) -> str:
    if before is None:
        return "created"
    return "unchanged" if after == before else "updated"


def _check_name(name: str) -> None:
    too_long = len(name) > _NAME_CHARACTERS or len(name.split()) > _NAME_WORDS
    if too_long or not words(name) or not name.isprintable() or _SENTENCE_PUNCTUATION.search(name):
        raise MultidimError(
            f"{name[:60]!r} cannot name a context; use up to {_NAME_WORDS} words and {_NAME_CHARACTERS} characters, "
            "without sentence punctuation"
        )


def _check_complete(lesson: Context) -> None:
    if not all(words(axis.name) for axis in lesson.axes):
        raise MultidimError("an axis has an empty name; give each axis one")
    for trap in lesson.traps:
        if not (words(trap.statement) and words(trap.mandatory_question) and any(map(words, trap.triggers))):
            raise MultidimError("a trap is incomplete; give each a statement, a mandatory_question and a trigger")
