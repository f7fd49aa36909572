"""What all surveys share."""

import abc
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from attrs import frozen

from sandbox.base.text import some
from workers.contract.finding import Finding
from workers.contract.outcome import Outcome
from workers.contract.records import converter
from workers.contract.rule import RULES, Rule, read_rule_file
from workers.contract.target import Target, TargetFile
from workers.patterns.own_code import read_own_code
from workers.patterns.text import TextPack
from workers.surveys.history import History

SURVEY_RULES = RULES / "surveys"


class Place(NamedTuple):
    path: str
    line: int
    kind: str
    code: str


@frozen
class Surveyed:
    outcome: Outcome
    matched: list[str]
    opened: list[str]
    places: list[Place]


class Survey(abc.ABC):
    """Its file under `SURVEY_RULES` may hold text `rules`, and `checks` that its own code decides."""

    name: str

    def __init__(self, history: History, clean: Container[str] = ()) -> None:
        """An earlier search found nothing in the `clean` files, and they have not changed since."""
        self.history = history
        self.clean = clean
        self.matched: set[str] = set()
        """The files in which a search has found something."""
        self.opened: set[str] = set()
        self.places: list[Place] = []
        """What it found, if the supervisor has more to add before that is summed up."""

    @abc.abstractmethod
    def survey(self, target: Target) -> tuple[list[str], list[Finding]]:
        """The lines of the summary, and the findings."""

    @property
    def rule_file(self) -> Path:
        return SURVEY_RULES / f"{self.name}.yml"

    @cached_property
    def checks(self) -> Mapping[str, Rule]:
        return read_checks(self.rule_file)

    @cached_property
    def pack(self) -> TextPack:
        return TextPack([self.rule_file])

    def search(self, target: Target, files: Iterable[TargetFile]) -> list[Finding]:
        texts = self.texts_of(target, self.pack.select(file for file in files if file.path not in self.clean))
        findings = [finding for path, text in texts for finding in self.pack.search(path, text)]
        self.matched.update(finding.file for finding in findings if finding.file)
        return findings

    def texts_of(self, target: Target, files: Iterable[TargetFile]) -> Iterator[tuple[str, str]]:
        """Third-party and unreadable files are passed over; the scanners that examine files list them."""
        for file in files:
            self.opened.add(file.path)
            if isinstance(text := read_own_code(target.root, file.path, is_utf8=file.utf8), str):
                yield file.path, text


def read_checks(path: Path) -> dict[str, Rule]:
    return {check["id"]: converter.structure(check, Rule) for check in read_rule_file(path).get("checks", ())}


def listed(items: Iterable[str], most: int = 8) -> str:
    """`a, b, c and 4 more`, or `none`."""
    return some(list(items), most) or "none"
