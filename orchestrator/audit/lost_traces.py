"""Tells a flow that was fixed from one that the analysis can no longer follow."""

import contextlib
from collections import defaultdict
from functools import cache

from orchestrator.audit.context import AuditContext
from orchestrator.audit.step_ids import part_of
from orchestrator.engine.run import Run
from orchestrator.ledger.baseline import Baseline
from orchestrator.runs.notes import BASELINE
from sandbox.base.text import source_lines
from workers.citations.anchors import scope_of, statement_of
from workers.citations.shapes import shape_at
from workers.contract.finding import Finding
from workers.scanners.flows import Flows, untraced_sinks


def lost_traces(run: Run, context: AuditContext) -> list[str]:
    """The baseline's flows for which a sink of their rule is left, with a value that is not known to be harmless.

    It is in the function that had the flow, or is the same statement, or is one that the change has added.
    """
    baseline = run.state.note(BASELINE, Baseline) or Baseline()
    flows: dict[str | None, list[tuple[str, Finding]]] = defaultdict(list)
    for issue in baseline.issues:
        for member in (member for member in issue.findings if member.source == Flows.name):
            flows[member.claim_class].append((issue.id, member))
    if not flows:
        return []
    sinks = _untraced_by_rule(run)
    change = context.since_base

    @cache
    def lines_of(file: str) -> list[str]:
        with contextlib.suppress(OSError):
            return source_lines(context.inventory.target.read(file))
        return []

    @cache
    def shape(file: str, line: int) -> str | None:
        return shape_at(lines_of(file), line, python=file.endswith(".py")) if line <= len(lines_of(file)) else None

    def is_in_place_of(flow: Finding, file: str, line: int) -> bool:
        if flow.file != (change.files.get(file, file) if change else file):
            return False
        now = shape(file, line)
        return scope_of(now) == scope_of(flow.anchor) or statement_of(now) == statement_of(flow.shape)

    lost = set()
    for rule, own in flows.items():
        for file, line in sinks[rule]:
            replaced = [name for name, flow in own if is_in_place_of(flow, file, line)]
            edits = change.edits[file] if change and file in change.files else ()
            is_added = not replaced and any(first <= line <= last for first, last in edits)
            lost.update([name for name, _ in own] if is_added else replaced)
    return sorted(lost)


def _untraced_by_rule(run: Run) -> dict[str | None, list[tuple[str, int]]]:
    results = [each for step in run.state.steps if part_of(step) == Flows.name for each in run.state.finished(step)]
    artifacts = (run.folder.job_folder(each.job) / name for each in results for name in each.outcome.artifacts)
    sinks: dict[str | None, list[tuple[str, int]]] = defaultdict(list)
    for rule, file, line in untraced_sinks(artifacts):
        sinks[rule].append((file, line))
    return sinks
