"""Follows origins backwards, through calls, parameters and fields, to the sources that they lead to."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

from workers.flow.catalogue import Catalogue
from workers.flow.hit import Step
from workers.flow.names import last_part
from workers.flow.project import File, Project, Routine, given
from workers.flow.routes import Routes
from workers.flow.summary import FIELD, PARAMETER, RESULT, SOURCE, Origin

_MOST_TRACES = 40
_DEEPEST = 40


class _Limits(NamedTuple):
    steps: int
    fields: int
    alike: int
    """How many sources of one kind are kept apart, for the rules that report at the source."""


_FAR = _Limits(steps=24, fields=2, alike=1)
_NEARBY = _Limits(steps=9, fields=0, alike=6)


class Unbound(NamedTuple):
    """A parameter. It stays open while a function's result is worked out, so that each call gets its own answer."""

    routine: Routine
    name: str


class Trace(NamedTuple):
    start: str | Unbound
    """The label of a source, or the parameter that it has been followed back to."""
    marks: int
    steps: tuple[Step, ...]
    fields: int = 0
    """How many fields it passed through. All instances of a class count as one, so each makes it less certain."""
    calls: int = 0
    """How many times it entered or left a function."""

    def then(self, steps: Iterable[Step] = (), marks: int = 0, fields: int = 0, calls: int = 0) -> "Trace":
        return Trace(self.start, self.marks | marks, (*self.steps, *steps), self.fields + fields, self.calls + calls)

    def continued(self, rest: "Trace") -> "Trace":
        """`rest` starts at the parameter that this trace is passed as."""
        return self.then(rest.steps, rest.marks, rest.fields, rest.calls)


class Tracer:
    def __init__(self, project: Project, routes: Routes, catalogue: Catalogue, *, nearby: bool) -> None:
        """A `nearby` tracer does not look into fields, which is where most of the time goes."""
        self._limits = _NEARBY if nearby else _FAR
        self._labels = {label for site in catalogue.sites if site.nearby == nearby for label in site.sources}
        self._web_labels = frozenset(catalogue.knowledge["web_labels"])
        self._altered = catalogue.marks(["whole"])
        self._numeric = catalogue.numeric
        self._project = project
        self._routes = routes
        self._known: dict[Hashable, list[Trace]] = {}
        self._depth = 0

    def sources(self, file: File, origins: Iterable[Sequence[Any]]) -> list[Trace]:
        return _distinct(self._closed(self._open(file, origins)), self._limits)

    def _remembered(self, key: Hashable, work: Callable[[], Iterable[Trace]]) -> list[Trace]:
        """A cycle finds nothing the second time round."""
        if key not in self._known:
            if self._depth > _DEEPEST:
                return []
            self._known[key] = []
            self._depth += 1
            self._known[key] = _distinct(work(), self._limits)
            self._depth -= 1
        return self._known[key]

    def _open(self, file: File, origins: Iterable[Sequence[Any]]) -> Iterator[Trace]:
        """The traces that lead to a source, or as far as a parameter of the function that the origins are in."""
        for origin in map(Origin._make, origins):
            if traces := self._start(file, origin):
                steps = [
                    Step(file.path, line, f"assigned to {variable}")
                    for line, variable in origin.via
                    if line != origin.line and variable
                ]
                yield from (trace.then(steps, origin.marks) for trace in traces)

    def _start(self, file: File, origin: Origin) -> list[Trace]:
        if origin.kind == PARAMETER:
            return [Trace(Unbound(Routine(file, origin.subject), origin.name), 0, ())]
        if origin.kind == RESULT:
            return self._remembered(
                (file, origin.subject, origin.key), lambda: self._result(file, origin.subject, origin.key)
            )
        if origin.kind == FIELD and self._limits.fields and self._project.may_hold_data(origin.name):
            key = (FIELD, file, origin.subject, origin.name)
            return self._remembered(key, lambda: self._field(file, origin.subject, origin.name))
        if origin.kind != SOURCE or origin.subject not in self._labels:
            return []
        if origin.subject in self._web_labels and not self._routes.is_web(file):
            return []
        entry = f" ({origin.key})" if origin.key else ""
        marks = self._numeric if self._project.is_scalar(file, origin) else 0
        return [Trace(origin.subject, marks, (Step(file.path, origin.line, f"comes from {origin.name}{entry}"),))]

    def _result(self, file: File, number: int, key: str) -> Iterator[Trace]:
        call = file.call(number)
        targets = self._project.targets(file, call.callee)
        if not targets and call.transparent:
            for _, origins in call.arguments.values():
                yield from (trace.then(marks=self._altered) for trace in self._open(file, origins))
        for target in targets:
            back = [Step(file.path, call.line, f"returned by {_title(target)}")]
            for trace in self._returned(target, key):
                if isinstance(trace.start, Unbound) and trace.start.routine == target:
                    for _, origins in given(target.function, call, trace.start.name):
                        yield from (outer.continued(trace).then(back, calls=1) for outer in self._open(file, origins))
                else:
                    yield trace.then(back, calls=1)

    def _returned(self, routine: Routine, key: str) -> list[Trace]:
        """What the function returns, or only the entry `key` of that if it is known to have one."""
        returns = routine.function.returns
        key = key if key and any(entry == key for entry, _ in returns) else ""
        origins = (origin for entry, (_, some) in returns if not key or entry in {"", key} for origin in some)
        return self._remembered((routine, key), lambda: self._open(routine.file, origins))

    def _field(self, file: File, owner: str, name: str) -> Iterator[Trace]:
        for entity in self._project.resolve(file, owner) or [file.absolute(owner)]:
            yield from self._remembered((entity, name, file.is_test), partial(self._stored, entity, name, file))

    def _stored(self, entity: str, name: str, reader: File) -> Iterator[Trace]:
        for file, store in self._project.stores(entity, name):
            if reader.sees(file):
                _, origins = store.value
                step = [Step(file.path, store.line, f"stored in {name}")]
                yield from (trace.then(step, fields=1) for trace in self.sources(file, origins))
        for owner in self._project.owners(entity):
            getter = self._project.routines.get(f"{owner}.{name}")
            if getter and "property" in getter.function.traits:
                yield from self._returned(getter, "")

    def _closed(self, traces: Iterable[Trace]) -> Iterator[Trace]:
        """Follow those that stopped at a parameter into the callers."""
        for trace in traces:
            if isinstance(trace.start, Unbound):
                yield from (outer.continued(trace) for outer in self._bound(trace.start))
            else:
                yield trace

    def _bound(self, parameter: Unbound) -> list[Trace]:
        return self._remembered((PARAMETER, parameter), lambda: self._arguments(*parameter))

    def _arguments(self, routine: Routine, name: str) -> Iterator[Trace]:
        function = routine.function
        marks = self._routes.client_marks(routine, name)
        if marks is not None:
            yield Trace("request", marks, (Step(routine.file.path, function.line, f"comes from the URL, as {name}"),))
        for file, number in self._project.callers(routine):
            call = file.call(number)
            for _, origins in given(function, call, name):
                if origins and (traces := self.sources(file, origins)):
                    step = [Step(file.path, call.line, f"passed to {_title(routine)} as {name}")]
                    yield from (trace.then(step, calls=1) for trace in traces)


def _title(routine: Routine) -> str:
    return last_part(routine.function.name.removesuffix(".__init__")) + "()"


def _distinct(traces: Iterable[Trace], limits: _Limits) -> list[Trace]:
    """The shortest trace from each source, and only a few of those that would all lead to the same findings."""
    likely = [trace for trace in traces if trace.fields <= limits.fields and len(trace.steps) <= limits.steps]
    if len(likely) < 2:
        return likely
    kinds: dict[Hashable, dict[Hashable, Trace]] = {}
    for trace in sorted(likely, key=lambda trace: len(trace.steps)):
        alike = kinds.setdefault((trace.start, trace.marks), {})
        if len(alike) < limits.alike:
            alike.setdefault(trace.steps[:1] if isinstance(trace.start, str) else None, trace)
    by_turns = chain.from_iterable(zip_longest(*(alike.values() for alike in kinds.values())))
    return list(islice(filter(None, by_turns), _MOST_TRACES))
