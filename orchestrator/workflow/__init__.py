"""Bounded phases: declare a small piece of work, prove it, have it reviewed, close it.

`approve`, `status` and `stray_changes` block, take the project's root as text or a path, raise
`sandbox.errors.UsageError` when they cannot answer, and import neither attrs nor an event loop.
"""

# The hooks import `glance` and `scope` on every tool call of a coding agent, so nothing is imported here eagerly.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.workflow.progress import status as status
    from orchestrator.workflow.progress import stray_changes as stray_changes
    from orchestrator.workflow.reviewers import get_reviewer as get_reviewer
    from orchestrator.workflow.steps import approve as approve

_HOMES = {"approve": "steps", "get_reviewer": "reviewers", "status": "progress", "stray_changes": "progress"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
