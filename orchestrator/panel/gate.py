"""The human gate between two epochs, as a library caller sees it."""

from collections.abc import Awaitable, Callable, Mapping

from attrs import field, frozen

from orchestrator.engine.host import call_back
from orchestrator.ledger.issue import Issue
from orchestrator.reports.model import ReviewerResult
from orchestrator.settings.table import Settings
from sandbox.base.errors import UsageError
from workers.contract import plugins
from workers.contract.outcome import Usage


@frozen(kw_only=True)
class Checkpoint:
    """What a gate is shown when an epoch has ended and another would follow."""

    epoch: int
    issues: tuple[Issue, ...]
    """The open ones, worst first."""
    reviewers: tuple[ReviewerResult, ...]
    usage: Usage


@frozen(kw_only=True)
class Decision:
    """A gate's answer. The default goes on to the next epoch."""

    stop: bool = False
    dismiss: Mapping[str, str] = field(factory=dict)
    """The reason for each, by issue id."""
    guidance: str = ""
    """Given to the reviewers of every later epoch."""


Gate = Callable[[Checkpoint], Decision | bool | Awaitable[Decision | bool | None] | None]
"""True and None go on, and False stops."""


def gate_for(settings: Settings, given: Gate | None) -> Gate | None:
    if given is not None and not callable(given):
        raise UsageError(f"the gate {given!r:.80} cannot be called; pass a function that takes a Checkpoint")
    named: Gate | None = plugins.load("gate", settings.gate) if settings.gate else None
    return None if settings.no_input else named or given


async def consult(gate: Gate, checkpoint: Checkpoint) -> Decision:
    """The gate's answer as a `Decision`. Raises UsageError for one that cannot be followed."""
    answer = await call_back(gate, checkpoint)
    if answer is None or isinstance(answer, bool):
        return Decision(stop=answer is False)
    if not isinstance(answer, Decision):
        raise UsageError(f"the gate returned {answer!r:.80}; return an orchestrator.Decision, True or False")
    if not isinstance(answer.dismiss, Mapping) or not isinstance(answer.guidance, str):
        raise UsageError(f"the gate returned {answer!r:.200}; make `dismiss` a dict of reasons and `guidance` text")
    for issue_id, reason in answer.dismiss.items():
        if all(issue.id != issue_id for issue in checkpoint.issues):
            raise UsageError(f"the gate dismissed {issue_id!r}, which is no open issue; use an id of the checkpoint")
        if not isinstance(reason, str) or not reason.strip():
            raise UsageError(f"the gate dismissed {issue_id} without a reason; give one")
    return answer
