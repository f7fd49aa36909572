"""Our own rule files, in the form that a user's have once they are read."""

import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from workers.contract.rule import RULES, read_rule_file
from workers.contract.rule_file import RuleFile, RuleKind
from workers.flow.languages import FRONT_ENDS


@cache
def bundled_files() -> tuple[RuleFile, ...]:
    return (*_flow_files(), *_pattern_files())


def _file(path: Path, kind: RuleKind, document: dict[str, Any]) -> RuleFile:
    return RuleFile(name=path.relative_to(RULES).as_posix(), kind=kind, document=document)


def _flow_files() -> Iterator[RuleFile]:
    """The folder says the language. The common models are those of every language."""
    folders = [("weaknesses", ""), *((f"models/{one}", name) for name in FRONT_ENDS for one in ("common", name))]
    for folder, language in folders:
        for path in sorted((RULES / folder).glob("*.toml")):
            document = tomllib.loads(path.read_text(encoding="utf-8"))
            yield _file(path, RuleKind.FLOW, document | ({"language": language} if language else {}))


def _pattern_files() -> Iterator[RuleFile]:
    for path in sorted(RULES.rglob("*.yml")):
        document, folder = read_rule_file(path), path.relative_to(RULES).parts[0]
        if checks := document.pop("checks", None):
            yield _file(path, RuleKind.SURVEY, {"checks": checks})
        if folder == "syntax" and "rules" in document:
            yield _file(path, RuleKind.SYNTAX, {"language": path.parent.name, "rules": document["rules"]})
        elif "rules" in document:
            yield _file(path, RuleKind.TEXT, document)
