"""Turns the texts of a user's rule files into checked `RuleFile`s."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any

import yaml
from attrs import evolve

from sandbox.base.files import MEBIBYTE
from sandbox.base.nesting import MAX_DEPTH, parse_toml
from workers.contract.rule_file import RuleFile, RuleKind
from workers.flow.languages import FRONT_ENDS
from workers.flow.summary import ROOT
from workers.formats.yaml_limits import LOADING_ERRORS, check_size
from workers.patterns.compiler import documents
from workers.patterns.user_packs import LANGUAGES, packs_of
from workers.user_rules.bundled import bundled_files
from workers.user_rules.checking import check_meanings, check_shape, records_of
from workers.user_rules.index import described
from workers.user_rules.shapes import Place

_USUAL_CAUSES = {
    "\n```": "remove the ``` lines around it",
    "\N{NO-BREAK SPACE}": "replace its no-break spaces with plain ones",
    "\n\t": "correct it, and indent with spaces",
}
_MOST_COMPILED_BYTES = 8 * MEBIBYTE
_NAME_KEYS = ("call", "name", "decorator", "base")


def read_rules(
    texts: Mapping[str, str], *, from_target: bool = False, earlier: Sequence[RuleFile] = ()
) -> list[RuleFile]:
    """`texts` are by file name. They may build on the `earlier` files."""
    files = [_parsed(name, text, from_target=from_target) for name, text in texts.items()]
    for file in files:
        check_shape(file)
    _check_ids(files, earlier)
    files = [
        evolve(file, document=_completed(file.document), models=tuple(_models(file)))
        if file.kind is RuleKind.FLOW
        else file
        for file in files
    ]
    check_meanings([*earlier, *files])
    _check_compiles([file for file in files if file.kind is RuleKind.SYNTAX])
    return files


def _parsed(name: str, text: str, *, from_target: bool) -> RuleFile:
    is_toml = name.lower().endswith(".toml")
    try:
        document = parse_toml(text) if is_toml else _parse_yaml(text)
        # A date becomes the text that it was written as.
        document = json.loads(json.dumps(document, default=str))
    except (ValueError, RecursionError, *LOADING_ERRORS) as error:
        said = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())
        causes = (fix for sign, fix in _USUAL_CAUSES.items() if sign in text)
        fix = next(causes, "correct it; a regular expression belongs in single quotes")
        Place(name).refuse(f"it is not valid {'TOML' if is_toml else 'YAML'} ({said:.300})", fix)
    if not isinstance(document, dict) or not document.keys() - {"language"}:
        Place(name).refuse("it has no rules", "write some as records" if is_toml else "list them under rules:")
    kind = RuleKind.FLOW if is_toml else RuleKind.SYNTAX if "language" in document else RuleKind.TEXT
    return RuleFile(name=name, kind=kind, document=document, from_target=from_target)


def _parse_yaml(text: str) -> Any:
    # Of a mistake in the syntax, the loader below says more: it quotes the line.
    with suppress(yaml.YAMLError):
        check_size(text, most_levels=MAX_DEPTH, most_values=500_000, most_mebibytes=16)
    return yaml.safe_load(text)


def _check_ids(files: Sequence[RuleFile], earlier: Sequence[RuleFile]) -> None:
    """A second rule of one id would replace the first, or share its suppressions."""
    taken = {name: "one of our own rules" for rule in described(bundled_files()) for name in rule.names}
    for file in (*earlier, *files):
        for rule in file.rules:
            if owner := taken.get(rule["id"]):
                Place(file.name).at(f"rule {rule['id']}").refuse(f"its id is that of {owner}", "choose another")
            taken[rule["id"]] = f"a rule in {file.name}"
    helpers: dict[tuple[str, str, bool], str] = {}
    for file in files:
        for name in file.document.get("utils", ()):
            if (owner := helpers.setdefault((file.language, name, file.from_target), file.name)) != file.name:
                Place(file.name).at("utils").at(name).refuse(f"{owner} defines it too", "rename one")


def _check_compiles(files: Sequence[RuleFile]) -> None:
    """A scanner compiles them outside the sandbox, so that must be known to end soon."""
    for grammar, pack in packs_of(files).items():
        place = Place(", ".join(file.name for file in files if grammar in LANGUAGES[file.language]))
        try:
            sizes = accumulate(len(json.dumps(document)) for document in documents(grammar, pack))
            if any(size > _MOST_COMPILED_BYTES for size in sizes):
                place.refuse("the rules are too large once their utils are written out", "shorten them")
        except KeyError as error:
            place.at("matches").refuse(f"there is no utility {error!s:.60}", "define it under utils:")
        except (TypeError, RecursionError):
            place.at("rule").refuse("it is no rule object", "give regex a text, all a list, and utils fewer levels")


def _completed(document: Mapping[str, Any]) -> dict[str, Any]:
    """With the defaults that suit a company's own code, which often lies in the very project that is audited."""
    completed = dict(document)
    for kind in document.keys() & {"source", "sink", "sanitiser", "guard", "step", "callback", "entry"}:
        completed[kind] = [
            {key: _also_relative(value) if key in _NAME_KEYS else value for key, value in table.items()}
            for table in document[kind]
        ]
    if "sink" in document:
        completed["sink"] = [{"external": False} | sink for sink in completed["sink"]]
    if "rule" in document:
        completed["rule"] = [
            {"ids": dict.fromkeys(FRONT_ENDS, rule["id"]), "hazard": rule["id"] if rule.get("sources") else ""} | rule
            for rule in document["rule"]
        ]
    # Requests count only in a project that imports a web framework, and whatever gives them is one.
    names = [
        name
        for source in document.get("source", ())
        for name in (*source.get("name", ()), *source.get("decorator", ()))
        if "request" in source.get("labels", ())
    ]
    if packages := [part for name in names for part in accumulate(name.partition("(")[0].split("."), "{}.{}".format)]:
        completed["web_frameworks"] = [
            *document.get("web_frameworks", ()),
            *_also_relative([name for name in packages if name[:1] not in ("", "*")]),
        ]
    return completed


def _also_relative(names: Sequence[str]) -> list[str]:
    """A relative import spells a name from the project's root, perhaps through a folder such as `src`."""
    return [*names, *(f"{ROOT}.{{,*.}}{name}" for name in names if name[:1].isalpha() and "." in name)]


def _models(file: RuleFile) -> Iterator[str]:
    for _, kind, table in records_of(file):
        names = ", ".join(name for key in _NAME_KEYS for name in table.get(key, ()))
        cleared = ", ".join(hazard for key in ("hazards", "clears", "safe_for") for hazard in table.get(key, ()))
        if kind not in ("rule", "example"):
            yield " ".join(filter(None, (kind, names, cleared and f"(clears {cleared})")))
