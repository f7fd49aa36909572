"""Follows origins backwards, through calls, parameters and fields, to the sources that they lead to."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

from workers.flow.hit import Step
from workers.flow.linker.checks import Checks
from workers.flow.linker.exposure import Exposure
from workers.flow.linker.project import File, Project, Routine, origins_given, parameter_for
from workers.flow.linker.routes import Routes
from workers.flow.names import as_written, last_part
from workers.flow.summary import (
    ANY_KEY,
    DOUBTED,
    FIELD,
    PARAMETER,
    RESULT,
    ROOT,
    SELECTED,
    Call,
    Origin,
    combined,
    origins_at,
)

# A large project makes a hundred thousand traces, and a named tuple's own constructor takes twice as long.
_new = tuple.__new__
_MOST_TRACES = 40
_DEEPEST = 60
_NO_ENTRY = "itself"
"""The key of a parameter that was found not to be a mapping, and so holds none of the entries that callers give."""


NOT_HANDED_ON = ("", 0)
"""Stands among a trace's sites for a value that is still in the function that took it in."""


class _Limits(NamedTuple):
    steps: int
    fields: int
    alike: int
    """How many sources of one kind are kept apart, for the rules that report at the source."""


_FAR = _Limits(steps=40, fields=2, alike=1)
_NEARBY = _Limits(steps=9, fields=0, alike=6)


class Unbound(NamedTuple):
    """A parameter. It stays open while a function's result is worked out, so that each call gets its own answer."""

    routine: Routine
    name: str
    key: str


class Trace(NamedTuple):
    start: str | Unbound
    """The label of a source, or the parameter that it has been followed back to."""
    marks: int
    steps: tuple[Step, ...]
    fields: int = 0
    """How many fields it passed through. All instances of a class count as one, so each makes it less certain."""
    calls: int = 0
    """How many times it entered or left a function."""
    guesses: int = 0
    """How many of those functions were taken by their name alone."""
    until_stored: tuple[Step, ...] = ()
    """Its steps as far as the last field of an instance, which may or may not be the instance that is read."""
    sites: frozenset[tuple[str, int]] = frozenset({NOT_HANDED_ON})
    """Where it was first passed or stored, and where the like traces were that it stands for."""

    def then(
        self, steps: tuple[Step, ...] = (), marks: int = 0, fields: int = 0, calls: int = 0, guesses: int = 0
    ) -> "Trace":
        start, had, earlier, own_fields, own_calls, own_guesses, until_stored, sites = self
        marks = combined(had, marks) if marks else had
        fields, calls, guesses = own_fields + fields, own_calls + calls, own_guesses + guesses
        return _new(Trace, (start, marks, earlier + steps, fields, calls, guesses, until_stored, sites))

    def handed_on(self, file: str, line: int) -> "Trace":
        if NOT_HANDED_ON not in self.sites:
            return self
        return self.with_sites(self.sites - {NOT_HANDED_ON} | {(file, line)})

    def with_sites(self, sites: frozenset[tuple[str, int]]) -> "Trace":
        return _new(Trace, (*self[:-1], sites))

    def continued(self, rest: "Trace") -> "Trace":
        """`rest` starts at the parameter that this trace is passed as."""
        return self.then(rest.steps, rest.marks, rest.fields, rest.calls, rest.guesses)


class Tracer:
    def __init__(self, project: Project, routes: Routes, checks: Checks, exposure: Exposure, *, nearby: bool) -> None:
        """A `nearby` tracer does not look into fields, which is where most of the time goes."""
        self._limits = _NEARBY if nearby else _FAR
        self._catalogue = catalogue = project.catalogue
        sinks = [sink for sink in catalogue.sinks if sink.nearby == nearby]
        self._labels = {label for sink in sinks for label in (*sink.sources, *sink.beside, *sink.not_beside)}
        self._web_labels = frozenset(catalogue.lists["web_labels"])
        self._may_be_source = cache(lambda name: catalogue.sources.ending_in(name) or catalogue.aliases.ending_in(name))
        self._no_mapping = catalogue.marks(["no_mapping"])
        self._project = project
        self._routes = routes
        self._checks = checks
        self._exposure = exposure
        self._known: dict[Hashable, list[Trace]] = {}
        self._unsettled: set[Hashable] = set()
        """What is being worked out, and what has used such a thing."""
        self._stale: set[Hashable] = set()
        self._cycles = 0
        self._depth = 0

    def sources(self, file: File, origins: Iterable[Sequence[Any]], key: str = "") -> list[Trace]:
        return _distinct(self._closed(self._open(file, origins, key)), self._limits)

    def _remembered(
        self, key: Hashable, work: Callable[[], Iterable[Trace]], known: Sequence[Trace] = ()
    ) -> list[Trace]:
        """A cycle finds only what was `known` beforehand. Whatever met one is then worked out once more."""
        if key in self._known and key not in self._stale:
            self._cycles += key in self._unsettled
            return self._known[key]
        if self._depth > _DEEPEST:
            return []
        self._work_out(key, work, known)
        if not self._depth and self._unsettled:
            self._stale, self._unsettled = self._unsettled, set()
            self._work_out(key, work, known)
            self._stale, self._unsettled = set(), set()
        return self._known[key]

    def _work_out(self, key: Hashable, work: Callable[[], Iterable[Trace]], known: Sequence[Trace]) -> None:
        known, cycles = self._known.setdefault(key, list(known)), self._cycles
        self._stale.discard(key)
        self._unsettled.add(key)
        self._depth += 1
        self._known[key] = _distinct(chain(known, work()), self._limits)
        self._depth -= 1
        if self._cycles == cycles:
            self._unsettled.remove(key)

    def _open(self, file: File, origins: Iterable[Sequence[Any]], wanted: str = "") -> Iterator[Trace]:
        """The traces that lead to a source, or as far as a parameter of the function that the origins are in.

        `wanted` is the entry of the value that is of interest, if only one is.
        """
        for array in origins:
            origin = Origin(*array)
            if wanted and origin.marks & SELECTED:
                continue
            key = _NO_ENTRY if origin.marks & self._no_mapping else origin.key or wanted
            if wanted and origin.kind == PARAMETER and key == origin.key and key.isdigit():
                key = f"{key}.{last_part(wanted)}"
            if traces := self._start(file, origin, "" if key == ANY_KEY else key):
                steps, marks = _assignments(file, origin) if origin.via else (), origin.marks
                if origin.checks:
                    marks = combined(marks, self._checks.marks(file, origin.checks, key))
                yield from [trace.then(steps, marks) for trace in traces] if steps or marks else traces

    def _start(self, file: File, origin: Origin, key: str) -> list[Trace]:
        kind, subject, name, line = origin[:4]
        if kind == PARAMETER:
            return [Trace(Unbound(Routine(file, subject), name, key), 0, ())]
        if kind == RESULT:
            return self._remembered(
                (file, subject, name, key), lambda: self._result(file, file.call(subject), name, key)
            )
        if kind != FIELD:
            return self._source(file, subject, line, f"{name} ({key})" if key not in {"", _NO_ENTRY} else name)
        traces = []
        if self._may_be_source(name):
            traces = self._modelled(file, self._project.externals(file, f"{subject}.{name}"), line)
        if self._limits.fields and self._project.may_hold_data(name):
            stored = self._remembered((FIELD, file, subject, name, key), lambda: self._field(file, subject, name, key))
            return traces + [_read_at(file, line, trace) if trace.until_stored else trace for trace in stored]
        return traces

    def _source(self, file: File, label: str, line: int, name: str, marks: int = 0) -> list[Trace]:
        if label not in self._labels or (label in self._web_labels and not self._routes.is_web(file)):
            return []
        if self._routes.screening and self._routes.screens(file.routine_at(line)):
            marks |= DOUBTED
        return [Trace(label, marks, (Step(file.path, line, f"comes from {name}"),))]

    def _modelled(self, file: File, names: Iterable[str], line: int) -> list[Trace]:
        """The sources among names that only the whole project could tell."""
        traces = []
        for name in names:
            sources = [
                source
                for source in self._catalogue.sources.find(name)
                if not (source.into or source.when or source.unless)
            ]
            marks = self._catalogue.marks(hazard for source in sources for hazard in source.safe_for)
            for label in dict.fromkeys(label for source in sources for label in source.labels):
                traces += self._source(file, label, line, as_written(name), marks)
        return traces

    def _result(self, file: File, call: Call, written: str, key: str) -> Iterator[Trace]:
        project = self._project
        targets = [one for one in project.targets(file, call.callee, call) if "abstract" not in one.function.traits]
        if not (targets or written) and (cleared := self._checks.schemas.marks(file, call.callee, key)) is not None:
            for passed in [call.arguments["0"]] if "0" in call.arguments else ():
                yield from (trace.then(marks=cleared) for trace in self._open(file, *origins_at(passed, key)))
        elif not (targets or written):
            yield from self._from_outside(file, call)
        guesses = int(project.is_guessed(file, call.callee))
        for target in targets:
            if not (traces := self._returned(target, key, written and parameter_for(target.function, written))):
                continue
            back = (Step(file.path, call.line, f"{'filled' if written else 'returned'} by {target.title}"),)
            # A helper that is named like a sanitiser may well be one, in a way that we cannot follow.
            doubt = DOUBTED if call.marks and "loops" in target.function.traits else 0
            screened = DOUBTED if self._routes.screens(target) else 0
            for trace in traces:
                if isinstance(trace.start, Unbound) and trace.start.routine == target:
                    inner = trace.then(back, doubt | screened, 0, 1, guesses)
                    for origins, rest in origins_given(target.function, call, trace.start.name, trace.start.key):
                        for outer in self._open(file, origins, rest) if origins else ():
                            yield outer.continued(inner)
                else:
                    read = _read_at(file, call.line, trace) if trace.until_stored else trace
                    yield read.then(back, screened, 0, 1, guesses)

    def _from_outside(self, file: File, call: Call) -> Iterator[Trace]:
        names = self._project.externals(file, call.callee)
        yield from self._modelled(file, [name + "()" for name in names], call.line)
        if not call.arguments:
            return
        is_step = any(not (step.into or step.when) for name in names for step in self._catalogue.steps.find(name))
        marks = combined(self._catalogue.part | call.marks, self._checks.sanitised(names))
        marks |= 0 if is_step else self._catalogue.marks(self._catalogue.lists["unknown_call_marks"])
        for key in call.arguments if is_step and not call.carried else call.carried:
            traces = self._open(file, origins_at(call.arguments[key], "")[0])
            yield from (trace.then(marks=marks) for trace in traces if not trace.marks & SELECTED)

    def _returned(self, routine: Routine, key: str, parameter: str = "") -> list[Trace]:
        """What the function returns, or only the entry `key` of that; or what it writes to a parameter."""
        file, function = routine.file, routine.function
        if parameter:
            return self._remembered(
                (routine, "", parameter), lambda: self._open(file, function.writes.get(parameter, ()))
            )
        each = (self._open(file, *origins_at(passed, key)) for passed in function.returns)
        return self._remembered((routine, key), lambda: chain.from_iterable(each))

    def _field(self, file: File, owner: str, name: str, key: str) -> Iterator[Trace]:
        for entity in self._project.resolve(file, owner) or [file.absolute(owner)]:
            yield from self._remembered(
                (entity, name, key, file if self._is_script_scope(entity) else file.is_test),
                partial(self._stored, entity, name, key, file),
            )

    def _is_script_scope(self, entity: str) -> bool:
        return entity == ROOT and self._project.language.includes_scripts

    def _stored(self, entity: str, name: str, key: str, reader: File) -> Iterator[Trace]:
        # An object that lives for one request, as a Rails controller does, cannot keep a value for a later one.
        is_instance = entity.removesuffix("()") in self._project.classes
        is_instance = is_instance and "per_request" not in self._catalogue.roles.find(entity)
        is_typed = is_instance and self._project.language.enforces_types
        marks = self._catalogue.numeric if is_typed and self._project.is_scalar(reader, f"{entity}.{name}") else 0
        for file, store in self._project.stores(entity, name):
            if reader.sees(file) and (
                not self._is_script_scope(entity) or self._project.shares_variables(reader, file)
            ):
                step = (Step(file.path, store.line, f"stored in {name}"),)
                # A global variable that a function sets is most often a setting, saved by one request for the others.
                is_setting = self._is_script_scope(entity) and store.owner != ROOT
                for trace in self.sources(file, *origins_at(store.value, key)):
                    kept = trace.handed_on(file.path, store.line).then(step, marks | DOUBTED * is_setting, fields=1)
                    yield kept._replace(until_stored=kept.steps) if is_instance or is_setting else kept
        for owner in self._project.owners(entity):
            for getter in self._project.routines.get(f"{owner}.{name}", ()):
                if "property" in getter.function.traits:
                    yield from self._returned(getter, key)

    def _closed(self, traces: Iterable[Trace]) -> Iterator[Trace]:
        """Follow those that stopped at a parameter into the callers."""
        for trace in traces:
            if isinstance(trace.start, Unbound):
                for outer in self._bound(trace.start):
                    yield outer.continued(trace)
            else:
                yield trace

    def _bound(self, parameter: Unbound) -> list[Trace]:
        key = (PARAMETER, parameter)
        entering = [] if key in self._known else list(self._entering(*parameter))
        return self._remembered(key, lambda: self._arguments(*parameter), entering)

    def _entering(self, routine: Routine, name: str, key: str) -> Iterator[Trace]:
        """What a framework, or another program, gives the parameter."""
        function, path = routine.function, routine.file.path
        marks = self._routes.client_marks(routine, name)
        if marks is not None:
            yield Trace("request", marks, (Step(path, function.line, f"comes from the URL, as {name}"),))
        elif "api" in self._labels and name != "self" and self._exposure.is_api(routine):
            what = key if name[0] == "<" and key else name.strip("<>")
            yield Trace("api", 0, (Step(path, function.line, f"comes from whoever calls {routine.title}, as {what}"),))

    def _arguments(self, routine: Routine, name: str, key: str) -> Iterator[Trace]:
        function, what = routine.function, f"passed to {routine.title}" + f" as {name}" * (name[0] != "<")
        for file, number in self._project.callers(routine):
            call = file.call(number)
            for origins, rest in origins_given(function, call, name, key):
                if origins and (traces := self.sources(file, origins, rest)):
                    step = (Step(file.path, call.line, what),)
                    guesses = int(self._project.is_guessed(file, call.callee))
                    for trace in traces:
                        yield trace.handed_on(file.path, call.line).then(step, calls=1, guesses=guesses)


def _assignments(file: File, origin: Origin) -> tuple[Step, ...]:
    return tuple(Step(file.path, line, f"assigned to {name}") for line, name in origin.via if name[0] != "<")


def _read_at(file: File, line: int, trace: Trace) -> Trace:
    """A value has not been kept for later if the function that had it stored is the one that takes it out again."""
    lines = (step.line for step in trace.until_stored[-2:] if step.file == file.path)
    is_same = any(file.routine_at(stored) == file.routine_at(line) for stored in lines)
    return trace._replace(until_stored=()) if is_same else trace


def _distinct(traces: Iterable[Trace], limits: _Limits) -> list[Trace]:
    """The surest and shortest trace from each source, and only a few of those that would lead to the same findings."""
    most_steps, most_fields, most_alike = limits
    likely = [trace for trace in traces if trace.fields <= most_fields and len(trace.steps) <= most_steps]
    if len(likely) < 2:
        return likely
    likely.sort(key=lambda one: (one.start == "api", one.fields + one.guesses, len(one.steps)))
    kinds: dict[Hashable, list[Trace]] = defaultdict(list)
    for trace in likely:
        kinds[trace[:2]].append(trace)
    if len(kinds) == len(likely) <= _MOST_TRACES:
        return likely
    groups = [alike if len(alike) == 1 else _representatives(alike, most_alike) for alike in kinds.values()]
    if len(groups) > _MOST_TRACES:
        # Where too many differ, those that have been cleared of least are kept.
        groups.sort(key=lambda group: group[0].marks.bit_count())
    return list(islice(filter(None, chain.from_iterable(zip_longest(*groups))), _MOST_TRACES))


def _representatives(alike: list[Trace], most: int) -> list[Trace]:
    """The first few that begin at different places. Each stands for the sites of all."""
    kept = alike[:1]
    if most > 1 and isinstance(kept[0].start, str):
        by_beginning: dict[Hashable, Trace] = {}
        for trace in alike:
            by_beginning.setdefault(trace.steps[:1], trace)
        kept = list(by_beginning.values())[:most]
    sites = kept[0].sites.union(*[trace.sites for trace in alike])
    return [trace if len(sites) == len(trace.sites) else trace.with_sites(sites) for trace in kept]
