"""Collects a file's summary while its code is walked, matching what it is shown against the rules."""

import ast
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field

from workers.flow.backtracking import backtracks
from workers.flow.catalogue import Catalogue, Site
from workers.flow.names import last_part
from workers.flow.summary import Call, Function, Origin, Passed, Registration, Sighting, Store, Summary
from workers.flow.values import Value, origins_of

Arguments = Mapping[str, Value]
"""By position or keyword. `*` is what was unpacked and `self` is the receiver."""

_LONGEST_BOUND_NAME = 60
_NOT_CALLS = {
    "<comparison>": "a comparison",
    "<construct>": "a constructor",
    "<return>": "the response",
    "<text>": "the markup",
    "[]=": "an assignment to an entry",
}


@dataclass(slots=True)
class Frame:
    """A function while it is being walked."""

    index: int
    name: str
    line: int = 1
    parameters: list[str] = field(default_factory=list)
    required: int = 0
    traits: set[str] = field(default_factory=set)
    route: str = ""
    returns: list[tuple[str, Passed]] = field(default_factory=list)
    words: set[str] = field(default_factory=set)
    """The names and keys that it mentions, from which its traits are read."""
    shared: set[str] = field(default_factory=set)
    """The variables that it declares `global`."""


class Recorder:
    def __init__(self, path: str, catalogue: Catalogue) -> None:
        self.path = path
        self.catalogue = catalogue
        self.imports: set[str] = set()
        self.star_imports: list[str] = []
        self.classes: dict[str, list[str]] = {}
        self.frames: list[Frame] = []
        self.calls: list[Call] = []
        self.stores: list[Store] = []
        self.registrations: list[Registration] = []
        self.sightings: list[Sighting] = []
        self.models: dict[str, str] = {}
        self.scalars: list[str] = []

    def new_frame(self, name: str, line: int) -> Frame:
        self.frames.append(Frame(len(self.frames), name, line))
        return self.frames[-1]

    def see_call(self, frame: Frame, callee: Value, arguments: Arguments, node: ast.expr | ast.stmt) -> int:
        """Returns the marks of the hazards that were found here, and need not be found again downstream."""
        hazards = 0
        for site in self.catalogue.call_sites.find(callee.name):
            if self.holds(site, arguments):
                self._sight(site, frame, _plain(callee.name), select(arguments, site.argument), node, callee.reference)
                hazards |= self.catalogue.marks(site.hazards)
        return hazards

    def see_binding(self, frame: Frame, form: str, name: str, value: Value, node: ast.expr | ast.stmt) -> None:
        """A name is given a value: by assignment, keyword, dictionary entry, default, header or comparison."""
        if not (value.literal or value.origins or value.items or value.name) or len(name) > _LONGEST_BOUND_NAME:
            return
        for site in self.catalogue.binding_sites(name):
            if (not site.forms or form in site.forms) and self.holds(site, {"value": value}):
                self._sight(site, frame, name, [value], node, "")

    def holds(self, site: Site, arguments: Arguments) -> bool:
        """Whether all of the site's `when` conditions are met, and none of its `unless`."""
        if not all(self._meets(arguments, *condition) for condition in site.when.items()):
            return False
        return not any(self._meets(arguments, *condition) for condition in site.unless.items())

    def _meets(self, arguments: Arguments, selector: str, condition: str) -> bool:
        values = select(arguments, selector)
        if condition == "@backtracks":
            return any(value.text and backtracks(value.text) for value in values)
        pattern = self.catalogue.pattern(condition)
        return any(pattern.search(value.shown()) for value in values) if values else bool(pattern.search(""))

    def _sight(
        self, site: Site, frame: Frame, what: str, values: list[Value], node: ast.expr | ast.stmt, callee: str
    ) -> None:
        line, end_line = node.lineno, node.end_lineno or node.lineno
        origins: tuple[Origin, ...] = ()
        if site.sources:
            values = [value for value in values if not value.literal]
            harmless = self.catalogue.marks([site.hazard])
            everything = origins_of(values)
            origins = tuple(origin for origin in everything if not origin.marks & harmless)
            is_unknown = bool(values) and not everything
            if not origins and not (site.untraced and is_unknown):
                return
        elif site.report_at == "literal" and values and values[0].line:
            line = end_line = values[0].line
        self.sightings.append(
            Sighting(site.number, line, end_line, frame.index, what, origins, callee if site.external else "")
        )

    def store(self, owner: str, name: str, value: Value, line: int) -> None:
        if is_linkable(owner) and (stored := passed(value)):
            self.stores.append(Store(owner, name, line, stored))

    def summary(self) -> Summary:
        sighted = {sighting.function for sighting in self.sightings}
        return Summary(
            self.path,
            sorted(self.imports),
            self.star_imports,
            self.classes,
            [self._function(frame, is_sighted=frame.index in sighted) for frame in self.frames],
            self.calls,
            self.stores,
            self.registrations,
            self.sightings,
            self.models,
            self.scalars,
        )

    def _function(self, frame: Frame, *, is_sighted: bool) -> Function:
        """Searching for every trait is slow, so it is done only where a rule may ask: at a sighting, or in a view."""
        may_be_view = bool(frame.traits - {"property"}) or "flask" in self.imports
        traits = frame.traits.union(*map(self.catalogue.contagious_traits_of, frame.words))
        if is_sighted or may_be_view:
            words = "\n".join(frame.words).lower()
            traits.update(trait for trait, pattern in self.catalogue.traits if pattern.search(words))
        return Function(
            frame.name, frame.line, frame.parameters, frame.required, sorted(traits), frame.route, frame.returns
        )


def select(arguments: Arguments, selector: str) -> list[Value]:
    """`0|url` is the first argument or the keyword `url`; `any` is every argument; `1.name` is an entry of one."""
    if selector == "any":
        return [value for key, value in arguments.items() if key != "self"]
    found = []
    for choice in selector.split("|"):
        key, _, entry = choice.partition(".")
        value = arguments.get(key)
        if value and entry:
            value = (value.items or {}).get(entry)
        if value:
            found.append(value)
    return found


def is_linkable(reference: str) -> bool:
    """Whether it may name something in the project."""
    return bool(reference) and reference.partition(".")[0] not in sys.stdlib_module_names


def passed(value: Value) -> Passed | None:
    reference = value.reference if is_linkable(value.reference) else ""
    return Passed(reference, value.origins) if reference or value.origins else None


def _plain(name: str) -> str:
    """A callee as a reader knows it."""
    if described := _NOT_CALLS.get(last_part(name)):
        return described
    return name if all(part.isidentifier() for part in name.split(".")) else last_part(name).strip("$")
