"""Picks a call's arguments by a model's selectors, and tests them against its conditions."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Protocol

from workers.flow.catalogue import Catalogue
from workers.flow.models import Conditions
from workers.flow.summary import FIELD, PARAMETER, SOURCE
from workers.flow.walker.values import Value

Arguments = Mapping[str, Value]
"""By position or keyword. `*` is what was unpacked and `self` is the receiver."""

PREDICATES: dict[str, Callable[[Value], bool]] = {
    "@constant": lambda value: bool(value.literal) or (value.items is not None and not value.origins),
    "@given": lambda value: any(origin.kind != FIELD for origin in value.origins),
    "@parameter": lambda value: all(origin.kind == PARAMETER and not origin.key for origin in value.origins),
    "@trusted": lambda value: all(origin.kind != SOURCE for origin in value.origins),
}


class Conditional(Protocol):
    @property
    def when(self) -> Conditions: ...
    @property
    def unless(self) -> Conditions: ...


def holds(catalogue: Catalogue, model: Conditional, arguments: Arguments) -> bool:
    """Whether all of its `when` conditions are met, and none of its `unless`."""
    for selector, condition in model.when.items():
        if not _meets(catalogue, arguments, selector, condition):
            return False
    for selector, condition in model.unless.items():  # noqa: SIM110 - a generator costs more than the test
        if _meets(catalogue, arguments, selector, condition):
            return False
    return True


def _meets(catalogue: Catalogue, arguments: Arguments, selector: str, condition: str) -> bool:
    predicate = PREDICATES.get(condition)
    if value := arguments.get(selector):
        return predicate(value) if predicate else catalogue.matches(condition, value.shown())
    values = select(arguments, selector)
    if predicate:
        return any(map(predicate, values))
    return any(catalogue.matches(condition, shown) for shown in (map(Value.shown, values) if values else [""]))


def select(arguments: Arguments, selector: str) -> list[Value]:
    if value := arguments.get(selector):
        return [value]
    found = []
    for key, entries in _choices(selector):
        for name in keys_of(arguments, key):
            value = arguments[name]
            for entry in entries:
                value = (value.items or {}).get(entry) if value else None
            if value:
                found.append(value)
    return found


@cache
def _choices(selector: str) -> list[tuple[str, list[str]]]:
    """Each is an argument, and the way to an entry of it."""
    paths = ([choice] if choice.endswith("..") else choice.split(".") for choice in selector.split("|"))
    return [(key, entries) for key, *entries in paths]


def keys_of(arguments: Arguments, selector: str) -> list[str]:
    """The keys of the whole arguments that a selector picks."""
    if selector in arguments:
        return [selector]
    if "|" in selector:
        return [key for choice in selector.split("|") for key in keys_of(arguments, choice)]
    if selector == "any":
        return [key for key in arguments if key != "self"]
    if selector == "last":
        return [key for key in arguments if key.isdigit()][-1:]
    if selector.endswith(".."):
        return [key for key in arguments if key == "*" or (key.isdigit() and int(key) >= int(selector[:-2]))]
    return []
