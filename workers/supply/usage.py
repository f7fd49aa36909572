"""How a project uses a vulnerable package, going by the flow engine's map."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from workers.contract.code_map import CodeMap
from workers.contract.dependency import Use
from workers.contract.languages import language_of
from workers.contract.outcome import OmissionReason
from workers.contract.target import Target
from workers.supply.graph import reachable
from workers.supply.model import Package
from workers.supply.names import GO_STANDARD_LIBRARY
from workers.supply.osv_records import Advisory

_LANGUAGES = {
    "pypi": {"python"},
    "npm": {"javascript", "typescript", "vue", "svelte", "astro"},
    "golang": {"go"},
    "cargo": {"rust"},
    "maven": {"java", "kotlin", "scala", "groovy"},
    "gem": {"ruby"},
    "composer": {"php"},
    "nuget": {"csharp"},
}
# In the others, a package's name says too little about its modules, or a framework loads it unasked.
_IMPORTED_BY_NAME = ("golang", "npm", "cargo", "pypi")
_PYTHON_MODULES = {
    "beautifulsoup4": "bs4",
    "djangorestframework": "rest_framework",
    "gitpython": "git",
    "grpcio": "grpc",
    "opencv-python": "cv2",
    "pillow": "PIL",
    "protobuf": "google.protobuf",
    "pycryptodome": "Crypto",
    "scikit-learn": "sklearn",
}
_HIDES_SOURCE = (OmissionReason.EXCLUDED, OmissionReason.SUBMODULE)


class Usage(NamedTuple):
    use: Use
    reason: str = ""
    """A sentence."""


def _dotted(name: str) -> str:
    """One spelling for the paths, namespaces and symbols of every language."""
    return re.sub(r"::|[/\\:]", ".", name.replace("()", "")).replace("-", "_").lower().strip(".")


def _modules_of(package: Package) -> set[str]:
    names = {package.name}
    if package.ecosystem == "pypi":
        bare = re.sub(r"^(?:python-|py|django-|apache-)|-(?:binary|python)$", "", package.name)
        names |= {bare, package.name.replace("-", "."), _PYTHON_MODULES.get(package.name, bare)}
    elif package.ecosystem == "maven":
        group, _, artifact = package.name.partition(":")
        names |= {group, f"{group.rpartition('.')[0]}.{artifact.rpartition('-')[2]}"}
    elif package.ecosystem == "composer":
        names.add(package.name.replace("-", "").replace("symfony/", "symfony/component/"))
    return set(map(_dotted, names))


class ProjectUse:
    """The code that one manifest or lock file serves, and all the packages of that file."""

    def __init__(self, packages: Sequence[Package], target: Target, code_map: CodeMap) -> None:
        self._packages, first = packages, packages[0]
        languages = _LANGUAGES.get(first.ecosystem, set())
        sources = [file.path for file in target.files if file.language in languages]
        # A lock file serves the code below it, unless it lies in a folder of its own.
        folders = [f"{parent}/".removeprefix("./") for parent in PurePosixPath(first.file).parents]
        folder = next((each for each in folders if any(path.startswith(each) for path in sources)), "")
        paths = [path for path in sources if path.startswith(folder)]
        unseen = any(
            (each.file.startswith(folder) and each.reason is not OmissionReason.VENDORED)
            and (language_of(each.file) in languages or (each.reason in _HIDES_SOURCE and not language_of(each.file)))
            for each in target.omitted
        )
        self._is_whole = bool(paths) and not unseen and all(path in code_map for path in paths)
        self._importers: dict[str, str] = {}
        self._callers: dict[str, str] = {}
        self._exact_imports: dict[str, str] = {}
        for file in (code_map[path] for path in paths if path in code_map):
            for name in file.packages:
                self._exact_imports.setdefault(name, file.path)
                parts = _dotted(name).split(".")
                for length in range(1, len(parts) + 1):
                    self._importers.setdefault(".".join(parts[:length]), file.path)
            for symbol in file.symbols:
                self._callers.setdefault(_dotted(symbol), file.path)

    def usage(self, package: Package, advisory: Advisory) -> Usage:
        if package.dev:
            return Usage(Use.DEVELOPMENT, "It is needed for development only.")
        for symbol in advisory.symbols:
            if caller := self._callers.get(_dotted(symbol)):
                return Usage(Use.CALLED, f"{caller} calls {symbol}, which is affected.")
        if package.ecosystem == "golang" and advisory.modules:
            return self._of_go_packages(package, advisory.modules)
        if importer := self._importer(package):
            return Usage(Use.IMPORTED, f"{importer} imports it.")
        if str(package) in self._needed:
            return Usage(Use.IMPORTED, "A package that the project imports needs it.")
        # A requirements file also pins what other packages need, and does not say which.
        is_explained = package.via or (package.direct and (package.needs is not None or package.ecosystem != "pypi"))
        is_judged = package.ecosystem in _IMPORTED_BY_NAME and package.name != GO_STANDARD_LIBRARY
        if is_judged and is_explained and self._is_whole:
            return Usage(Use.NOT_IMPORTED, "No import of it was found.")
        return Usage(Use.UNKNOWN)

    def _of_go_packages(self, package: Package, modules: Sequence[str]) -> Usage:
        for module in modules:
            if importer := self._exact_imports.get(module):
                return Usage(Use.IMPORTED, f"{importer} imports {module}, which is affected.")
        # An indirect module is there because other modules import it, and they all import the standard library.
        is_own_choice = package.direct and package.name != GO_STANDARD_LIBRARY
        if is_own_choice and self._is_whole and not self._may_wrap(package, modules):
            named = ", ".join(sorted(set(modules)))
            return Usage(Use.NOT_IMPORTED, f"It is in {named}, which no file imports; another module still may.")
        return Usage(Use.UNKNOWN)

    def _may_wrap(self, package: Package, modules: Iterable[str]) -> bool:
        """Whether the project imports a package that is likely to import an affected one: one above or below it."""
        used = [name for name in self._exact_imports if f"{name}/".startswith(f"{package.name}/")]
        return any(
            f"{module}/".startswith(f"{name}/") or name.startswith(f"{module}/") or "/internal" in module
            for module in modules
            for name in used
        )

    def _importer(self, package: Package) -> str | None:
        return next((self._importers[name] for name in sorted(_modules_of(package)) if name in self._importers), None)

    @cached_property
    def _needed(self) -> set[str]:
        edges: dict[str, list[str]] = defaultdict(list)
        for package in self._packages:
            edges[str(package)] += package.needs or ()
        return reachable((str(package) for package in self._packages if self._importer(package)), edges)
