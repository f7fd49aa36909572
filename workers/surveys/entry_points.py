"""Phase 5: where requests, messages and arguments come in.

Routes come from the flow engine's map. Patterns find the other kinds, and the routes of a file that is not on the map.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from attrs import frozen

from sandbox.base.text import counted
from workers.citations.secrecy import code_as_shown
from workers.contract.finding import Finding
from workers.contract.records import converter
from workers.contract.rule import read_rule_file
from workers.contract.target import Target, TargetFile
from workers.surveys.layout import layout_of
from workers.surveys.survey import Survey, listed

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
        found: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        for path, text in self.texts_of(target, self._candidates(target)):
            for kind, line, code in (*self._mapped(path), *self._declared(path, text)):
                found[kind].append((f"{path}:{line}", code))
                self.matched.add(path)
        total = counted(sum(map(len, found.values())), "entry point")
        kinds = listed((f"{kind} {len(entries):,}" for kind, entries in sorted(found.items())), len(found))
        head = f"{total} declared in ways that we recognise, outside tests and examples: {kinds}."
        return [head, *(line for kind in sorted(found) for line in _section(kind, found[kind]))], []

    def _candidates(self, target: Target) -> list[TargetFile]:
        suffixes = tuple({suffix for declaration in self.declarations for suffix in declaration.suffixes})
        files = (file for file in layout_of(target).product if file.size)
        # More patterns apply to a file that is not on the map, so that one may be clean no longer.
        return [
            file
            for file in files
            if any(self._mapped(file.path))
            or (file.path.endswith(suffixes) and not (file.path in self.clean and file.path in self.code_map))
        ]

    def _mapped(self, path: str) -> Iterator[tuple[str, int, str]]:
        for entry in self.code_map[path].entry_points if path in self.code_map else ():
            words = filter(None, (",".join(entry.methods), entry.url, f"({entry.function})"))
            yield _OPERATION if entry.is_resolver else _ROUTE, entry.line, " ".join(words)

    def _declared(self, path: str, text: str) -> Iterator[tuple[str, int, str]]:
        settled = {_ROUTE, *(kind for kind, _, _ in self._mapped(path))} if path in self.code_map else ()
        for declaration in (each for each in self.declarations if each.kind not in settled):
            if path.endswith(declaration.suffixes) and any(word in text for word in declaration.words):
                line, position, padded = 0, 0, f"\n{text}"
                for match in re.finditer(rf"\n[ \t]*+(?:{declaration.pattern}).*", padded):
                    line, position = line + padded.count("\n", position, match.start() + 1), match.start() + 1
                    yield declaration.kind, line, match[0]


def _section(kind: str, entries: Sequence[tuple[str, str]]) -> Iterator[str]:
    yield f"{kind}:"
    for place, code in entries[:_MOST_OF_A_KIND]:
        yield f"  {place}  {code_as_shown(code)}"
    if rest := entries[_MOST_OF_A_KIND:]:
        files = dict.fromkeys(place.rpartition(":")[0] for place, _ in rest)
        yield f"  and {len(rest):,} more, in {listed(files, 40)}"
