"""Judges each place that fits a sink, ranks what it finds, and makes one hit of each fault."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import takewhile
from math import inf
from typing import NamedTuple

from workers.contract.paths import is_development_aid
from workers.flow.hit import Hit, Step
from workers.flow.linker.checks import Checks
from workers.flow.linker.exposure import Exposure
from workers.flow.linker.project import File, Project, Routine, given
from workers.flow.linker.regexes import Attacks, Regexes
from workers.flow.linker.renamed import renamed_sinks
from workers.flow.linker.routes import Routes
from workers.flow.linker.tracing import NOT_HANDED_ON, Trace, Tracer
from workers.flow.models import Sink
from workers.flow.names import fits_any
from workers.flow.summary import DOUBTED, FORMATTED, MADE, PARAMETER, Occurrence, Origin, origins_at

_SEVERITIES = ("NOTE", "NON_BLOCKING", "BLOCKER")
_CONFIDENCES = ("low", "medium", "high")
_MOST_WRAPPERS = 3
_MOST_COMPARED = 200
_MOST_SURE_CALLS = 6


class _Candidate(NamedTuple):
    hit: Hit
    sink: Sink
    subject: Hashable
    """Only hits with the same subject are merged: its function, and for a literal also the name that it is given."""


def hits_in(project: Project, *, is_package: bool = False) -> list[Hit]:
    return hits_and_untraced(project, Attacks(), is_package=is_package)[0]


def hits_and_untraced(
    project: Project, attacks: Attacks, *, is_package: bool
) -> tuple[list[Hit], list[tuple[str, str, int]]]:
    """Also the rule, file and line of each sink whose value could be neither traced to a source nor cleared."""
    judge = _Judge(project, attacks)
    candidates = judge.candidates()
    hits = _without_repeats(map(_in_package, candidates) if is_package else candidates)
    return hits, sorted(judge.untraced)


def _in_package(candidate: _Candidate) -> _Candidate:
    """A package's settings are made in other people's projects. A flow ranks by its origin, whatever the packaging."""
    hit, sink = candidate.hit, candidate.sink
    is_weak = sink.in_packages == "NOTE" if sink.in_packages else not sink.sources
    if hit.severity == "NON_BLOCKING" and (is_weak or is_development_aid(hit.file)):
        return candidate._replace(hit=hit._replace(severity="NOTE", lowered=True))
    return candidate


class _Judge:
    def __init__(self, project: Project, attacks: Attacks) -> None:
        self._catalogue = project.catalogue
        self._project = project
        self.untraced: set[tuple[str, str, int]] = set()
        self._routes = routes = Routes(project)
        checks, exposure = Checks(project, Regexes(project, attacks)), Exposure(project, routes)
        self._slow_matches = checks.regexes.faults(exposure)
        self._tracers = {nearby: Tracer(project, routes, checks, exposure, nearby=nearby) for nearby in (False, True)}

    def candidates(self) -> Iterator[_Candidate]:
        found = ((file, Occurrence(*array)) for file in self._project.files for array in file.summary.occurrences)
        for file, occurrence in (*found, *renamed_sinks(self._project)):
            if not occurrence.pattern:
                yield from self._judge(file, occurrence, self._catalogue.sinks[occurrence.sink])
        yield from self._slow_patterns()
        route_sinks = [sink for sink in self._catalogue.sinks if sink.route]
        for route in self._routes.all() if route_sinks else ():
            for sink in route_sinks:
                if self._routes.allows(sink, route):
                    line = route.function.line
                    yield _Candidate(self._hit(sink, route.file, line, line), sink, route.number)

    def _slow_patterns(self) -> Iterator[_Candidate]:
        """One for each pattern, at its gravest use, since that is what must be changed; and one for each BLOCKER."""
        uses: dict[Step, list[_Candidate]] = {}
        for file, occurrence, sink, pattern in self._slow_matches:
            tail = [Step(file.path, occurrence.line, f"reaches {occurrence.what}")] if occurrence.what else []
            for found in self._flows(file, occurrence, sink, tail):
                hit = found.hit._replace(steps=[*found.hit.steps, pattern])
                uses.setdefault(pattern._replace(what=""), []).append(_Candidate(hit, sink, pattern))
        for some in uses.values():
            blockers = [one for one in some if one.hit.severity == "BLOCKER"]
            yield from blockers or [max(some, key=lambda one: _gravity(one.hit))]

    def _hit(self, sink: Sink, file: File, line: int, end_line: int) -> Hit:
        rule, language = self._catalogue.rules[sink.rule], self._project.language
        name = sink.id or rule.ids.get(language.name) or f"{language.prefix}-{rule.id}"
        return Hit(name, rule.id, sink.severity, file.path, line, end_line, (), sites=[(file.path, line)])

    def _is_sink(self, file: File, occurrence: Occurrence, sink: Sink) -> bool:
        """Whether the callee is what the sink means, now that every name can be resolved."""
        project, callee = self._project, occurrence.callee
        if not occurrence.is_named:
            is_setter = callee.endswith("=")
            names = [name + "=" * is_setter for name in project.externals(file, callee.removesuffix("="))]
            if not any(occurrence.sink in self._catalogue.call_sinks.find(name) for name in names):
                return False
        if sink.external and callee and project.defines(file, callee):
            return False
        for selector, reference in occurrence.classes.items():
            names = project.externals(file, reference) if reference else []
            if names and all(fits_any(sink.unless_class[selector], name.removesuffix("()")) for name in names):
                return False
        return self._routes.allows(sink, Routine(file, occurrence.function))

    def _judge(self, file: File, occurrence: Occurrence, sink: Sink) -> Iterator[_Candidate]:
        if not self._is_sink(file, occurrence, sink):
            return
        if not sink.sources:
            subject = (occurrence.function, occurrence.what) if sink.report_at == "literal" else occurrence.function
            yield _Candidate(self._hit(sink, file, occurrence.line, occurrence.end_line), sink, subject)
            return
        end = Step(file.path, occurrence.line, f"reaches {occurrence.what}")
        yield from (self._blame if sink.report_at == "builder" else self._flows)(file, occurrence, sink, [end])

    def _blame(self, file: File, occurrence: Occurrence, sink: Sink, tail: list[Step]) -> Iterator[_Candidate]:
        """A helper that runs whatever it is given is not at fault when several callers each build their own text."""
        builders = list(self._builders(file, occurrence, sink, tail))
        if len({(builder.hit.file, builder.hit.line) for builder in builders}) < 2:
            yield from self._flows(file, occurrence, sink, tail)
            return
        yield from builders
        yield from self._flows(file, occurrence, sink._replace(untraced=""), tail, ignored=FORMATTED)

    def _builders(self, file: File, occurrence: Occurrence, sink: Sink, tail: list[Step]) -> Iterator[_Candidate]:
        """The traced flows at the places that format the text, here or in the callers that hand it down unchanged."""
        origins = [Origin(*array) for array in occurrence.origins]
        if any(origin.marks & FORMATTED for origin in origins):
            yield from (found for found in self._flows(file, occurrence, sink, tail) if not found.hit.untraced)
        for origin in origins if len(tail) <= _MOST_WRAPPERS else ():
            if origin.kind == PARAMETER and not origin.marks & FORMATTED and not (origin.key or origin.checks):
                for caller, outer in self._passed_on(Routine(file, origin.subject), origin.name, occurrence):
                    step = Step(caller.path, outer.line, f"passed to {outer.what}")
                    yield from self._builders(caller, outer, sink, [step, *tail])

    def _passed_on(self, routine: Routine, name: str, occurrence: Occurrence) -> Iterator[tuple[File, Occurrence]]:
        for file, number in self._project.callers(routine):
            call = file.call(number)
            for passed in given(routine.function, call, name):
                origins, _ = origins_at(passed, "")
                yield file, Occurrence(occurrence.sink, call.line, call.line, call.caller, routine.title, origins)

    def _flows(
        self, file: File, occurrence: Occurrence, sink: Sink, tail: list[Step], ignored: int = 0
    ) -> Iterator[_Candidate]:
        catalogue = self._catalogue
        harmless = catalogue.marks([sink.hazard]) | ignored
        reaching = self._tracers[sink.nearby].sources(file, occurrence.origins)
        beside = self._tracers[sink.nearby].sources(file, occurrence.receiver)
        labels = {trace.start for trace in (*reaching, *beside) if not trace.marks & harmless}
        if (sink.beside and labels.isdisjoint(sink.beside)) or not labels.isdisjoint(sink.not_beside):
            return
        relevant = [trace for trace in reaching if trace.start in sink.sources]
        harmful = [trace for trace in relevant if not catalogue.completed(trace.marks) & harmless]
        traces = [trace for trace in harmful if self._is_shaped(trace, sink)]
        # One caller's harmless value says nothing of another's, which is too far away or too vague to be reported.
        is_open = not traces and (bool(harmful) or not any(self._is_shaped(trace, sink) for trace in relevant))
        here = self._hit(sink, file, occurrence.line, occurrence.end_line)
        if is_open and any(not catalogue.completed(Origin(*each).marks) & harmless for each in occurrence.origins):
            self.untraced.add((here.rule, file.path, occurrence.line))
        if sink.report_at == "maker":
            here = self._at_maker(here, file, occurrence, sink) if traces else here
        routine = Routine(file, occurrence.function)
        if sink.report_at == "source":
            yield from (
                _Candidate(_at_source(self._ranked(here, trace, sink, tail, routine)), sink, None) for trace in traces
            )
        elif traces:
            hits = [self._ranked(here, trace, sink, tail, routine) for trace in traces]
            yield _Candidate(_with_sites_of(hits, max(hits, key=_gravity)), sink, occurrence.function)
        elif sink.untraced and is_open:
            hit = here._replace(severity=sink.untraced, confidence="low", untraced=True)
            yield _Candidate(hit, sink, occurrence.function)

    def _at_maker(self, hit: Hit, file: File, occurrence: Occurrence, sink: Sink) -> Hit:
        """Where an unsafe receiver was made, or where this function last assembled the value. The fix belongs there."""
        tracer = self._tracers[sink.nearby]
        for trace in tracer.sources(file, occurrence.receiver):
            if trace.start in sink.beside:
                return _at_source(hit._replace(steps=trace.steps))
        origins = [
            Origin(*array)
            for array in occurrence.origins
            if any(trace.start in sink.sources for trace in tracer.sources(file, [array]))
        ]
        lines = [line for origin in origins for line, name in origin.via if name == MADE]
        return hit._replace(line=max(lines), end_line=max(lines)) if lines else hit

    def _is_shaped(self, trace: Trace, sink: Sink) -> bool:
        """To run the command that it is given is a library's job; to build one from its parameter is a fault."""
        origin = self._catalogue.tables["origin"].get(str(trace.start), {})
        is_by_design = sink.rule in origin.get("only_built", ()) and not sink.as_given
        needed = self._catalogue.marks(sink.needs) | (FORMATTED if is_by_design else 0)
        is_part = origin.get("only_whole") and trace.marks & self._catalogue.part == self._catalogue.part
        is_far = trace.calls + trace.fields + trace.guesses > origin.get("most_hops", inf)
        return trace.marks & needed == needed and not (is_part or is_far)

    def _ranked(self, hit: Hit, trace: Trace, sink: Sink, tail: Sequence[Step], routine: Routine) -> Hit:
        """Only what is sure to come from outside, and sure to arrive, keeps the rank of a BLOCKER."""
        level = _CONFIDENCES.index(self._catalogue.tables["origin"].get(str(trace.start), {}).get("confidence", "high"))
        # With no call from the one place to the other, the value waits in between, most likely in a database.
        # A library's caller, though, makes an object in order to call its methods.
        places = [(step.file, step.line) for step in trace.until_stored]
        was_kept = bool(places) and trace.start != "api" and not self._project.may_call(places, routine)
        # Where types are declared, a callee that had to be guessed is more often somebody else's.
        is_unsure = trace.fields + trace.guesses * (1 + self._project.language.enforces_types) > 1
        # On a long way, some condition that is not followed has most often turned the value aside.
        is_unsure = is_unsure or (level == _CONFIDENCES.index("high") and trace.calls > _MOST_SURE_CALLS)
        # The table `doubts` has, for a hazard, the marks that make it unlikely without clearing it.
        doubts = DOUBTED | self._catalogue.marks(self._catalogue.tables["doubts"].get(sink.hazard, ()))
        level = max(0, level - bool(self._catalogue.completed(trace.marks) & doubts or is_unsure) - was_kept)
        severity = _SEVERITIES[min(level, _SEVERITIES.index(sink.severity))]
        if (sink.most_calls and trace.calls > sink.most_calls) or (was_kept and sink.same_request):
            severity = "NOTE"
        sites = [(hit.file, hit.line) if site == NOT_HANDED_ON else site for site in trace.sites]
        return hit._replace(steps=[*trace.steps, *tail], severity=severity, confidence=_CONFIDENCES[level], sites=sites)


def _with_sites_of(others: Iterable[Hit], hit: Hit) -> Hit:
    sites = {site for each in (hit, *others) if each.severity == hit.severity for site in each.sites}
    return hit._replace(sites=sorted(sites))


def _gravity(hit: Hit) -> tuple[int, int]:
    return _SEVERITIES.index(hit.severity), _CONFIDENCES.index(hit.confidence or "high")


def _at_source(hit: Hit) -> Hit:
    file, line, _ = hit.steps[0]
    return hit._replace(file=file, line=line, end_line=line, sites=[(file, line)])


def _without_repeats(candidates: Iterable[_Candidate]) -> list[Hit]:
    """One hit for each fault: the gravest, and then the first, of those of one kind that belong together."""
    kept: list[tuple[_Candidate, list[Hit]]] = []
    groups: dict[tuple[str, str], dict[Hashable, list[int]]] = defaultdict(lambda: defaultdict(list))
    for candidate in sorted(candidates, key=lambda one: (-_gravity(one.hit)[0], one.hit.line, one.hit.untraced)):
        group, traits = groups[candidate.hit.file, candidate.sink.hazard or candidate.hit.rule], _traits(candidate)
        line, reach = candidate.hit.line, candidate.sink.merge_within
        likely = (group.get(trait, [])[-_MOST_COMPARED:] for trait in (*traits, *range(line - reach, line + reach + 1)))
        same = next((n for n in sorted(set().union(*likely)) if _repeats(candidate, kept[n][0])), None)
        if same is None:
            for trait in {*traits, *_ways_in(candidate.hit), line}:
                group[trait].append(len(kept))
            kept.append((candidate, []))
        else:
            kept[same][1].append(candidate.hit)
    hits = (
        _with_sites_of(same, first.hit)._replace(also_at=sorted({each.line for each in same} - {first.hit.line}))
        for first, same in kept
    )
    return sorted(hits, key=lambda hit: (hit.file, hit.line, hit.rule))


def _traits(candidate: _Candidate) -> list[Hashable]:
    """One that it `_repeats` is near it or has one of these, so a file with thousands need not compare each pair."""
    hit, stored = candidate.hit, tuple(_as_far_as_stored(candidate.hit))
    traits: list[Hashable] = [*_ways_in(hit)[-1:], *[stored] * bool(stored)]
    return traits + ["once per file"] * candidate.sink.once_per_file + [("untraced", candidate.subject)] * hit.untraced


def _ways_in(hit: Hit) -> list[Hashable]:
    """Each beginning of its steps that ends in a call, outside its own file."""
    outside = tuple(takewhile(lambda step: step.file != hit.file, hit.steps))
    return [outside[:count] for count, step in enumerate(outside, 1) if count > 1 and step.what.startswith("passed")]


def _repeats(candidate: _Candidate, other: _Candidate) -> bool:
    distance = abs(candidate.hit.line - other.hit.line)
    if distance == 0 or (candidate.sink.once_per_file and other.sink.once_per_file):
        return True
    steps, others = candidate.hit.steps, other.hit.steps
    entered = next((place for place, step in enumerate(steps) if step.file == candidate.hit.file), 0)
    is_alike = steps[:entered] == others[:entered] and candidate.hit.confidence == other.hit.confidence
    if entered > 1 and is_alike and steps[entered - 1].what.startswith("passed"):
        # One value that one call hands to this file, and that is used in several places.
        return True
    if is_alike and (shared := _as_far_as_stored(candidate.hit)) and shared == _as_far_as_stored(other.hit):
        # One value that may be left in one variable, and that is read from there in many places.
        return True
    is_near = distance <= candidate.sink.merge_within or (candidate.hit.untraced and other.hit.untraced)
    return is_near and candidate.subject == other.subject


def _as_far_as_stored(hit: Hit) -> Sequence[Step]:
    places = (place for place, step in enumerate(hit.steps, 1) if step.what.startswith("stored in"))
    return hit.steps[: next(places, 0)] if hit.confidence != "high" else ()
