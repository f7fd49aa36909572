"""`--semantic-dedup`: a model decides the pairs of findings that the reducer could not."""

import json
from collections.abc import Iterable, Sequence
from functools import partial

from attrs import evolve

from orchestrator.engine.plan import Step
from orchestrator.engine.store import Store
from orchestrator.ledger.reducer import doubtful_pairs
from orchestrator.review import prompts
from orchestrator.review.reviewer import Reviewer
from orchestrator.review.setup import agent_for, budget_limits, ready_agent
from orchestrator.runs.session import Extensions, open_session
from orchestrator.settings.table import Settings
from sandbox.base.text import counted
from workers.agents.contract import Request, Role
from workers.contract.attachments import DuplicateGroups, Links
from workers.contract.finding import Finding
from workers.contract.job import Job
from workers.contract.outcome import Outcome, Status, Usage

MAX_PAIRS = 200
_PAIRS_PER_CALL = 50
_EVIDENCE_CHARACTERS = 400

_INSTRUCTIONS = """\
Below are findings from a code review, and the pairs of them that may be duplicates. Group the findings that describe
one and the same fault, so that a single change to the code would answer them all. Different words for one fault are
the same, and so are a cause in one file and its effect in another. The same kind of fault in two places is not, and
neither are two faults that happen to share a line.

A wrong merge hides a bug, so leave a finding alone when you cannot tell. Whether it is true is not the question."""

_Pairs = Sequence[tuple[str, str]]

_STEP = "cluster"


def clustering_jobs(reviewer: Reviewer, step: str, findings: Iterable[Finding], model: str | None) -> list[Job]:
    """Their outcomes carry `Links`."""
    pairs = doubtful_pairs(findings, MAX_PAIRS)
    return [
        _job(reviewer, f"{step}.{number}", pairs[start : start + _PAIRS_PER_CALL], model)
        for number, start in enumerate(range(0, len(pairs), _PAIRS_PER_CALL))
    ]


def failure_notice(cause: str) -> str:
    return f"Semantic dedup failed ({cause}); the deterministic result stands."


def _job(reviewer: Reviewer, job_id: str, pairs: Sequence[tuple[Finding, Finding]], model: str | None) -> Job:
    findings = {finding.key: finding for pair in pairs for finding in pair}
    keys = [(one.key, other.key) for one, other in pairs]
    task = prompts.joined(
        prompts.section("Findings", prompts.untrusted("\n".join(map(_described, findings.values())))),
        prompts.section("Pairs", "\n".join(map(" ".join, keys))),
    )
    job = reviewer.job(job_id, Request(Role.CLUSTER, "cluster", _INSTRUCTIONS, task, model))
    return evolve(job.amended(partial(_links, keys)), on_failure=_fallback)


def _described(finding: Finding) -> str:
    evidence = prompts.clipped(finding.evidence or "", _EVIDENCE_CHARACTERS)
    fields = {"id": finding.key, "title": finding.title, "file": finding.file, "line": finding.line, "why": evidence}
    return json.dumps({name: value for name, value in fields.items() if value})


def _links(pairs: _Pairs, answer: Outcome) -> Outcome:
    if answer.status is not Status.COMPLETED:
        return answer
    group_of = _group_numbers(answer.attached(DuplicateGroups).groups)
    links = tuple((one, other) for one, other in pairs if one in group_of and group_of[one] == group_of.get(other))
    told = f"Semantic dedup: the model joined {len(links)} of {counted(len(pairs), 'doubtful pair')}."
    return Outcome(notices=(*answer.notices, told)).attach(Links(links))


def _group_numbers(groups: Iterable[Iterable[str]]) -> dict[str, int]:
    """A finding that is named twice stays in its first group. One that is left out stays alone."""
    group_of: dict[str, int] = {}
    for number, group in enumerate(groups):
        for key in group:
            group_of.setdefault(key, number)
    return group_of


def _fallback(failure: Outcome) -> Outcome:
    notice = failure_notice(f"{failure.reason}: {failure.detail}")
    return Outcome(status=Status.DEGRADED, reason=failure.reason, detail=failure.detail, notices=(notice,))


async def cluster_findings(
    findings: Sequence[Finding], settings: Settings, store: Store
) -> tuple[list[Outcome], Usage]:
    """Outcomes with `links` and notices, and what they cost. Answers are cached, so none is paid for twice."""
    agent = agent_for(settings, Extensions())
    async with open_session(store, settings, None) as session:
        empty_tree = session.pool.scratch.new_stage().work
        with session.unstored_attempt("merge", settings, budget_limits(settings, agent)) as engine:
            if agent and await ready_agent(engine, agent, settings, empty_tree):
                reviewer = Reviewer(agent=agent, target=empty_tree, content_key="")
                jobs = clustering_jobs(reviewer, _STEP, findings, settings.cluster_model)
                await engine.execute([Step(id=_STEP, plan=lambda _: jobs)])
    run = engine.run
    outcomes = list(run.state.outcomes([_STEP]))
    if run.state.stop:
        outcomes.append(Outcome(notices=(failure_notice(run.state.stop_detail),)))
    return outcomes, run.state.usage
