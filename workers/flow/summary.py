"""What is kept of one file. Each record is a tuple, which makes it a plain JSON array.

A *reference* says what an expression is in a form that can be resolved once every file is known: `~.Shop().cart` is
the attribute `cart` of an instance of this module's `Shop`, `@.app.db` is a module named from the target's root,
`~.find.$name` is a parameter, `~.Shop.^` is `super()` in `Shop`, `?.name` is an attribute of something unknown, and
anything else begins with an absolute import.

The *marks* of a value are the bits of an integer: `FORMATTED`, and one for each hazard that it has been cleared of.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

FORMAT = 2

THIS_MODULE = "~"
ROOT = "@"

SOURCE, PARAMETER, RESULT, FIELD = range(4)

FORMATTED = 1
"""The mark of a value that was put into a longer text."""


class Origin(NamedTuple):
    """One place that a value may have come from."""

    kind: int
    subject: Any
    """A source's label, a parameter's function (by index), a result's call (by index) or a field's owner."""
    name: str
    line: int
    key: str = ""
    """The entry that was taken from it, so that checking one entry does not vouch for the others."""
    marks: int = 0
    via: Sequence[tuple[int, str]] = ()
    """The assignments that it passed through, as line and variable."""

    # These three run for nearly every expression, and `_replace` takes several times as long.
    def marked(self, marks: int) -> "Origin":
        return Origin(self.kind, self.subject, self.name, self.line, self.key, self.marks | marks, self.via)

    def at_key(self, key: str) -> "Origin":
        return Origin(self.kind, self.subject, self.name, self.line, key, self.marks, self.via)

    def through(self, assignment: tuple[int, str]) -> "Origin":
        return Origin(self.kind, self.subject, self.name, self.line, self.key, self.marks, (*self.via, assignment))


class Passed(NamedTuple):
    """A value that leaves an expression: an argument, a stored value or a returned one."""

    reference: str
    origins: Sequence[Origin]


class Function(NamedTuple):
    name: str
    line: int
    parameters: Sequence[str]
    """Without `self`. `*` stands before keyword-only ones, in the form `*args`; `**kwargs` is last."""
    required: int
    """How many of the parameters have no default."""
    traits: Sequence[str]
    route: str
    returns: Sequence[tuple[str, Passed]]
    """Each with its position or key, if it is one entry of what is returned."""


class Call(NamedTuple):
    callee: str
    line: int
    caller: int
    arguments: Mapping[str, Passed]
    """By position or keyword; `*` holds what was unpacked."""
    transparent: bool
    """Whether its result carries its arguments, should the callee lie outside the project."""


class Store(NamedTuple):
    """An assignment to an attribute, or to a variable of a module or class."""

    owner: str
    name: str
    line: int
    value: Passed


class Sighting(NamedTuple):
    """A place that fits one of a rule's sites."""

    site: int
    line: int
    end_line: int
    function: int
    what: str
    """The callee or the bound name, as the finding shows it."""
    origins: Sequence[Origin]
    callee: str
    """The callee's reference, if the site is `external`."""


class Registration(NamedTuple):
    """A view that is made a route by a call, such as Django's `path`."""

    view: str
    pattern: str
    is_guarded: bool
    """Whether it is wrapped in a guard there."""


class Summary(NamedTuple):
    path: str
    imports: Sequence[str]
    """The top-level packages that it imports."""
    star_imports: Sequence[str]
    classes: Mapping[str, Sequence[str]]
    """The bases of each."""
    functions: Sequence[Function]
    """The first is the module's own body."""
    calls: Sequence[Call]
    stores: Sequence[Store]
    registrations: Sequence[Registration]
    sightings: Sequence[Sighting]
    models: Mapping[str, str]
    """The declared class of a parameter that the client sets, by `place_of` its origin."""
    scalars: Sequence[str]
    """The enumerations, and the fields that are declared to hold a number or the like."""


def place_of(origin: Origin) -> str:
    return f"{origin.line} {origin.name}"


def module_of(path: str) -> str:
    # `app.wsgi`, `app.ipynb` and `app` cannot be imported, and must not pass for `app.py`.
    stem = path.rpartition(".")[0] if path.lower().endswith((".py", ".pyw")) else f"{path}.script"
    parts = [part.replace(".", "_") for part in stem.split("/")]
    return ".".join([ROOT, *(parts[:-1] if parts[-1] == "__init__" else parts)])
