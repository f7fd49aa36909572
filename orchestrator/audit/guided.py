"""The guided phases: what each is told of the target and of the phases before it."""

import math
from collections import defaultdict
from collections.abc import Sequence

from attrs import evolve

from orchestrator.audit.context import AuditContext
from orchestrator.audit.gates import NO_FINDINGS
from orchestrator.audit.signals import CONFIRMED_FINDING, LatestDiff, files_showing
from orchestrator.audit.step_ids import CLOSING, IMPORTS_STEP, ordinal_of, step_id, steps_before, steps_of
from orchestrator.engine.state import RunState
from orchestrator.ledger.issue import Issue
from orchestrator.review import prompts
from orchestrator.review.clustering import clustering_jobs
from orchestrator.review.reviewer import ISSUES_PER_CALL, Reviewer, batches
from skills_index.catalogue import PHASES, Phase, PhaseRole, ordinals_with
from workers.agents.contract import Request, Role
from workers.contract.finding import Severity
from workers.contract.job import Job
from workers.contract.outcome import Outcome, Reason, Status

_WORK_ON_ISSUES = {
    PhaseRole.FALSE_POSITIVE_CHECK: "Rule on each of these issues",
    PhaseRole.REACHABILITY_TRIAGE: "Rule on whether each of these issues can be reached",
    PhaseRole.REMEDIATION: "Give a fix for each of these issues",
    PhaseRole.RETEST: "Check each of these issues against the code once more, and rule on it",
}

_SUMMARY_CHARACTERS = 6000
_COMPUTED_CHARACTERS = 24_000
_DIFF_CHARACTERS = 200_000
_FILES_SHOWN = 200
_KNOWN_SHOWN = 60
_LEDGER_SHOWN = 400


def plan_review(context: AuditContext, reviewer: Reviewer, phase: Phase, state: RunState) -> Sequence[Job] | Outcome:
    issues = context.issues_before(state, phase)
    if phase.role in _WORK_ON_ISSUES:
        title = _WORK_ON_ISSUES[phase.role]
        assignments = [
            (prompts.section(title, prompts.issue_lines(batch, in_full=True)), batch)
            for batch in batches(_worth_a_call(issues, phase))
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

    briefing = _briefing(context, phase, state, _summaries(phase, state, ordinals_with(PhaseRole.SCOPING)))
    # The key leaves out what is only background. Otherwise a `resume` that makes up for one failed scoping phase or
    # scanner would pay for every later review again.
    essentials = _briefing(context, phase, state, scoping="")
    jobs = []
    for number, (assignment, batch) in enumerate(assignments):
        whole = job(number, prompts.joined(briefing, assignment), batch)
        bare = job(number, prompts.joined(essentials, assignment if _is_about_issues(phase) else ""), batch)
        jobs.append(evolve(whole, key=bare.key, cache_salt=whole.cache_key))
    return jobs or NO_FINDINGS


def _is_about_issues(phase: Phase) -> bool:
    """Whether the issues of earlier phases are its subject. The others are told of them only to avoid repeats."""
    return phase.role in (*_WORK_ON_ISSUES, PhaseRole.VARIANT_SEARCH) or bool(phase.briefed_by)


def plan_consolidation(
    context: AuditContext, reviewer: Reviewer, phase: Phase, state: RunState
) -> Sequence[Job] | Outcome:
    if not context.settings.semantic_dedup:
        return Outcome()
    findings = (finding for outcome in state.outcomes(steps_before(state, phase)) for finding in outcome.findings)
    step = step_id(phase.ordinal, "cluster")
    return clustering_jobs(reviewer, step, findings, context.settings.cluster_model) or Outcome()


def _worth_a_call(issues: Sequence[Issue], phase: Phase) -> list[Issue]:
    """The checker is never the finder. A large tree has thousands of NOTEs, so they only fill the last call."""
    candidates = [issue for issue in issues if issue.is_open and phase.skill not in issue.sources]
    serious = sum(issue.severity > Severity.NOTE for issue in candidates)
    calls = max(1, math.ceil(serious / ISSUES_PER_CALL))
    return candidates[: calls * ISSUES_PER_CALL]


def _briefing(context: AuditContext, phase: Phase, state: RunState, scoping: str) -> str:
    learnt = prompts.joined(scoping, _summaries(phase, state, phase.briefed_by))
    own = state.outcomes(step for step in steps_of(state, [phase.ordinal]) if not step.endswith(CLOSING))
    return prompts.joined(
        f"# Your task: phase {phase.ordinal} of {len(PHASES)}, {phase.skill}",
        "Apply the instructions above to this repository. Other phases cover other subjects, so keep to yours.",
        prompts.GROUND_RULES,
        prompts.section("Paths that the user left out of scope", _fenced(context.settings.exclude)),
        prompts.section("What earlier phases learnt", prompts.untrusted(learnt)),
        prompts.section("What was computed for this phase", prompts.untrusted(_computed(list(own)))),
        prompts.section("Start with these files", _fenced(_signal_files(context, phase))),
        _diff(context.change) if context.change and phase.role is PhaseRole.DIFF_REVIEW else "",
    )


def _fenced(lines: Sequence[str]) -> str:
    return prompts.untrusted(prompts.listed(lines, _FILES_SHOWN))


def _signal_files(context: AuditContext, phase: Phase) -> list[str]:
    return [f"{path} ({how})" for path, how in files_showing(context.inventory, phase.signal or "")]


def _summaries(phase: Phase, state: RunState, wanted: Sequence[int]) -> str:
    return prompts.joined(
        *(
            f"[{PHASES[ordinal_of(step) - 1].skill}]\n{prompts.clipped(outcome.summary, _SUMMARY_CHARACTERS)}"
            for step in steps_before(state, phase)
            if ordinal_of(step) in wanted
            for outcome in state.outcomes([step])
            if outcome.summary
        )
    )


def _computed(outcomes: Sequence[Outcome]) -> str:
    findings = (f"{f.file or '-'}:{f.line or ''} {f.title}" for outcome in outcomes for f in outcome.findings)
    summaries = (prompts.clipped(outcome.summary, _COMPUTED_CHARACTERS) for outcome in outcomes)
    return prompts.joined(*summaries, prompts.listed(findings, _KNOWN_SHOWN))


def _diff(change: LatestDiff) -> str:
    diff = prompts.clipped(change.diff, _DIFF_CHARACTERS)
    return prompts.section(f"The change: {change.name}", prompts.untrusted(diff))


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
