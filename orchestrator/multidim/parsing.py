"""The strict conversion of JSON into records, with errors that name the field."""

from typing import Any, TypeVar, get_args, get_origin

import cattrs
from cattrs.v import format_exception

from orchestrator.multidim.model import MultidimError

T = TypeVar("T")

_MOST_PROBLEMS = 3

converter = cattrs.Converter(forbid_extra_keys=True, unstruct_collection_overrides={tuple: list})


def parse(value: object, kind: type[T], what: str) -> T:
    """Unlike plain cattrs, this turns no number into text and no text into a list of its letters."""
    if not isinstance(value, dict):
        raise MultidimError(f"{what} must be a JSON object")
    try:
        return converter.structure(_without_nulls(value), kind)
    except cattrs.BaseValidationError as error:
        problems = cattrs.transform_error(error, format_exception=_describe)
        # cattrs ends each problem with its place, as `@ $.axes[0]`, or `@ $` for the whole.
        plain = [problem.replace("@ $.", "at ").removesuffix(" @ $") for problem in problems[:_MOST_PROBLEMS]]
        raise MultidimError(f"{what}: {'; '.join(plain)}") from error


class _MistypedError(TypeError):
    """Raised by our hooks, with a message that is fit for the user."""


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


def _is_tuple(kind: object) -> bool:
    return get_origin(kind) is tuple


def _items(value: object, kind: Any) -> tuple[Any, ...]:
    if not isinstance(value, list | tuple):
        raise _MistypedError("expected a list")
    items = [_without_nulls(item) if isinstance(item, dict) else item for item in value]
    item_kind: Any = get_args(kind)[0]
    if item_kind is not str and not all(isinstance(item, dict) for item in items):
        raise _MistypedError("expected a list of objects")
    return tuple(converter.structure(items, list[item_kind]))


converter.register_structure_hook(str, _text)
converter.register_structure_hook(bool, lambda value, _: _expect(value, bool, "true or false"))
converter.register_structure_hook_func(_is_tuple, _items)
converter.register_structure_hook_func(
    lambda kind: kind == dict[str, Any], lambda value, _: _expect(value, dict, "an object")
)
