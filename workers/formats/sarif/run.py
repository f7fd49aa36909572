"""One run of a SARIF log: its findings, the files that it could not read, and whether it finished."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from attrs import evolve
from cattrs import BaseValidationError

from sandbox.base.text import clipped, one_line
from sandbox.redaction import redact
from workers.contract.dependency import Dependency
from workers.contract.finding import Finding, Site, State, TraceStep
from workers.contract.outcome import Omission, OmissionReason
from workers.contract.records import converter
from workers.formats.json_node import Node
from workers.formats.loose import parse_cwe, parse_line
from workers.formats.sarif.places import Places
from workers.formats.sarif.rules import Rules, stated_confidence, stated_rule_id
from workers.formats.severity import parse_severity

OUR_TOOL = "orchestrate"
OUR_ISSUES = "orchestrate issues"
"""The `report` of each finding read from a log of our own, where every result is a whole issue."""

_KINDS_WITHOUT_A_PROBLEM = ("pass", "notapplicable")
_LONGEST_DETAIL = 300
_FORM_FIELD = re.compile(r"[A-Z][A-Za-z ]{0,20}: \S")


class _Error(NamedTuple):
    message: str
    file: str | None


class Run:
    def __init__(self, run: Node, *, root: Path | None, source: str | None) -> None:
        self._run = run
        self._driver = run["tool"]["driver"]
        self._places = Places(run, root)
        self._rules = Rules(run)
        self.source = source or self._driver["name"].text.strip() or "unnamed tool"

    def failure(self) -> str | None:
        """Why the run did not finish, if it did not."""
        if any(call["executionSuccessful"].word in ("false", "0") for call in self._run["invocations"]):
            symptom = "executionSuccessful is false"
        elif self._run["results"].value is None:
            symptom = "its run has no results"
        else:
            return None
        cause = next((error.message for error in self._errors() if error.message), symptom)
        return f"{self.source} failed: {one_line(cause, _LONGEST_DETAIL)}"

    def listed_files(self) -> Iterator[str]:
        return filter(None, (self._places.file(artifact["location"]) for artifact in self._run["artifacts"]))

    def omissions(self) -> Iterator[Omission]:
        for message, file in self._errors():
            if file:
                detail = clipped(message.partition("\n")[0], _LONGEST_DETAIL)
                yield Omission(file=file, reason=OmissionReason.UNPARSABLE, source=self.source, detail=detail)

    def findings(self) -> Iterator[Finding]:
        is_ours = self._driver["name"].text == OUR_TOOL
        for result in (*self._run["results"], *(self._run["properties"]["closed"] if is_ours else ())):
            if result["kind"].word not in _KINDS_WITHOUT_A_PROBLEM:
                finding = self._finding(result)
                yield _as_we_wrote_it(finding, result["properties"]) if is_ours else finding

    def _errors(self) -> Iterator[_Error]:
        descriptors = {descriptor["id"].text: descriptor for descriptor in self._driver["notifications"]}
        for invocation in self._run["invocations"]:
            for note in [*invocation["toolExecutionNotifications"], *invocation["toolConfigurationNotifications"]]:
                descriptor = descriptors.get(note["descriptor"]["id"].text, Node(None))
                if (note["level"].word or descriptor["defaultConfiguration"]["level"].word) == "error":
                    file = self._places.file(note["locations"][0]["physicalLocation"]["artifactLocation"])
                    yield _Error(redact(self._rules.message(note["message"], descriptor)), file)

    def _finding(self, result: Node) -> Finding:
        rule = self._rules.rule_of(result)
        rule_id = stated_rule_id(result) or rule["id"].text
        description = rule["shortDescription"]["text"].text
        title, evidence = _split(self._rules.message(result["message"], rule) or description or rule_id, description)
        place = next(filter(None, (location["physicalLocation"] for location in result["locations"])), Node(None))
        region = place["region"]
        line, end_line = parse_line(region["startLine"].value), parse_line(region["endLine"].value)
        severity, note = self._rules.severity(result, rule)
        suppression = _suppression(result, self.source)
        state = State.SUPPRESSED if suppression else State.OPEN
        return Finding(
            title=title or "A result without a message",
            severity=severity,
            source=self.source,
            claim_class=rule_id or None,
            cwe=self._rules.cwe(result) or self._rules.cwe(rule),
            file=self._places.file(place["artifactLocation"]) or self._places.file(result["analysisTarget"]),
            line=line,
            end_line=end_line if line and end_line and end_line > line else None,
            quote=region["snippet"]["text"].text or None,
            evidence=evidence or None,
            fix=result["fixes"][0]["description"]["text"].text or None,
            confidence=stated_confidence(result) or stated_confidence(rule),
            trace=tuple(self._steps(result, rule)),
            notes=(note,) if note else (),
            state=State.RESOLVED if result["baselineState"].word == "absent" else state,
            suppression=suppression,
        )

    def _steps(self, result: Node, rule: Node) -> Iterator[TraceStep]:
        """The first code flow. Any further ones are other ways to the same sink."""
        for thread in result["codeFlows"][0]["threadFlows"]:
            for step in thread["locations"]:
                location = step["location"] or self._run["threadFlowLocations"][step["index"].number]["location"]
                place = location["physicalLocation"]
                file, region = self._places.file(place["artifactLocation"]), place["region"]
                if file and (line := parse_line(region["startLine"].value)):
                    code = region["snippet"]["text"].text.strip().partition("\n")[0]
                    message = self._rules.message(location["message"], rule)
                    yield TraceStep(file=file, line=line, message=message, code=code or None)


def _split(message: str, rule_description: str) -> tuple[str, str]:
    """The title and the evidence: the first line of the message, and the rest.

    Some tools write a form, as in `Package: flask` above `Installed Version: 1.0`. Its first line says where the fault
    is but not what it is, so the rule's description goes in front.
    """
    first, _, rest = (part.strip() for part in message.strip().partition("\n"))
    if rule_description.strip() and _FORM_FIELD.match(first) and _FORM_FIELD.match(rest):
        return f"{' '.join(rule_description.split())} ({first})", rest
    return first, rest


def _suppression(result: Node, tool: str) -> str | None:
    """A suppression that is under review or was rejected suppresses nothing."""
    accepted = [each for each in result["suppressions"] if (each["status"] or each["state"]).word in ("", "accepted")]
    if not accepted:
        return None
    reason = next((each["justification"].text for each in accepted if each["justification"]), "no reason given")
    return f"suppressed in {tool}'s log: {reason}"


def site_of(entry: Node) -> Site:
    return Site(file=entry["file"].text, line=entry["line"].number or 1, shape=entry["shape"].text or None)


def dependency_of(entry: Node) -> Dependency | None:
    with contextlib.suppress(BaseValidationError, TypeError):
        return converter.structure(entry.value, Dependency) if entry else None
    return None


def _as_we_wrote_it(finding: Finding, properties: Node) -> Finding:
    """Our own logs keep in `properties` what SARIF can only approximate, such as UGLY and a missing line."""
    if not properties["title"]:
        return finding
    return evolve(
        finding,
        title=properties["title"].text,
        severity=parse_severity(properties["severity"].text).severity,
        state=properties["state"].member_of(State) or finding.state,
        cwe=parse_cwe(properties["cwe"].value),
        line=properties["line"].number,
        source=properties["source"].text or finding.source,
        claim_class=properties["claim_class"].text or None,
        anchor=properties["anchor"].text or None,
        shape=properties["shape"].text or None,
        sites=tuple(site_of(site) for site in properties["sites"] if site["file"].text),
        dependency=dependency_of(properties["dependency"]),
        value_hash=properties["value_hash"].text or None,
        evidence=properties["evidence"].text or None,
        fix=properties["fix"].text or None,
        report=OUR_ISSUES,
    )
