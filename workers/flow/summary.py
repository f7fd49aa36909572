"""What is kept of one file. Each record is a tuple, which makes it a plain JSON array.

A *reference* says what an expression is, in a form that can be resolved once every file is known: `~.Shop().cart` is
the attribute `cart` of an instance of this module's `Shop`, `%.app.db` is a module named from the project's root,
`~.find.$name` is a parameter, `~.Shop.^` is the base of `Shop`, `?.name` is an attribute of something unknown, and
anything else begins with an import or with a name that a model gave.

The *marks* of a value are the bits of an integer: the three below, one for each hazard that it has been cleared of, and
from `RESTORED` on one for each hazard that came back, as when escaped text is decoded.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

FORMAT = 4

THIS_MODULE = "~"
ROOT = "%"

SOURCE, PARAMETER, RESULT, FIELD = range(4)

FORMATTED = 1
"""It was put into a longer text."""
SELECTED = 2
"""It chose this value, as a key does."""
DOUBTED = 4
"""It passed something that is named like a check, but whose effect is not known."""
RESTORED = 192
EVENTS = FORMATTED | SELECTED | -1 << RESTORED
"""The marks that hold if they hold on any path. The others must hold on every path."""

ANY_KEY = "*"
"""The key of a value that was computed from its origin, and so no longer has that one's entries."""

MADE = "<made>"
"""Stands in an origin's `via` for a call with the role `maker`, such as one that assembles a path."""

FALSE, TRUE, RETURNED, VALUE = range(4)

Check = tuple[str, str, int]
"""What only another file can tell: a callee, the argument that the value was, and how the call came out.

With the outcome `VALUE`, the value was read from that member, whose declared type may admit no text. If the
argument begins with `REGEX`, the callee is a pattern, and the rest is the number of a model and any replacement.
"""
REGEX = "<regex>"
_PATTERNS = "<patterns "


def pattern_reference(ids: Sequence[str]) -> str:
    """Of a value that is one of these patterns. It means the same in every file."""
    return f"{_PATTERNS}{' '.join(ids)}>()"


def pattern_ids(reference: str) -> list[str]:
    is_pattern = reference.startswith(_PATTERNS) and reference.endswith(">()")
    return reference[len(_PATTERNS) : -3].split() if is_pattern else []


LEAVES = "<leaves>"
"""Begins the argument of a check whose cases, which follow as JSON, hold if the callee never returns.

With no callee, the branch only noted a failure, which later code may or may not heed.
"""


def combined(earlier: int, later: int) -> int:
    return earlier & ~(later >> RESTORED) | later


class Origin(NamedTuple):
    """One place that a value may have come from."""

    kind: int
    subject: Any
    """A source's label, a parameter's function (by index), a result's call (by index) or a field's owner."""
    name: str
    """Of a result, the argument that the callee wrote to, if it is not what the callee returned."""
    line: int
    key: str = ""
    """The entry that was taken from it, so that checking one entry does not vouch for the others."""
    marks: int = 0
    checks: tuple[Check, ...] = ()
    via: tuple[tuple[int, str], ...] = ()
    """The assignments that it passed through, as line and variable."""
    path: str = ""
    """How the value was computed from that entry. It tells parts apart within one function, and is not stored."""

    # These run for nearly every expression, and `_replace` takes several times as long.
    def marked(self, more: int, added: tuple[Check, ...] = ()) -> "Origin":
        kind, subject, name, line, key, marks, checks, via, path = self
        if more >> RESTORED:
            marks, checks = marks & ~(more >> RESTORED), ()
        if added:
            checks = tuple(dict.fromkeys(checks + added))[-_MOST_CHECKS:]
        return _new(Origin, (kind, subject, name, line, key, marks | more, checks, via, path))

    def at_key(self, entry: str, more: int = 0) -> "Origin":
        kind, subject, name, line, key, marks, checks, via, path = self
        if key:
            path = f"{path}.{entry};"[:_LONGEST_PATH]
        return _new(Origin, (kind, subject, name, line, key or entry, marks | more, checks, via, path))

    def computed(self, how: str, more: int = 0) -> "Origin":
        kind, subject, name, line, key, marks, checks, via, path = self
        path = f"{path}{how};"[:_LONGEST_PATH]
        return _new(Origin, (kind, subject, name, line, key or ANY_KEY, marks | more, checks, via, path))

    def through(self, assignment: tuple[int, str]) -> "Origin":
        kind, subject, name, line, key, marks, checks, via, path = self
        return _new(Origin, (kind, subject, name, line, key, marks, checks, (*via, assignment), path))


_new = tuple.__new__
_MOST_CHECKS = 6
_LONGEST_PATH = 200


class Passed(NamedTuple):
    """A value that leaves an expression: an argument, a stored value or a returned one."""

    reference: str
    origins: Sequence[Any]
    """Those of any entry that is not listed."""
    entries: Mapping[str, Sequence[Any]] = {}
    """The origins of each known entry."""


def origins_at(passed: Sequence[Any], key: str) -> tuple[Sequence[Any], str]:
    """The origins of one entry of a `Passed`, or with no key of all of it; and the key that is still to be taken."""
    _, origins, entries = passed
    if not entries:
        return origins, key
    first, _, deeper = key.partition(".")
    if first in entries:
        return entries[first], deeper
    if key and key != ANY_KEY:
        return origins, key
    return [*origins, *(origin for some in entries.values() for origin in some)], ANY_KEY


Case = tuple[int, tuple[Check, ...]]
"""The marks and checks that one way through the code gives a value."""


class Function(NamedTuple):
    name: str
    line: int
    parameters: Sequence[str]
    """Without the receiver. `*` or `*rest` ends the positional ones; `**keywords` is last."""
    required: int
    """How many of the parameters have no default."""
    traits: Sequence[str]
    route: str
    """Its URLs, one to a line."""
    returns: Sequence[Passed]
    proves: Sequence[tuple[int, str, str, Sequence[Case]]]
    """For an outcome, a parameter and a key of it, what has then been proved of that."""
    writes: Mapping[str, Sequence[Any]]
    """The origins of what it puts into each parameter."""
    around: int
    """The function in which this one is a callback, and whose traits it therefore has."""
    end_line: int = 0
    types: Sequence[str] = ()
    """Where there are overloads, the reference of each positional parameter's declared class, if it has one."""
    loaded: Sequence[str] = ()
    """The parameters for which a framework loads the record that the URL names."""


class Call(NamedTuple):
    callee: str
    line: int
    caller: int
    arguments: Mapping[str, Passed]
    """By position or keyword; `*` holds what was unpacked."""
    arity: int
    """How many arguments there are, which tells overloads apart; -1 if that is not known."""
    carried: Sequence[str]
    """The arguments that its result carries, should the callee lie outside the project."""
    marks: int
    """What the callee's name says that it clears, in that case."""


class Store(NamedTuple):
    """An assignment to an attribute, or to a variable of a module or class."""

    owner: str
    name: str
    line: int
    value: Passed


class Occurrence(NamedTuple):
    """A place that fits a sink."""

    sink: int
    line: int
    end_line: int
    function: int
    what: str
    """The callee or the bound name, as the finding shows it."""
    origins: Sequence[Any]
    callee: str = ""
    is_named: bool = True
    """Whether the callee's name fits. If not, only its last part does, and the reference must resolve to the rest."""
    classes: Mapping[str, str] = {}
    """The reference of each argument whose class the sink asks about."""
    pattern: Sequence[Any] = ()
    """Of a match, the reference of its pattern, the number of its model, and whether the text is harmless."""
    receiver: Sequence[Any] = ()
    """The origins of the call's receiver, for a sink that asks what stands `beside` its argument."""


class Pattern(NamedTuple):
    """A regular expression, or a constant that looks like one."""

    text: str
    line: int
    flags: str = ""
    base: str = ""
    """The reference of its text, if that is written somewhere else."""
    dialect: str = ""
    is_compiled: bool = True


class Registration(NamedTuple):
    """A function that is made a route by a call, such as Django's `path`."""

    view: str
    pattern: str
    traits: Sequence[str]
    """The HTTP method, and whether a guard stands before it there."""


class Class(NamedTuple):
    bases: Sequence[str]
    requires: Sequence[str] = ()


_HEAD = re.compile(rb'\[("(?>(?:[^"\\]++|\\.)*)"),"(\w+)"')


def path_and_language(line: bytes) -> tuple[str, str]:
    """Of a stored summary, or of a line of the map. Parsing the rest of it would take a hundred times as long."""
    if not (head := _HEAD.match(line)):
        raise ValueError("a line of the summaries is damaged")
    return json.loads(head[1].decode()), head[2].decode()


class Summary(NamedTuple):
    path: str
    language: str
    module: str = ""
    """Nothing for a manifest."""
    imports: Sequence[str] = ()
    star_imports: Sequence[str] = ()
    exports: Sequence[str] | None = None
    classes: Mapping[str, Class] = {}
    functions: Sequence[Function] = ()
    """The first is the module's own body."""
    calls: Sequence[Call] = ()
    stores: Sequence[Store] = ()
    registrations: Sequence[Registration] = ()
    occurrences: Sequence[Occurrence] = ()
    scalars: Sequence[str] = ()
    """The enumerations, and the fields and functions that are declared to give a number or the like."""
    skipped: Sequence[int] = ()
    manifest: Any = None
    """What the language's layout needs of a manifest."""
    patterns: Mapping[str, Pattern] = {}
    includes: Sequence[str] = ()
    """The paths of the scripts that it runs in its own scope, with `*` for what is not known."""
    imported: Sequence[tuple[str, str]] = ()
    """For the map: the module and the path of each import."""
    called: Sequence[str] = ()
    """For the map: the callees that an import leads to."""
