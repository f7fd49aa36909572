"""`--semantic-dedup`: a model decides the pairs of findings that the reducer could not."""

import json
from collections.abc import Awaitable, Callable, Iterable
from functools import partial

from attrs import evolve

from orchestrator.ledger.ledger import doubtful_pairs
from orchestrator.review import prompts
from orchestrator.review.reviewer import Reviewer
from sandbox.text import counted
from workers.agents.contract import Request, Role
from workers.contract import Job
from workers.finding import Finding, Judgement
from workers.outcome import Outcome, Status
from workers.records import digest
from workers.workspace import Workspace

MAX_PAIRS = 200
_PAIRS_PER_CALL = 50

_INSTRUCTIONS = """\
Each line below pairs two findings from a code review. Decide for each pair whether the two describe one and the same
fault, so that a single change to the code would answer both. Different words for one fault are the same. The same kind
of fault in two places is not, and neither are two faults that happen to share a line.

Answer with one ruling for each pair's id: `confirmed` if they are the same fault, `refuted` if they are not, `unsure` if
you cannot tell. A wrong merge hides a bug, so do not guess. Whether the findings are true is not the question, and you
raise no findings of your own."""


def clustering_jobs(reviewer: Reviewer, step: str, findings: Iterable[Finding], model: str | None) -> list[Job]:
    """Their outcomes hold `links` for the ledger, which joins linked findings, so each still appears exactly once."""
    pairs = doubtful_pairs(findings, MAX_PAIRS)
    jobs = []
    for start in range(0, len(pairs), _PAIRS_PER_CALL):
        batch = {digest(one.key, other.key)[:12]: (one, other) for one, other in pairs[start : start + _PAIRS_PER_CALL]}
        lines = (json.dumps({"id": name, "a": _described(a), "b": _described(b)}) for name, (a, b) in batch.items())
        task = prompts.section("The pairs", prompts.untrusted("\n".join(lines)))
        job = reviewer.job(
            f"{step}.{len(jobs)}",
            Request(Role.CLUSTER, "cluster", _INSTRUCTIONS, task, model),
            issues={name: [f"{one.key}:{other.key}"] for name, (one, other) in batch.items()},
        )
        jobs.append(evolve(job, work=partial(_links, job.work, len(batch)), on_failure=_fallback))
    return jobs


def _described(finding: Finding) -> dict[str, object]:
    evidence = prompts.clipped(finding.evidence or "", 400)
    fields = {"title": finding.title, "file": finding.file, "line": finding.line, "evidence": evidence}
    return {name: value for name, value in fields.items() if value}


async def _links(ask: Callable[[Workspace], Awaitable[Outcome]], pairs: int, workspace: Workspace) -> Outcome:
    answer = await ask(workspace)
    if answer.status is not Status.COMPLETED:
        return answer
    links = [key.split(":") for key, ruling in answer.rulings.items() if ruling.ruling is Judgement.CONFIRMED]
    told = f"Semantic dedup: the model joined {len(links)} of {counted(pairs, 'doubtful pair')}."
    return Outcome(data={"links": sorted(links)}, notices=(*answer.notices, told))


def _fallback(failure: Outcome) -> Outcome:
    notice = f"Semantic dedup failed ({failure.reason}: {failure.detail}); the deterministic result stands."
    return Outcome(status=Status.DEGRADED, reason=failure.reason, detail=failure.detail, notices=(notice,))
