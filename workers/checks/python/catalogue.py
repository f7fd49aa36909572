"""The rules, and what is known about frameworks and libraries, as read from `rules/python`."""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from workers.checks.python.names import NameTable

DIRECTORY = Path(__file__).parent.with_name("rules") / "python"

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
    hazard: str = ""
    hazards: Sequence[str] = ()
    report_at: str = ""
    merge_within: int = 0
    outcome: bool = True


_INHERITED = ("sources", "severity", "hazard", "report_at", "merge_within")


class Catalogue:
    def __init__(self) -> None:
        self.rules: list[dict[str, Any]] = []
        self.knowledge: dict[str, Any] = {}
        for path in sorted(DIRECTORY.rglob("*.toml")):
            content = tomllib.loads(path.read_text(encoding="utf-8"))
            self.rules += content.pop("rule", ())
            self.knowledge |= content
        self.sites: list[Site] = []
        for rule in self.rules:
            inherited = {key: rule[key] for key in _INHERITED if key in rule}
            for site in rule["site"]:
                self.sites.append(Site(len(self.sites), rule["id"], **inherited | site))
        self._bits = {hazard: 2 << place for place, hazard in enumerate(self.knowledge["hazards"]["all"])}
        self._patterns: dict[str, re.Pattern[str]] = {}
        self._bindings: dict[str, list[Site]] = {}
        self._key_labels: dict[str, list[str]] = {}
        self.numeric = self.marks(["text"])
        """The marks of a value that can only be a number."""

    def marks(self, hazards: Iterable[str]) -> int:
        """The bits of hazards, each named alone or by its group."""
        groups = self.knowledge["hazards"]
        return sum({self._bits[member] for hazard in hazards if hazard for member in groups.get(hazard, (hazard,))})

    def pattern(self, source: str) -> re.Pattern[str]:
        """A case-blind regular expression, in which `<<term>>` stands for an entry of the vocabulary."""
        if source not in self._patterns:
            self._patterns[source] = re.compile(self._spelled_out(source), re.IGNORECASE | re.DOTALL)
        return self._patterns[source]

    def says(self, term: str, text: str) -> bool:
        return self.pattern(f"<<{term}>>").search(text) is not None

    def _spelled_out(self, source: str) -> str:
        return _TERM.sub(lambda term: f"(?:{self._spelled_out(self.knowledge['vocabulary'][term[1]])})", source)

    def knows(self, name: str) -> bool:
        return any(table.spells_out(name) for table in (self.call_sites, self.roles, self.sanitisers, self.sources))

    def labels_of_key(self, key: str) -> list[str]:
        if key not in self._key_labels:
            labels = self.knowledge["key_labels"].items()
            self._key_labels[key] = [label for label, source in labels if self.pattern(source).search(key)]
        return self._key_labels[key]

    def binding_sites(self, name: str) -> list[Site]:
        if name not in self._bindings:
            self._bindings[name] = [site for pattern, site in self._binding_patterns if pattern.search(name)]
        return self._bindings[name]

    @cached_property
    def _binding_patterns(self) -> list[tuple[re.Pattern[str], Site]]:
        return [(self.pattern(site.binding), site) for site in self.sites if site.binding]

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
