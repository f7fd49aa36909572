"""The rules, and the models of one language, indexed for the walker and the linker."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import fields
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeVar

from workers.flow.keywords import PatternSet
from workers.flow.models import (
    Alias,
    Callback,
    Combination,
    Context,
    Entry,
    Example,
    Guard,
    Regex,
    Rule,
    Sanitiser,
    Sink,
    SinkOptions,
    Source,
    Step,
)
from workers.flow.names import NameTable
from workers.flow.summary import DOUBTED, FORMATTED, RESTORED, SELECTED

T = TypeVar("T")

_CASE_BLIND = re.IGNORECASE | re.DOTALL
_TEXTS_REMEMBERED = 8192
_RULES = Path(__file__).parents[1] / "rules"
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[-. ]")
_TERM = re.compile(r"<<(\w+)>>")
_INHERITED = ["severity", *(option.name for option in fields(SinkOptions))]


class Catalogue:
    def __init__(self, documents: Iterable[Mapping[str, Any]]) -> None:
        """Lists of several documents are joined, and a later document's term replaces an earlier one's."""
        self.lists: dict[str, list[Any]] = defaultdict(list)
        self.tables: dict[str, dict[str, Any]] = defaultdict(dict)
        for document in documents:
            self._add(document)
        self.rules = {entry["id"]: Rule(**entry) for entry in self.lists["rule"]}
        # A language's models may name its own functions in the fix.
        self.rules |= {name: self.rules[name]._replace(fix=fix) for name, fix in self.tables["fixes"].items()}
        self.sinks = [self._sink(entry) for entry in self.lists["sink"]]
        self._bits = self._number_hazards()
        # The walker asks these about every name that it meets, and most names come again.
        self.pattern = cache(self._pattern)
        self.canonical = cache(self._canonical)
        self.knows = cache(self._knows)
        self.completed = cache(self._completed)
        self.contagious_traits_of = cache(self._contagious_traits_of)
        self.labels_of_key = cache(self._labels_of_key)
        self.binding_sinks = cache(self._binding_sinks)
        self.entries_of = cache(self._entries_of)
        self.matches = lru_cache(_TEXTS_REMEMBERED)(self._matches)
        self.numeric = self.marks(["text"])
        """The marks of a value that can only be a number."""
        self.places = self.marks(["places"])
        """The marks that only say where in a text a value stands."""
        self.part = self.marks(["whole"])
        """The marks of a part of a value, or of what a library makes of it."""
        self.names_receivers = any("receiver" in entry for entry in self.lists["entry"])
        self.plain_methods = frozenset(self.lists["plain_methods"])
        """The methods of the language's own texts and containers."""

    def _add(self, document: Mapping[str, Any]) -> None:
        for key, value in document.items():
            if isinstance(value, list):
                self.lists[key] += value
            elif isinstance(value, dict):
                table = self.tables[key]
                for name, entry in value.items():
                    if isinstance(entry, dict):
                        table[name] = table.get(name, {}) | entry
                    else:
                        table[name] = [*table.get(name, ()), *entry] if isinstance(entry, list) else entry

    def _sink(self, entry: Mapping[str, Any]) -> Sink:
        rule = self.rules[entry["rule"]]
        return Sink(**{key: getattr(rule, key) for key in _INHERITED} | dict(entry))

    def _number_hazards(self) -> dict[str, int]:
        """A hazard that no group lists, such as that of a user's rule, is one of text."""
        groups = dict(self.tables["hazards"])
        listed = {hazard for members in groups.values() for hazard in members}
        new = sorted({sink.hazard for sink in self.sinks} - listed - {""})
        groups |= {group: [*groups[group], *new] for group in ("all", "text")}
        bits = {hazard: DOUBTED << place for place, hazard in enumerate([*sorted(listed), *new], 1)}
        bits |= {group: sum(bits[hazard] for hazard in set(members)) for group, members in groups.items()}
        return bits | {"": 0, "formatted": FORMATTED, "selected": SELECTED, "doubt": DOUBTED}

    def marks(self, hazards: Iterable[str]) -> int:
        """The bits of hazards, each named alone or by its group."""
        marks = 0
        for hazard in hazards:
            marks |= self._bits[hazard]
        return marks

    @property
    def hazards(self) -> Collection[str]:
        """Every name that `marks` takes."""
        return self._bits.keys()

    def effect(self, sanitiser: Sanitiser) -> int:
        # Decoding can make any character.
        restored = [*sanitiser.restores, "characters"] if sanitiser.restores else []
        return self.marks(sanitiser.hazards) | self.marks(restored) << RESTORED

    def _completed(self, marks: int) -> int:
        """With the hazards that its partial checks clear together."""
        for parts, cleared, exceptions in self._combinations:
            if marks & parts == parts and not marks & exceptions:
                marks |= cleared
        return marks

    def _pattern(self, source: str) -> re.Pattern[str]:
        """A case-blind regular expression, in which `<<term>>` stands for an entry of the vocabulary."""
        return re.compile(self._spelled_out(source), _CASE_BLIND)

    def _matches(self, source: str, text: str) -> bool:
        return self.pattern(source).search(text) is not None

    def says(self, term: str, text: str) -> bool:
        """Whether the vocabulary's `term` is found in `text`."""
        return self.matches(f"<<{term}>>", text)

    def _spelled_out(self, source: str) -> str:
        return _TERM.sub(lambda term: f"(?:{self._spelled_out(self.tables['vocabulary'][term[1]])})", source)

    def _canonical(self, name: str) -> str:
        aliases = self.aliases.find(name)
        return aliases[0].means if aliases else name

    def _knows(self, name: str) -> bool:
        """Whether this very name means something, beyond what its last part would mean in any module."""
        tables = (self.call_sinks, self.sources, self.aliases, self.steps, self.sanitisers, self.guards, self.callbacks)
        more = (self.regex_calls, self.roles, self.decorated, self._entry_decorators, self._entry_bases)
        return any(table.knows(name) for table in (*tables, *more))

    def _contagious_traits_of(self, word: str) -> Sequence[str]:
        return self._contagious.found_in(word.lower()) or ()

    def _labels_of_key(self, key: str) -> Sequence[str]:
        return self._key_labels.found_in(_snake_case(key)) or ()

    def _binding_sinks(self, name: str) -> Sequence[int]:
        """The sinks whose `binding` fits the name, once that is spelled in snake case."""
        return self._bindings.found_in(_snake_case(name)) or ()

    def _pattern_set(self, sources: Mapping[T, str], flags: int) -> PatternSet[T]:
        return PatternSet({key: self._spelled_out(source) for key, source in sources.items()}, flags)

    @cached_property
    def _bindings(self) -> PatternSet[int]:
        return self._pattern_set({n: sink.binding for n, sink in enumerate(self.sinks) if sink.binding}, _CASE_BLIND)

    @cached_property
    def _key_labels(self) -> PatternSet[str]:
        return self._pattern_set(self.tables["key_labels"], _CASE_BLIND)

    @cached_property
    def _contagious(self) -> PatternSet[str]:
        traits, contagious = self.tables["traits"], self.lists["contagious_traits"]
        return self._pattern_set({trait: traits[trait] for trait in traits if trait in contagious}, re.MULTILINE)

    @cached_property
    def _combinations(self) -> list[tuple[int, int, int]]:
        combinations = (Combination(**entry) for entry in self.lists["combination"])
        return [(self.marks(one.of), self.marks(one.hazards), self.marks(one.not_in)) for one in combinations]

    @cached_property
    def call_sinks(self) -> NameTable[int]:
        return NameTable((sink.call, number) for number, sink in enumerate(self.sinks))

    @cached_property
    def sources(self) -> NameTable[Source]:
        return NameTable((entry.get("name", ()), Source(**entry)) for entry in self.lists["source"])

    @cached_property
    def decorated(self) -> NameTable[Source]:
        return NameTable((entry.get("decorator", ()), Source(**entry)) for entry in self.lists["source"])

    @cached_property
    def sanitisers(self) -> NameTable[Sanitiser]:
        return NameTable((entry["call"], Sanitiser(**entry)) for entry in self.lists["sanitiser"])

    @cached_property
    def guards(self) -> NameTable[Guard]:
        return NameTable((entry["call"], Guard(**entry)) for entry in self.lists["guard"])

    @cached_property
    def steps(self) -> NameTable[Step]:
        return NameTable((entry["call"], Step(**entry)) for entry in self.lists["step"])

    @cached_property
    def regexes(self) -> list[Regex]:
        return [Regex(**entry) for entry in self.lists["regex"]]

    @cached_property
    def regex_calls(self) -> NameTable[int]:
        return NameTable((model.call, number) for number, model in enumerate(self.regexes))

    @cached_property
    def aliases(self) -> NameTable[Alias]:
        return NameTable((entry["name"], Alias(**entry)) for entry in self.lists["alias"])

    @cached_property
    def callbacks(self) -> NameTable[Callback]:
        return NameTable((entry["call"], Callback(**entry)) for entry in self.lists["callback"])

    @cached_property
    def roles(self) -> NameTable[str]:
        return NameTable((names, role) for role, names in self.tables["roles"].items())

    @cached_property
    def _entries(self) -> list[Entry]:
        return [Entry(**entry) for entry in self.lists["entry"]]

    @cached_property
    def _entry_decorators(self) -> NameTable[Entry]:
        return NameTable((entry.decorator, entry) for entry in self._entries)

    @cached_property
    def _entry_bases(self) -> NameTable[Entry]:
        return NameTable((entry.base, entry) for entry in self._entries)

    def _entries_of(self, decorators: tuple[str, ...], bases: tuple[str, ...]) -> list[Entry]:
        """Those that a function may be if it has these decorators, and its class these bases."""
        decorated = [entry for name in decorators for entry in self._entry_decorators.find(name)]
        based = [entry for name in bases for entry in self._entry_bases.find(name)]
        return [
            entry
            for entry in self._entries
            if (not entry.decorator or entry in decorated) and (not entry.base or entry in based)
        ]

    @cached_property
    def traits(self) -> PatternSet[str]:
        """Matched against lower-case words, which is several times faster than ignoring case."""
        return self._pattern_set(self.tables["traits"], re.MULTILINE)

    @cached_property
    def contexts(self) -> list[tuple[re.Pattern[str], int]]:
        contexts = (Context(**entry) for entry in self.lists["context"])
        return [(self.pattern(context.before), self.marks(context.hazards)) for context in contexts]

    @cached_property
    def selection(self) -> int:
        """The marks that a key's origins have in the value that it chose, or 0 if no sink asks for such a value."""
        asked = self.marks(sink.hazard for sink in self.sinks if "selected" in sink.needs)
        return asked and SELECTED | self.marks(["all"]) & ~asked

    @property
    def examples(self) -> list[Example]:
        return [Example(**entry) for entry in self.lists["example"]]


def _snake_case(name: str) -> str:
    return name if name.islower() and name.isidentifier() else _WORD_BREAK.sub("_", name).lower()


@cache
def bundled_documents(language: str) -> Sequence[Mapping[str, Any]]:
    folders = (_RULES / folder for folder in ("weaknesses", "models/common", f"models/{language}"))
    paths = (path for folder in folders for path in sorted(folder.glob("*.toml")))
    return [tomllib.loads(path.read_text(encoding="utf-8")) for path in paths]


def catalogue_with(language: str, added: Iterable[Mapping[str, Any]]) -> Catalogue:
    """Ours, and then those of a user's documents that are for this language or name none."""
    return Catalogue(
        [*bundled_documents(language), *(one for one in added if one.get("language", language) == language)]
    )


@cache
def load_catalogue(language: str) -> Catalogue:
    return catalogue_with(language, ())
