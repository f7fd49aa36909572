"""The `local` reviewer: our own static checks and secret scan on the phase's files. Offline, and no model."""

import re
from collections.abc import Iterable
from pathlib import Path

import anyio.to_thread
from attrs import evolve

from orchestrator.audit.attempt import new_audit
from orchestrator.ledger.ledger import build_ledger
from orchestrator.reports.report import Report
from orchestrator.runs.session import open_session
from orchestrator.settings.table import SPECS, Settings, Topic
from orchestrator.workflow.project import ProjectState
from orchestrator.workflow.reviewers.contract import Review, Reviewer
from workers.citations.checking import ground
from workers.citations.secrecy import holds_secret
from workers.contract.finding import Finding, Severity
from workers.contract.outcome import Omission
from workers.contract.rule import RULES
from workers.patterns.own_code import read_own_code
from workers.patterns.text import TextPack

LEFTOVERS = RULES / "review" / "leftovers.yml"

_PHASES = ("semgrep", "secret-scanner")
_SPECIAL_IN_A_PATTERN = re.compile(r"[][*?\\ ]")
_KEPT_TOPICS = (Topic.LIMITS, Topic.SANDBOX)
# An audit of old code rates these low. In work that is about to be committed they are worth stopping for.
_LEAST_SEVERITY = {
    **dict.fromkeys(("T100", "py-debugger", "js-debugger"), Severity.BLOCKER),
    **dict.fromkeys(("py-bare-except", "S102", "S307", "S602", "S604"), Severity.NON_BLOCKING),
}


class LocalReviewer(Reviewer):
    name = "local"

    async def examine(self, project: ProjectState) -> Review:
        files, strict = set(project.own_files()), project.phase.level.is_strict
        if not files:
            return Review.of_issues((), strict=strict)
        report = await self._audit(project)
        gaps = [omission for omission in report.coverage.omitted if omission.file in files and omission.reason.is_gap]
        leftovers = await anyio.to_thread.run_sync(_leftovers, project.root, files.intersection(report.coverage.files))
        scanned = (finding for issue in report.issues if issue.is_open for finding in issue.findings)
        findings = [_with_raised_severity(finding) for finding in (*scanned, *leftovers) if finding.file in files]
        findings += map(_finding_for_gap, gaps)
        untouched = files.difference(project.own_changes(), project.snapshot.outside_git)
        ledger = build_ledger([_as_note_if_old(finding, untouched) for finding in findings])
        return Review.of_issues(ledger.issues, strict=strict, gaps=report.incomplete)

    async def _audit(self, project: ProjectState) -> Report:
        """Of the user's settings only the limits and the sandbox apply: an agent, exclude or baseline does not."""
        theirs = self.settings()
        kept = {name: getattr(theirs, name) for name, spec in SPECS.items() if spec.topic in _KEPT_TOPICS}
        exclude = _exclude_all_but(project.phase.files_allowed)
        settings = Settings(only=_PHASES, exclude=exclude, as_application=True, **kept)
        async with open_session(self.store(), settings, project.root) as session:
            return await new_audit(session, project.root, settings, {})


def _exclude_all_but(entries: Iterable[str]) -> tuple[str, ...]:
    """Exclude patterns that keep at least what the entries cover, read as globs and as plain names."""
    patterns = ["*"]
    for entry in entries:
        glob = "**" if entry in (".", "./") else entry.removeprefix("./").rstrip("/")
        for kept in (glob, _SPECIAL_IN_A_PATTERN.sub(r"\\\g<0>", glob)):
            patterns += [f"!/{kept}", f"!/{kept}/**"]
    return tuple(dict.fromkeys(patterns))


def _with_raised_severity(finding: Finding) -> Finding:
    least = _LEAST_SEVERITY.get(finding.claim_class or "", Severity.NOTE)
    if holds_secret(finding) and finding.severity > Severity.NOTE:
        least = Severity.BLOCKER
    return evolve(finding, severity=max(finding.severity, least))


def _as_note_if_old(finding: Finding, untouched: set[str]) -> Finding:
    """A lesser issue that lies wholly in files which the phase left alone is no reason to refuse its work."""
    is_old = untouched.issuperset((finding.file, *(step.file for step in finding.trace)))
    return evolve(finding, severity=Severity.NOTE) if is_old and finding.severity is Severity.NON_BLOCKING else finding


def _leftovers(root: Path, files: Iterable[str]) -> tuple[Finding, ...]:
    """The findings of the rules that only this reviewer applies, such as the one for TODO markers."""
    pack = TextPack([LEFTOVERS])
    findings: list[Finding] = []
    for path in sorted(files):
        if isinstance(text := read_own_code(root, path), str):
            findings += (evolve(finding, source="leftovers") for finding in pack.search(path, text))
    return ground(findings, root, verify=False)


def _finding_for_gap(omission: Omission) -> Finding:
    return Finding(
        title=f"Not checked by {omission.source or 'any scanner'}: {omission.reason}",
        severity=Severity.NON_BLOCKING,
        source=omission.source,
        file=omission.file,
        evidence=omission.detail or None,
    )
