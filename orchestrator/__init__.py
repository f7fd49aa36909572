"""Sandboxed, resumable code audits and adversarial review panels, reduced to one ledger."""

# The hooks import this package on every tool call of a coding agent, so nothing is imported here eagerly.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.api import resume, run_audit
    from orchestrator.reports.model import Report
    from sandbox.errors import UsageError

__version__ = "0.1.0"
__all__ = ["Report", "UsageError", "resume", "run_audit"]

_HOMES = {
    "Report": "orchestrator.reports.model",
    "UsageError": "sandbox.errors",
    "resume": "orchestrator.api",
    "run_audit": "orchestrator.api",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import importlib

    return getattr(importlib.import_module(_HOMES[name]), name)
