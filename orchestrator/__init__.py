"""Sandboxed, resumable code audits and adversarial review panels, reduced to one ledger."""

# The hooks import this package on every tool call of a coding agent, so nothing is imported here eagerly, not even
# `typing`. Type checkers go by the name of this constant.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator import events, plugins, sync
    from orchestrator.api import resume, run_audit, run_batch, run_panel
    from orchestrator.ledger.issue import Issue
    from orchestrator.panel.gate import Checkpoint, Decision
    from orchestrator.reports.model import Verdict
    from orchestrator.reports.report import Report
    from orchestrator.workflow.reviewers import get_reviewer
    from sandbox.base.errors import UsageError
    from workers.contract.finding import Severity

__version__ = "0.1.0"
__all__ = [
    "Checkpoint",
    "Decision",
    "Issue",
    "Report",
    "Severity",
    "UsageError",
    "Verdict",
    "events",
    "get_reviewer",
    "plugins",
    "resume",
    "run_audit",
    "run_batch",
    "run_panel",
    "sync",
]

_SUBMODULES = ("events", "plugins", "sync")
_DEFINED_IN = {
    "Checkpoint": "orchestrator.panel.gate",
    "Decision": "orchestrator.panel.gate",
    "Issue": "orchestrator.ledger.issue",
    "Report": "orchestrator.reports.report",
    "Severity": "workers.contract.finding",
    "UsageError": "sandbox.base.errors",
    "Verdict": "orchestrator.reports.model",
    "get_reviewer": "orchestrator.workflow.reviewers",
    "resume": "orchestrator.api",
    "run_audit": "orchestrator.api",
    "run_batch": "orchestrator.api",
    "run_panel": "orchestrator.api",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import importlib

    if name in _SUBMODULES:
        return importlib.import_module(f"{__name__}.{name}")
    return getattr(importlib.import_module(_DEFINED_IN[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
