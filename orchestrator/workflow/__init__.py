"""Bounded phases: declare a small piece of work, prove it, have it reviewed, close it.

`record` is the phase, `machine` its transition table, and `store` and `journal` its files. `project` compares it with
the disk. The commands are in `declaration`, `amending`, `steps`, `proof`, `reviewing`, `closing`, `recovery` and
`progress`.
"""

# The hooks import `paths` on every tool call of a coding agent, so nothing is imported here eagerly.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.workflow.reviewers import get_reviewer

__all__ = ["get_reviewer"]


def __getattr__(name: str) -> object:
    if name != "get_reviewer":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from orchestrator.workflow.reviewers import get_reviewer

    return get_reviewer
