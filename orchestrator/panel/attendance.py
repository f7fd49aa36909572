"""Who reviewed what in an epoch, and how they voted."""

from collections.abc import Iterator

from orchestrator import tally
from orchestrator.engine.state import RunState
from orchestrator.panel import minutes
from orchestrator.panel.minutes import Epoch
from orchestrator.reports.model import Coverage, ReviewerResult
from workers.outcome import Omission, OmissionReason, Outcome, Status

_WORST_FIRST = (Status.FAILED, Status.PENDING, Status.COMPLETED)


def reviewers_of(state: RunState, epoch: Epoch) -> list[ReviewerResult]:
    """A persona votes only if it reviewed every shard, and YES only if it approved them all."""
    pending = Outcome(status=Status.PENDING, reason=tally.pending_reason(state))
    shards = list(_outcomes_by_persona(state, epoch))
    results = []
    for persona in minutes.charter_of(state).personas:
        outcomes = [shard.get(persona.name, pending) for shard in shards]
        telling = min(outcomes, key=lambda outcome: (_WORST_FIRST.index(outcome.status), bool(outcome.approved)))
        vote = "YES" if telling.approved else "NO"
        results.append(
            ReviewerResult(
                epoch=epoch.number,
                persona=persona.name,
                status=telling.status,
                reason=telling.reason,
                vote=vote if telling.status is Status.COMPLETED else None,
                detail=telling.detail,
                summary=telling.summary,
            )
        )
    return results


def coverage_of(state: RunState, epoch: Epoch) -> Coverage:
    """A file is reviewed when each shard that holds a piece of it has been, by somebody."""
    unreviewed: set[str] = set()
    names = [persona.name for persona in minutes.charter_of(state).personas]
    for files, outcomes in zip(epoch.shards, _outcomes_by_persona(state, epoch), strict=True):
        if not any(name in outcomes and outcomes[name].status is Status.COMPLETED for name in names):
            unreviewed.update(files)
    omitted = [*epoch.omitted, *(Omission(file=file, reason=OmissionReason.UNREVIEWED) for file in unreviewed)]
    return Coverage(
        files=tuple(sorted({file for files in epoch.shards for file in files} - unreviewed)),
        omitted=tuple(sorted(omitted, key=lambda omission: omission.file)),
    )


def _outcomes_by_persona(state: RunState, epoch: Epoch) -> Iterator[dict[str, Outcome]]:
    for shard in range(len(epoch.shards)):
        yield {result.source: result.outcome for result in state.finished(minutes.review_step(epoch.number, shard))}
