"""The records of a rule file: rules, which are weaknesses, and models, which say what a library's names are.

`docs/writing-rules.md` has the usual keys. In a pattern for a name, `*` is any text and `{a,b}` is a choice. A
*selector* picks arguments: `0|url` by position or keyword, `self`, `0.name` an entry of one, `1..` all from there on,
`last`, `**` what was unpacked, and `any`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

Conditions = Mapping[str, str]
"""For each selector, a regular expression for how the value is shown, or the `@name` of a predicate."""


@dataclass(frozen=True, kw_only=True)
class SinkOptions:
    """What a rule says of all its sinks, and each sink may say otherwise."""

    hazard: str = ""
    sources: Sequence[str] = ()
    in_packages: str = ""
    report_at: str = ""
    merge_within: int = 0
    once_per_file: bool = False
    nearby: bool = False
    most_calls: int = 0
    same_request: bool = False
    """A value that was kept from an earlier request, as an address that a user has configured is, gives a NOTE."""

    def _replace(self, **changes: Any) -> Self:
        """As the other records have it, which are named tuples and so cannot share fields."""
        return replace(self, **changes)


@dataclass(frozen=True, kw_only=True)
class Rule(SinkOptions):
    """One weakness, in every language."""

    id: str
    title: str
    cwe: str
    severity: str
    explanation: str
    fix: str
    ids: Mapping[str, str] = field(default_factory=dict)
    """The id of its findings in a language, where that is not the language's prefix and `id`."""


@dataclass(frozen=True, kw_only=True)
class Sink(SinkOptions):
    """A shape of code that a rule reports: a call, a name that is given a value, or a route."""

    rule: str
    call: Sequence[str] = ()
    binding: str = ""
    forms: Sequence[str] = ()
    route: bool = False
    argument: str = ""
    when: Conditions = field(default_factory=dict)
    unless: Conditions = field(default_factory=dict)
    unless_class: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each selector, the classes that make the call harmless. A class of the project is judged by its bases."""
    has: Sequence[str] = ()
    lacks: Sequence[str] = ()
    project_has: Sequence[str] = ()
    project_lacks: Sequence[str] = ()
    external: bool = True
    """It holds only if the project does not define the callee itself. A user's sinks default to false."""
    needs: Sequence[str] = ()
    """Marks that the value must have: `formatted` or `selected`."""
    beside: Sequence[str] = ()
    """Labels of which one must reach it or the receiver, such as that of a parser with unsafe defaults."""
    not_beside: Sequence[str] = ()
    """Labels of which none may, such as one that a safe setting puts into that parser."""
    as_given: bool = False
    """A library's parameter counts even if nothing is built from it, because its caller does not expect this effect."""
    untraced: str = ""
    clears: Sequence[str] = ()
    id: str = ""
    """The id of its findings, where that is not the rule's."""
    severity: str = ""


class Source(NamedTuple):
    """Data from outside: a `name` (that of a call's result ends in `()`), or a parameter with a `decorator`."""

    labels: Sequence[str] = ()
    name: Sequence[str] = ()
    decorator: Sequence[str] = ()
    into: str = ""
    """The argument that the call fills, if the data is not its result."""
    safe_for: Sequence[str] = ()
    when: Conditions = {}
    unless: Conditions = {}


class Sanitiser(NamedTuple):
    call: Sequence[str]
    hazards: Sequence[str] = ()
    restores: Sequence[str] = ()
    when: Conditions = {}
    unless: Conditions = {}
    by_name: bool = False
    """The name is only a convention. If the project defines the function, its body decides."""


class Guard(NamedTuple):
    """Clears `argument` where the call came out as `outcome`. `name!` is a call that checks by raising."""

    call: Sequence[str]
    argument: str
    hazards: Sequence[str] = ()
    outcome: bool = True
    whole: bool = False
    """The test of a part, such as a URL's host, speaks for all of what that was computed from."""
    when: Conditions = {}
    unless: Conditions = {}
    by_name: bool = False


class Step(NamedTuple):
    """Data goes from `argument` `into` the result or another argument, plainly or as a `behaviour` has it."""

    call: Sequence[str]
    argument: str = ""
    into: str = ""
    behaviour: str = ""
    other: str = ""
    """The behaviour's second selector, such as a separator."""
    when: Conditions = {}
    unless: Conditions = {}


class Regex(NamedTuple):
    """A call that compiles a pattern, or applies one to a `text`. A search for plain text counts as one."""

    call: Sequence[str]
    does: str = "test"
    """`compile`; `test`, whose result is true if it matched; `extract`, which also gives what matched; `replace`;
    `scan`, which proves nothing; or `bind`, whose result is both the pattern and the text for a later call."""
    mode: Literal["whole", "start", "search", "all"] = "search"
    pattern: str = "0"
    text: str = ""
    replacement: str = ""
    flags: str = ""
    """Letters, or names of the table `regex_flags` joined by `|`."""
    strings: str = "pattern"
    """What a string is where the pattern goes: a `pattern`, `literal` text, or `none` of this model's business."""
    compiled: bool = True
    """Whether a compiled pattern may go there."""
    template: str = ""
    """What marks a group in the replacement: `dollar`, `backslash` or `both`."""
    follows_global_flag: bool = False
    """The flag `g` makes a search find every match."""
    dialect: str = ""
    """If it is not the language's, which is in the table `regexes`."""
    when: Conditions = {}
    unless: Conditions = {}


class Alias(NamedTuple):
    """Many names for one kind of thing, or the class of what a function returns."""

    name: Sequence[str]
    means: str


class Callback(NamedTuple):
    """A call that calls the functions among its `argument`s."""

    call: Sequence[str]
    argument: str = "any"
    parameters: Sequence[str] = ()
    """The name of what each parameter is, or after `=` a selector for what it is given; `=self[]` is an element."""
    traits: Sequence[str] = ()
    when: Conditions = {}
    unless: Conditions = {}


class Entry(NamedTuple):
    """A function that a framework calls. It must fit every key that is given, and the first such entry counts."""

    decorator: Sequence[str] = ()
    when: Conditions = {}
    """About the decorator's arguments."""
    unless: Conditions = {}
    base: Sequence[str] = ()
    """A base or a decorator of its class."""
    signature: str = ""
    """A regular expression for `name(parameter: Type, other: )`."""
    path: str = ""
    imports: Sequence[str] = ()
    traits: Sequence[str] = ()
    parameters: Sequence[str] = ()
    receiver: str = ""
    """The name of the instance, in every method of the class."""


class Context(NamedTuple):
    """What stands `before` a value in a text, and makes it harmless there."""

    before: str
    hazards: Sequence[str]


class Combination(NamedTuple):
    """Partial checks that together clear a hazard, such as resolving a path and testing its prefix."""

    of: Sequence[str]
    hazards: Sequence[str]
    not_in: Sequence[str] = ()
    """The places in a text where these checks are not enough."""


class Example(NamedTuple):
    rule: str
    must_match: Sequence[str] = ()
    must_not_match: Sequence[str] = ()
    file: str = ""
    """The name that each is given, if the language's usual one will not do."""


RECORDS = {
    record.__name__.lower(): record
    for record in (
        Rule,
        Sink,
        Source,
        Sanitiser,
        Guard,
        Step,
        Regex,
        Alias,
        Callback,
        Entry,
        Context,
        Combination,
        Example,
    )
}
