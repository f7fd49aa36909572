"""Contexts, their axes and traps, and the strict conversion of JSON into them."""

from typing import Any, Literal, TypeVar

import cattrs
from attrs import frozen
from cattrs.v import format_exception

T = TypeVar("T")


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
    name: str
    description: str = ""
    keywords: tuple[str, ...] = ()
    axes: tuple[Axis, ...] = ()
    traps: tuple[Trap, ...] = ()


converter = cattrs.Converter(forbid_extra_keys=True, unstruct_collection_overrides={tuple: list})


def parse(value: object, kind: type[T], what: str) -> T:
    """Unlike plain cattrs, this turns no number into text and no text into a list of its letters."""
    if not isinstance(value, dict):
        raise MultidimError(f"{what} must be a JSON object")
    try:
        return converter.structure(_without_nulls(value), kind)
    except cattrs.BaseValidationError as error:
        problems = cattrs.transform_error(error, format_exception=_describe)
        raise MultidimError(f"{what}: {'; '.join(problems[:3]).replace('@ $.', 'at ').replace(' @ $', '')}") from error


class _MistypedError(TypeError):
    pass


def _without_nulls(value: dict[str, Any]) -> dict[str, Any]:
    """Models often spell an argument that they leave out as null."""
    return {key: item for key, item in value.items() if item is not None}


def _describe(error: BaseException, kind: type | None) -> str:
    return str(error) if isinstance(error, _MistypedError) else format_exception(error, kind)


def _expect(value: object, kind: type[T], described: str) -> T:
    if not isinstance(value, kind):
        raise _MistypedError(f"expected {described}")
    return value


def _text(value: object, _: object) -> str:
    # A lone surrogate is legal in JSON, but could be neither hashed nor printed.
    return _expect(value, str, "text").encode(errors="replace").decode().strip()


def _items(value: object, kind: Any) -> tuple[Any, ...]:
    if not isinstance(value, list | tuple):
        raise _MistypedError("expected a list")
    items = [_without_nulls(item) if isinstance(item, dict) else item for item in value]
    if kind.__args__[0] is not str and not all(isinstance(item, dict) for item in items):
        raise _MistypedError("expected a list of objects")
    return tuple(converter.structure(items, list[kind.__args__[0]]))


converter.register_structure_hook(str, _text)
converter.register_structure_hook(bool, lambda value, _: _expect(value, bool, "true or false"))
converter.register_structure_hook_func(lambda kind: getattr(kind, "__origin__", None) is tuple, _items)
converter.register_structure_hook_func(
    lambda kind: kind == dict[str, Any], lambda value, _: _expect(value, dict, "an object")
)
