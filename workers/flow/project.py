"""Every summary together: what a reference names, whom a call reaches, and who calls a function.

Entities are named by absolute references: `@.app.db` is a module, `@.app.db.Table` a class, `@.app.db.Table()` its
instances. Everything is resolved on demand and remembered, because few of a project's calls lie on a path to a sink.
Summaries stay the arrays that JSON made of them until a record is needed.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import takewhile
from typing import Any, NamedTuple

from workers.contract.paths import is_test_or_example
from workers.flow.catalogue import Catalogue
from workers.flow.names import fits, last_part
from workers.flow.summary import ROOT, THIS_MODULE, Call, Function, Origin, Store, Summary, module_of, place_of

_MOST_ENTITIES = 40
_MOST_NAMESAKES = 2
_MOST_CALLERS_TYPED = 12
_DEEPEST = 60
_DYNAMIC = "*"

_CallKey = tuple[str, bool]
"""The last part of what is called, and whether the caller is in a test."""


class File:
    def __init__(self, summary: Sequence[Any]) -> None:
        self.summary = Summary(*summary)
        self.path = self.summary.path
        self.module = module_of(self.path)
        self.is_test = is_test_or_example(self.path)
        self.functions = list(map(Function._make, self.summary.functions))

    def sees(self, other: "File") -> bool:
        """Tests depend on the code that they test, and never the other way round."""
        return self.is_test or not other.is_test

    def absolute(self, reference: str) -> str:
        return self.module + reference[1:] if reference.startswith(THIS_MODULE) else reference

    def call(self, index: int) -> Call:
        return Call(*self.summary.calls[index])


class Routine(NamedTuple):
    """One function of the project."""

    file: File
    number: int

    @property
    def function(self) -> Function:
        return self.file.functions[self.number]


class Project:
    def __init__(self, summaries: Iterable[Sequence[Any]], catalogue: Catalogue) -> None:
        self.files = [File(summary) for summary in summaries]
        self._common_methods = frozenset(catalogue.knowledge["common_methods"])
        self._modules: dict[str, File | None] = {ROOT: None}
        """None is a folder without `__init__.py`."""
        self._packages_named: dict[str, list[str]] = defaultdict(list)
        self._classes: dict[str, File] = {}
        self.routines: dict[str, Routine] = {}
        self._methods_named: dict[str, list[str]] = defaultdict(list)
        self._calls_named: dict[_CallKey, list[tuple[File, int]]] = defaultdict(list)
        self._stores_named: dict[str, list[tuple[File, Store]]] = defaultdict(list)
        self._data_attributes: set[str] = set()
        self._scalars: set[str] = set()
        self._resolved: dict[tuple[str, str], Sequence[str]] = {}
        self._lineages: dict[str, list[str]] = {}
        self._children: dict[str, list[str]] = defaultdict(list)
        self._stores: dict[str, dict[str, list[tuple[File, Store]]]] = {}
        self._callers: dict[_CallKey, dict[Routine, list[tuple[File, int]]]] = {}
        self._targets: dict[tuple[File, str], list[Routine]] = {}
        self._depth = 0
        for file in self.files:
            self._index(file)
        self._definers: dict[str, set[str]] = defaultdict(set)
        """The owners of the functions and classes of each name."""
        for entity in (*self.routines, *self._classes):
            owner, _, name = entity.rpartition(".")
            self._definers[name].add(owner)
        for name, file in self._classes.items():
            if not file.is_test:
                for base in self.lineage(name)[1:]:
                    self._children[base].append(name)

    def _index(self, file: File) -> None:
        summary = file.summary
        package = file.module
        while package not in self._modules:
            self._modules[package] = None
            self._packages_named[last_part(package)].append(package)
            package = package.rpartition(".")[0]
        self._modules[file.module] = file
        self._classes |= dict.fromkeys(map(file.absolute, summary.classes), file)
        self._scalars.update(map(file.absolute, summary.scalars))
        for number, function in enumerate(file.functions[1:], 1):
            owner, _, name = function.name.rpartition(".")
            self.routines[file.absolute(function.name)] = Routine(file, number)
            if "property" in function.traits:
                self._data_attributes.add(name)
            if owner in summary.classes and not file.is_test:
                self._methods_named[name].append(file.absolute(function.name))
        for number, (callee, _, _, _, _) in enumerate(summary.calls):
            _, _, name = callee.rpartition(".")
            self._calls_named[name if name.isidentifier() else _DYNAMIC, file.is_test].append((file, number))
        for store in summary.stores:
            _, name, _, (_, origins) = store
            self._stores_named[name].append((file, store))
            if origins:
                self._data_attributes.add(name)

    def may_hold_data(self, attribute: str) -> bool:
        """Far cheaper than finding out whose attribute it is."""
        return attribute in self._data_attributes

    def is_scalar(self, file: File, source: Origin) -> bool:
        """Whether the class that a route declares for this value lets no free text through."""
        model = file.summary.models.get(place_of(source))
        kinds = (kind for entity in self.resolve(file, model) for kind in self.lineage(entity)) if model else ()
        return any(kind in self._scalars or f"{kind}.{source.key}" in self._scalars for kind in kinds)

    def resolve(self, file: File, reference: str) -> Sequence[str]:
        """The entities that a reference in `file` may name."""
        reference = file.absolute(reference)
        key = ("" if reference.startswith(ROOT) else file.module, reference)
        if key not in self._resolved:
            if self._depth > _DEEPEST:
                return ()
            # What a circular reference finds when it comes back here.
            self._resolved[key] = ()
            self._depth += 1
            found = list(dict.fromkeys(self._resolve(file, reference)))
            is_dispatch = "*" in reference or reference.endswith(")")
            self._resolved[key] = found if is_dispatch else found[:_MOST_ENTITIES]
            self._depth -= 1
        return self._resolved[key]

    def _resolve(self, file: File, reference: str) -> Iterable[str]:
        if reference in self.routines or reference in self._classes:
            return [reference]
        if reference.endswith("()"):
            return [result for entity in self.resolve(file, reference[:-2]) for result in self._results(entity)]
        owner, _, name = reference.rpartition(".")
        if not owner:
            return self._top_level(file, name)
        if name.startswith("$"):
            return self._arguments(owner, name[1:])
        if name == "^":
            return [base + "^" for base in self.lineage(owner)[1:2]]
        return [member for entity in self.resolve(file, owner) for member in self._members(entity, name)]

    def _top_level(self, file: File, name: str) -> list[str]:
        """An import finds the module nearest to the importer, or else one that begins a package, as under `src`."""
        if name == ROOT:
            return [ROOT]
        package = file.module
        while package := package.rpartition(".")[0]:
            nearby = f"{package}.{name}"
            if nearby in self._modules and nearby != file.module:
                return [nearby]
        named = self._packages_named.get(name, ())
        return [module for module in named if self._modules[module.rpartition(".")[0]] is None][:1]

    def _results(self, entity: str) -> Iterator[str]:
        if entity in self._classes:
            yield entity + "()"
        elif routine := self.routines.get(entity):
            for key, (reference, _) in routine.function.returns:
                if reference and not key and "$" not in reference:
                    yield from self.resolve(routine.file, reference)

    def _arguments(self, function: str, parameter: str) -> Iterator[str]:
        if routine := self.routines.get(function):
            for file, number in self.callers(routine)[:_MOST_CALLERS_TYPED]:
                for reference, _ in given(routine.function, file.call(number), parameter):
                    if reference:
                        yield from self.resolve(file, reference)

    def _members(self, entity: str, name: str) -> Iterator[str]:
        if "*" in name:
            members = (member for owner in self.owners(entity) for member in self._members_by_owner.get(owner, ()))
            yield from (member for member in members if fits(name, last_part(member)))
            return
        owners, definers = self.owners(entity), self._definers.get(name, ())
        if definers and (defining := [owner for owner in owners if owner in definers]):
            overridden = self.lineage(defining[0])[1:]
            yield from (f"{owner}.{name}" for owner in defining if owner not in overridden)
            return
        if f"{entity}.{name}" in self._modules:
            yield f"{entity}.{name}"
        for file, store in self.stores(entity, name):
            reference, _ = store.value
            if reference:
                yield from self.resolve(file, reference)
        if module := self._modules.get(entity):
            for star in module.summary.star_imports:
                yield from self.resolve(module, f"{star}.{name}")

    @cached_property
    def _members_by_owner(self) -> dict[str, list[str]]:
        members = defaultdict(list)
        for member in (*self._modules, *self.routines):
            members[member.rpartition(".")[0]].append(member)
        return members

    def owners(self, entity: str) -> list[str]:
        """Where an entity's attributes may be defined. An instance may be of any subclass."""
        name = entity.removesuffix("()").removesuffix("^")
        return self.lineage(name) + (self._children.get(name, []) if entity.endswith("()") else [])

    def lineage(self, name: str) -> list[str]:
        """A class and its ancestors in the project, nearest first."""
        if name not in self._lineages:
            self._lineages[name] = lineage = [name]
            if file := self._classes.get(name):
                for reference in file.summary.classes[THIS_MODULE + name[len(file.module) :]]:
                    for base in self.resolve(file, reference):
                        lineage += [ancestor for ancestor in self.lineage(base) if ancestor not in lineage]
        return self._lineages[name]

    def stores(self, entity: str, name: str) -> list[tuple[File, Store]]:
        """The assignments to an attribute of an entity, or of an object from outside such as `flask.g`."""
        if name not in self._stores:
            self._stores[name] = defaultdict(list)
            for file, array in self._stores_named.get(name, ()):
                store = Store(*array)
                self._stores[name][file.absolute(store.owner).removesuffix("()")].append((file, store))
        by_owner = self._stores[name]
        return [pair for owner in self.owners(entity) for pair in by_owner.get(owner, ())] if by_owner else []

    def targets(self, file: File, callee: str) -> list[Routine]:
        """The project's functions that a call may reach."""
        if (file, callee) not in self._targets:
            self._targets[file, callee] = self._find_targets(file, callee)
        return self._targets[file, callee]

    def _find_targets(self, file: File, callee: str) -> list[Routine]:
        entities = self.resolve(file, callee) or self._namesakes(file, callee)
        constructors = [
            found for entity in entities if entity in self._classes for found in self._members(entity, "__init__")
        ]
        return [self.routines[entity] for entity in (*entities, *constructors) if entity in self.routines]

    def _namesakes(self, file: File, callee: str) -> list[str]:
        """A method of an object of unknown class is taken by its name, if that points to one family of classes."""
        owner, _, name = callee.rpartition(".")
        methods = self._methods_named.get(name, [])
        if not methods or name in self._common_methods or name.startswith("__") or len(methods) > _MOST_ENTITIES:
            return []
        if callee[0] not in "~?" or self.resolve(file, owner):
            return []
        families = {self.lineage(method.rpartition(".")[0])[-1] for method in methods}
        return methods if len(families) <= _MOST_NAMESAKES else []

    def callers(self, routine: Routine) -> list[tuple[File, int]]:
        """Tests do not count as callers of the code that they test."""
        *_, owner, name = routine.function.name.split(".")
        names = [name, _DYNAMIC]
        if name == "__init__":
            kind = routine.file.absolute(routine.function.name.rpartition(".")[0])
            names += [owner, *map(last_part, self._children.get(kind, ()))]
        sides = (False, True) if routine.file.is_test else (False,)
        keys = [(name, in_tests) for name in dict.fromkeys(names) for in_tests in sides]
        return [call for key in keys for call in self._callers_by_name(key).get(routine, ())]

    def _callers_by_name(self, key: _CallKey) -> dict[Routine, list[tuple[File, int]]]:
        if key not in self._callers:
            callers = self._callers[key] = defaultdict(list)
            for file, number in self._calls_named.get(key, ()):
                for routine in self.targets(file, file.call(number).callee):
                    callers[routine].append((file, number))
        return self._callers[key]


def given(function: Function, call: Call, parameter: str) -> list[Any]:
    """What a call passes for a parameter."""
    names, arguments = function.parameters, call.arguments
    if not arguments:
        return []
    positions = _positions(tuple(names))
    if "*" + parameter in names:
        keys = [key for key in arguments if key == "*" or (key.isdigit() and int(key) >= len(positions))]
    elif "**" + parameter in names:
        keys = [key for key in arguments if key == "*" or (not key.isdigit() and key not in names)]
    else:
        keys = [key for key in (parameter, positions.get(parameter, "")) if key in arguments] or ["*"]
    return [arguments[key] for key in keys if key in arguments]


@cache
def _positions(parameters: tuple[str, ...]) -> dict[str, str]:
    """The key under which a call holds each parameter that it passes by position."""
    positional = takewhile(lambda name: not name.startswith("*"), parameters)
    return {name: str(place) for place, name in enumerate(positional)}
