"""The syntax rules of a user's files, as packs. They may be for languages for which we have none."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from workers.contract.records import converter
from workers.contract.rule_file import RuleFile
from workers.patterns.packs import Pack


class Grammar(NamedTuple):
    suffix: str
    """The one by which ast-grep chooses it."""
    root: str
    calls: Mapping[str, str]


_SCRIPT_CALLS = {"call_expression": "function", "new_expression": "constructor"}
_PHP_CALLS = {
    "function_call_expression": "function",
    "member_call_expression": "name",
    "scoped_call_expression": "name",
}
GRAMMARS = {
    "python": Grammar(".py", "module", {"call": "function"}),
    "tsx": Grammar(".tsx", "program", _SCRIPT_CALLS),
    "typescript": Grammar(".ts", "program", _SCRIPT_CALLS),
    "go": Grammar(".go", "source_file", {"call_expression": "function"}),
    "java": Grammar(".java", "program", {"method_invocation": "name", "object_creation_expression": "type"}),
    "php": Grammar(".php", "program", _PHP_CALLS),
    "ruby": Grammar(".rb", "program", {"call": "method"}),
    "csharp": Grammar(".cs", "compilation_unit", {"invocation_expression": "function"}),
    "rust": Grammar(".rs", "source_file", {"call_expression": "function"}),
    "c": Grammar(".c", "translation_unit", {"call_expression": "function"}),
    "cpp": Grammar(".cpp", "translation_unit", {"call_expression": "function"}),
    "yaml": Grammar(".yaml", "stream", {}),
}
LANGUAGES = {name: (name,) for name in GRAMMARS if name != "tsx"} | dict.fromkeys(
    ("javascript", "typescript"), ("tsx", "typescript")
)
"""The grammars of each language that a file may name."""


def packs_of(files: Iterable[RuleFile]) -> dict[str, Pack]:
    """By grammar."""
    packs: dict[str, Pack] = {}
    files = list(files)
    for name, grammar in GRAMMARS.items():
        if own := [file for file in files if name in LANGUAGES[file.language]]:
            rules = [rule for file in own for rule in file.rules]
            utils = {key: util for file in own for key, util in file.document.get("utils", {}).items()}
            packs[name] = converter.structure(
                {"root": grammar.root, "calls": grammar.calls, "rules": rules, "utils": utils}, Pack
            )
    return packs
