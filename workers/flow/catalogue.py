"""The rules, and what is known about frameworks and libraries, as read from `rules/python`."""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from workers.flow.names import NameTable, last_part
from workers.flow.summary import FORMATTED

_DIRECTORY = Path(__file__).parents[1] / "rules" / "python"

_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[-. ]")
_TERM = re.compile(r"<<(\w+)>>")


class Site(NamedTuple):
    """A shape of code that a rule, a sanitiser or a guard looks for. `docs/checks.md` describes the keys."""

    number: int = -1
    rule: str = ""
    call: Sequence[str] = ()
    binding: str = ""
    forms: Sequence[str] = ()
    route: bool = False
    argument: str = ""
    when: Mapping[str, str] = {}
    unless: Mapping[str, str] = {}
    has: Sequence[str] = ()
    lacks: Sequence[str] = ()
    project_has: Sequence[str] = ()
    project_lacks: Sequence[str] = ()
    external: bool = False
    sources: Sequence[str] = ()
    severity: str = ""
    untraced: str = ""
    in_packages: str = ""
    hazard: str = ""
    hazards: Sequence[str] = ()
    report_at: str = ""
    merge_within: int = 0
    once_per_file: bool = False
    nearby: bool = False
    most_calls: int = 0
    outcome: bool = True


_INHERITED = (
    *("sources", "hazard", "nearby", "most_calls"),
    *("severity", "in_packages", "report_at", "merge_within", "once_per_file"),
)


class Catalogue:
    def __init__(self) -> None:
        self.rules: list[dict[str, Any]] = []
        self.knowledge: dict[str, Any] = {}
        for path in sorted(_DIRECTORY.rglob("*.toml")):
            content = tomllib.loads(path.read_text(encoding="utf-8"))
            self.rules += content.pop("rule", ())
            self.knowledge |= content
        self.sites: list[Site] = []
        for rule in self.rules:
            inherited = {key: rule[key] for key in _INHERITED if key in rule}
            for site in rule["site"]:
                self.sites.append(Site(len(self.sites), rule["id"], **inherited | site))
        self._bits = {hazard: FORMATTED << place for place, hazard in enumerate(self.knowledge["hazards"]["all"], 1)}
        groups = self.knowledge["hazards"].items()
        self._bits |= {"": 0} | {group: self.marks(members) for group, members in groups}
        self._patterns: dict[str, re.Pattern[str]] = {}
        self._bindings: dict[str, list[Site]] = {}
        self._word_traits: dict[str, Sequence[str]] = {}
        self._key_labels: dict[str, list[str]] = {}
        self.numeric = self.marks(["text"])
        """The marks of a value that can only be a number."""

    def marks(self, hazards: Iterable[str]) -> int:
        """The bits of hazards, each named alone or by its group."""
        marks = 0
        for hazard in hazards:
            marks |= self._bits[hazard]
        return marks

    def pattern(self, source: str) -> re.Pattern[str]:
        """A case-blind regular expression, in which `<<term>>` stands for an entry of the vocabulary."""
        if source not in self._patterns:
            self._patterns[source] = re.compile(self._spelled_out(source), re.IGNORECASE | re.DOTALL)
        return self._patterns[source]

    def says(self, term: str, text: str) -> bool:
        """Whether the vocabulary's `term` is found in `text`."""
        return self.pattern(f"<<{term}>>").search(text) is not None

    def _spelled_out(self, source: str) -> str:
        return _TERM.sub(lambda term: f"(?:{self._spelled_out(self.knowledge['vocabulary'][term[1]])})", source)

    def knows(self, name: str) -> bool:
        """Whether this very name means something, beyond what its last part would mean in any module."""
        tables = (self.call_sites, self.roles, self.sources)
        return any(len(table.find(name)) > len(table.find("?." + last_part(name))) for table in tables)

    def contagious_traits_of(self, word: str) -> Sequence[str]:
        if word not in self._word_traits:
            plain, contagious = word.lower(), self.knowledge["contagious_traits"]
            traits = self.traits if self._any_contagious_trait.search(plain) else ()
            self._word_traits[word] = [name for name, pattern in traits if name in contagious and pattern.search(plain)]
        return self._word_traits[word]

    def labels_of_key(self, key: str) -> list[str]:
        if key not in self._key_labels:
            labels = self.knowledge["key_labels"].items()
            self._key_labels[key] = [label for label, source in labels if self.pattern(source).search(key)]
        return self._key_labels[key]

    def binding_sites(self, name: str) -> list[Site]:
        """The sites whose `binding` fits the name, once that is spelled in snake case."""
        if name not in self._bindings:
            plain = _WORD_BREAK.sub("_", name).lower()
            sites = self.sites if self._any_binding.search(plain) else ()
            self._bindings[name] = [site for site in sites if site.binding and self.pattern(site.binding).search(plain)]
        return self._bindings[name]

    @cached_property
    def _any_binding(self) -> re.Pattern[str]:
        return re.compile(self._spelled_out("|".join({site.binding for site in self.sites if site.binding})))

    @cached_property
    def _any_contagious_trait(self) -> re.Pattern[str]:
        return re.compile("|".join(self.knowledge["traits"][trait] for trait in self.knowledge["contagious_traits"]))

    @cached_property
    def call_sites(self) -> NameTable[Site]:
        return NameTable((site.call, site) for site in self.sites)

    @cached_property
    def sanitisers(self) -> NameTable[Site]:
        return NameTable((entry["call"], Site(**entry)) for entry in self.knowledge["sanitiser"])

    @cached_property
    def guards(self) -> NameTable[Site]:
        return NameTable((entry["call"], Site(**entry)) for entry in self.knowledge["guard"])

    @cached_property
    def sources(self) -> NameTable[str]:
        """Gives the labels of the data that a name holds; the name of a call's result ends in `()`."""
        return NameTable((names, label) for label, names in self.knowledge["sources"].items())

    @cached_property
    def roles(self) -> NameTable[str]:
        return NameTable((names, role) for role, names in self.knowledge["roles"].items())

    @cached_property
    def traits(self) -> list[tuple[str, re.Pattern[str]]]:
        """Matched against lower-case words, which is several times faster than ignoring case."""
        return [
            (trait, re.compile(self._spelled_out(source), re.MULTILINE))
            for trait, source in self.knowledge["traits"].items()
        ]

    @cached_property
    def safe_prefixes(self) -> list[tuple[re.Pattern[str], int]]:
        return [(self.pattern(entry["text"]), self.marks(entry["hazards"])) for entry in self.knowledge["safe_prefix"]]


@cache
def load_catalogue() -> Catalogue:
    return Catalogue()
