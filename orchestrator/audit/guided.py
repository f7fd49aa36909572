"""The jobs of the guided phases, and which issues each is told of."""

import math
from collections import defaultdict
from collections.abc import Sequence

from attrs import evolve

from orchestrator.audit.briefing import briefing, scoping
from orchestrator.audit.context import AuditContext
from orchestrator.audit.gates import NO_FINDINGS
from orchestrator.audit.signals import CONFIRMED_FINDING, files_showing
from orchestrator.audit.step_ids import IMPORTS_STEP, ordinal_of, step_id, steps_before
from orchestrator.engine.state import RunState
from orchestrator.ledger.issue import Issue
from orchestrator.review import prompts
from orchestrator.review.clustering import clustering_jobs
from orchestrator.review.reviewer import ISSUES_PER_CALL, Reviewer, batches
from skills_index.catalogue import PHASES, Phase, PhaseRole
from workers.agents.contract import Request, Role
from workers.contract.finding import Severity
from workers.contract.job import Job
from workers.contract.outcome import Outcome, Reason, Status

_KNOWN_SHOWN = 60
_LEDGER_SHOWN = 400


def plan_review(context: AuditContext, reviewer: Reviewer, phase: Phase, state: RunState) -> Sequence[Job] | Outcome:
    issues = context.issues_before(state, phase)
    if phase.role is PhaseRole.REMEDIATION:
        title = "Give a fix for each of these issues"
        assignments = [
            (prompts.section(title, prompts.issue_lines(batch, in_full=True)), batch)
            for batch in batches(_worth_a_fix(issues))
        ]
    else:
        told = _known_issues(context, phase, state, issues)
        if phase.role is PhaseRole.VARIANT_SEARCH and not told:
            return Outcome.signal_absent(CONFIRMED_FINDING)
        assignments = [(told, ())]

    def job(number: int, task: str, batch: Sequence[Issue]) -> Job:
        return reviewer.job(
            step_id(phase.ordinal, f"review.{number}"),
            Request(Role.PHASE, phase.skill, context.skills[phase.skill].body, task),
            skill=context.staged_skill(phase),
            issues=prompts.keys_by_id(batch),
            report=str(number) if number else None,
        )

    in_full = briefing(context, phase, state, scoping(phase, state))
    # The key leaves out what is only background. Otherwise a `resume` that makes up for one failed scoping phase or
    # scanner would pay for every later review again.
    essentials = briefing(context, phase, state, background="")
    jobs = []
    for number, (assignment, batch) in enumerate(assignments):
        whole = job(number, prompts.joined(in_full, assignment), batch)
        bare = job(number, prompts.joined(essentials, assignment if _is_about_issues(phase) else ""), batch)
        jobs.append(evolve(whole, key=bare.key, cache_salt=whole.cache_key))
    return jobs or NO_FINDINGS


def _is_about_issues(phase: Phase) -> bool:
    """Whether the issues of earlier phases are its subject. The others are told of them only to avoid repeats."""
    return phase.role in (PhaseRole.REMEDIATION, PhaseRole.VARIANT_SEARCH) or bool(phase.briefed_by)


def plan_consolidation(
    context: AuditContext, reviewer: Reviewer, phase: Phase, state: RunState
) -> Sequence[Job] | Outcome:
    if not context.settings.semantic_dedup:
        return Outcome()
    findings = (finding for outcome in state.outcomes(steps_before(state, phase)) for finding in outcome.findings)
    step = step_id(phase.ordinal, "cluster")
    return clustering_jobs(reviewer, step, findings, context.settings.cluster_model) or Outcome()


def _worth_a_fix(issues: Sequence[Issue]) -> list[Issue]:
    """A large tree has thousands of NOTEs, so they only fill the last call."""
    candidates = [issue for issue in issues if issue.is_open]
    serious = sum(issue.severity > Severity.NOTE for issue in candidates)
    calls = max(1, math.ceil(serious / ISSUES_PER_CALL))
    return candidates[: calls * ISSUES_PER_CALL]


def _known_issues(context: AuditContext, phase: Phase, state: RunState, issues: Sequence[Issue]) -> str:
    if phase.role is PhaseRole.JUDGE:
        ledger = prompts.issue_lines(issues, limit=_LEDGER_SHOWN) or "It is empty."
        return prompts.joined(prompts.section("The whole ledger, worst first", ledger), _not_done(state, phase))
    serious = [issue for issue in issues if issue.is_open and issue.severity > Severity.NOTE]
    if phase.role is PhaseRole.VARIANT_SEARCH:
        solid = [issue for issue in serious if any(not member.doubt for member in issue.findings)]
        return prompts.section("Find variants of these", prompts.issue_lines(solid, limit=_KNOWN_SHOWN, in_full=True))
    area = {path for path, _ in files_showing(context.inventory, phase.signal or "")}
    # With no signal its area is the whole tree, where NOTEs would crowd the rest out.
    nearby = [issue for issue in issues if issue.is_open and issue.file in area] if area else serious
    title = "Issues already known in this area; report one again only to add evidence or raise its severity"
    return prompts.section(title, prompts.issue_lines(nearby, limit=_KNOWN_SHOWN))


def _not_done(state: RunState, phase: Phase) -> str:
    skills: dict[str, dict[str, None]] = defaultdict(dict)
    for step in (step for step in steps_before(state, phase) if step != IMPORTS_STEP):
        for outcome in filter(_is_gap, state.outcomes([step])):
            skills[f"{outcome.status}/{outcome.reason}"][PHASES[ordinal_of(step) - 1].skill] = None
    lines = (f"- {why}: {', '.join(names)}" for why, names in sorted(skills.items()))
    return prompts.section("Not done, or done in part, so the ledger's silence means nothing", "\n".join(lines))


def _is_gap(outcome: Outcome) -> bool:
    nothing_to_do = outcome.reason in (Reason.SIGNAL_ABSENT, Reason.NO_FINDINGS_TO_PROCESS)
    return outcome.status is not Status.COMPLETED and not nothing_to_do
