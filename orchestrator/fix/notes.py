"""What a fix keeps in its journal."""

from attrs import frozen

from orchestrator.engine.state import RunState
from orchestrator.fix.patch import Changes
from orchestrator.ledger.issue import Issue
from orchestrator.reports.model import FixResult
from sandbox.base.errors import UsageError

VERSION = 1
ORDER = "fix_order"
APPLY = "apply"
"""The ids of the issues whose patches are still to be applied."""
APPLIED = "applied"
"""The ids for which that is done, if they had a patch."""
REFUSAL = "apply_refusal"
"""Why the last `--apply` wrote nothing."""


@frozen(kw_only=True)
class Order:
    version: int
    source: str
    """The id of the run that found the issues."""
    issues: tuple[Issue, ...]


@frozen(kw_only=True)
class Decision:
    result: FixResult
    changes: Changes = ()
    """Empty unless they may be applied."""
    tree: str = ""
    """The hash of the tree in which they were checked."""
    gone: tuple[str, ...] = ()
    """The ids of the scanners' issues that they remove."""


def order_of(state: RunState) -> Order:
    order = state.note(ORDER, Order)
    if order is None or order.version > VERSION:
        raise UsageError(f"{state.start.run_id} was written by a later version; upgrade orchestrate")
    return order


def decision_topic(issue_id: str) -> str:
    return f"fix.{issue_id}"


def decision_of(state: RunState, issue_id: str) -> Decision | None:
    return state.note(decision_topic(issue_id), Decision)
