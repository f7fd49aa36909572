"""Every summary of one language together: what a reference names, whom a call reaches, and who calls a function.

The project's entities are named by absolute references: `%.app.db` is a module, `%.app.db.Table` a class, and
`%.app.db.Table()` its instances. Any other entity is the name that the models know it by. Everything is resolved on
demand and remembered, because few of a project's calls lie on a path to a sink. Summaries stay the arrays that JSON
made of them until a record is needed.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import takewhile
from typing import Any, NamedTuple

from workers.contract.paths import is_test_or_example
from workers.flow.catalogue import Catalogue
from workers.flow.ir import CONSTRUCTOR, DEFAULT
from workers.flow.languages.language import Language
from workers.flow.linker.includes import Includes
from workers.flow.names import fits, last_part
from workers.flow.summary import ROOT, THIS_MODULE, Call, Function, Store, Summary, origins_at

_MOST_ENTITIES = 40
_MOST_NAMESAKES = 2
_MOST_CALLERS_TYPED = 12
_MOST_ANCESTORS = 150
_LONGEST_NAME = 200
_DEEPEST = 60
_DYNAMIC = "*"

_CallKey = tuple[str, bool]
"""The last part of what is called, and whether the caller is in a test."""


class File:
    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        self.path = summary.path
        self.module = summary.module
        self.imports = frozenset(summary.imports)
        self.is_test = is_test_or_example(self.path)
        self.functions = list(map(partial(tuple.__new__, Function), summary.functions))

    def sees(self, other: "File") -> bool:
        """Tests depend on the code that they test, and never the other way round."""
        return self.is_test or not other.is_test

    def absolute(self, reference: str) -> str:
        return self.module + reference[1:] if reference.startswith(THIS_MODULE) else reference

    def call(self, index: int) -> Call:
        return tuple.__new__(Call, self.summary.calls[index])

    def routine_at(self, line: int) -> "Routine":
        """The innermost function around a line, which may be the module's own body."""
        return Routine(self, self._innermost[line] if 0 <= line < len(self._innermost) else 0)

    @cached_property
    def names(self) -> set[str]:
        """Of all that it defines or assigns, wherever."""
        defined = (*(function.name for function in self.functions), *self.summary.classes)
        return {*map(last_part, defined), *(store[1] for store in self.summary.stores)}

    @cached_property
    def _innermost(self) -> list[int]:
        """The number of the function for each line."""
        numbers = [0] * (max((one.end_line for one in self.functions), default=0) + 1)
        for first, number, last in sorted((one.line, n, one.end_line) for n, one in enumerate(self.functions)):
            numbers[first : last + 1] = [number] * (last + 1 - first)
        return numbers


class Routine(NamedTuple):
    """One function of the project."""

    file: File
    number: int

    @property
    def function(self) -> Function:
        return self.file.functions[self.number]

    @property
    def title(self) -> str:
        return _title(self.function.name)


@cache
def _title(function: str) -> str:
    *_, owner, name = ("", *function.split("."))
    name = owner if name == CONSTRUCTOR else name.partition("<")[0]
    return f"{name}()" if name else "a function"


def is_own(entity: str) -> bool:
    return entity.startswith(ROOT)


class Project:
    def __init__(self, summaries: Sequence[Summary], language: Language, catalogue: Catalogue) -> None:
        self.language = language
        self.catalogue = catalogue
        self.files = [File(summary) for summary in summaries if summary.module]
        self._common_methods = frozenset(catalogue.lists["common_methods"])
        self.modules: dict[str, list[File]] = {ROOT: []}
        self.classes: dict[str, list[File]] = defaultdict(list)
        self.routines: dict[str, list[Routine]] = defaultdict(list)
        self._methods_named: dict[str, list[str]] = defaultdict(list)
        self.calls_named: dict[_CallKey, list[tuple[File, int]]] = defaultdict(list)
        self._stores_named: dict[str, list[tuple[File, Store]]] = defaultdict(list)
        self.renames: dict[str, set[str]] = defaultdict(set)
        """The other names under which something of each name is stored."""
        self._data_attributes: set[str] = set()
        self._scalars: set[str] = set()
        self._resolved: dict[tuple[File, str], Sequence[str]] = {}
        self._found_members: dict[tuple[str, str], Sequence[str]] = {}
        self._lineages: dict[str, list[str]] = {}
        self._children: dict[str, list[str]] = defaultdict(list)
        self._stores: dict[str, dict[str, list[tuple[File, Store]]]] = {}
        self._callers: dict[_CallKey, dict[Routine, list[tuple[File, int]]]] = {}
        self._called_as: dict[Routine, set[_CallKey]] = defaultdict(set)
        self._targets: dict[tuple[File, str], tuple[list[Routine], bool]] = {}
        self._known_callers: dict[Routine, list[tuple[File, int]]] = {}
        self._names_being_indexed = 0
        self._depth = 0
        for file in self.files:
            self._index(file)
        self.classes, self.routines = dict(self.classes), dict(self.routines)
        self.layout = language.layout(
            {module: [file.path for file in files] for module, files in self.modules.items()},
            {summary.path: summary.manifest for summary in summaries if summary.manifest is not None},
        )
        self._definers: dict[str, set[str]] = defaultdict(set)
        """The owners of the functions and classes of each name."""
        for entity in (*self.routines, *self.classes):
            owner, _, name = entity.rpartition(".")
            self._definers[name].add(owner)
        self._index_subclasses()
        # Resolving a parameter asks for these. If one such call began that, it would meet itself and find nothing.
        self._index_callers((_DYNAMIC, False))

    def _index(self, file: File) -> None:
        summary = file.summary
        package = file.module
        while package not in self.modules:
            self.modules[package] = []
            package = package.rpartition(".")[0]
        self.modules[file.module].append(file)
        for name in summary.classes:
            self.classes[file.absolute(name)].append(file)
        self._scalars.update(map(file.absolute, summary.scalars))
        for number, function in enumerate(file.functions[1:], 1):
            owner, _, name = function.name.rpartition(".")
            self.routines[entity := file.absolute(function.name)].append(Routine(file, number))
            if "property" in function.traits:
                self._data_attributes.add(name)
            if owner in summary.classes and not file.is_test:
                self._methods_named[name].append(entity)
        for number, call in enumerate(summary.calls):
            name = call[0].rpartition(".")[2]
            is_named = (name.isidentifier() or name.endswith(("?", "!", ">"))) and call[0] not in file.imports
            self.calls_named[name if is_named and name[0] != "$" else _DYNAMIC, file.is_test].append((file, number))
        for store in summary.stores:
            _, name, _, (reference, origins, entries) = store
            self._stores_named[name].append((file, store))
            if origins or entries:
                self._data_attributes.add(name)
            if reference and (held := DEFAULT if reference in file.imports else last_part(reference)) != name:
                self.renames[_DYNAMIC if held[:1] == "$" else held].add(name)

    def _index_subclasses(self) -> None:
        for name, files in self.classes.items():
            if all(file.is_test for file in files):
                continue
            for base in self.lineage(name)[1:]:
                self._children[base].append(name)
            for file in files:
                if required := file.summary.classes[THIS_MODULE + name[len(file.module) :]][1]:
                    owners = [{method.rpartition(".")[0] for method in self._methods_named[one]} for one in required]
                    self._children[name] += sorted(set.intersection(*owners) - {name})
        # What was looked up on the way did not yet see the subclasses.
        self._resolved.clear()
        self._found_members.clear()

    def shares_variables(self, reader: File, writer: File) -> bool:
        return writer.path in self._includes.together_with(reader.path)

    @cached_property
    def _includes(self) -> Includes:
        return Includes({file.path: file.summary.includes for file in self.files})

    def may_hold_data(self, attribute: str) -> bool:
        """Far cheaper than finding out whose attribute it is."""
        return attribute in self._data_attributes

    def is_scalar(self, file: File, reference: str) -> bool:
        """Whether it is a member that is declared to hold no free text, or an instance of an enumeration."""
        owner, _, name = reference.rpartition(".")
        members = (
            [f"{kind}.{name}" for entity in self.resolve(file, owner) for kind in self._kinds(entity)] if owner else []
        )
        kinds = (kind for entity in self.resolve(file, reference) for kind in self._kinds(entity))
        return not self._scalars.isdisjoint(members) or not self._scalars.isdisjoint(kinds)

    def _kinds(self, entity: str) -> list[str]:
        return self.lineage(entity.removesuffix("()"))

    def externals(self, file: File, reference: str) -> list[str]:
        """What a reference may name outside the project; for a class of the project, its bases."""
        entities = self.resolve(file, reference)
        bases = [
            base + "()" * entity.endswith("()") for entity in entities if is_own(entity) for base in self._kinds(entity)
        ]
        return [self.catalogue.canonical(name) for name in (*entities, *bases) if not is_own(name)]

    def resolve(self, file: File, reference: str) -> Sequence[str]:
        """The entities that a reference in `file` may name."""
        key = (file, reference)
        if (found := self._resolved.get(key)) is None:
            if self._depth > _DEEPEST:
                return ()
            # What a circular reference finds when it comes back here.
            self._resolved[key] = ()
            self._depth += 1
            found = list(dict.fromkeys(self._resolve(file, reference)))
            is_dispatch = "*" in reference or reference.endswith(")")
            found = self._resolved[key] = found if is_dispatch else found[:_MOST_ENTITIES]
            self._depth -= 1
        return found

    def _resolve(self, file: File, reference: str) -> Iterable[str]:
        if reference in {THIS_MODULE, ROOT}:
            return [file.absolute(reference)]
        if reference in file.imports:
            return [self.layout.locate(file.path, reference) or self.catalogue.canonical(reference)]
        if reference[0] == THIS_MODULE and ((own := file.absolute(reference)) in self.routines or own in self.classes):
            return [own]
        if reference.endswith("()"):
            return [result for entity in self.resolve(file, reference[:-2]) for result in self._results(entity)]
        owner, _, name = reference.rpartition(".")
        if not owner:
            return [] if reference[0] in "?." else [reference]
        if name.startswith("$") and (routines := self.routines.get(file.absolute(owner))):
            return [entity for routine in routines for entity in self._arguments(routine, name[1:])]
        owners = self.resolve(file, owner)
        if name == "^":
            return [base + "^" for entity in owners for base in self.lineage(entity)[1:2]]
        found = [member for entity in owners for member in self.members(entity, name)]
        if any(map(is_own, found)):
            return found
        if owner == THIS_MODULE or (self.language.implicit_receiver and self._is_receiver(file, owner)):
            return self._unqualified(file, name, in_module=owner != THIS_MODULE) or found
        is_namesake = reference[0] not in (THIS_MODULE, ROOT) and owners and all(one in self.modules for one in owners)
        return [reference] if is_namesake and not found else found

    def _is_receiver(self, file: File, reference: str) -> bool:
        return reference.endswith("()") and reference[:-2] in file.summary.classes

    def _unqualified(self, file: File, name: str, *, in_module: bool) -> list[str]:
        """A name that the file does not define: its module's, or that of a module which it imports whole."""
        found = list(self.members(file.module, name)) if in_module else []
        for star in () if found else file.summary.star_imports:
            entities = () if self._surely_lacks(file, star, name) else self.resolve(file, f"{star}.{name}")
            found += [entity for entity in entities if is_own(entity) or self.catalogue.knows(entity)]
        if not found and self.language.finds_classes_by_name:
            classes = [
                kind for owner in sorted(self._definers.get(name, ())) if (kind := f"{owner}.{name}") in self.classes
            ]
            if not classes and name[:1].isupper() and self.catalogue.knows(name):
                return [name]
            return classes if len(classes) <= _MOST_NAMESAKES else []
        return found

    def _surely_lacks(self, file: File, star: str, name: str) -> bool:
        """An index passes on a hundred files by their paths, and each is asked for every name that is imported."""
        if not star.startswith("/") or "*" in name or len(entities := self.resolve(file, star)) != 1:
            return False
        files = self.modules.get(entities[0], ())
        return len(files) == 1 and not files[0].summary.star_imports and files[0].names.isdisjoint((name, DEFAULT))

    def _stands_for(self, entity: str) -> Sequence[str]:
        """A module that is used as a value is what it exports by default."""
        return self.members(entity, DEFAULT) if DEFAULT in self._stores_named and entity in self.modules else ()

    def _results(self, entity: str) -> Iterator[str]:
        if not is_own(entity):
            yield self.catalogue.canonical(entity + "()")
        elif entity in self.classes:
            yield entity + "()"
        for routine in self.routines.get(entity, ()):
            for reference, _, _ in routine.function.returns:
                if reference and "$" not in reference:
                    yield from self.resolve(routine.file, reference)
        for default in self._stands_for(entity):
            yield from () if default in self.modules else self._results(default)

    def _arguments(self, routine: Routine, parameter: str) -> Iterator[str]:
        for file, number in self.callers(routine)[:_MOST_CALLERS_TYPED]:
            for reference, _, _ in given(routine.function, file.call(number), parameter):
                if reference:
                    yield from self.resolve(file, reference)

    def members(self, entity: str, name: str) -> Sequence[str]:
        if (found := self._found_members.get((entity, name))) is None:
            self._found_members[entity, name] = ()
            found = self._found_members[entity, name] = list(dict.fromkeys(self._members(entity, name)))
        return found

    def _members(self, entity: str, name: str) -> list[str]:
        owners, definers = self.owners(entity), self._definers.get(name, ())
        if "*" in name:
            return [
                one
                for owner in owners
                for one in self._members_by_owner.get(owner, ())
                if fits(name, last_part(one)) and not one.endswith(CONSTRUCTOR)
            ]
        if definers and (defining := [owner for owner in owners if owner in definers]):
            overridden = self.lineage(defining[0])[1:]
            return [f"{owner}.{name}" for owner in defining if owner not in overridden]
        found = [f"{entity}.{name}"] if f"{entity}.{name}" in self.modules else []
        for file, store in self.stores(entity, name):
            found += self.resolve(file, store.value[0]) if store.value[0] else ()
        if found and is_own(entity):
            return found
        for file in self.modules.get(entity, ()) if self.language.star_imports_are_members else ():
            found += self._unqualified(file, name, in_module=False)
        if name != DEFAULT:
            found += [member for default in self._stands_for(entity) for member in self.members(default, name)]
        canonical, call = self.catalogue.canonical, "()" * entity.endswith(("()", "^"))
        outside = [canonical(owner + call) for owner in owners if not is_own(owner) and len(owner) < _LONGEST_NAME]
        return found + [canonical(f"{owner}.{name}") for owner in outside]

    def names_in(self, entity: str) -> list[str]:
        """The names of its members; of a module that lists its exports, only those."""
        files = self.modules.get(entity, ())
        if files and files[0].summary.exports is not None:
            starred = [one for file in files for star in file.summary.star_imports for one in self.resolve(file, star)]
            exporters = [*files, *(file for module in starred for file in self.modules.get(module, ()))]
            return [name for file in exporters for name in file.summary.exports or ()]
        owners = list(filter(is_own, self.lineage(entity.removesuffix("()"))))
        defined = (
            []
            if entity in self.routines
            else [one for owner in owners for one in self._members_by_owner.get(owner, ())]
        )
        return [*map(last_part, defined), *(name for owner in owners for name in self._stored_in.get(owner, ()))]

    @cached_property
    def _stored_in(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for file in self.files:
            for owner, name, _, (reference, _, _) in file.summary.stores:
                if reference and "$" not in reference:
                    names[file.absolute(owner).removesuffix("()")].append(name)
        return names

    @cached_property
    def _members_by_owner(self) -> dict[str, list[str]]:
        members = defaultdict(list)
        for member in (*self.modules, *self.routines, *self.classes):
            members[member.rpartition(".")[0]].append(member)
        return members

    def owners(self, entity: str) -> list[str]:
        """Where an entity's attributes may be defined. An instance may be of any subclass."""
        name = entity.removesuffix("()").removesuffix("^")
        return self.lineage(name) + (self._children.get(name, []) if entity.endswith("()") and is_own(name) else [])

    def lineage(self, name: str) -> list[str]:
        """A class and its ancestors, nearest first. Of those outside the project, only the first is known."""
        if name not in self._lineages:
            self._lineages[name] = lineage = [name]
            for file in self.classes.get(name, ()):
                for reference in file.summary.classes[THIS_MODULE + name[len(file.module) :]][0]:
                    for entity in self.resolve(file, reference):
                        for base in self._stands_for(entity) or [entity]:
                            lineage += [ancestor for ancestor in self.lineage(base) if ancestor not in lineage]
        return self._lineages[name]

    def stores(self, entity: str, name: str) -> list[tuple[File, Store]]:
        """The assignments to an attribute of an entity, or of an object from outside such as `flask.g`."""
        if name not in self._stores:
            self._stores[name] = defaultdict(list)
            by_owner = self._stores[name]
            stores = [(file, Store(*array)) for file, array in self._stores_named.get(name, ())]
            for file, store in stores:
                by_owner[file.absolute(store.owner).removesuffix("()")].append((file, store))
            for file, store in stores:
                owner = store.owner.removesuffix("()")
                if owner != THIS_MODULE and owner not in file.summary.classes and "$" not in owner:
                    for other in {one.removesuffix("()") for one in self.resolve(file, store.owner)} - {
                        file.absolute(owner)
                    }:
                        by_owner[other].append((file, store))
        by_owner = self._stores[name]
        owners = (owner for owner in self.owners(entity) if is_own(owner) == is_own(entity))
        return [pair for owner in owners for pair in by_owner.get(owner, ())] if by_owner else []

    def targets(self, file: File, callee: str, call: Call | None = None) -> list[Routine]:
        """The project's functions that a call may reach."""
        routines = self._reached(file, callee)[0]
        if call is None or call.arity < 0 or len(routines) < 2 or not self.language.enforces_types:
            return routines
        routines = [routine for routine in routines if _accepts(routine.function, call.arity)] or routines
        if len({tuple(routine.function.types) for routine in routines}) < 2:
            return routines
        passed = [self._classes(file, call.arguments.get(str(place), ("",))[0]) for place in range(call.arity)]
        declared = {one: [self._classes(one.file, kind) for kind in one.function.types] for one in routines}
        if all(passed) and passed in declared.values():
            return [routine for routine in routines if declared[routine] == passed]
        return [routine for routine in routines if all(map(self._may_fit, passed, declared[routine]))] or routines

    def _classes(self, file: File, reference: str) -> Sequence[str]:
        return self.resolve(file, reference) if reference and "$" not in reference else ()

    def _may_fit(self, passed: Sequence[str], declared: Sequence[str]) -> bool:
        """False only if the class of an argument is known, and cannot be that of its parameter."""
        return not (passed and declared) or any(self._may_be(one, other) for one in passed for other in declared)

    def _may_be(self, entity: str, declared: str) -> bool:
        """The bases of a class from outside are not known, but for those of a text, which has no subclass."""
        texts = self.language.text_classes
        if not (entity.endswith("()") and last_part(entity)[:1].isupper()):
            return True
        if entity == texts[0] or declared == texts[0]:
            return entity == texts[0] and declared in texts
        return not is_own(declared) or declared.removesuffix("()") in self._kinds(entity)

    def is_guessed(self, file: File, callee: str) -> bool:
        """Whether its targets were taken by their name alone. An extension method has nothing else to go by."""
        routines, is_guessed = self._reached(file, callee)
        return is_guessed and not (len(routines) == 1 and "extension" in routines[0].function.traits)

    def defines(self, file: File, callee: str) -> bool:
        routines, is_guessed = self._reached(file, callee)
        return not is_guessed and any("abstract" not in routine.function.traits for routine in routines)

    def _reached(self, file: File, callee: str) -> tuple[list[Routine], bool]:
        if (reached := self._targets.get((file, callee))) is None:
            entities = [one for entity in self.resolve(file, callee) for one in self._stands_for(entity) or [entity]]
            guessed = [] if any(map(is_own, entities)) else self._namesakes(file, callee)
            for entity in [entity for entity in entities if entity in self.classes]:
                entities += self.members(entity, CONSTRUCTOR)
            routines = [
                routine for entity in dict.fromkeys(guessed or entities) for routine in self.routines.get(entity, ())
            ]
            reached = self._targets[file, callee] = (routines, bool(guessed))
        return reached

    def _namesakes(self, file: File, callee: str) -> list[str]:
        """A method of an object of unknown class is taken by its name, if that points to one family of classes."""
        owner, _, name = callee.rpartition(".")
        methods = self._methods_named.get(name, [])
        if not methods or name in self._common_methods or name.startswith(("__", "<")) or len(methods) > _MOST_ENTITIES:
            return []
        owners = self.resolve(file, owner) if owner else [ROOT]
        is_imported = callee[0] not in "~?" and "." in callee and callee.partition(".")[0] != "request"
        if any(map(is_own, owners)) or (owners and (is_imported or self.language.enforces_types)):
            is_modelled = any(self.catalogue.knows(f"{one}.{name}") for one in owners)
            return (
                [] if is_modelled else [one for one in methods if "extension" in self.routines[one][0].function.traits]
            )
        families = {list(filter(is_own, self.lineage(method.rpartition(".")[0])))[-1] for method in methods}
        return methods if len(families) <= _MOST_NAMESAKES else []

    def callers(self, routine: Routine) -> list[tuple[File, int]]:
        """Tests do not count as callers of the code that they test."""
        if (found := self._known_callers.get(routine)) is None:
            found = self._find_callers(routine)
            # While the calls of some name are being gone through, the rest of them may yet be added.
            if not self._names_being_indexed:
                self._known_callers[routine] = found
        return found

    def _find_callers(self, routine: Routine) -> list[tuple[File, int]]:
        *_, owner, name = routine.function.name.split(".")
        names = [name]
        if name == CONSTRUCTOR:
            kind = routine.file.absolute(routine.function.name.rpartition(".")[0])
            names += [owner, *map(last_part, self._children.get(kind, ()))]
        own, dynamic = self._with_renames(names), self._dynamic_names
        sides = (False, True) if routine.file.is_test else (False,)
        # Any function may be called by a dynamic name, and there are thousands, so each is gone through only once.
        for in_tests in sides:
            for name in itertools.chain(names, self._unindexed[in_tests], own):
                self._index_callers((name, in_tests))
        ranked = (
            (min(ranks[name] for ranks in (own, dynamic) if name in ranks), name, in_tests)
            for name, in_tests in self._called_as[routine]
            if in_tests in sides and (name in own or name in dynamic)
        )
        return [call for _, name, in_tests in sorted(ranked) for call in self._callers[name, in_tests][routine]]

    def _with_renames(self, names: Sequence[str], first: int = -1) -> dict[str, int]:
        """Each with its rank: the nearer to one of the names, the lower."""
        ranks = {name: first - place for place, name in enumerate(reversed(names))}
        for step in (1, 2):
            ranks = {other: step for known in ranks for other in self.renames.get(known, ())} | ranks
        return ranks

    @cached_property
    def _dynamic_names(self) -> dict[str, int]:
        return self._with_renames([_DYNAMIC], first=0)

    @cached_property
    def _unindexed(self) -> dict[bool, Iterator[str]]:
        names = sorted(self._dynamic_names, key=lambda name: (self._dynamic_names[name], name))
        return {False: iter(names), True: iter(names)}

    def may_call(self, places: Iterable[tuple[str, int]], routine: Routine) -> bool:
        """Whether the function around one of the places, each a path and a line, leads to this one by calls."""
        starts = {self._by_path[path].routine_at(line) for path, line in places}
        seen = [routine]
        for current in seen:
            if current in starts or len(seen) > _MOST_ANCESTORS:
                return current in starts
            callers = (
                [Routine(file, file.call(n).caller) for file, n in self.callers(current)] if current.number else []
            )
            around = [Routine(current.file, current.function.around)] if current.function.around else []
            seen += [one for one in dict.fromkeys(callers + around) if one not in seen]
        return False

    @cached_property
    def _by_path(self) -> dict[str, File]:
        return {file.path: file for file in self.files}

    def _index_callers(self, key: _CallKey) -> None:
        if key in self._callers:
            return
        callers = self._callers[key] = defaultdict(list)
        self._names_being_indexed += 1
        for file, number in self.calls_named.get(key, ()):
            call = file.call(number)
            for routine in self.targets(file, call.callee, call):
                callers[routine].append((file, number))
                self._called_as[routine].add(key)
        self._names_being_indexed -= 1


def given(function: Function, call: Call, parameter: str) -> list[Any]:
    """What a call passes for a parameter."""
    names, arguments = function.parameters, call.arguments
    if not arguments:
        return []
    positions = _positions(tuple(names))
    if parameter == "self" and parameter not in names:
        keys = [parameter]
    elif "*" + parameter in names:
        keys = [key for key in arguments if key == "*" or (key.isdigit() and int(key) >= len(positions))]
    elif "**" + parameter in names:
        keys = [key for key in arguments if key == "*" or not (key.isdigit() or key in {*names, "self"})]
    else:
        keys = [key for key in (parameter, positions.get(parameter, "")) if key in arguments] or ["*"]
    return [arguments[key] for key in keys if key in arguments]


def origins_given(function: Function, call: Call, parameter: str, key: str) -> list[tuple[Sequence[Any], str]]:
    """`origins_at` for all that a call passes. The key of a parameter that takes the rest is `position.entry`."""
    position, _, entry = key.partition(".")
    if position.isdigit() and "*" + parameter in function.parameters and "*" not in call.arguments:
        passed = call.arguments.get(str(len(_positions(tuple(function.parameters))) + int(position)))
        return [origins_at(passed, entry)] if passed else []
    return [origins_at(passed, key) for passed in given(function, call, parameter)]


def parameter_for(function: Function, argument: str) -> str:
    """The parameter that takes the argument at a position or keyword."""
    positional = list(_positions(tuple(function.parameters)))
    return positional[int(argument)] if argument.isdigit() and int(argument) < len(positional) else argument


def _accepts(function: Function, arity: int) -> bool:
    return function.required <= arity and (arity <= len(function.parameters) - 1 or "*" not in function.parameters)


@cache
def _positions(parameters: tuple[str, ...]) -> dict[str, str]:
    """The key under which a call holds each parameter that it passes by position."""
    positional = takewhile(lambda name: not name.startswith("*"), parameters)
    return {name: str(place) for place, name in enumerate(positional)}
