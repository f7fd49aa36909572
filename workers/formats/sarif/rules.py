"""What a SARIF result inherits from its rule: the message, the severity, the confidence and the CWE."""

import re

from workers.contract.finding import Confidence, Severity
from workers.formats.json_node import Node
from workers.formats.loose import parse_confidence, parse_cwe
from workers.formats.severity import ParsedSeverity, parse_severity

_KINDS_LEFT_TO_A_PERSON = ("review", "open")
_SCORE = re.compile(r"\d{1,2}([.,]\d+)?")
_LOWEST_BLOCKING_SCORE = 7.0
"""Where CVSS and GitHub code scanning begin to say "high"."""
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(\d{1,4})\}")
_LINK_TO_LOCATION = re.compile(r"\[([^\[\]\n]{1,200})\]\(\d{1,6}\)")
_CWE_PROPERTIES = ("cwe", "CWE", "cwes", "cweId", "cweIds", "cwe_id", "cwe_ids")
_CONFIDENCE_PROPERTIES = ("confidence", "issue_confidence", "zizmor/confidence", "precision")
_CWE_TAG = re.compile(r"(?i)cwe\W{0,2}_?\d+")


class Rules:
    """The rules and taxonomies of one run."""

    def __init__(self, run: Node) -> None:
        self._driver = run["tool"]["driver"]
        self._extensions = run["tool"]["extensions"]
        self._taxonomies = run["taxonomies"]
        components = [*self._extensions, self._driver]
        self._by_id = {rule["id"].text: rule for component in components for rule in component["rules"]}
        self._configured_levels = {
            override["descriptor"]["id"].text or self._by_reference(override["descriptor"])["id"].text: level
            for invocation in run["invocations"]
            for override in invocation["ruleConfigurationOverrides"]
            if (level := override["configuration"]["level"].word)
        }

    def rule_of(self, result: Node) -> Node:
        """By index if that agrees with the id; an id such as `CA5350/md5` also names its parent rule."""
        rule_id = stated_rule_id(result)
        indexed = self._by_reference(result["rule"], result["ruleIndex"].number)
        if indexed and indexed["id"].text == rule_id:
            return indexed
        return self._by_id.get(rule_id) or indexed or self._by_id.get(rule_id.rpartition("/")[0], Node(None))

    def message(self, message: Node, rule: Node) -> str:
        name = message["id"].text
        template = (
            message["text"]
            or rule["messageStrings"][name]["text"]
            or self._driver["globalMessageStrings"][name]["text"]
            or message["markdown"]
            or message
        )
        text, arguments = template.text, message["arguments"]
        # Few tools double the braces in a finished text, so there `${{ github.ref }}` must stay as it is.
        if arguments or not message["text"]:
            text = _PLACEHOLDER.sub(lambda placeholder: _filled(placeholder, arguments), text)
        return _LINK_TO_LOCATION.sub(r"\1", text)

    def severity(self, result: Node, rule: Node) -> ParsedSeverity:
        """A security score says more than a level, which many tools set to one value for every result."""
        if _only_informs(result):
            return ParsedSeverity(Severity.NOTE)
        if scored := _by_score(result["properties"]["security-severity"] or rule["properties"]["security-severity"]):
            return ParsedSeverity(scored)
        default = self._configured_levels.get(rule["id"].text) or rule["defaultConfiguration"]["level"].word
        return parse_severity(result["level"].word or default or "warning")

    def cwe(self, holder: Node) -> str | None:
        """The CWE that a result or a rule names in its properties, taxa, relationships or tags."""
        properties = holder["properties"]
        for key in _CWE_PROPERTIES:
            if properties[key] and (cwe := parse_cwe(properties[key].value)):
                return cwe
        references = [*holder["taxa"], *(relationship["target"] for relationship in holder["relationships"])]
        labels = [*map(self._taxon, references), *(tag.text for tag in properties["tags"])]
        return next((parse_cwe(tag[0]) for label in labels if (tag := _CWE_TAG.search(label))), None)

    def _by_reference(self, reference: Node, index: int | None = None) -> Node:
        component = _referenced(reference["toolComponent"], self._extensions) or self._driver
        return _referenced(reference, component["rules"]) or component["rules"][index]

    def _taxon(self, reference: Node) -> str:
        taxonomy = _referenced(reference["toolComponent"], self._taxonomies)
        name = (taxonomy["name"] or reference["toolComponent"]["name"]).word
        taxon = (reference["id"] or _referenced(reference, taxonomy["taxa"])["id"]).text
        return f"CWE-{taxon}" if "cwe" in name and taxon.isdecimal() else taxon


def stated_rule_id(result: Node) -> str:
    return result["ruleId"].text or result["rule"]["id"].text


def stated_confidence(holder: Node) -> Confidence | None:
    """What a result or a rule says in a property, or in a tag such as `HIGH CONFIDENCE`."""
    properties = holder["properties"]
    if not properties:
        return None
    stated = [properties[key].value for key in _CONFIDENCE_PROPERTIES]
    stated += [tag.word for tag in properties["tags"] if tag.word.endswith(" confidence")]
    return next(filter(None, map(parse_confidence, stated)), None)


def _only_informs(result: Node) -> bool:
    """The standard allows a level only on a `fail`, but secret scanners give one to a match that needs `review`."""
    kind = result["kind"].word
    return kind == "informational" or (kind in _KINDS_LEFT_TO_A_PERSON and result["level"].word in ("", "none"))


def _by_score(score: Node) -> Severity | None:
    """From a number such as 9.8, or a word such as `high`. Zero means that the rule was not scored."""
    if not _SCORE.fullmatch(score.word):
        severity, note = parse_severity(score.word)
        return None if note else severity
    number = float(score.word.replace(",", "."))
    if number == 0:
        return None
    return Severity.BLOCKER if number >= _LOWEST_BLOCKING_SCORE else Severity.NON_BLOCKING


def _referenced(reference: Node, candidates: Node) -> Node:
    """The candidate that a reference names by its guid, its name or its index."""
    for key in ("guid", "name"):
        if reference[key]:
            for candidate in candidates:
                if candidate[key].word == reference[key].word:
                    return candidate
    return candidates[reference["index"].number]


def _filled(placeholder: re.Match[str], arguments: Node) -> str:
    if placeholder[1] is None:
        doubled_brace = placeholder[0]
        return doubled_brace[0]
    argument = arguments[int(placeholder[1])]
    return placeholder[0] if argument.value is None else argument.text
