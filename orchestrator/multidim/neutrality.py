"""The neutrality guard: keeps the names that the user forbids (clients, products) out of the library."""

import os

from attrs import evolve

from orchestrator.multidim.model import Axis, Context, MultidimError
from orchestrator.multidim.parsing import converter
from orchestrator.multidim.words import contains, texts_in, words

VARIABLE = "PHASES_OSS_EXTRA_FORBIDDEN"
_SHORTEST_INFIX = 4
"""A shorter term counts only as a whole word; a longer one also inside a name such as `myAcmeClient`."""


def refuse_forbidden(lesson: Context) -> None:
    if term := _forbidden_term(lesson):
        raise MultidimError(f"nothing was learned: {term!r} is listed in {VARIABLE}; say it in neutral words")


def without_forbidden(context: Context) -> Context | None:
    """What is left of a context. A term may be forbidden long after it was shipped or learned."""
    if not _forbidden_term(context):
        return context
    if _forbidden_term(context.name):
        return None
    return evolve(
        context,
        description="" if _forbidden_term(context.description) else context.description,
        keywords=tuple(keyword for keyword in context.keywords if not _forbidden_term(keyword)),
        axes=tuple(_clean_axis(axis) for axis in context.axes if not _forbidden_term(axis.name)),
        traps=tuple(trap for trap in context.traps if not _forbidden_term(trap)),
    )


def _clean_axis(axis: Axis) -> Axis:
    return evolve(
        axis,
        question="" if _forbidden_term(axis.question) else axis.question,
        sublenses=tuple(lens for lens in axis.sublenses if not _forbidden_term(lens)),
    )


def _forbidden_term(record: object) -> str | None:
    terms = [term.strip() for term in os.environ.get(VARIABLE, "").split(",") if words(term)]
    texts = [words(text) for text in texts_in(converter.unstructure(record))] if terms else []
    return next((term for term in terms if any(_mentions(text, words(term)) for text in texts)), None)


def _mentions(text: tuple[str, ...], term: tuple[str, ...]) -> bool:
    joined = "".join(term)
    inside_a_word = len(joined) >= _SHORTEST_INFIX and any(joined in word for word in text)
    return inside_a_word or contains(text, term)
