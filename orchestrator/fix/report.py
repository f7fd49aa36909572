"""A fix's report, from its state alone. It is GOOD if every issue has a patch, and says nothing of the rest."""

from attrs import evolve

from orchestrator.engine.state import RunState
from orchestrator.engine.store import RunFolder
from orchestrator.fix.notes import APPLIED, APPLY, REFUSAL, decision_of, order_of
from orchestrator.ledger.ledger import Ledger
from orchestrator.reports.model import FixResult, FixStatus, Verdict
from orchestrator.reports.report import Report
from orchestrator.runs.report_fields import common_fields, halt_reason, why_stopped


def results_of(state: RunState) -> list[FixResult]:
    applied = state.notes.get(APPLIED) or ()
    return [
        evolve(decision.result, applied=issue.id in applied and bool(decision.changes))
        if (decision := decision_of(state, issue.id))
        else FixResult(issue=issue.id, status=FixStatus.PENDING)
        for issue in order_of(state).issues
    ]


def fix_report(folder: RunFolder, state: RunState) -> Report:
    results = results_of(state)
    issues = (evolve(issue, patch=result.patch) for issue, result in zip(order_of(state).issues, results, strict=True))
    pending = [result for result in results if result.status is FixStatus.PENDING]
    causes = (
        why_stopped(state) if state.stop or not each.detail else f"{each.detail}; then resume" for each in pending
    )
    gaps = [f"Not every issue is decided: {cause}." for cause in dict.fromkeys(causes)]
    if state.notes.get(APPLY) and not pending:
        gaps.append("--apply has not finished, and may have written only some files; resume it.")
    resumable = bool(gaps)
    gaps += filter(None, [state.notes.get(REFUSAL)])
    is_bad = any(result.status is FixStatus.REJECTED for result in results)
    return Report(
        **common_fields(folder, state, Ledger(issues=tuple(issues))),
        verdict=Verdict.INCOMPLETE if gaps else Verdict.BAD if is_bad else Verdict.GOOD,
        halt_reason=halt_reason(state),
        resumable=resumable,
        incomplete=tuple(gaps),
        fixes=tuple(results),
    )
