"""Contexts with their axes and traps, and Multidim's one error."""

from typing import Literal

from attrs import frozen


class MultidimError(Exception):
    """Bad input or an unusable store. The message is one line that names the cause and the fix."""


@frozen(kw_only=True)
class Axis:
    name: str
    question: str = ""
    sublenses: tuple[str, ...] = ()


@frozen(kw_only=True)
class Trap:
    """A mistake made before, and the question that a subject with one of its triggers must answer."""

    statement: str
    mandatory_question: str
    triggers: tuple[str, ...]
    trap_id: str = ""
    severity: Literal["low", "medium", "high"] = "medium"
    active: bool = True


@frozen(kw_only=True)
class Context:
    """A field of subjects. A lesson is a `Context` too: the part that one call of `learn` adds."""

    name: str
    description: str = ""
    keywords: tuple[str, ...] = ()
    axes: tuple[Axis, ...] = ()
    traps: tuple[Trap, ...] = ()
