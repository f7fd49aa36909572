"""What is known about the value of an expression without running it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from workers.flow.summary import SOURCE, Origin

HOLE = "\0"
"""Stands in a text for a part that is only known at run time."""
LONGEST_TEXT = 4000
MOST_ITEMS = 100
_MOST_ORIGINS = 24
_MOST_STEPS = 5
_MOST_ITEMS_SHOWN = 40


@dataclass(slots=True)
class Value:
    """Never changed once made: branches share values."""

    name: str = ""
    """What rules match, with imports resolved: `flask.Flask().run`, `request.args[next]`."""
    reference: str = ""
    origins: tuple[Origin, ...] = ()
    text: str | None = None
    literal: str | None = None
    """The `repr` of a constant."""
    items: "dict[str, Value] | None" = None
    """The entries of a container that was written out; a sequence's keys are its positions."""
    is_mapping: bool = False
    line: int = 0
    """Where the constant was written."""

    def with_origins(self, origins: tuple[Origin, ...]) -> "Value":
        return Value(
            self.name, self.reference, origins, self.text, self.literal, self.items, self.is_mapping, self.line
        )

    def marked(self, marks: int) -> "Value":
        if not (marks and self.origins):
            return self
        value = self.with_origins(mark(self.origins, marks))
        if self.items:
            value.items = {key: item.marked(marks) for key, item in self.items.items()}
        return value

    def assigned(self, line: int, variable: str) -> "Value":
        """With one more step on the way from each origin."""
        if not self.origins:
            return self
        step = (line, variable)
        origins = [origin.through(step) if len(origin.via) < _MOST_STEPS else origin for origin in self.origins]
        return self.with_origins(tuple(origins))

    @property
    def is_nameless(self) -> bool:
        """Whether a rule's conditions would have nothing to match."""
        return not (self.name or self.literal or self.text or self.items is not None)

    @property
    def string(self) -> str | None:
        """The text, if all of it is known."""
        return self.text if self.literal else None

    def shown(self, depth: int = 2) -> str:
        """The form that a rule's conditions are matched against."""
        if self.literal:
            return self.literal
        if self.items is not None and depth:
            entries = list(self.items.items())[:_MOST_ITEMS_SHOWN]
            if self.is_mapping:
                return "{" + ", ".join(f"{key}: {item.shown(depth - 1)}" for key, item in entries) + "}"
            return "[" + ", ".join(item.shown(depth - 1) for _, item in entries) + "]"
        return (self.name or "?") if self.text is None else f"`{self.text}`"


UNKNOWN = Value()


def constant(value: object, line: int) -> Value:
    if isinstance(value, bytes):
        value = value.decode("latin-1")
    if isinstance(value, str):
        text = value[:LONGEST_TEXT].replace(HOLE, " ")
        return Value(text=text, literal=f"'{text}'", line=line)
    # Python refuses to print an integer with thousands of digits.
    is_huge = isinstance(value, int) and value.bit_length() > 256
    return Value(literal="9" * 80 if is_huge else repr(value), line=line)


def container(items: dict[str, Value], *, is_mapping: bool = False) -> Value:
    items = {key: shallow(item) if item.items else item for key, item in items.items()}
    return Value(origins=origins_of(items.values()), items=items, is_mapping=is_mapping)


def shallow(value: Value, depth: int = 2) -> Value:
    """Without its deepest entries. Otherwise `x = [x, x]`, repeated, would double the work each time."""
    if not value.items:
        return value
    if not depth:
        return Value(origins=value.origins)
    items = {key: shallow(item, depth - 1) for key, item in value.items.items()}
    return Value(value.name, value.reference, value.origins, items=items, is_mapping=value.is_mapping)


def sequence(values: Iterable[Value]) -> Value:
    return container({str(position): value for position, value in enumerate(values)})


def mark(origins: Iterable[Origin], marks: int) -> tuple[Origin, ...]:
    return tuple([origin.marked(marks) for origin in origins])


def origins_of(values: Iterable[Value]) -> tuple[Origin, ...]:
    found: tuple[Origin, ...] = ()
    for value in values:
        if value.origins:
            found = united(found, value.origins) if found else value.origins
    return found


def united(first: Sequence[Origin], second: Sequence[Origin]) -> tuple[Origin, ...]:
    """Origins that differ only in their last field, the way that they came, count as one."""
    distinct = {origin[:-1]: origin for origin in (*first, *second)}
    if len(distinct) <= _MOST_ORIGINS:
        return tuple(distinct.values())
    return tuple(sorted(distinct.values(), key=lambda origin: origin.kind != SOURCE)[:_MOST_ORIGINS])


def either(first: Value, second: Value) -> Value:
    """A value that may be one or the other."""
    if first is second or second.literal == "None":
        return first
    if first.literal == "None":
        return second
    if first.literal and second.literal:
        same = first.literal == second.literal
        return first if same else Value(text=first.text, literal=f"either {first.literal[:200]}")
    items = None
    if first.items is not None and second.items is not None:
        items = first.items | {key: either(first.items.get(key, item), item) for key, item in second.items.items()}
    texts = [value.text for value in (first, second) if value.text is not None]
    return Value(
        first.name or second.name,
        first.reference or second.reference,
        origins_of((first, second)),
        max(texts, key=lambda text: (HOLE in text, len(text))) if texts else None,
        items=items,
        is_mapping=first.is_mapping,
    )


def element_of(value: Value) -> Value:
    """Any one of the things that iterating over it, or indexing it, gives."""
    if not value.items:
        return Value(value.name and value.name + "[]", origins=value.origins)
    first, *others = list(value.items.values())[:_MOST_ITEMS_SHOWN]
    for other in others:
        first = either(first, other)
    return first.with_origins(value.origins)
