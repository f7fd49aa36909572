"""Which functions other programs can call with values of their own: a library's public API."""

from collections.abc import Iterator
from functools import cached_property

from workers.contract.paths import is_development_aid, is_site_asset
from workers.flow.ir import CONSTRUCTOR
from workers.flow.linker.project import File, Project, Routine, is_own
from workers.flow.linker.routes import Routes
from workers.flow.summary import THIS_MODULE

_DEEPEST = 4


class Exposure:
    def __init__(self, project: Project, routes: Routes) -> None:
        self._project = project
        self._routes = routes
        self._exports: dict[File, set[Routine]] = {}

    def is_api(self, routine: Routine) -> bool:
        """A web application is called through its routes. Anything else is called where nothing in it is the caller."""
        file, project = routine.file, self._project
        if file.is_test or is_development_aid(file.path) or self._routes.is_route(routine):
            return False
        if self.is_in_web_application(file):
            return False
        if routine in self._offered:
            return True
        if file.summary.exports is None:
            owner = routine.function.name.rpartition(".")[0]
            is_reachable = "public_name" in routine.function.traits and owner in {THIS_MODULE, *file.summary.classes}
            return is_reachable and not project.callers(routine)
        return routine in self._exported_by(file) and all(caller is file for caller, _ in project.callers(routine))

    def is_in_web_application(self, file: File) -> bool:
        layout = self._project.layout
        if is_site_asset(file.path) and not layout.is_entry(file.path):
            return True
        return self._routes.has_routes and not layout.is_library(file.path)

    @cached_property
    def _offered(self) -> set[Routine]:
        layout = self._project.layout
        files = (file for file in self._project.files if layout.is_entry(file.path) and layout.is_library(file.path))
        return {routine for file in files for routine in self._exported_by(file)}

    def _exported_by(self, file: File) -> set[Routine]:
        if file not in self._exports:
            seen: set[str] = set()
            self._exports[file] = set(self._reachable(file.module, _DEEPEST, seen, file))
        return self._exports[file]

    def _reachable(self, entity: str, depth: int, seen: set[str], start: File) -> Iterator[Routine]:
        """The functions that one can get at from an entity: itself, its members, and those of what it returns."""
        project = self._project
        if not depth or entity in seen or not is_own(entity):
            return
        seen.add(entity)
        inner: list[str] = []
        for routine in project.routines.get(entity, ()):
            if "public_name" in routine.function.traits or routine.function.name.endswith(">"):
                yield routine
                returned = [
                    reference for reference, _, _ in routine.function.returns if reference and "$" not in reference
                ]
                inner += [one for reference in returned for one in project.resolve(routine.file, reference)]
        names = [name for name in project.names_in(entity) if name == CONSTRUCTOR or not name.startswith("_")]
        inner += [member for name in names for member in project.members(entity, name)]
        for member in inner:
            # A package that imports one of its modules does not thereby offer all that the module holds.
            if member not in project.modules or start.summary.exports is not None:
                yield from self._reachable(member, depth - (member not in project.modules), seen, start)
