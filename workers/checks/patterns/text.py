"""Text rules, for files that ast-grep has no grammar for: templates, Dockerfiles and configuration."""

import itertools
import re
from collections.abc import Iterator
from functools import cache

from attrs import frozen

from workers.checks.rule import RULES, Rule, read_rule_file
from workers.finding import Finding
from workers.records import converter

TEXT_PACKS = RULES / "text"


@frozen(kw_only=True)
class TextRule(Rule):
    files: str
    """Searched for in the file's name, in lower case."""
    except_paths: str | None = None
    example_file: str
    pattern: str
    """The finding is placed at the group `at`, if there is one."""
    unless: str | None = None
    """Drops a match when it is found in the group `value`, or in the whole match if there is no such group."""
    comments: str | None = None
    words: tuple[str, ...] = ()
    """If any are given, a file without one of them in lower case is not searched."""
    once: bool = False
    """Report only the first match in a file."""


@cache
def text_rules() -> tuple[TextRule, ...]:
    packs = [read_rule_file(path) for path in sorted(TEXT_PACKS.glob("*.yml"))]
    return tuple(converter.structure({**pack, **rule}, TextRule) for pack in packs for rule in pack["rules"])


def rules_for(path: str) -> list[TextRule]:
    name = path.rpartition("/")[2].lower()
    named = [rule for rule in text_rules() if re.search(rule.files, name)] if _any_name().search(name) else []
    return [rule for rule in named if not (rule.except_paths and re.search(rule.except_paths, path.lower()))]


@cache
def _any_name() -> re.Pattern[str]:
    """Rules out most of a large tree in one search per file."""
    return re.compile("|".join(dict.fromkeys(rule.files for rule in text_rules())))


def search(path: str, text: str) -> list[Finding]:
    """One finding for each line and weakness, from the most severe rule that matched."""
    lowered = text.lower()
    rules = [rule for rule in rules_for(path) if not rule.words or any(word in lowered for word in rule.words)]
    strongest: dict[tuple[int, str], TextRule] = {}
    code = {comments: _without(comments, text) for comments in {rule.comments for rule in rules}}
    for rule in sorted(rules, key=lambda rule: rule.severity):
        for line in itertools.islice(_matching_lines(rule, code[rule.comments]), 1 if rule.once else None):
            strongest[line, rule.cwe] = rule
    return [rule.finding(path, line) for (line, _), rule in strongest.items()]


def _without(comments: str | None, text: str) -> str:
    return re.sub(comments, lambda comment: "\n" * comment[0].count("\n"), text) if comments else text


def _matching_lines(rule: TextRule, code: str) -> Iterator[int]:
    line, position = 1, 0
    for match in re.finditer(rule.pattern, code):
        groups = match.groupdict()
        if not (rule.unless and re.search(rule.unless, groups.get("value") or match[0])):
            start = match.start("at") if groups.get("at") else match.start()
            line, position = line + code.count("\n", position, start), start
            yield line
