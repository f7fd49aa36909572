"""Every rule with its words and examples, whichever engine runs it, for `rules list` and `explain`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from attrs import frozen

from workers.contract.rule_file import RuleFile, RuleKind
from workers.flow.languages import load_language


@frozen(kw_only=True)
class Examples:
    must_match: Sequence[str]
    must_not_match: Sequence[str]


@frozen(kw_only=True)
class Description:
    id: str
    kind: RuleKind
    title: str
    cwe: str
    severity: str
    explanation: str
    fix: str
    file: str
    finding_ids: Sequence[tuple[str, str]]
    """Each language, with an id that its findings have there."""
    examples: Mapping[str, Examples]
    """By language. A rule that has no language has them under the empty name."""

    @property
    def names(self) -> set[str]:
        return {self.id, *(name for _, name in self.finding_ids)}

    @property
    def languages(self) -> list[str]:
        return sorted(dict(self.finding_ids).keys() - {""})


def described(files: Sequence[RuleFile]) -> Iterator[Description]:
    uses: dict[tuple[str, str], list[tuple[str, Mapping[str, Any]]]] = defaultdict(list)
    for file in files:
        for kind in ("sink", "example") if file.kind is RuleKind.FLOW else ():
            for table in file.document.get(kind, ()):
                uses[kind, table["rule"]].append((file.language, table))
    for file in files:
        for own in file.rules:
            rule = {**file.document, **own}
            name, is_flow = rule["id"], file.kind is RuleKind.FLOW
            yield Description(
                **{key: rule[key] for key in ("id", "title", "cwe", "severity", "explanation", "fix")},
                kind=file.kind,
                file=file.name,
                finding_ids=_finding_ids(own, uses["sink", name]) if is_flow else [(file.language, name)],
                examples=_by_language(uses["example", name] if is_flow else [(file.language, rule)]),
            )


def _finding_ids(rule: Mapping[str, Any], sinks: Sequence[tuple[str, Mapping[str, Any]]]) -> list[tuple[str, str]]:
    def usual(language: str) -> str:
        return str(rule.get("ids", {}).get(language) or f"{load_language(language).prefix}-{rule['id']}")

    return sorted({(language, sink.get("id") or usual(language)) for language, sink in sinks})


def _by_language(tables: Sequence[tuple[str, Mapping[str, Any]]]) -> dict[str, Examples]:
    def gathered(language: str, key: str) -> list[str]:
        return [code for other, table in tables if other == language for code in table.get(key, ())]

    return {
        language: Examples(
            must_match=gathered(language, "must_match"), must_not_match=gathered(language, "must_not_match")
        )
        for language in dict(tables)
    }
