"""The jobs of the guided phases, and which issues each is told of."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from attrs import evolve

from orchestrator.audit.briefing import MapText, briefing, ground_rules, opening
from orchestrator.audit.context import AuditContext
from orchestrator.audit.gates import NO_FINDINGS
from orchestrator.audit.signals import CONFIRMED_FINDING, files_showing
from orchestrator.audit.step_ids import IMPORTS_STEP, ordinal_of, step_id, steps_before
from orchestrator.engine.state import RunState
from orchestrator.ledger.issue import Issue
from orchestrator.review import prompts
from orchestrator.review.clustering import clustering_jobs
from orchestrator.review.reuse import reusable
from orchestrator.review.reviewer import ISSUES_PER_CALL, Reviewer, batches, keyed_by
from orchestrator.review.unreviewed import degraded_if_partial, failed_if_blind
from skills_index.catalogue import PHASES, Phase, PhaseRole
from workers.agents.contract import Request, Role
from workers.contract.attachments import Links
from workers.contract.finding import Severity
from workers.contract.job import Job
from workers.contract.outcome import Outcome, Reason, Status
from workers.contract.records import digest

_KNOWN_SHOWN = 60
_LEDGER_SHOWN = 400
_SHOWN_THEIR_SUBJECT = (PhaseRole.DIFF_REVIEW, PhaseRole.REMEDIATION, PhaseRole.JUDGE)


def plan_review(
    context: AuditContext, reviewer: Reviewer, phase: Phase, state: RunState, code_map: MapText | None
) -> Sequence[Job] | Outcome:
    issues = context.issues_before(state, phase)
    known = _nearby(context, phase, issues)[:_KNOWN_SHOWN]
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

    skill = context.staged_skill(phase)
    if skill and code_map and code_map.file:
        skill = evolve(skill, documents=(code_map.file,))

    def job(number: int, batch: Sequence[Issue], shared: str, *own: str, by: Reviewer = reviewer) -> Job:
        body = context.skills[phase.skill].body
        return by.job(
            step_id(phase.ordinal, f"review.{number}"),
            Request(Role.PHASE, phase.skill, body, prompts.joined(shared, *own), shared=shared),
            skill=skill,
            issues=prompts.keys_by_id(batch),
            report=str(number) if number else None,
        )

    shared, rules, task = (
        opening(context, phase, state, code_map),
        ground_rules(context),
        briefing(context, phase, state),
    )
    jobs = []
    for number, (assignment, batch) in enumerate(assignments):
        # The key leaves out what is only background. Otherwise a `resume` that makes up for one failed scoping phase
        # or scanner would pay for every later review again, and so would any edit, as no summary is worded alike twice.
        subject = assignment if _is_about_issues(phase) else ""
        whole = keyed_by(job(number, batch, shared, task, assignment), job(number, batch, rules, task, subject))
        question = job(number, batch, rules, task, subject, by=reviewer.of_any_tree).cache_key
        told = digest(question, code_map and code_map.gist, sorted(issue.id for issue in known))
        if batch:
            whole = whole.amended(_without_rulings)
        if phase.role not in _SHOWN_THEIR_SUBJECT:
            must_open = phase.role is PhaseRole.CODE_REVIEW and not context.sweeps_everything
            whole = whole.amended(partial(failed_if_blind, must_open=must_open))
        jobs.append(
            reusable(
                whole.amended(degraded_if_partial), told, context.hashes, may_read_nothing=context.sweeps_everything
            )
        )
    return jobs or NO_FINDINGS


def _without_rulings(outcome: Outcome) -> Outcome:
    """Whoever writes an issue's fix may well call it `resolved`, although the code is as it was."""
    return evolve(outcome, rulings={}).attach(Links())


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
    title = "Issues already known in this area; report one again only to add evidence or raise its severity"
    return prompts.section(title, prompts.issue_lines(_nearby(context, phase, issues), limit=_KNOWN_SHOWN))


def _nearby(context: AuditContext, phase: Phase, issues: Sequence[Issue]) -> list[Issue]:
    """With no signal its area is the whole tree, where NOTEs would crowd the rest out."""
    area = {path for path, _ in files_showing(context.inventory, phase.signal or "")}
    return [each for each in issues if each.is_open and (each.file in area if area else each.severity > Severity.NOTE)]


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
