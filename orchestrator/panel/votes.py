"""Who reviewed what in an epoch, and how they voted."""

from collections.abc import Iterable, Iterator

from orchestrator.engine.state import RunState
from orchestrator.panel.notes import Epoch, setup_of
from orchestrator.panel.steps import review_step
from orchestrator.reports.model import Coverage, ReviewerResult
from orchestrator.review.unreviewed import left_out
from orchestrator.runs.report_fields import pending_reason
from workers.contract.outcome import Omission, OmissionReason, Outcome, Status

YES = "YES"
NO = "NO"

_WORST_FIRST = (Status.FAILED, Status.PENDING, Status.COMPLETED)


def reviewers_of(state: RunState, epoch: Epoch) -> list[ReviewerResult]:
    """A persona votes only if it reviewed every shard, and YES only if it approved them all."""
    pending = Outcome(status=Status.PENDING, reason=pending_reason(state))
    shards = list(_outcomes_by_persona(state, epoch))
    return [
        _result(epoch, persona.name, [shard.get(persona.name, pending) for shard in shards])
        for persona in setup_of(state).personas
    ]


def _result(epoch: Epoch, persona: str, outcomes: Iterable[Outcome]) -> ReviewerResult:
    worst = min(outcomes, key=lambda outcome: (_WORST_FIRST.index(outcome.status), bool(outcome.approved)))
    vote = YES if worst.approved else NO
    return ReviewerResult(
        epoch=epoch.number,
        persona=persona,
        status=worst.status,
        reason=worst.reason,
        vote=vote if worst.status is Status.COMPLETED else None,
        detail=worst.detail,
        summary=worst.summary,
    )


def coverage_of(state: RunState, epoch: Epoch) -> Coverage:
    """A file is reviewed when each shard that holds a piece of it has been, by somebody."""
    unreviewed: set[str] = set()
    names = [persona.name for persona in setup_of(state).personas]
    for files, outcomes in zip(epoch.shards, _outcomes_by_persona(state, epoch), strict=True):
        done = [outcomes[name] for name in names if name in outcomes and outcomes[name].status is Status.COMPLETED]
        unreviewed.update(set(files).intersection(*(left_out(outcome, files, epoch.files) for outcome in done)))
    omitted = [*epoch.omitted, *(Omission(file=file, reason=OmissionReason.UNREVIEWED) for file in unreviewed)]
    return Coverage(
        files=tuple(sorted(epoch.files - unreviewed)),
        omitted=tuple(sorted(omitted, key=lambda omission: omission.file)),
    )


def _outcomes_by_persona(state: RunState, epoch: Epoch) -> Iterator[dict[str, Outcome]]:
    for shard in range(len(epoch.shards)):
        yield {result.source: result.outcome for result in state.finished(review_step(epoch.number, shard))}
