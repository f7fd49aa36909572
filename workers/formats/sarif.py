"""SARIF 2.1.0, from any tool. Its fingerprints are ignored: some tools give every result the same one."""

import re
from collections.abc import Iterator
from pathlib import Path

from attrs import evolve

from sandbox.redaction import redact
from workers.finding import Finding, Severity, State
from workers.formats.loose import parse_cwe, parse_lines, parse_severity
from workers.formats.sarif_node import Node
from workers.formats.sarif_places import Places
from workers.outcome import Omission, OmissionReason, Outcome, Reason, Status

_KINDS_WITHOUT_A_PROBLEM = frozenset({"pass", "notapplicable"})
_KINDS_THAT_ONLY_INFORM = frozenset({"informational", "review", "open"})
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(\d{1,4})\}")
_LINK_TO_LOCATION = re.compile(r"\[([^\[\]\n]{1,200})\]\(\d{1,6}\)")
_CWE_TAG = re.compile(r"(?i)cwe\W{0,2}_?\d+")


def read_sarif(
    document: object, *, root: Path | None = None, source: str | None = None, report: str | None = None
) -> Outcome:
    """All runs of a log as one outcome, failed if any of them is. What is not SARIF raises ValueError.

    `data["examined_by"]` lists, for each tool that succeeded, the files that the log shows it looked at.
    """
    runs = [_Run(run, root, source, report) for run in _runs_of(document)]
    failures = [failure for run in runs if (failure := run.failure())]
    if Node(document)["runs"].value is None:
        failures.append("the log has no runs: the tool that wrote it failed")
    findings: list[Finding] = []
    omitted: list[Omission] = []
    examined_by: dict[str, set[str]] = {}
    for run in runs:
        found, missed = list(run.findings()), list(run.omissions())
        findings += found
        omitted += missed
        if not run.failure():
            seen = {*run.listed_files(), *(finding.file for finding in found if finding.file)}
            examined_by.setdefault(run.source, set()).update(seen - {omission.file for omission in missed})
    return Outcome(
        status=Status.FAILED if failures else Status.COMPLETED,
        reason=Reason.EXECUTION_ERROR if failures else Reason.SELECTED,
        detail="; ".join(failures),
        findings=tuple(findings),
        examined=tuple(sorted(set().union(*examined_by.values()))),
        omitted=tuple(dict.fromkeys(omitted)),
        data={"examined_by": {tool: sorted(files) for tool, files in examined_by.items()}},
    )


def _runs_of(document: object) -> list[Node]:
    log = Node(document)
    if not isinstance(document, dict) or not ("runs" in document or log["version"].text.startswith("2.1")):
        raise ValueError('it is not a SARIF log: it has no "runs"')
    if log["version"].text.startswith("1."):
        raise ValueError(f"it is SARIF {log['version'].text}; have the tool write SARIF 2.1.0")
    runs = log["runs"].value
    if runs is not None and not (isinstance(runs, list) and all(isinstance(run, dict) for run in runs)):
        raise ValueError('its "runs" is not an array of objects')
    for run in log["runs"]:
        results = run["results"].value
        if results is not None and not (isinstance(results, list) and all(isinstance(r, dict) for r in results)):
            raise ValueError('the "results" of a run is not an array of objects')
    return list(log["runs"])


class _Run:
    def __init__(self, run: Node, root: Path | None, source: str | None, report: str | None) -> None:
        self._run = run
        self._report = report
        self._driver = run["tool"]["driver"]
        self._places = Places(run, root)
        self.source = source or self._driver["name"].text.strip() or "unnamed tool"
        self._is_ours = self._driver["name"].text == "orchestrate"
        components = [*run["tool"]["extensions"], self._driver]
        self._rules = {rule["id"].text: rule for component in components for rule in component["rules"]}
        self._configured_levels = {
            override["descriptor"]["id"].text or self._indexed_rule(override["descriptor"])["id"].text: level
            for invocation in run["invocations"]
            for override in invocation["ruleConfigurationOverrides"]
            if (level := override["configuration"]["level"].word)
        }

    def failure(self) -> str | None:
        crashed = any(call["executionSuccessful"].word in ("false", "0") for call in self._run["invocations"])
        if not crashed and self._run["results"].value is not None:
            return None
        errors = (self._message(note["message"], rule) for note, rule in self._errors())
        cause = next(filter(None, errors), "executionSuccessful is false" if crashed else "its run has no results")
        return f"{self.source} failed: {' '.join(redact(cause).split())[:300]}"

    def listed_files(self) -> Iterator[str]:
        return filter(None, (self._places.file(artifact["location"]) for artifact in self._run["artifacts"]))

    def omissions(self) -> Iterator[Omission]:
        for note, descriptor in self._errors():
            if file := self._places.file(note["locations"][0]["physicalLocation"]["artifactLocation"]):
                detail = redact(self._message(note["message"], descriptor)).partition("\n")[0][:300]
                yield Omission(file=file, reason=OmissionReason.UNPARSABLE, source=self.source, detail=detail)

    def findings(self) -> Iterator[Finding]:
        for result in self._run["results"]:
            if result["kind"].word not in _KINDS_WITHOUT_A_PROBLEM:
                finding = self._finding(result)
                yield _as_we_wrote_it(finding, result["properties"]) if self._is_ours else finding

    def _errors(self) -> Iterator[tuple[Node, Node]]:
        descriptors = {descriptor["id"].text: descriptor for descriptor in self._driver["notifications"]}
        for invocation in self._run["invocations"]:
            for note in [*invocation["toolExecutionNotifications"], *invocation["toolConfigurationNotifications"]]:
                descriptor = descriptors.get(note["descriptor"]["id"].text, Node(None))
                if (note["level"].word or descriptor["defaultConfiguration"]["level"].word) == "error":
                    yield note, descriptor

    def _finding(self, result: Node) -> Finding:
        rule = self._rule(result)
        rule_id = result["ruleId"].text or result["rule"]["id"].text or rule["id"].text
        message = self._message(result["message"], rule)
        title, _, rest = (message or rule["shortDescription"]["text"].text or rule_id).strip().partition("\n")
        place = next((p for location in result["locations"] if (p := location["physicalLocation"])), Node(None))
        region = place["region"]
        line, end_line = parse_lines(region["startLine"].value)[0], parse_lines(region["endLine"].value)[0]
        severity, note = self._severity(result, rule)
        suppression = _suppression(result, self.source)
        state = State.SUPPRESSED if suppression else State.OPEN
        return Finding(
            title=title.strip() or "A result without a message",
            severity=severity,
            source=self.source,
            claim_class=rule_id or None,
            cwe=self._cwe(result) or self._cwe(rule),
            file=self._places.file(place["artifactLocation"]) or self._places.file(result["analysisTarget"]),
            line=line,
            end_line=end_line if line and end_line and end_line > line else None,
            quote=region["snippet"]["text"].text or None,
            evidence=rest.strip() or None,
            fix=result["fixes"][0]["description"]["text"].text or None,
            report=self._report,
            notes=(note,) if note else (),
            state=State.RESOLVED if result["baselineState"].word == "absent" else state,
            suppression=suppression,
        )

    def _rule(self, result: Node) -> Node:
        """By index if that agrees with the id; an id such as `CA5350/md5` also names its parent rule."""
        rule_id = result["ruleId"].text or result["rule"]["id"].text
        indexed = self._indexed_rule(result["rule"], result["ruleIndex"].index)
        if indexed and indexed["id"].text == rule_id:
            return indexed
        return self._rules.get(rule_id) or indexed or self._rules.get(rule_id.rpartition("/")[0], Node(None))

    def _indexed_rule(self, reference: Node, index: int | None = None) -> Node:
        component = _referenced(reference["toolComponent"], self._run["tool"]["extensions"]) or self._driver
        return _referenced(reference, component["rules"]) or component["rules"][index]

    def _message(self, message: Node, rule: Node) -> str:
        name = message["id"].text
        template = message["text"] or rule["messageStrings"][name]["text"]
        text = (template or self._driver["globalMessageStrings"][name]["text"] or message["markdown"] or message).text
        arguments = message["arguments"]
        if arguments or not message["text"]:
            text = _PLACEHOLDER.sub(lambda m: _argument(arguments, m), text)
        return _LINK_TO_LOCATION.sub(r"\1", text)

    def _severity(self, result: Node, rule: Node) -> tuple[Severity, str | None]:
        """A security score says more than a level, which many tools set to one value for every result."""
        if result["kind"].word in _KINDS_THAT_ONLY_INFORM:
            return Severity.NOTE, None
        if score := result["properties"]["security-severity"] or rule["properties"]["security-severity"]:
            if re.fullmatch(r"\d{1,2}([.,]\d+)?", score.word):
                if number := float(score.word.replace(",", ".")):
                    return Severity.BLOCKER if number >= 7 else Severity.NON_BLOCKING, None
            elif not (named := parse_severity(score.word))[1]:
                return named
        default = self._configured_levels.get(rule["id"].text) or rule["defaultConfiguration"]["level"].word
        return parse_severity(result["level"].word or default or "warning")

    def _cwe(self, holder: Node) -> str | None:
        """The CWE that a result or a rule names in its properties, taxa, relationships or tags."""
        properties = holder["properties"]
        for key in ("cwe", "CWE", "cwes", "cweId", "cweIds", "cwe_id", "cwe_ids"):
            if properties[key] and (cwe := parse_cwe(properties[key].value)):
                return cwe
        references = [*holder["taxa"], *(relationship["target"] for relationship in holder["relationships"])]
        labels = [*map(self._taxon, references), *(tag.text for tag in properties["tags"])]
        return next((parse_cwe(tag[0]) for label in labels if (tag := _CWE_TAG.search(label))), None)

    def _taxon(self, reference: Node) -> str:
        taxonomy = _referenced(reference["toolComponent"], self._run["taxonomies"])
        name = (taxonomy["name"] or reference["toolComponent"]["name"]).word
        taxon = (reference["id"] or _referenced(reference, taxonomy["taxa"])["id"]).text
        return f"CWE-{taxon}" if "cwe" in name and taxon.isdecimal() else taxon


def _as_we_wrote_it(finding: Finding, properties: Node) -> Finding:
    """Our own logs keep in `properties` what SARIF can only approximate, such as UGLY and a missing line."""
    if not properties["title"]:
        return finding
    return evolve(
        finding,
        title=properties["title"].text,
        severity=parse_severity(properties["severity"].text)[0],
        state=next((state for state in State if state == properties["state"].word), finding.state),
        cwe=parse_cwe(properties["cwe"].value),
        line=properties["line"].index,
        source=properties["source"].text or finding.source,
        claim_class=properties["claim_class"].text or None,
        anchor=properties["anchor"].text or None,
        evidence=properties["evidence"].text or None,
        fix=properties["fix"].text or None,
    )


def _referenced(reference: Node, candidates: Node) -> Node:
    for key in ("guid", "name"):
        if reference[key] and (found := next((c for c in candidates if c[key].word == reference[key].word), None)):
            return found
    return candidates[reference["index"].index]


def _argument(arguments: Node, placeholder: re.Match[str]) -> str:
    if placeholder[1] is None:
        return placeholder[0][0]
    argument = arguments[int(placeholder[1])]
    return placeholder[0] if argument.value is None else argument.text


def _suppression(result: Node, tool: str) -> str | None:
    """A suppression that is under review or was rejected suppresses nothing."""
    entries = [e for e in result["suppressions"] if (e["status"] or e["state"]).word in ("", "accepted")]
    if not entries:
        return None
    reason = next((entry["justification"].text for entry in entries if entry["justification"]), "no reason given")
    return f"suppressed in {tool}'s log: {reason}"
