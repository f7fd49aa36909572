"""Collects a file's summary while its code is walked, matching what it is shown against the sinks."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

from workers.flow import ir
from workers.flow.catalogue import Catalogue
from workers.flow.languages.language import Language
from workers.flow.models import Sink
from workers.flow.names import last_part
from workers.flow.summary import (
    REGEX,
    ROOT,
    Call,
    Class,
    Function,
    Occurrence,
    Origin,
    Passed,
    Pattern,
    Registration,
    Store,
    Summary,
    pattern_ids,
    pattern_reference,
)
from workers.flow.walker.conditions import Arguments, holds, select
from workers.flow.walker.values import Facts, Value, origins_of

STRUCTURAL_TRAITS = frozenset(
    {"property", "public_name", "abstract", "extension", "loops", "tests_opaquely", "never_returns"}
)
"""Those that say nothing of a function's part in a framework."""
_LONGEST_BOUND_NAME = 60
_REFERENCES_REMEMBERED = 4096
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
    end_line: int = 0
    types: list[str] = field(default_factory=list)
    parameters: list[str] = field(default_factory=list)
    required: int = 0
    loaded: list[str] = field(default_factory=list)
    traits: set[str] = field(default_factory=set)
    route: str = ""
    around: int = 0
    returns: list[Passed] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)
    proves: dict[int, Facts] = field(default_factory=dict)
    """For each outcome that it can have, what is then known of its parameters."""
    writes: dict[str, list[Any]] = field(default_factory=dict)
    words: set[str] = field(default_factory=set)
    """The names and keys that it mentions, from which its traits are read."""


class Recorder:
    def __init__(self, path: str, module: ir.Module, language: Language, catalogue: Catalogue) -> None:
        self.path = path
        self.module = module
        self.language = language
        self.catalogue = catalogue
        self.imports = {star.module for star in module.star_imports}
        self.imported = {(star.module, star.path) for star in module.star_imports}
        self.called: set[str] = set()
        self.includes: set[str] = set()
        self.classes: dict[str, Class] = {}
        self.frames: list[Frame] = []
        self.calls: list[Call] = []
        self.stores: list[Store] = []
        self.registrations: list[Registration] = []
        self.occurrences: list[Occurrence] = []
        self.scalars: list[str] = []
        self.patterns: dict[str, Pattern] = {}
        self.is_linkable = _linkable_in(language)

    def new_frame(self, name: str, line: int) -> Frame:
        self.frames.append(Frame(len(self.frames), name, line))
        return self.frames[-1]

    def pattern(self, pattern: Pattern) -> str:
        """Keeps it, and gives its reference."""
        key = f"{zlib.crc32(ascii(self.path).encode()):x}-{zlib.crc32(ascii(pattern).encode()):x}"
        self.patterns[key] = pattern
        return pattern_reference([key])

    def see_match(self, frame: Frame, callee: Value, text: Value, node: ir.Node, pattern: tuple[str, int]) -> None:
        for number in self.catalogue.call_sinks.find(REGEX):
            if (sink := self.catalogue.sinks[number]).call == [REGEX]:
                end_line, origins = getattr(node, "end_line", 0) or node.line, stored(text.origins)
                occurrence = Occurrence(number, node.line, end_line, frame.index, plain(callee.name), origins)
                is_harmless = text.literal or (origins and not self._unsafe(sink, text.origins))
                self.occurrences.append(occurrence._replace(pattern=(*pattern, bool(is_harmless))))

    def see_call(self, frame: Frame, callee: Value, arguments: Arguments, node: ir.Node, what: str = "") -> int:
        """Returns the marks of the hazards that were found here, and need not be found again downstream."""
        catalogue, cleared = self.catalogue, 0
        named = catalogue.call_sinks.find(callee.name)
        reference = callee.reference if self.is_linkable(callee.reference) else ""
        # A pseudo-call has other arguments than the call that it is about.
        may_resolve = reference and reference[0] != "?" and callee.name[:1] != "<"
        possible = catalogue.call_sinks.ending_in(reference.rpartition(".")[2]) if may_resolve else ()
        for number in dict.fromkeys((*named, *possible)) if possible else named:
            sink = catalogue.sinks[number]
            if holds(catalogue, sink, arguments):
                classes = {key: value.reference for key in sink.unless_class for value in select(arguments, key)}
                line, end_line = node.line, getattr(node, "end_line", 0) or node.line
                shown = what or plain(callee.name)
                occurrence = Occurrence(
                    number, line, end_line, frame.index, shown, (), reference, number in named, classes
                )
                if (sink.beside or sink.not_beside) and "self" in arguments:
                    occurrence = occurrence._replace(receiver=stored(arguments["self"].origins))
                self._record(occurrence, sink, select(arguments, sink.argument))
                cleared |= catalogue.marks(sink.clears) if number in named else 0
        return cleared

    def see_binding(self, frame: Frame, form: str, name: str, value: Value, line: int) -> None:
        """A name is given a value: by assignment, keyword, dictionary entry, default, header or comparison."""
        if not (value.literal or value.origins or value.items or value.name) or len(name) > _LONGEST_BOUND_NAME:
            return
        for number in self.catalogue.binding_sinks(name):
            sink = self.catalogue.sinks[number]
            arguments = {"value": value}
            if (not sink.forms or form in sink.forms) and holds(self.catalogue, sink, arguments):
                values = select(arguments, sink.argument or "value")
                self._record(Occurrence(number, line, line, frame.index, name, ()), sink, values)

    def _record(self, occurrence: Occurrence, sink: Sink, values: list[Value]) -> None:
        if sink.sources:
            values = [value for value in values if not value.literal]
            everything = origins_of(values)
            origins = stored(self._unsafe(sink, everything))
            is_unknown = not everything and any(value.items is None for value in values)
            if not origins and not (sink.untraced and is_unknown):
                return
            occurrence = occurrence._replace(origins=origins)
        elif sink.report_at == "literal" and values and values[0].line:
            occurrence = occurrence._replace(line=values[0].line, end_line=values[0].line)
        self.occurrences.append(occurrence)

    def _unsafe(self, sink: Sink, origins: tuple[Origin, ...]) -> list[Origin]:
        harmless = self.catalogue.marks([sink.hazard])
        return [origin for origin in origins if not self.catalogue.completed(origin.marks) & harmless]

    def summary(self) -> Summary:
        asked = {one.function for one in self.occurrences if self.catalogue.sinks[one.sink].has or self._lacks(one)}
        asked |= {self.frames[index].around for index in asked}
        modules = tuple(self.imports)
        return Summary(
            self.path,
            self.language.name,
            f"{ROOT}.{self.module.name}".rstrip("."),
            sorted(self.imports),
            [star.path for star in self.module.star_imports],
            self.module.exports,
            self.classes,
            [self._function(frame, is_asked=frame.index in asked) for frame in self.frames],
            self.calls,
            self.stores,
            self.registrations,
            self.occurrences,
            self.scalars,
            self.module.skipped,
            patterns=self.patterns,
            includes=sorted(self.includes),
            imported=sorted(self.imported),
            called=sorted(name for name in self.called if name.startswith(modules)),
        )

    def _lacks(self, occurrence: Occurrence) -> bool:
        return bool(self.catalogue.sinks[occurrence.sink].lacks)

    def _function(self, frame: Frame, *, is_asked: bool) -> Function:
        """Searching for every trait is slow, so it is done where a sink may ask: at an occurrence, or in a view."""
        frameworks = self.catalogue.lists["plain_function_views"]
        may_be_view = bool(frame.traits - STRUCTURAL_TRAITS) or not self.imports.isdisjoint(frameworks)
        traits = frame.traits.union(*filter(None, map(self.catalogue.contagious_traits_of, frame.words)))
        if is_asked or may_be_view or not frame.index:
            traits.update(self.catalogue.traits.found_in("\n".join(frame.words).lower()))
        proves = [
            (outcome, name, key, paths[""])
            for outcome, facts in frame.proves.items()
            for (_, _, name, key), paths in facts.items()
            if "" in paths
        ]
        return Function(
            frame.name,
            frame.line,
            frame.parameters,
            frame.required,
            sorted(traits),
            frame.route,
            frame.returns,
            sorted(proves),
            frame.writes,
            frame.around,
            frame.end_line,
            frame.types,
            frame.loaded,
        )


@cache
def _linkable_in(language: Language) -> Callable[[str], bool]:
    @lru_cache(_REFERENCES_REMEMBERED)
    def is_linkable(reference: str) -> bool:
        """Whether it may name something in the project."""
        first = reference.partition(".")[0]
        return bool(first) and first not in language.standard_modules and not pattern_ids(first)

    return is_linkable


def stored(origins: "list[Origin] | tuple[Origin, ...]") -> list[Any]:
    """Without their paths, which may quote the code, and without the defaults that end them."""
    return [origin[:8] if origin.via or origin.checks else origin[:6] for origin in origins]


def plain(name: str) -> str:
    """A callee as a reader knows it."""
    if described := _NOT_CALLS.get(last_part(name)):
        return described
    name = name.rpartition("/")[2].removesuffix("=")
    return name if all(part.isidentifier() for part in name.split(".")) else last_part(name).strip("$")
