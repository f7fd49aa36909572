"""Draws the map of `workers.contract.code_map` from a linked project."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from workers.contract.code_map import Caller, EntryPoint, Function, MappedFile
from workers.flow.linker.project import File, Project, Routine
from workers.flow.linker.routes import Routes
from workers.flow.summary import ROOT, Registration

_METHODS = ("get", "post", "put", "patch", "delete")
_SERIAL = re.compile(r"<\d+>")


def map_of(project: Project, *, with_callers: bool) -> Iterator[MappedFile]:
    """Finding the callers resolves every call, which costs more than all the rest."""
    entry_points = _entry_points(project)
    for file in project.files:
        routines = [Routine(file, number) for number in range(1, len(file.functions))]
        functions = [_function(routine, _callers(project, routine) if with_callers else None) for routine in routines]
        yield MappedFile(
            file.path,
            project.language.name,
            sorted(functions, key=lambda function: (function.line, -function.end_line)),
            sorted(entry_points[file]),
            *_imported(project, file),
        )


def _name(routine: Routine) -> str:
    """A function with no name goes by what it is assigned to."""
    parts = _SERIAL.sub("", routine.function.name).split(".")[1:]
    return ".".join([part or "<anonymous>" for part in parts])


def _function(routine: Routine, callers: Sequence[Caller] | None) -> Function:
    function = routine.function
    return Function(_name(routine), function.line, max(function.line, function.end_line), callers)


def _callers(project: Project, routine: Routine) -> list[Caller]:
    calls = ((file, file.call(number)) for file, number in project.callers(routine))
    return sorted({Caller(file.path, call.line, _name(Routine(file, call.caller))) for file, call in calls})


def _entry_points(project: Project) -> dict[File, set[EntryPoint]]:
    registered: dict[Routine, list[tuple[str, Sequence[str]]]] = defaultdict(list)
    for file in project.files:
        for view, url, traits in map(Registration._make, file.summary.registrations):
            for routine in project.targets(file, view):
                if routine.file.sees(file):
                    registered[routine].append((url, traits))
    found: dict[File, set[EntryPoint]] = defaultdict(set)
    for route in Routes(project).all():
        function = route.function
        declared = [(url, function.traits) for url in function.route.splitlines()]
        for url, traits in [*declared, *registered[route]] or [("", function.traits)]:
            methods = tuple(method.upper() for method in _METHODS if method in traits)
            # Go writes the method into the pattern.
            path = url.removeprefix(f"{''.join(methods)} ")
            found[route.file].add(EntryPoint(function.line, _name(route), methods, path, "resolver" in function.traits))
    return found


def _imported(project: Project, file: File) -> tuple[list[str], list[str], list[str]]:
    """The outside packages, the symbols that it calls in them, and the project's own files."""
    outside: set[str] = set()
    own: set[str] = set()
    for specifier, path in file.summary.imported:
        if module := specifier if specifier.startswith(ROOT) else project.layout.locate(file.path, specifier):
            own.update(_files_named(project, module, path.removeprefix(specifier)))
        elif specifier[:1] not in "./":
            outside.add(specifier)
    beginnings = tuple(package + mark for package in outside for mark in ".(")
    symbols = [name for name in file.summary.called if name in outside or name.startswith(beginnings)]
    return sorted(outside), symbols, sorted(own - {file.path})


def _files_named(project: Project, module: str, rest: str) -> list[str]:
    """Those of the innermost module on the path. Of a module with many files, only the one that has the class."""
    for part in filter(None, rest.split(".")):
        if (inner := f"{module}.{part}") not in project.modules:
            return [file.path for file in project.classes.get(inner, project.modules.get(module, []))]
        module = inner
    return [file.path for file in project.modules.get(module, ())]
