"""Sandboxed, resumable code audits and adversarial review panels, reduced to one ledger."""

# The hooks import this package on every tool call of a coding agent, so nothing is imported here eagerly that Python
# has not loaded already, not even `typing`.
import os
import sys

# Type checkers go by the name of this constant.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec

    from orchestrator import events, plugins, sync
    from orchestrator.api import resume, run_audit, run_batch, run_panel
    from orchestrator.ledger.issue import Issue
    from orchestrator.panel.gate import Checkpoint, Decision
    from orchestrator.reports.model import Verdict
    from orchestrator.reports.report import Report
    from orchestrator.workflow.reviewers import get_reviewer
    from sandbox.base.errors import UsageError
    from workers.contract.finding import Severity

__version__ = "0.2.0"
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


class _NameClashes:
    """Keeps a project's own `workers` or `sandbox` package from being imported, and so run, in place of ours.

    Where there is such a clash, this is a finder that refuses our modules with one error. The two commands
    have their process to themselves, so they `resolve` the clash instead.
    """

    _NAMES = ("sandbox", "workers", "skills_index")
    _COMMANDS = ("__main__", "cli", "hooks", "hooks.__main__", "hooks.main")

    def __init__(self) -> None:
        self._home = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))  # noqa: PTH120 - slow to import
        self._clashes = {name: place for name in self._NAMES if (place := self._other_place(name))}
        if self._clashes:
            sys.meta_path.insert(0, self)

    def _other_place(self, name: str) -> str | None:
        """Where `import name` would lead, if not to our package. Looking for a top-level module imports nothing."""
        specs = (finder.find_spec(name, None) for finder in sys.meta_path if hasattr(finder, "find_spec"))
        spec = getattr(sys.modules[name], "__spec__", None) if name in sys.modules else next(filter(None, specs), None)
        place = spec.origin if spec and spec.origin else "a module without a file"
        return None if os.path.realpath(place) == os.path.realpath(self._own_file(name)) else place

    def _own_file(self, name: str) -> str:
        return f"{self._home}/{name}/__init__.py"

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        package, _, module = fullname.partition(".")
        if package != __name__ or module in self._COMMANDS:
            return None
        # The policy needs none of the three packages, and Multidim only `sandbox`.
        if (part := module.partition(".")[0]) == "policy" or (part == "multidim" and "sandbox" not in self._clashes):
            return None
        name, place = next(iter(self._clashes.items()))
        raise ImportError(
            f"orchestrate needs its own package `{name}`, but here that name means {place}. Run the `orchestrate` "
            "command in a subprocess, or keep that module off sys.path (`python -P` leaves out the script's folder)."
        )

    def resolve(self) -> None:
        """The working folder may be the target, which must supply none of our packages and none of our libraries."""
        try:
            here = os.path.realpath(os.curdir)
        except OSError:
            here = self._home
        if here != self._home:
            # `python -m` puts the working folder first. PYTHONPATH is the user's own word, so its folders only go last.
            if not sys.flags.safe_path and sys.path and os.path.realpath(sys.path[0]) == here:
                del sys.path[0]
            given = {os.path.realpath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep)}
            inside = {folder for folder in given - {self._home} if f"{folder}/".startswith(f"{here}/")}
            sys.path.sort(key=lambda entry: os.path.realpath(entry) in inside)
        if self._clashes:
            import importlib.util

            sys.meta_path.remove(self)
            for name in self._clashes:
                if spec := importlib.util.spec_from_file_location(name, self._own_file(name)):
                    # Each `__init__.py` is only a docstring, so there is nothing to execute.
                    sys.modules[name] = importlib.util.module_from_spec(spec)
            self._clashes = {}


_name_clashes = _NameClashes()
