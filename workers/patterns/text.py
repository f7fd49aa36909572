"""Text rules, for what ast-grep has no grammar for: templates, Dockerfiles and configuration."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from attrs import frozen

from workers.contract.finding import Finding, Severity
from workers.contract.records import converter
from workers.contract.rule import RULES, Rule, read_rule_file
from workers.contract.target import TargetFile


@frozen(kw_only=True)
class TextRule(Rule):
    """Names and paths are searched in lower case. A pattern must take linear time: the text is hostile."""

    files: str
    """Searched for in the file's name."""
    except_paths: str | None = None
    minor_paths: str | None = None
    """Where a match is only a NOTE."""
    example_file: str
    pattern: str
    """The finding is placed at the group `at`, if there is one."""
    unless: str | None = None
    """Drops a match when it is found in the group `value`, or in the whole match if there is no such group."""
    minor: str | None = None
    """Makes a match a NOTE when it is found anywhere in that."""
    comments: str | None = None
    words: tuple[str, ...] = ()
    """If any are given, a file without one of them in lower case is not searched."""
    once: bool = False
    """Report only the first match in a file."""

    def lines_in(self, code: str, path: str = "") -> Iterator[tuple[int, Severity]]:
        line, position = 1, 0
        is_minor_path = self.minor_paths and re.search(self.minor_paths, path.lower())
        for match in re.finditer(self.pattern, code):
            groups = match.groupdict()
            if not (self.unless and re.search(self.unless, groups.get("value") or match[0])):
                start = match.start("at") if groups.get("at") else match.start()
                line, position = line + code.count("\n", position, start), start
                is_minor = is_minor_path or (self.minor and re.search(self.minor, match[0]))
                yield line, Severity.NOTE if is_minor else self.severity


def text_rules(documents: Iterable[Mapping[str, Any]]) -> list[TextRule]:
    """The keys at the top of each are defaults for its rules."""
    return [converter.structure({**top, **rule}, TextRule) for top in documents for rule in top.get("rules", ())]


class TextPack:
    def __init__(self, files: Iterable[Path | Mapping[str, Any]]) -> None:
        self.rules = text_rules(read_rule_file(file) if isinstance(file, Path) else file for file in files)
        self._names = [re.compile(files) for files in {rule.files for rule in self.rules}]
        self._by_name: dict[str, list[TextRule]] = {}

    def select(self, files: Iterable[TargetFile]) -> list[TargetFile]:
        return [file for file in files if self.rules_for(file.path)]

    def search(self, path: str, text: str) -> list[Finding]:
        """One finding for each line and weakness, from the most severe rule that matched."""
        rules, lowered = self.rules_for(path), text.lower()
        present = {word for word in {word for rule in rules for word in rule.words} if word in lowered}
        rules = [rule for rule in rules if not rule.words or present.intersection(rule.words)]
        code = {comments: _without(comments, text) for comments in {rule.comments for rule in rules}}
        matches = [
            (severity, line, rule)
            for rule in rules
            for line, severity in itertools.islice(rule.lines_in(code[rule.comments], path), 1 if rule.once else None)
        ]
        matches.sort(key=lambda match: (match[0], match[2].severity))
        strongest = {(line, rule.cwe): (rule, severity) for severity, line, rule in matches}
        return [rule.finding(path, line, severity=severity) for (line, _), (rule, severity) in strongest.items()]

    def rules_for(self, path: str) -> list[TextRule]:
        path = path.lower()
        name = path.rpartition("/")[2]
        if (named := self._by_name.get(name)) is None:
            fitting = {files.pattern for files in self._names if files.search(name)}
            named = self._by_name[name] = [rule for rule in self.rules if rule.files in fitting] if fitting else []
        return [rule for rule in named if not (rule.except_paths and re.search(rule.except_paths, path))]


@cache
def main_pack() -> TextPack:
    return TextPack(sorted((RULES / "text").glob("*.yml")))


def _without(comments: str | None, text: str) -> str:
    return re.sub(comments, lambda comment: "\n" * comment[0].count("\n"), text) if comments else text
