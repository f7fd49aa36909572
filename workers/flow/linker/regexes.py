"""Finds the patterns that a reference may name, and says what they cost and what they prove."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from workers.flow.hit import Step
from workers.flow.linker.project import File, Project
from workers.flow.models import Regex, Sink
from workers.flow.regex import effects
from workers.flow.regex.effects import Use
from workers.flow.regex.parser import with_flags
from workers.flow.summary import DOUBTED, FALSE, REGEX, VALUE, Occurrence, Origin, Pattern, pattern_ids

_DEEPEST = 3
_LONGEST_SHOWN = 24
_ANY_USE = Regex((), mode="start")


class _Found(NamedTuple):
    id: str
    file: File
    pattern: Pattern


class Fault(NamedTuple):
    """A match that can be made slow, with the sink as it is ranked for that pattern."""

    file: File
    occurrence: Occurrence
    sink: Sink
    pattern: Step


class Regexes:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._catalogue = project.catalogue

    @cached_property
    def _all(self) -> dict[str, _Found]:
        files = self._project.files
        return {key: _Found(key, file, Pattern(*one)) for file in files for key, one in file.summary.patterns.items()}

    def _named(self, file: File, reference: str, depth: int = _DEEPEST) -> Iterator[_Found]:
        entities = (
            [reference] if pattern_ids(reference) else self._project.resolve(file, reference) if self._all else ()
        )
        for found in (self._all[key] for entity in entities for key in pattern_ids(entity)):
            outer = found.pattern
            if not outer.base:
                yield found
            for inner in self._named(found.file, outer.base, depth - 1) if outer.base and depth else ():
                flags = outer.flags + inner.pattern.flags
                yield inner._replace(
                    pattern=inner.pattern._replace(flags=flags, dialect=outer.dialect, is_compiled=True)
                )

    def _use(self, model: Regex, pattern: Pattern) -> Use | None:
        text = with_flags(pattern.text, pattern.flags)
        return effects.use_of(self._catalogue, model, text, is_compiled=pattern.is_compiled, dialect=pattern.dialect)

    def marks(self, file: File, reference: str, argument: str, outcome: int) -> int:
        """What a check proves that the walker left open."""
        number, _, replacement = argument.removeprefix(REGEX).partition(" ")
        model = self._catalogue.regexes[int(number)]
        uses = [use for found in self._named(file, reference) if (use := self._use(model, found.pattern))]
        if outcome == VALUE:
            return (
                effects.of_replacement(self._catalogue, int(number), uses[0], replacement)[0] if len(uses) == 1 else 0
            )
        if uses:
            return effects.of_tests(self._catalogue, uses, matched=outcome != FALSE)
        # A pattern from another package may well be strict enough.
        return DOUBTED if outcome != FALSE and model.compiled and model.mode in {"whole", "start"} else 0

    def faults(self) -> Iterator[Fault]:
        used = set()
        for file in self._project.files:
            occurrences = (Occurrence(*array) for array in file.summary.occurrences)
            for occurrence in (occurrence for occurrence in occurrences if occurrence.pattern):
                reference, number, is_harmless = occurrence.pattern
                for found in self._named(file, reference):
                    used.add(found.id)
                    if not is_harmless:
                        yield from self._fault(file, occurrence, self._catalogue.regexes[number], found)
        # A pattern in a table, or one that is exported, is applied somewhere that we cannot see.
        for sink in (number for number, one in enumerate(self._catalogue.sinks) if REGEX in one.call):
            for found in self._all.values():
                if found.id not in used and found.pattern.is_compiled and not found.pattern.base:
                    line = found.pattern.line
                    yield from self._fault(found.file, Occurrence(sink, line, line, 0, "", ()), _ANY_USE, found)

    def _fault(self, file: File, occurrence: Occurrence, model: Regex, found: _Found) -> Iterator[Fault]:
        # Only a link that meets a pattern pays for loading this.
        from workers.flow.regex.backtracking import worst_attack

        use = self._use(model, found.pattern)
        if not use or use.is_literal or not (attack := worst_attack(use.pattern, use.dialect, use.mode)):
            return
        sink = self._catalogue.sinks[occurrence.sink]._replace(**self._catalogue.tables["backtracking"][attack.growth])
        harmless = self._catalogue.marks([sink.hazard])
        if occurrence.origins and all(Origin(*array).marks & harmless for array in occurrence.origins):
            return
        parts = ((attack.prefix, ""), (attack.pump, " * n"), (attack.suffix, ""))
        text = " + ".join(_shown(part) + times for part, times in parts if part)
        yield Fault(
            file,
            occurrence,
            sink,
            Step(found.file.path, found.pattern.line, f"this pattern takes {attack.growth} time on {text}"),
        )


def _shown(text: str) -> str:
    return ascii(text[:_LONGEST_SHOWN].replace("\ue000", "…")) + "…" * (len(text) > _LONGEST_SHOWN)
