"""Finds the calls of a sink under a name that another file gave it, as `export { exec as run }` does."""

from collections.abc import Iterator, Sequence
from typing import Any

from workers.flow.linker.project import File, Project
from workers.flow.names import last_part
from workers.flow.summary import Call, Occurrence, Origin
from workers.flow.walker.conditions import holds, select
from workers.flow.walker.recorder import plain
from workers.flow.walker.values import Value, origins_of


def renamed_sinks(project: Project) -> Iterator[tuple[File, Occurrence]]:
    sinks = project.catalogue.call_sinks
    names = {new for old, others in project.renames.items() if sinks.ending_in(old) for new in others}
    for _ in range(2):
        names |= {new for old in names for new in project.renames.get(old, ())}
    for name in sorted({*names, "*"}):
        for file, number in project.calls_named.get((name, False), ()):
            if (call := file.call(number)).arguments:
                yield from ((file, occurrence) for occurrence in _occurrences(project, file, call))


def _occurrences(project: Project, file: File, call: Call) -> Iterator[Occurrence]:
    """A summary keeps no text, so only the sinks that ask about none can be told here."""
    catalogue = project.catalogue
    for name in project.externals(file, call.callee):
        for number in catalogue.call_sinks.find(name) if last_part(name) != last_part(call.callee) else ():
            sink, arguments = catalogue.sinks[number], {key: _value(passed) for key, passed in call.arguments.items()}
            origins = origins_of(select(arguments, sink.argument))
            if sink.sources and origins and holds(catalogue, sink, arguments):
                yield Occurrence(number, call.line, call.line, call.caller, plain(name), origins)


def _value(passed: Sequence[Any]) -> Value:
    reference, others, entries = passed
    items = {key: Value(origins=_origins(some)) for key, some in entries.items()}
    return Value(
        reference, origins=(*_origins(others), *origins_of(items.values())), items=items or None, is_mapping=True
    )


def _origins(arrays: Sequence[Any]) -> tuple[Origin, ...]:
    return tuple(Origin(*array) for array in arrays)
