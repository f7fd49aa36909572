"""Finds the patterns that a reference may name, and says what they cost and what they prove."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from workers.flow.hit import Step
from workers.flow.ir import DEFAULT
from workers.flow.linker.exposure import Exposure
from workers.flow.linker.project import File, Project, Routine
from workers.flow.models import Regex, Sink
from workers.flow.regex import effects
from workers.flow.regex.backtracking import Attack, worst_attack
from workers.flow.regex.effects import Use
from workers.flow.regex.parser import with_flags
from workers.flow.regex.tree import Mode
from workers.flow.summary import DOUBTED, FALSE, REGEX, VALUE, Occurrence, Origin, Pattern, pattern_ids

_DEEPEST = 3
_SHORTEST_PART = 8
_AT_START = Regex((), mode="start")


class _Found(NamedTuple):
    id: str
    file: File
    pattern: Pattern
    is_one_of_many: bool = False


class Fault(NamedTuple):
    """A match that can be made slow, with the sink as it is ranked for that pattern."""

    file: File
    occurrence: Occurrence
    sink: Sink
    pattern: Step


class _Slow(NamedTuple):
    fault: Fault
    text: str
    degree: int


class Attacks:
    """The worst attack on each use of a pattern. It depends on nothing else, so what an earlier link found stands."""

    def __init__(self, earlier: Iterable[Sequence[Any]] = ()) -> None:
        self._earlier = {tuple(use): attack and Attack(*attack) for use, attack in earlier}
        self.found: dict[tuple[str, str, Mode], Attack | None] = {}

    def worst(self, pattern: str, dialect: str, mode: Mode) -> Attack | None:
        use = (pattern, dialect, mode)
        self.found[use] = attack = self._earlier[use] if use in self._earlier else worst_attack(*use)
        return attack


class Regexes:
    def __init__(self, project: Project, attacks: Attacks) -> None:
        self._attacks = attacks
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
            texts = list(self._named(found.file, outer.base, depth - 1)) if outer.base and depth else []
            for inner in texts:
                flags = outer.flags + inner.pattern.flags
                pattern = inner.pattern._replace(flags=flags, dialect=outer.dialect, is_compiled=True)
                yield _Found(inner.id, inner.file, pattern, len(texts) > 1)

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

    def faults(self, exposure: Exposure) -> Iterator[Fault]:
        """A pattern that is built from one as slow as itself has that one's fault, and is mended there."""
        by_file: dict[str, list[_Slow]] = defaultdict(list)
        for slow in self._slow_matches(exposure):
            by_file[slow.fault.pattern.file].append(slow)
        for matches in by_file.values():
            parts = [one for one in matches if one.degree > 2 and len(one.text) >= _SHORTEST_PART]
            parts.sort(key=lambda one: len(one.text))
            for fault, text, degree in matches:
                inside = (one.fault for one in parts if one.degree >= degree > 2 and one.text in text != one.text)
                yield fault._replace(pattern=fault.pattern._replace(line=next(inside, fault).pattern.line))

    def _slow_matches(self, exposure: Exposure) -> Iterator[_Slow]:
        used = set()
        for file in self._project.files:
            occurrences = (Occurrence(*array) for array in file.summary.occurrences)
            for occurrence in (occurrence for occurrence in occurrences if occurrence.pattern):
                reference, number, is_harmless = occurrence.pattern
                for found in self._named(file, reference):
                    # What one helper compiles for many callers cannot be told apart, so the use may be another's.
                    model = (
                        _AT_START
                        if found.is_one_of_many and not pattern_ids(reference)
                        else self._catalogue.regexes[number]
                    )
                    used.add(found.id)
                    if not is_harmless and (slow := self._slow(file, occurrence, model, found, exposure)):
                        yield slow
        yield from self._unused((found for found in self._all.values() if found.id not in used), exposure)

    def _unused(self, patterns: Iterable[_Found], exposure: Exposure) -> Iterator[_Slow]:
        """A pattern in a table, or one that is exported, is applied somewhere that we cannot see."""
        sinks = [number for number, sink in enumerate(self._catalogue.sinks) if REGEX in sink.call]
        model = Regex((), mode=self._catalogue.tables["regexes"].get("usual_mode", "start"))
        for found in (found for found in patterns if sinks and found.pattern.is_compiled and not found.pattern.base):
            line = found.pattern.line
            if slow := self._slow(found.file, Occurrence(sinks[0], line, line, 0, "", ()), model, found, exposure):
                sink = slow.fault.sink
                if slow.degree and "api" in sink.sources and self._is_offered(found, exposure):
                    slow = slow._replace(fault=slow.fault._replace(sink=sink._replace(untraced="NON_BLOCKING")))
                yield slow

    def _is_offered(self, found: _Found, exposure: Exposure) -> bool:
        """Whether the pattern itself is what a library gives its callers."""
        file, layout = found.file, self._project.layout
        routines = (Routine(file, number) for number in range(1, len(file.functions)))
        returned = (one for one in routines if any(found.id in pattern_ids(value[0]) for value in one.function.returns))
        is_module = any(found.id in pattern_ids(entity) for entity in self._project.members(file.module, DEFAULT))
        return any(map(exposure.is_api, returned)) or (is_module and layout.is_entry(file.path))

    def _slow(
        self, file: File, occurrence: Occurrence, model: Regex, found: _Found, exposure: Exposure
    ) -> _Slow | None:
        use = self._use(model, found.pattern)
        if not use or use.is_literal or not (attack := self._attacks.worst(use.pattern, use.dialect, use.mode)):
            return None
        sink = self._catalogue.sinks[occurrence.sink]._replace(**self._catalogue.tables["backtracking"][attack.rank])
        if attack.degree == 2 and exposure.is_in_web_application(file):
            # Its texts are its own or a request's, whose size its server limits.
            sink = sink._replace(severity="NOTE")
        elif not self._project.layout.is_library(file.path):
            sink = sink._replace(**self._catalogue.tables["backtracking_in_applications"].get(attack.rank, {}))
        elif attack.rank == "quadratic":
            # A library's texts are its callers'. Most unanchored patterns are quadratic, but few are so in one place.
            own = attack if use.mode in {"whole", "start"} else self._attacks.worst(use.pattern, use.dialect, "start")
            sink = sink._replace(untraced=sink.severity) if own and own.rank == "quadratic" else sink
        harmless = self._catalogue.marks([sink.hazard])
        if occurrence.origins and all(Origin(*array).marks & harmless for array in occurrence.origins):
            return None
        what = (
            f"this pattern takes {attack.growth} time on {attack}"
            if attack.degree
            else "this pattern could not be analysed"
        )
        step = Step(found.file.path, found.pattern.line, what)
        return _Slow(Fault(file, occurrence, sink, step), found.pattern.text, attack.degree)
