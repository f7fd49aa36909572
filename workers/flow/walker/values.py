"""What is known about the value of an expression without running it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from workers.flow.summary import EVENTS, SELECTED, SOURCE, Case, Origin, pattern_ids, pattern_reference

HOLE = "\0"
"""Stands in a text for a part that is only known at run time."""
LONGEST_TEXT = 4000
MOST_ITEMS = 100
OTHERS = "*"
"""The key of the entries of a container whose own keys are not known."""
VARIES: Any = object()
"""The `constant` of a value that is none."""
_MOST_ORIGINS = 24
_MOST_STEPS = 5
_MOST_ITEMS_SHOWN = 40

Facts = dict[tuple[int, Any, str, str], dict[str, tuple[Case, ...]]]
"""What has been proved, by the entry of an origin and then by the path of what was computed from that."""
Proof = Callable[[bool], Facts]


class Constants(dict[str, "Value"]):
    """The entries of a long table in which none has an origin. It may be used as often as it has entries."""


@dataclass(slots=True)
class Value:
    """Never changed once made: branches share values."""

    name: str = ""
    """What models match, with imports resolved: `flask.Flask().run`, `request.args.[next]`."""
    reference: str = ""
    origins: tuple[Origin, ...] = ()
    text: str | None = None
    literal: str | None = None
    """How a constant, or a choice among constants, is shown."""
    items: "dict[str, Value] | None" = None
    """The entries of a container that was written out; a sequence's keys are its positions."""
    is_mapping: bool = False
    line: int = 0
    """Where the constant was written."""
    constant: Any = VARIES
    proof: Proof | None = None
    """What it proves to be true, or to be false."""
    is_namespace: bool = False
    """It is a module or a class that was imported, and no object made here."""
    wraps: str = ""
    """The reference of the first argument of the call that made it, which may be a decorated function."""
    choices: "tuple[Value, ...]" = ()
    """The constants that it is one of, if they are few."""

    def with_origins(self, origins: tuple[Origin, ...]) -> "Value":
        # A call with `*` or with keywords takes a third longer, and this is the commonest of all.
        return Value(
            self.name, self.reference, origins, self.text, self.literal, self.items, self.is_mapping, self.line,
            self.constant, self.proof, self.is_namespace, self.wraps, self.choices,
        )  # fmt: skip

    def named(self, name: str, reference: str) -> "Value":
        value = self.with_origins(self.origins)
        value.name, value.reference = name, reference
        return value

    def varying(self) -> "Value":
        """Shown as it is, but no ground for dropping a branch."""
        if self.constant is VARIES:
            return self
        value = self.with_origins(self.origins)
        value.constant = VARIES
        return value

    def marked(self, marks: int) -> "Value":
        if not (marks and self.origins):
            return self
        value = self.with_origins(mark(self.origins, marks))
        if self.items and type(self.items) is not Constants:
            value.items = {key: item.marked(marks) for key, item in self.items.items()}
        return value

    def assigned(self, line: int, variable: str) -> "Value":
        """With one more step on the way from each origin."""
        if not self.origins:
            return self
        step = (line, variable)
        origins = [o.through(step) if o.line != line and len(o.via) < _MOST_STEPS else o for o in self.origins]
        return self.with_origins(tuple(origins))

    @property
    def is_nameless(self) -> bool:
        """Whether a model's conditions would have nothing to match."""
        return not (self.name or self.literal or self.text or self.items is not None)

    @property
    def string(self) -> str | None:
        """The text, if all of it is known."""
        return self.text if self.literal else None

    def shown(self, depth: int = 2) -> str:
        """The form that a model's conditions are matched against."""
        if self.literal:
            return self.literal
        if self.items is not None and depth:
            entries = islice(self.items.items(), _MOST_ITEMS_SHOWN)
            if self.is_mapping:
                return "{" + ", ".join(f"{key}: {item.shown(depth - 1)}" for key, item in entries) + "}"
            return "[" + ", ".join(item.shown(depth - 1) for _, item in entries) + "]"
        return (self.name or "?") if self.text is None else f"`{self.text}`"


UNKNOWN = Value()


def remembered(proof: Proof) -> Proof:
    """Most proofs are never asked for, and `functools.cache` takes ten times as long to set up."""
    known: dict[bool, Facts] = {}

    def remembering(outcome: bool) -> Facts:
        if outcome not in known:
            known[outcome] = proof(outcome)
        return known[outcome]

    return remembering


def constant(value: object, line: int) -> Value:
    if isinstance(value, str):
        text = value[:LONGEST_TEXT].replace(HOLE, " ") if value != HOLE else "\\0"
        return Value("", "", (), text, f"'{text}'", None, False, line, value if text == value else VARIES)
    if isinstance(value, int) and value.bit_length() > 256:
        # Python refuses to print an integer with thousands of digits.
        return Value(literal="9" * 80, line=line)
    return Value("", "", (), None, repr(value), None, False, line, value)


def container(items: dict[str, Value], *, is_mapping: bool = False) -> Value:
    items = {key: shallow(item) if item.items else item for key, item in items.items()}
    origins = origins_of(items.values())
    if len(items) > MOST_ITEMS and not origins:
        items = Constants(items)
    return Value("", "", origins and unselected(origins), None, None, items, is_mapping)


def shallow(value: Value, depth: int = 2) -> Value:
    """Without its deepest entries. Otherwise `x = [x, x]`, repeated, would double the work each time."""
    if not value.items:
        return value
    if not depth:
        return Value(origins=value.origins)
    if type(value.items) is Constants:
        return Value(value.name, value.reference, value.origins, items=value.items, is_mapping=value.is_mapping)
    items = {key: shallow(item, depth - 1) for key, item in value.items.items()}
    return Value(value.name, value.reference, value.origins, items=items, is_mapping=value.is_mapping)


def sequence(values: Iterable[Value]) -> Value:
    return container({str(position): value for position, value in enumerate(values)})


def elements(value: Value) -> list[Value]:
    """What unpacking it gives: one stand-in if its elements are not known."""
    if value.items is None or value.is_mapping:
        return [element_of(value)]
    return list(islice(value.items.values(), MOST_ITEMS))


def new_origin(kind: int, subject: Any, name: str, line: int) -> Origin:
    """Twice as fast as `Origin(...)`."""
    return tuple.__new__(Origin, (kind, subject, name, line, "", 0, (), (), ""))


def mark(origins: Iterable[Origin], marks: int) -> tuple[Origin, ...]:
    return tuple([origin.marked(marks) for origin in origins])


def computed(origins: Iterable[Origin], how: str, marks: int = 0) -> tuple[Origin, ...]:
    return tuple([origin.computed(how, marks) for origin in origins if how == "[]" or not origin.marks & SELECTED])


def unselected(origins: Iterable[Origin]) -> tuple[Origin, ...]:
    """A key that chose an object has not chosen its members, what is made from it, or what it is put into."""
    return tuple([origin for origin in origins if not origin.marks & SELECTED])


def origins_of(values: Iterable[Value]) -> tuple[Origin, ...]:
    first: tuple[Origin, ...] = ()
    others: list[Origin] = []
    for value in values:
        if first:
            others += value.origins
        else:
            first = value.origins
    return united([*first, *others]) if others else first


def united(origins: Sequence[Origin]) -> tuple[Origin, ...]:
    """Those from one place count as one, which is as safe as the least safe of them."""
    if len(origins) < 2:
        return tuple(origins)
    distinct: dict[object, Origin] = {}
    for origin in origins:
        kind, subject, name, line, key, marks, checks, _, _ = origin
        place = (kind, subject, name, key, marks & EVENTS, not checks, kind == SOURCE and line)
        other = distinct.setdefault(place, origin)
        if other is not origin and other[5:] != origin[5:]:
            distinct[place] = _weaker(other, origin)
    if len(distinct) <= _MOST_ORIGINS:
        return tuple(distinct.values())
    return tuple(sorted(distinct.values(), key=lambda origin: origin.kind != SOURCE)[:_MOST_ORIGINS])


def _weaker(first: Origin, second: Origin) -> Origin:
    shown = first if first.marks.bit_count() < second.marks.bit_count() else second
    checks = tuple([check for check in first.checks if check in second.checks])
    path = first.path if first.path == second.path else f"{hash((first.path, second.path))};"
    return Origin(*shown[:5], first.marks & second.marks, checks, shown.via, path)


def either(first: Value, second: Value) -> Value:
    """A value that may be one or the other."""
    if first is second:
        return first
    if first.literal and second.literal and first.literal == second.literal:
        return first if first.constant is second.constant or first.constant == second.constant else first.varying()
    if "None" in (first.literal, second.literal):
        return (first if second.literal == "None" else second).varying()
    if first.literal and second.literal:
        shown = dict.fromkeys(one[:200].removeprefix("either ") for one in (first.literal, second.literal))
        choices = (*(first.choices or (first,)), *(second.choices or (second,)))
        few = choices if len(choices) <= MOST_ITEMS else ()
        return Value(text=first.text, literal=f"either {' '.join(shown)}", choices=few)
    items = None
    if first.items is second.items or type(first.items) is type(second.items) is Constants:
        items = first.items
    elif first.items is not None and second.items is not None:
        items = first.items | {key: either(first.items.get(key, item), item) for key, item in second.items.items()}
    if second.is_namespace and not first.is_namespace:
        # In `options.fs || fs`, the one stands in for the other.
        first, second = second, first
    texts = [value.text for value in (first, second) if value.text is not None]
    return Value(
        first.name or second.name,
        _either_reference(first.reference, second.reference),
        origins_of((first, second)),
        max(texts, key=lambda text: (HOLE in text, len(text))) if texts else None,
        items=items,
        is_mapping=first.is_mapping,
    )


def _either_reference(first: str, second: str) -> str:
    if (ids := pattern_ids(first)) and (others := pattern_ids(second)):
        return pattern_reference(list(dict.fromkeys(ids + others))[:MOST_ITEMS])
    return first or second


def any_of(values: Sequence[Value]) -> Value:
    result = values[0] if values else UNKNOWN
    for value in values[1:_MOST_ITEMS_SHOWN]:
        result = either(result, value)
    return result if len(values) <= _MOST_ITEMS_SHOWN else result.with_origins(origins_of(values))


def element_of(value: Value) -> Value:
    """Any one of the things that iterating over it, or indexing it, gives."""
    if not value.items:
        return Value(value.name and value.name + "[]", origins=computed(value.origins, "[]"))
    return any_of(list(islice(value.items.values(), _MOST_ITEMS_SHOWN))).varying().with_origins(value.origins)
