"""Picks a call's arguments by a model's selectors, and tests them against its conditions."""

from collections.abc import Callable, Mapping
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
        if not _meets(catalogue, select(arguments, selector), condition):
            return False
    for selector, condition in model.unless.items():
        if _meets(catalogue, select(arguments, selector), condition):
            return False
    return True


def _meets(catalogue: Catalogue, values: list[Value], condition: str) -> bool:
    if predicate := PREDICATES.get(condition):
        return any(map(predicate, values))
    pattern = catalogue.pattern(condition)
    return any(pattern.search(value.shown()) for value in values) if values else bool(pattern.search(""))


def select(arguments: Arguments, selector: str) -> list[Value]:
    if value := arguments.get(selector):
        return [value]
    found = []
    for choice in selector.split("|"):
        key, *entries = (choice,) if choice.endswith("..") else choice.split(".")
        for name in keys_of(arguments, key):
            value = arguments[name]
            for entry in entries:
                value = (value.items or {}).get(entry) if value else None
            if value:
                found.append(value)
    return found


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
