"""Finds the mistakes in rule files, ours too. Each is a `UsageError` with the file, the key and the fix."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from math import prod
from typing import Any, get_args

from workers.contract.rule import Rule
from workers.contract.rule_file import RuleFile, RuleKind
from workers.flow.catalogue import Catalogue, bundled_documents, catalogue_with, load_catalogue
from workers.flow.languages import FRONT_ENDS
from workers.flow.models import RECORDS
from workers.flow.regex.dialects import DIALECTS
from workers.flow.regex.tree import Mode
from workers.flow.summary import RESTORED
from workers.flow.walker.behaviours import BEHAVIOURS
from workers.flow.walker.conditions import PREDICATES
from workers.patterns.packs import SyntaxRule
from workers.patterns.text import TextRule
from workers.patterns.user_packs import LANGUAGES
from workers.user_rules.shapes import Place, check_choice, check_record, check_type, keys_of

_SEVERITIES = ("BLOCKER", "NON_BLOCKING", "NOTE")
_CHOICES = {
    "severity": _SEVERITIES,
    "untraced": ("", *_SEVERITIES),
    "in_packages": ("", *_SEVERITIES),
    "report_at": ("", "builder", "literal", "maker", "source"),
    "behaviour": BEHAVIOURS,
    "dialect": ("", *DIALECTS),
    "does": ("compile", "test", "extract", "replace", "scan", "bind"),
    "strings": ("pattern", "literal", "none"),
    "template": ("", "dollar", "backslash", "both"),
}
_FORMS = {
    "id": (r"[A-Za-z][\w-]{0,79}", "use letters, digits and dashes, as in acme-raw-query"),
    "cwe": (r"CWE-[1-9]\d*", "write it like CWE-89"),
}
_LONGEST_NAME = 2_000
_MOST_PARTS = 100
_MOST_CHOICES = 20
_MOST_SPELLINGS = 50_000
_HAZARD_KEYS = ("hazards", "restores", "clears", "safe_for", "needs", "of", "not_in")
_MODEL_PATTERNS = ("signature", "path", "before")
_TEXT_PATTERNS = ("files", "except_paths", "minor_paths", "pattern", "unless", "minor", "comments")
_PATTERN_TABLES = ("vocabulary", "traits", "key_labels", "parameter_labels")
_NEEDS_ONE_OF = {
    "sink": ("call", "binding", "route"),
    "source": ("name", "decorator"),
    "sanitiser": ("hazards", "restores"),
    "example": ("must_match", "must_not_match"),
}
_SETTING_TYPES: dict[type, Any] = {
    type(None): Sequence[str],
    str: Mapping[str, str],
    list: Mapping[str, Sequence[str]],
    dict: Mapping[str, Mapping[str, Any]],
}


def check_shape(file: RuleFile) -> None:
    """All that can be told from one file."""
    (_check_model_shapes if file.kind is RuleKind.FLOW else _check_patterns)(file)


def check_meanings(files: Sequence[RuleFile]) -> None:
    """Model files are checked together, since one may use the rules and terms of another."""
    models = [file for file in files if file.kind is RuleKind.FLOW]
    for language in sorted({file.language for file in models} - {""}):
        _check_language(language, [file for file in models if file.language in ("", language)])


def records_of(file: RuleFile) -> Iterator[tuple[Place, str, Mapping[str, Any]]]:
    """Each record of a model file, with its kind."""
    for kind, tables in file.document.items():
        for number, table in enumerate(tables, 1) if kind in RECORDS else ():
            yield Place(file.name).at(f"[[{kind}]] number {number}"), kind, table


def _check_values(place: Place, table: Mapping[str, Any]) -> None:
    for key, value in table.items():
        if key in _CHOICES:
            check_choice(place.at(key), "value", value, _CHOICES[key])
        elif key in _FORMS and not re.fullmatch(_FORMS[key][0], value, re.ASCII):
            place.at(key).refuse(f"it is {value!r:.60}", _FORMS[key][1])


def _check_regex(place: Place, source: str, compiled: Callable[[str], object] = re.compile) -> None:
    try:
        compiled(source)
    except (re.error, OverflowError) as error:
        place.refuse(
            f"{source!r:.60} is no regular expression ({error})", "correct it; any text is .* and a dot is \\."
        )
    except KeyError as error:
        place.refuse(f"there is no term <<{error.args[0]:.60}>>", "define it under [vocabulary]")
    except RecursionError:
        place.refuse("it is nested too deeply, or uses a term that contains itself", "simplify it")


def _check_model_shapes(file: RuleFile) -> None:
    top, document = Place(file.name), file.document
    if "language" in document:
        check_type(top.at("language"), document["language"], str)
        by_language = {name: front_end for front_end, one in FRONT_ENDS.items() for name in one.languages.split()}
        if by_language.get(file.language, file.language) != file.language:
            top.at("language").refuse(
                f"it is {file.language!r}", f"write {by_language[file.language]!r}, which covers it"
            )
        check_choice(top.at("language"), "flow analysis of", file.language, FRONT_ENDS)
    elif document.keys() - {"rule"}:
        top.refuse("it does not say its language", 'put language = "python" or the like on its first line')
    settings = _settings()
    for key, value in document.items():
        check_choice(top, "key", key, ["language", *RECORDS, *settings])
        if key in RECORDS and not isinstance(value, list):
            top.at(key).refuse("it is not a list of records", f"head each one with [[{key}]], in double brackets")
        if file.from_target and key in settings:
            top.at(key).refuse("it would change our own rules", "move it to a folder that you name with --rules")
        check_type(top.at(key), value, settings.get(key))
    for place, kind, table in records_of(file):
        check_record(place, table, RECORDS[kind])
        _check_values(place, table)
        _check_name_patterns(place, table)
        if (keys := _NEEDS_ONE_OF.get(kind)) and not any(map(table.get, keys)):
            place.refuse("it says nothing", f"give it {' or '.join(keys)}")


@cache
def _settings() -> dict[str, Any]:
    """The lists and tables that are no records, with the types that our own files give them."""
    hints: dict[str, Any] = {}
    for document in (one for language in FRONT_ENDS for one in bundled_documents(language)):
        for key in document.keys() - RECORDS.keys():
            value = document[key]
            entry = next(iter(value.values()), "") if isinstance(value, dict) else None
            hint = _SETTING_TYPES.get(type(entry), Mapping[str, Any])
            hints[key] = hint if hints.get(key, hint) == hint else Mapping[str, Any]
    return hints


def _check_language(language: str, files: Sequence[RuleFile]) -> None:
    """That whatever a record names is defined."""
    records = [record for file in files for record in records_of(file)]
    rules = {*load_catalogue(language).rules, *(table["id"] for _, kind, table in records if kind == "rule")}
    for place, _, table in records:
        if "rule" in table:
            check_choice(place.at("rule"), "flow rule", table["rule"], rules)
    for file in files:
        for rule in file.document.get("fixes", ()):
            check_choice(Place(file.name).at("fixes"), "flow rule", rule, rules)
    catalogue = catalogue_with(language, [file.document for file in files])
    if catalogue.marks(catalogue.hazards) >> RESTORED:
        Place(files[-1].name).refuse("the rules have too many hazards", "give rules of one kind the same hazard")
    for file in files:
        _check_tables(file, catalogue)
    given, wanted = _labels(catalogue)
    # A label that only one side knows can never lead to a finding. Some of ours wait for another language.
    usual = {label for labels in _labels(load_catalogue(language)) for label in labels}
    for place, kind, table in records:
        _check_names(place, table, catalogue)
        for key, known in (("sources", given | usual), ("labels", wanted | usual)):
            for label in table.get(key, ()):
                check_choice(place.at(key), "label", label, known)
        _check_completeness(place, kind, table, catalogue)


def _labels(catalogue: Catalogue) -> tuple[set[str], set[str]]:
    """Those that values can have, and those that rules ask for."""
    given = {label for source in catalogue.lists["source"] for label in source.get("labels", ())}
    given.update(*(catalogue.tables[key] for key in ("origin", "key_labels", "parameter_labels")))
    askers = (*catalogue.lists["rule"], *catalogue.lists["sink"])
    return given, {label for table in askers for label in table.get("sources", ())}


def _check_tables(file: RuleFile, catalogue: Catalogue) -> None:
    for key in _PATTERN_TABLES:
        for term, source in file.document.get(key, {}).items():
            _check_part_of_regex(Place(file.name).at(key).at(term), source, catalogue)
    top = Place(file.name)
    for hazard in chain(file.document.get("unknown_call_marks", ()), *file.document.get("doubts", {}).values()):
        check_choice(top, "hazard", hazard, catalogue.hazards)
    for key, value in file.document.get("regexes", {}).items():
        check_choice(top.at("regexes").at(key), "value", value, DIALECTS if key == "dialect" else get_args(Mode))
    for label, origin in file.document.get("origin", {}).items():
        place = Place(file.name).at("origin").at(label)
        check_choice(place, "confidence", str(origin.get("confidence", "high")), ("high", "medium", "low"))
        for key, hint in (("only_built", Sequence[str]), ("most_hops", int)):
            if key in origin:
                check_type(place.at(key), origin[key], hint)


def _check_part_of_regex(place: Place, source: str, catalogue: Catalogue) -> None:
    """One that is joined with others."""
    _check_regex(place, source, catalogue.pattern)
    if re.match(r"\(\?[a-zA-Z]+\)", source) or catalogue.pattern(source).groupindex:
        place.refuse("it has flags or a named group", "remove them; names are matched in lower case")


def _check_completeness(place: Place, kind: str, table: Mapping[str, Any], catalogue: Catalogue) -> None:
    if kind == "source" and not (table.get("labels") or table.get("safe_for")):
        place.refuse("it lacks labels", 'add labels = ["request"], or another origin')
    is_traced = kind == "sink" and table.get("sources", catalogue.rules[table["rule"]].sources)
    if is_traced and not table.get("argument") and any(name[:1] != "<" for name in table.get("call", ())):
        place.refuse("it lacks argument", 'say which one is dangerous, as in argument = "0"')


def _check_names(place: Place, table: Mapping[str, Any], catalogue: Catalogue) -> None:
    for key in _HAZARD_KEYS:
        for hazard in table.get(key, ()):
            check_choice(place.at(key), "hazard", hazard, catalogue.hazards)
    _check_part_of_regex(place.at("binding"), table.get("binding", ""), catalogue)
    for key in filter(table.__contains__, _MODEL_PATTERNS):
        _check_regex(place.at(key), table[key], catalogue.pattern)
    for key in ("when", "unless"):
        for selector, condition in table.get(key, {}).items():
            _check_selector(place.at(key), selector)
            if re.fullmatch(r"@\w+", condition):
                check_choice(place.at(key).at(selector), "predicate", condition, PREDICATES)
            _check_regex(place.at(key).at(selector), condition, catalogue.pattern)
    for key in filter(table.get, ("argument", "into", "other")):
        _check_selector(place.at(key), table[key])


def _check_name_patterns(place: Place, table: Mapping[str, Any]) -> None:
    for key in ("call", "name", "decorator", "base"):
        for name in table.get(key, ()):
            _check_name_pattern(place.at(key), name)


def _check_name_pattern(place: Place, name: str) -> None:
    """Every spelling of it is indexed, under each of its beginnings."""
    if len(name) > _LONGEST_NAME or name.count(".") > _MOST_PARTS:
        place.refuse(f"{name!r:.60} is too long", "split it into several names")
    if name.count("{") != name.count("}"):
        place.refuse(f"{name!r:.60} has an open choice", "close it, as in acme.{get,post}")
    if name.count("{") > _MOST_CHOICES or prod(part.count(",") + 1 for part in name.split("{")) > _MOST_SPELLINGS:
        place.refuse(f"{name!r:.60} has too many choices", "use * for some of them")


def _check_selector(place: Place, selector: str) -> None:
    if not all(re.fullmatch(r"[0-9]+\.\.|[^\s,]*[^\s,.]", choice) for choice in selector.split("|")):
        place.refuse(f"{selector!r:.60} picks no argument", 'write it like "0", "0|sql", "1.." or "any"')


def _check_patterns(file: RuleFile) -> None:
    top, document = Place(file.name), file.document
    is_syntax = file.kind is RuleKind.SYNTAX
    own_keys = {"language": str, "utils": Mapping[str, Mapping[str, Any]]} if is_syntax else keys_of(TextRule)
    hints = own_keys | {"checks" if file.kind is RuleKind.SURVEY else "rules": Sequence[Mapping[str, Any]]}
    for key, value in document.items():
        check_choice(top, "key", key, hints)
        check_type(top.at(key), value, hints[key])
    if not file.rules:
        top.refuse("it has no rules", "list them under rules:")
    if is_syntax:
        check_choice(top.at("language"), "grammar for", file.language, LANGUAGES)
    defaults = {} if is_syntax else {key: value for key, value in document.items() if key in own_keys}
    for number, rule in enumerate(file.rules, 1):
        place, table = top.at(f"rule {rule.get('id') or number}"), defaults | dict(rule)
        if "rule" in rule and not is_syntax:
            top.refuse("it has a syntax rule, but does not say its language", "put language: python or the like first")
        check_record(place, table, {RuleKind.SYNTAX: SyntaxRule, RuleKind.TEXT: TextRule}.get(file.kind, Rule))
        _check_values(place, table)
        if file.kind is RuleKind.TEXT:
            _check_text_rule(place, table)


def _check_text_rule(place: Place, rule: Mapping[str, Any]) -> None:
    for key in filter(rule.__contains__, _TEXT_PATTERNS):
        _check_regex(place.at(key), rule[key])
    if not re.search(rule["files"], name := rule["example_file"].lower().rpartition("/")[2]):
        fix = "correct either; names are searched in lower case, without their folders"
        place.at("files").refuse(f"it does not match the example_file {name!r:.60}", fix)
    if any(word != word.lower() for word in rule.get("words", ())):
        place.at("words").refuse("a word with capitals is never found", "write it in lower case")
