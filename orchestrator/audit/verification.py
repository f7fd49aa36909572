"""Each issue above NOTE is ruled on once, by the first checker that comes after it and did not raise it.

Phases 30, 31 and 69 check what is known by their turn. The adjudicator checks what was found after 31 before fixes are
written for it, and at the very end what was found after 69.
"""

from collections.abc import Collection, Sequence
from functools import partial

from attrs import evolve, frozen

from orchestrator.audit.briefing import briefing, opening
from orchestrator.audit.context import AuditContext
from orchestrator.audit.gates import NO_FINDINGS
from orchestrator.audit.history import SecretHistory
from orchestrator.audit.mapping import MapSteps
from orchestrator.audit.step_ids import LATE_CHECK, step_id, steps_before
from orchestrator.engine.state import RunState
from orchestrator.ledger.issue import Issue
from orchestrator.review import prompts, verification
from orchestrator.review.reuse import cited_files, reusable
from orchestrator.review.reviewer import ADJUDICATOR, Reviewer, batches, keyed_by
from skills_index.catalogue import Phase, PhaseRole
from workers.agents.contract import Request, Role
from workers.contract.code_map import CodeMap
from workers.contract.job import Job
from workers.contract.outcome import Outcome, Status
from workers.contract.records import digest


@frozen
class _Asked:
    """The keys of the findings that were put to a checker, whether or not it ruled on them."""

    asked: tuple[str, ...] = ()


def plan_check(
    context: AuditContext, reviewer: Reviewer, phase: Phase, mapped: MapSteps | None, state: RunState
) -> Sequence[Job] | Outcome:
    request = Request(Role.PHASE, phase.skill, context.skills[phase.skill].body, "")
    check = _Check(context, reviewer, phase, step_id(phase.ordinal, "review"), request, mapped)
    return check.jobs(state, steps_before(state, phase), asks_again=phase.role is PhaseRole.RETEST) or NO_FINDINGS


def plan_late_check(
    context: AuditContext,
    reviewer: Reviewer,
    checker: Phase,
    ordinal: int,
    steps: Sequence[str],
    mapped: MapSteps | None,
    state: RunState,
) -> list[Job]:
    """The adjudicator follows the skill of the `checker`, which the user may have replaced."""
    request = Request(Role.ADJUDICATOR, ADJUDICATOR, context.skills[checker.skill].body, "")
    check = _Check(context, reviewer, checker, step_id(ordinal, LATE_CHECK), request, mapped)
    # Its verdict and summary are not those of the phase in which it runs.
    return [job.amended(partial(evolve, approved=None, summary="")) for job in check.jobs(state, steps)]


@frozen
class _Check:
    context: AuditContext
    reviewer: Reviewer
    phase: Phase
    name: str
    request: Request
    mapped: MapSteps | None

    def jobs(self, state: RunState, steps: Sequence[str], *, asks_again: bool = False) -> list[Job]:
        """With `asks_again`, also for the issues that an earlier checker passed over in silence."""
        issues, outcomes = self.context.issues_in(state, steps), list(state.outcomes(steps))
        checked = {key for outcome in outcomes for key in outcome.rulings}
        if not asks_again:
            checked.update(key for outcome in outcomes for key in outcome.attached(_Asked).asked)
        groups = list(batches([issue for issue in issues if self._is_due(issue, checked)]))
        if not groups:
            return []
        others = verification.other_issues(issues, groups)
        told = prompts.joined(opening(self.context, self.phase, state), briefing(self.context, self.phase, state))
        shared = prompts.joined(told, verification.index(others))
        code_map = self.mapped.code_map(state) if self.mapped else {}
        return [self._job(number, shared, batch, others, code_map) for number, batch in enumerate(groups)]

    def _is_due(self, issue: Issue, checked: Collection[str]) -> bool:
        """A later finding reopens the question only if it revives a closed issue or rates it higher."""
        if not issue.is_open or issue.severity < verification.least_verified(self.context.settings.fail_on):
            return False
        if issue.sources == (SecretHistory.name,) and issue.line is None:
            # A checker sees today's files, and would refute every secret that was deleted.
            return False
        standing = (each for each in issue.findings if each.state is issue.state and each.rating >= issue.severity)
        return self.request.worker not in issue.sources and not any(each.key in checked for each in standing)

    def _job(self, number: int, shared: str, batch: Sequence[Issue], others: Sequence[Issue], code_map: CodeMap) -> Job:
        claims = verification.claims(self.reviewer.target, batch, "Rule on each of these issues")
        job = partial(
            Reviewer.job,
            job_id=f"{self.name}.{number}",
            skill=self.context.staged_skill(self.phase),
            issues=prompts.keys_by_id(batch),
            report=str(number) if number else None,
        )
        request = evolve(self.request, task=prompts.joined(shared, claims), shared=shared)
        whole = job(self.reviewer, request=request, other_issues=prompts.keys_by_id(others))
        question = evolve(self.request, task=claims)
        bare, told = job(self.reviewer, request=question), job(self.reviewer.of_any_tree, request=question).cache_key
        asked = _Asked(tuple(member.key for issue in batch for member in issue.findings))
        check = keyed_by(whole, bare).amended(
            lambda outcome: outcome.attach(asked) if outcome.status is Status.COMPLETED else outcome
        )
        cited = cited_files(each for issue in batch for each in issue.findings)
        basis = cited | _calling_files(batch, code_map)
        told = digest(told, sorted((path, self.context.hashes.get(path)) for path in basis))
        return reusable(check, told, self.context.hashes, may_read_nothing=bool(cited))


def _calling_files(issues: Sequence[Issue], code_map: CodeMap) -> set[str]:
    """A claim is often refuted by a search for its callers, which is not recorded, and a new one may make it true."""
    return {
        caller.file
        for issue in issues
        for finding in issue.findings
        if finding.file and finding.line and finding.file in code_map
        for function in code_map[finding.file].functions_at([finding.line])
        for caller in function.callers or ()
    }
