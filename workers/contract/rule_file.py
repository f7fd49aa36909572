"""A file of rules, once it has been read. Journals hold these, so that a resumed run keeps the rules it began with."""

import enum
from collections.abc import Mapping
from typing import Any

from attrs import frozen


class RuleKind(enum.StrEnum):
    FLOW = "flow"
    SYNTAX = "syntax"
    TEXT = "text"
    SURVEY = "survey"


@frozen(kw_only=True)
class RuleFile:
    name: str
    """Its path, as messages show it."""
    kind: RuleKind
    document: Mapping[str, Any]
    from_target: bool = False
    models: tuple[str, ...] = ()
    """Each of its models in a few words. Any of them can hide a fault, as a sanitiser does by design."""

    @property
    def language(self) -> str:
        return str(self.document.get("language", ""))

    @property
    def rules(self) -> list[Mapping[str, Any]]:
        return [rule for key in ("rule", "rules", "checks") for rule in self.document.get(key, ())]
