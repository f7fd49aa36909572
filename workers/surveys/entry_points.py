"""Phase 5: where requests, messages and arguments come in.

Routes come from the flow engine's map. Patterns find the other kinds, and the routes of a file that is not on the map.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from attrs import evolve, frozen

from sandbox.base.text import counted
from workers.citations.secrecy import code_as_shown
from workers.contract.code_map import EntryPoint
from workers.contract.finding import Finding
from workers.contract.records import converter
from workers.contract.rule import read_rule_file
from workers.contract.target import Target
from workers.surveys.layout import layout_of
from workers.surveys.survey import Place, Survey, listed

_MOST_OF_A_KIND = 60
_ROUTE = "HTTP route"
_OPERATION = "GraphQL or RPC operation"


@frozen
class Declaration:
    """One way in which a framework declares an entry point."""

    kind: str
    suffixes: tuple[str, ...]
    words: tuple[str, ...]
    """A file without one of them is not searched."""
    pattern: str
    """Matches at the start of a line, after its indentation."""
    example: str


class EntryPoints(Survey):
    name = "entry-points"

    @cached_property
    def declarations(self) -> list[Declaration]:
        return converter.structure(read_rule_file(self.rule_file)["declarations"], list[Declaration])

    def survey(self, target: Target) -> tuple[list[str], list[Finding]]:
        suffixes = tuple({suffix for declaration in self.declarations for suffix in declaration.suffixes})
        files = (file for file in layout_of(target).product if file.size and file.path.endswith(suffixes))
        for path, text in self.texts_of(target, (file for file in files if file.path not in self.clean)):
            self.places += self._declared(path, text)
        self.matched.update(place.path for place in self.places)
        return describe_entry_points(target, self.places, {}), []

    def _declared(self, path: str, text: str) -> Iterator[Place]:
        for declaration in self.declarations:
            if path.endswith(declaration.suffixes) and any(word in text for word in declaration.words):
                line, position, padded = 0, 0, f"\n{text}"
                for match in re.finditer(rf"\n[ \t]*+(?:{declaration.pattern}).*", padded):
                    line, position = line + padded.count("\n", position, match.start() + 1), match.start() + 1
                    yield Place(path, line, declaration.kind, code_as_shown(match[0]))


def describe_entry_points(
    target: Target, declared: Iterable[Place], mapped: Mapping[str, Sequence[EntryPoint]]
) -> list[str]:
    """It reads no file, so nothing but this waits for the map. `mapped` has every file that is on that."""
    files = layout_of(evolve(target, files=tuple(file for file in target.files if mapped.get(file.path)))).product
    places = [_place(file.path, entry) for file in files for entry in mapped[file.path]]
    settled = {(place.path, place.kind) for place in places} | {(path, _ROUTE) for path in mapped}
    places += [place for place in declared if (place.path, place.kind) not in settled]
    found: defaultdict[str, list[Place]] = defaultdict(list)
    for place in sorted(places, key=lambda place: place.path):
        found[place.kind].append(place)
    kinds = listed((f"{kind} {len(entries):,}" for kind, entries in sorted(found.items())), len(found))
    total = counted(len(places), "entry point")
    head = f"{total} declared in ways that we recognise, outside tests and examples: {kinds}."
    return [head, *(line for kind in sorted(found) for line in _section(kind, found[kind]))]


def _place(path: str, entry: EntryPoint) -> Place:
    words = filter(None, (",".join(entry.methods), entry.url, f"({entry.function})"))
    return Place(path, entry.line, _OPERATION if entry.is_resolver else _ROUTE, code_as_shown(" ".join(words)))


def _section(kind: str, places: Sequence[Place]) -> Iterator[str]:
    yield f"{kind}:"
    for place in places[:_MOST_OF_A_KIND]:
        yield f"  {place.path}:{place.line}  {place.code}"
    if rest := places[_MOST_OF_A_KIND:]:
        yield f"  and {len(rest):,} more, in {listed(dict.fromkeys(place.path for place in rest), 40)}"
