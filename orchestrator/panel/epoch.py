"""One epoch as steps for the scheduler: review and scan, cluster, settle, adjudicate."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property, partial

from attrs import evolve, field, frozen

from orchestrator.engine.plan import Breaker, Step
from orchestrator.engine.state import RunState
from orchestrator.ledger.issue import Issue
from orchestrator.ledger.ledger import build_ledger
from orchestrator.panel import briefing, context
from orchestrator.panel.closing import ClosingFacts, open_keys
from orchestrator.panel.notes import PanelSetup, epochs_of
from orchestrator.panel.personas.grants import grants_of, user_grants
from orchestrator.panel.steps import (
    PRIOR_EPOCH,
    StepKind,
    all_steps,
    findings_in,
    raised_in,
    review_step,
    step_id,
    steps_before,
    steps_in,
)
from orchestrator.panel.subject import Mode
from orchestrator.panel.surface.reading import Surface
from orchestrator.review import prompts
from orchestrator.review.clustering import clustering_jobs
from orchestrator.review.decisions import false_positives
from orchestrator.review.reviewer import ADJUDICATOR, Reviewer, batches, keyed_by
from orchestrator.review.unreviewed import is_among
from orchestrator.review.verification import least_verified, other_issues
from orchestrator.runs.ledger import is_live_ugly, ledger_of
from orchestrator.settings.table import Settings
from sandbox.base.text import some
from workers.agents.contract import Agent, Request, Role, ToolGrants
from workers.citations.allow_comments import without_allow_comment
from workers.contract.attachments import Links
from workers.contract.finding import Finding, Ruling
from workers.contract.job import Job
from workers.contract.outcome import Outcome, Reason, Status


@frozen
class ProposedRulings:
    """A persona's rulings, by `Finding.key`. Attached to its outcome."""

    motions: Mapping[str, Ruling] = field(factory=dict)
    """Journals hold them under this name."""


@frozen(kw_only=True)
class EpochPlan:
    """All that the jobs of one epoch are made from."""

    number: int
    setup: PanelSetup
    settings: Settings
    surface: Surface
    agent: Agent
    issues: Sequence[Issue]
    """The ledger as the epoch found it."""
    guidance: Sequence[str] = ()

    def steps(self, scans: Sequence[Step] = ()) -> list[Step]:
        steps = [
            Step(id=review_step(self.number, shard), plan=partial(self._plan_reviews, shard))
            for shard in range(len(self.surface.shards))
        ]
        steps += scans
        plans: dict[StepKind, Callable[[RunState], Sequence[Job] | Outcome]] = {
            StepKind.CLUSTER: self._cluster,
            StepKind.SETTLE: self._settle,
            StepKind.ADJUDICATE: self._adjudicate,
        }
        for kind, plan in plans.items():
            steps.append(Step(id=step_id(self.number, kind), needs=tuple(step.id for step in steps), plan=plan))
        return steps

    def breaker(self) -> Breaker:
        return Breaker(
            is_live=partial(is_live_ugly, all_steps),
            second_look=self._second_look,
            confirm_all=self.settings.confirm_ugly,
            keep_going=self.settings.keep_going,
        )

    def requests(self, shard: int, *, in_full: bool = True) -> list[Request]:
        """One for each persona, in the panel's order. They differ only in their instructions, which come last."""
        shared = prompts.joined(self._material(shard, in_full=in_full), briefing.ledger(self.issues))
        files = set(self.surface.shards[shard].files)
        signals = {signal for patch in self.surface.patches if patch.path in files for signal in patch.signals}
        return [
            Request(
                role=Role.PERSONA,
                worker=persona.name,
                instructions=briefing.instructions(persona, signals),
                task=shared,
                shared=shared,
                model=persona.model,
                tools=grants_of(self.settings, persona),
            )
            for persona in self.setup.personas
        ]

    def reviews(self, shard: int) -> list[Job]:
        report = f"epoch {self.number}" + (f", shard {shard + 1}" if len(self.surface.shards) > 1 else "")
        shown = prompts.keys_by_id([issue for issue in self.issues if issue.is_open][: briefing.OPEN_ISSUES_SHOWN])

        def jobs(*, in_full: bool) -> Iterator[Job]:
            for seat, request in enumerate(self.requests(shard, in_full=in_full), 1):
                job_id = self.job_id(f"{shard + 1}.{seat}-{request.worker}")
                yield self._reviewer.job(job_id, request, issues=shown, report=report)

        as_review = partial(self._as_review, shard)
        return [job.amended(as_review) for job in map(keyed_by, jobs(in_full=True), jobs(in_full=False))]

    def job_id(self, name: str) -> str:
        return f"epoch-{self.number}.{name}"

    def without_own_allowance(self, finding: Finding) -> Finding:
        """A change cannot excuse itself with an allow-comment that it adds."""
        if self.setup.subject.mode is Mode.PATHS or finding.allowed_at is None:
            return finding
        top = self.surface.tree.root
        # The citation may go by way of a link, while the diff names the file itself.
        file = os.path.relpath(os.path.realpath(top / (finding.file or "")), os.path.realpath(top))
        added = self.surface.changed_lines.get(file, ())
        return without_allow_comment(finding) if finding.allowed_at in added else finding

    @cached_property
    def _reviewer(self) -> Reviewer:
        # The adjudicator only reads: what the user withholds applies to it, and what they grant does not.
        withheld = ToolGrants(disallow=user_grants(self.settings).disallow)
        return Reviewer(
            agent=self.agent, target=self.surface.tree.root, content_key=self.surface.digest, tools=withheld
        )

    @cached_property
    def _opening(self) -> str:
        return briefing.opening(self.setup.subject, self.guidance)

    def _material(self, shard: int, *, in_full: bool) -> str:
        """Unless `in_full`, without what is only background, such as a commit message that may be reworded."""
        shown = briefing.shard(self.surface, shard, self.setup.subject.mode)
        if not in_full:
            return prompts.joined(self._opening, shown)
        before, after = context.background(self.surface), context.surroundings(self.surface, shard)
        decided = false_positives(self.settings.suppress, datetime.now(UTC).date())
        return prompts.joined(self._opening, decided, before, shown, after)

    def _plan_reviews(self, shard: int, _: RunState) -> list[Job]:
        return self.reviews(shard)

    def _as_review(self, shard: int, outcome: Outcome) -> Outcome:
        """A persona's rulings are set aside as proposals, since the ledger would apply them at once."""
        findings = tuple(map(self.without_own_allowance, outcome.findings))
        if outcome.status is Status.COMPLETED and outcome.approved is None:
            return evolve(Outcome.failed("the reply held no vote", Reason.INVALID_REPLY), findings=findings)
        if outcome.approved and (unread := self._unread(shard, outcome)):
            detail = f"it approved without reading {some(unread)}; resume to ask again"
            return evolve(Outcome.failed(detail, Reason.NOT_REVIEWED), findings=findings, summary=outcome.summary)
        return evolve(outcome, findings=findings, rulings={}).attach(ProposedRulings(outcome.rulings), Links())

    def _unread(self, shard: int, outcome: Outcome) -> list[str]:
        """By the persona's own word. Nobody is expected to read a lock file that was summarised."""
        named = [omission.file for omission in outcome.omitted]
        summarised = {patch.path for patch in self.surface.patches if patch.summary}
        return [path for path in self.surface.shards[shard].files if path not in summarised and is_among(path, named)]

    def _cluster(self, state: RunState) -> list[Job]:
        if not self.settings.semantic_dedup:
            return []
        findings = findings_in(state, steps_before(state, self.number, StepKind.CLUSTER))
        return clustering_jobs(self._reviewer, self.job_id("cluster"), findings, self.settings.cluster_model)

    def _settle(self, state: RunState) -> Outcome:
        facts = self._closing_facts(state)
        settled = ((issue, facts.settlement(issue)) for issue in self._open_before(state, StepKind.SETTLE))
        return Outcome(rulings={key: ruling for issue, ruling in settled if ruling for key in open_keys(issue)})

    def _adjudicate(self, state: RunState) -> list[Job]:
        facts = self._closing_facts(state)
        issues = self._open_before(state, StepKind.ADJUDICATE)
        disputed = list(filter(facts.needs_adjudicator, issues))
        proposals = {issue.id: facts.proposals_on(issue) for issue in disputed}
        groups = list(batches(disputed))
        others = other_issues(issues, groups)
        return [
            self._adjudication(self.job_id(f"{ADJUDICATOR}.{number}"), batch, proposals, others)
            for number, batch in enumerate(groups, 1)
        ]

    def _second_look(self, finder: Job, findings: Sequence[Finding]) -> Job:
        return self._adjudication(f"{finder.id}.{ADJUDICATOR}", build_ledger(findings).issues, {}, ())

    def _adjudication(
        self, job_id: str, issues: Sequence[Issue], proposals: dict[str, list[Ruling]], others: Sequence[Issue]
    ) -> Job:
        evidence = prompts.joined(
            f"This is epoch {self.number}.", briefing.for_adjudicator(self.surface, issues, proposals)
        )
        job = partial(self._reviewer.adjudication, job_id, issues, evidence=evidence, others=others)
        shared = self._material(0, in_full=True) if briefing.is_small(self.surface) else self._opening
        return keyed_by(job(shared=shared), job(shared=self._opening)).amended(partial(evolve, findings=()))

    def _open_before(self, state: RunState, kind: StepKind) -> list[Issue]:
        issues = ledger_of(state, steps_before(state, self.number, kind)).issues
        return [issue for issue in issues if issue.is_open]

    def _closing_facts(self, state: RunState) -> ClosingFacts:
        proposals = defaultdict(list)
        for outcome in state.outcomes(steps_in(state, self.number, StepKind.REVIEW)):
            for key, proposal in outcome.attached(ProposedRulings).motions.items():
                proposals[key].append(proposal)
        gates = [step for earlier in range(self.number) for step in steps_in(state, earlier, StepKind.GATE)]
        return ClosingFacts(
            panel_size=len(self.setup.personas),
            raised=raised_in(state, self.number),
            proposals=proposals,
            current=self._current_rulings(state),
            dismissed={key: ruling for gate in state.outcomes(gates) for key, ruling in gate.rulings.items()},
            prior=raised_in(state, PRIOR_EPOCH),
            threshold=least_verified(self.settings.fail_on),
        )

    def _current_rulings(self, state: RunState) -> dict[str, Ruling]:
        """Those made on this very surface: in earlier epochs, and by a second look during this one's reviews."""
        rulings: dict[str, Ruling] = {}
        for epoch in epochs_of(state)[: self.number]:
            if epoch.digest != self.surface.digest:
                continue
            kinds = list(StepKind) if epoch.number < self.number else [StepKind.REVIEW]
            for outcome in state.outcomes(steps_in(state, epoch.number, *kinds)):
                for key, ruling in outcome.rulings.items():
                    rulings[key] = ruling.after(rulings.get(key))
        return rulings
