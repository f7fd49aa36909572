"""The second stage: every summary in, hits out."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from workers.contract.paths import is_development_aid
from workers.flow.catalogue import Site, load_catalogue
from workers.flow.hit import Hit, Step
from workers.flow.names import last_part
from workers.flow.project import File, Project, Routine, given
from workers.flow.routes import Routes
from workers.flow.summary import FORMATTED, PARAMETER, Origin, Sighting
from workers.flow.tracing import Trace, Tracer

_SEVERITIES = ("NOTE", "NON_BLOCKING", "BLOCKER")
_MOST_WRAPPERS = 3
_MOST_COMPARED = 200


class _Candidate(NamedTuple):
    hit: Hit
    site: Site
    subject: object
    """Only hits with the same subject are merged: its function, and for a literal also the name that it is given."""


def link(summaries: Iterable[Sequence[Any]], *, is_package: bool = False) -> list[Hit]:
    candidates = _Linker(summaries).candidates()
    return _without_repeats(map(_in_package, candidates) if is_package else candidates)


def _in_package(candidate: _Candidate) -> _Candidate:
    """A NON_BLOCKING hit becomes a note unless it is a traced flow. A site's `in_packages` overrules that."""
    hit, site = candidate.hit, candidate.site
    is_weak = site.in_packages == "NOTE" if site.in_packages else not hit.steps
    if hit.severity == "NON_BLOCKING" and (is_weak or is_development_aid(hit.file)):
        return candidate._replace(hit=hit._replace(severity="NOTE", lowered=True))
    return candidate


class _Linker:
    def __init__(self, summaries: Iterable[Sequence[Any]]) -> None:
        self._catalogue = load_catalogue()
        self._project = Project(sorted(summaries, key=lambda summary: summary[0]), self._catalogue)
        self._routes = Routes(self._project, self._catalogue)
        self._tracers = {
            nearby: Tracer(self._project, self._routes, self._catalogue, nearby=nearby) for nearby in (False, True)
        }

    def candidates(self) -> Iterator[_Candidate]:
        for file in self._project.files:
            for sighting in map(Sighting._make, file.summary.sightings):
                yield from self._judge(file, sighting, self._catalogue.sites[sighting.site])
        route_sites = [site for site in self._catalogue.sites if site.route]
        for route in self._routes.all():
            for site in route_sites:
                if self._routes.allows(site, route):
                    line = route.function.line
                    yield _Candidate(Hit(site.rule, site.severity, route.file.path, line, line, ()), site, route.number)

    def _judge(self, file: File, sighting: Sighting, site: Site) -> Iterator[_Candidate]:
        if not self._routes.allows(site, Routine(file, sighting.function)):
            return
        if site.external and self._project.targets(file, sighting.callee):
            return
        if not site.sources:
            hit = Hit(site.rule, site.severity, file.path, sighting.line, sighting.end_line, ())
            is_literal = site.report_at == "literal"
            yield _Candidate(hit, site, (sighting.function, sighting.what) if is_literal else sighting.function)
            return
        sink = Step(file.path, sighting.line, f"reaches {sighting.what}")
        if site.report_at == "builder":
            yield from self._blame(file, sighting, site, [sink])
        else:
            yield from self._flows(file, sighting, site, [sink])

    def _blame(self, file: File, sighting: Sighting, site: Site, tail: list[Step]) -> Iterator[_Candidate]:
        """A helper that runs whatever it is given is not at fault when several callers each build their own text."""
        builders = list(self._builders(file, sighting, site, tail))
        if len({(builder.hit.file, builder.hit.line) for builder in builders}) < 2:
            yield from self._flows(file, sighting, site, tail)
            return
        yield from builders
        yield from self._flows(file, sighting, site._replace(untraced=""), tail, ignored=FORMATTED)

    def _builders(self, file: File, sighting: Sighting, site: Site, tail: list[Step]) -> Iterator[_Candidate]:
        """The traced flows at the places that format the text, here or in the callers that hand it down unchanged."""
        origins = list(map(Origin._make, sighting.origins))
        if any(origin.marks & FORMATTED for origin in origins):
            yield from (found for found in self._flows(file, sighting, site, tail) if not found.hit.untraced)
        for origin in origins if len(tail) <= _MOST_WRAPPERS else ():
            if origin.kind == PARAMETER and not origin.marks & FORMATTED and not origin.key:
                for caller, outer in self._passed_on(Routine(file, origin.subject), origin.name, sighting):
                    step = Step(caller.path, outer.line, f"passed to {outer.what}")
                    yield from self._builders(caller, outer, site, [step, *tail])

    def _passed_on(self, routine: Routine, name: str, sighting: Sighting) -> Iterator[tuple[File, Sighting]]:
        for file, number in self._project.callers(routine):
            call = file.call(number)
            what = last_part(routine.function.name) + "()"
            for _, origins in given(routine.function, call, name):
                yield file, Sighting(sighting.site, call.line, call.line, call.caller, what, origins, "")

    def _flows(
        self, file: File, sighting: Sighting, site: Site, tail: list[Step], ignored: int = 0
    ) -> Iterator[_Candidate]:
        harmless = self._catalogue.marks([site.hazard]) | ignored
        tracer = self._tracers[site.nearby]
        known = [trace for trace in tracer.sources(file, sighting.origins) if trace.start in site.sources]
        traces = [trace for trace in known if not trace.marks & harmless]
        here = Hit(site.rule, site.severity, file.path, sighting.line, sighting.end_line, ())
        if site.report_at == "source":
            yield from (_Candidate(_at_source(here, trace, tail), site, None) for trace in traces)
        elif traces:
            is_remote = site.most_calls and all(trace.calls > site.most_calls for trace in traces)
            hit = here._replace(steps=[*traces[0].steps, *tail], severity="NOTE" if is_remote else site.severity)
            yield _Candidate(hit, site, sighting.function)
        elif site.untraced and not known:
            yield _Candidate(here._replace(severity=site.untraced, untraced=True), site, sighting.function)


def _at_source(hit: Hit, trace: Trace, tail: list[Step]) -> Hit:
    file, line, _ = trace.steps[0]
    return hit._replace(file=file, line=line, end_line=line, steps=[*trace.steps, *tail])


def _without_repeats(candidates: Iterable[_Candidate]) -> list[Hit]:
    """One hit for each fault: the gravest, and then the first, of those of one kind that belong together."""
    kept: dict[tuple[str, str], list[tuple[_Candidate, set[int]]]] = {}
    for candidate in sorted(candidates, key=lambda one: (-_SEVERITIES.index(one.hit.severity), one.hit.line)):
        group = kept.setdefault((candidate.hit.file, candidate.site.hazard or candidate.hit.rule), [])
        lines = next((lines for other, lines in group[-_MOST_COMPARED:] if _repeats(candidate, other)), None)
        if lines is None:
            group.append((candidate, set()))
        else:
            lines.add(candidate.hit.line)
    hits = (
        first.hit._replace(also_at=sorted(lines - {first.hit.line}))
        for group in kept.values()
        for first, lines in group
    )
    return sorted(hits, key=lambda hit: (hit.file, hit.line, hit.rule))


def _repeats(candidate: _Candidate, other: _Candidate) -> bool:
    distance = abs(candidate.hit.line - other.hit.line)
    if distance == 0 or (candidate.site.once_per_file and other.site.once_per_file):
        return True
    is_near = distance <= candidate.site.merge_within or (candidate.hit.untraced and other.hit.untraced)
    return is_near and candidate.subject == other.subject
