"""What is known about the project as a web application: its routes, and the traits of each function."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from workers.flow.ir import CONSTRUCTOR
from workers.flow.linker.project import File, Project, Routine
from workers.flow.models import Sink
from workers.flow.names import NameTable
from workers.flow.summary import Call
from workers.flow.urls import url_parameters

_CALL_DEPTH = 2
_FEWEST_GUARDED_SIBLINGS = 2


class Routes:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._catalogue = catalogue = project.catalogue
        self._contagious = frozenset(catalogue.lists["contagious_traits"])
        self.screening = frozenset(catalogue.lists["screening_traits"])
        self._patterns: dict[Routine, str] = {}
        self._registered: dict[Routine, set[str]] = defaultdict(set)
        """The traits that a function has by the way it was made a route."""
        self._traits: dict[tuple[Routine, int], frozenset[str]] = {}
        self._censuses: dict[File, tuple[int, int]] = {}
        self._callees: dict[File, dict[int, list[str]]] = {}
        for file in project.files:
            for reference, pattern, traits in file.summary.registrations:
                for routine in project.targets(file, reference):
                    if routine.file.sees(file) and not routine.function.name.endswith(CONSTRUCTOR):
                        self._patterns[routine] = pattern
                        self._registered[routine].update(traits)
        self._project_traits = {is_test: self._traits_of_project(is_test=is_test) for is_test in (False, True)}
        self.has_routes = "route" in self._project_traits[False] or any(not one.file.is_test for one in self._patterns)

    def _traits_of_project(self, *, is_test: bool) -> set[str]:
        """Tests and examples may use a framework that the project itself does not."""
        files = [file for file in self._project.files if is_test or not file.is_test]
        traits = {trait for file in files for function in file.functions for trait in function.traits}
        imports = {package for file in files for package in file.summary.imports}
        traits |= {*(f"imports {package}" for package in imports), *self._project.layout.traits()}
        if "serves" in traits:
            traits.add("route")
        frameworks = self._catalogue.lists["web_frameworks"]
        paths = imports.union(path for file in files for _, path in file.summary.imported)
        if "route" in traits or not frameworks or any(map(NameTable([(frameworks, True)]).find, paths)):
            traits.add("web")
        return traits

    def is_web(self, file: File) -> bool:
        return "web" in self._project_traits[file.is_test]

    def screens(self, routine: Routine) -> bool:
        """Whether it checks its values in a way that we cannot follow, as by a middleware."""
        screening = self.screening
        return bool(screening) and not screening.isdisjoint(
            (*routine.function.traits, *self._registered.get(routine, ()))
        )

    def is_route(self, routine: Routine) -> bool:
        """Views can be named where we cannot see, as in an OpenAPI file, so one that nothing calls counts too."""
        function = routine.function
        if "route" in function.traits or routine in self._patterns:
            return True
        if not routine.number:
            # A script that reads the request is a page.
            return "serves" in function.traits
        is_public = function.name.count(".") == 1 and "public_name" in function.traits
        return is_public and self._looks_like_view(routine) and not self._project.callers(routine)

    def _looks_like_view(self, routine: Routine) -> bool:
        traits = routine.function.traits
        if "imports connexion" in self._project_traits[routine.file.is_test]:
            # Its views are plain functions that may return plain data.
            return routine not in self._passed_around
        is_view = "responds" in traits and any(sign in traits for sign in ("takes_request", "uses_request", "reads"))
        return is_view and self.is_web(routine.file)

    @cached_property
    def _passed_around(self) -> set[Routine]:
        """The functions that are given to some call as an argument, as callbacks are."""
        return {
            routine
            for file in self._project.files
            for call in map(Call._make, file.summary.calls)
            for reference, _, _ in call.arguments.values()
            if reference
            for routine in self._project.targets(file, reference)
        }

    def client_marks(self, routine: Routine, parameter: str) -> int | None:
        """The marks of a parameter that the URL sets, or None for any other."""
        function = routine.function
        in_url = url_parameters(self._patterns.get(routine, ""))
        if parameter in function.loaded:
            return None
        if parameter in in_url:
            return self._catalogue.numeric if in_url[parameter] else 0
        if in_url or "route" in function.traits or self._catalogue.says("injected", parameter + ":"):
            return None
        is_required = parameter in function.parameters[: function.required]
        return 0 if is_required and self._catalogue.lists["plain_function_views"] and self.is_route(routine) else None

    def all(self) -> Iterator[Routine]:
        for file in self._project.files:
            yield from self._of(file)

    def _of(self, file: File) -> list[Routine]:
        routines = (Routine(file, number) for number in range(len(file.functions)))
        return [routine for routine in routines if self.is_route(routine)]

    def allows(self, sink: Sink, routine: Routine) -> bool:
        """Whether the function and the project are the setting that the sink asks for."""
        project = self._project_traits[routine.file.is_test]
        return (
            all(not project.isdisjoint(choice.split("|")) for choice in sink.project_has)
            and project.isdisjoint(sink.project_lacks)
            and all(any(self._has(routine, trait) for trait in choice.split("|")) for choice in sink.has)
            and not any(self._has(routine, trait) for trait in sink.lacks)
        )

    def _has(self, routine: Routine, trait: str) -> bool:
        if trait == "route" and self.is_route(routine):
            return True
        if trait in {"guarded_siblings", "only_unguarded"}:
            guarded, unguarded = self._census(routine.file)
            return guarded >= _FEWEST_GUARDED_SIBLINGS and unguarded <= (guarded if trait == "guarded_siblings" else 1)
        if trait in routine.function.traits or trait in self._registered.get(routine, ()):
            return True
        if routine.function.around and self._has(Routine(routine.file, routine.function.around), trait):
            return True
        return trait in self._contagious and trait in self._with_callees(routine, _CALL_DEPTH)

    def _census(self, file: File) -> tuple[int, int]:
        """How many of the file's routes are guarded and how many are not, leaving out those meant to be public."""
        if file not in self._censuses:
            guards = [self._has(route, "guarded") for route in self._of(file) if not self._has(route, "public")]
            self._censuses[file] = guards.count(True), guards.count(False)
        return self._censuses[file]

    def _with_callees(self, routine: Routine, depth: int) -> frozenset[str]:
        """The contagious traits of a function and of those that it calls."""
        if (routine, depth) not in self._traits:
            traits = self._contagious.intersection(routine.function.traits)
            for callee in self._callees_in(routine.file).get(routine.number, ()) if depth else ():
                for target in self._project.targets(routine.file, callee):
                    traits |= self._with_callees(target, depth - 1)
            self._traits[routine, depth] = traits
        return self._traits[routine, depth]

    def _callees_in(self, file: File) -> dict[int, list[str]]:
        if file not in self._callees:
            callees = self._callees[file] = defaultdict(list)
            for call in map(Call._make, file.summary.calls):
                callees[call.caller].append(call.callee)
        return self._callees[file]
