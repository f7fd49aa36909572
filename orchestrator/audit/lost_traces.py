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

    It is in the function that had the flow, or is the same statement, or was written by the change.
    """
    baseline = run.state.note(BASELINE, Baseline) or Baseline()
    if not (flows := [(issue.id, each) for issue in baseline.issues for each in issue.findings if each.sites]):
        return []
    results = [each for step in run.state.steps if part_of(step) == Flows.name for each in run.state.finished(step)]
    artifacts = (run.folder.job_folder(each.job) / name for each in results for name in each.outcome.artifacts)
    sinks: dict[str | None, list[tuple[str, int]]] = defaultdict(list)
    for rule, file, line in untraced_sinks(artifacts):
        sinks[rule].append((file, line))
    change = context.since_base

    @cache
    def lines_of(file: str) -> list[str]:
        with contextlib.suppress(OSError):
            return source_lines(context.inventory.target.read(file))
        return []

    @cache
    def shape(file: str, line: int) -> str | None:
        return shape_at(lines_of(file), line, python=file.endswith(".py")) if line <= len(lines_of(file)) else None

    def may_be(flow: Finding, file: str, line: int) -> bool:
        if change and file in change.files and any(first <= line <= last for first, last in change.edits[file]):
            return True
        if flow.file != (change.files.get(file, file) if change else file):
            return False
        now = shape(file, line)
        return scope_of(now) == scope_of(flow.shape) or statement_of(now) == statement_of(flow.shape)

    return sorted({name for name, flow in flows if any(may_be(flow, *place) for place in sinks[flow.claim_class])})
