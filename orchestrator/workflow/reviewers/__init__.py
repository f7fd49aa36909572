"""Independent reviewers of a phase. A new one is a subclass of `Reviewer` and one line here."""

from typing import Any

from orchestrator.workflow.reviewers.cloud import CloudReviewer
from orchestrator.workflow.reviewers.contract import Reviewer
from orchestrator.workflow.reviewers.local import LocalReviewer
from orchestrator.workflow.reviewers.panel import PanelReviewer
from sandbox.base.errors import UsageError

REVIEWERS: dict[str, type[Reviewer]] = {
    reviewer.name: reviewer for reviewer in (LocalReviewer, CloudReviewer, PanelReviewer)
}


def get_reviewer(name: str = "local", **options: Any) -> Reviewer:
    """`options` mirror the flags of `phase review`. `cloud` also takes `sender`, a function from prompt to reply."""
    if name not in REVIEWERS:
        raise UsageError(f"there is no reviewer {name!r}; choose from {', '.join(REVIEWERS)}")
    return REVIEWERS[name](**options)
