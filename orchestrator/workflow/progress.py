"""Where a phase stands: the gates that are unmet, and the next step."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from orchestrator.workflow import store
from orchestrator.workflow.machine import Gate, Unmet, unmet_gates
from orchestrator.workflow.project import ProjectState
from orchestrator.workflow.record import Phase
from sandbox.base.text import some

_MOST_NAMED = 8
_AMEND = "amend --files PATHS"
_INIT = "init --objective TEXT --files PATHS --proof COMMAND"


class Status(NamedTuple):
    phase: Phase | None
    unmet: Sequence[Unmet]
    """Empty when no phase is open, or when it is ready to close. `str()` of each gives its reason and its remedy."""
    next_step: str
    """A subcommand of `orchestrate phase`, with its flags."""

    @property
    def easiest_step(self) -> str:
        return (self.unmet[0].shortcut if self.unmet else None) or self.next_step


def status(root: str | Path) -> Status:
    """Writes nothing and takes no lock."""
    root = Path(root)
    phase = store.load(root)
    if phase is None or not phase.active:
        return Status(phase, (), "rebuild" if store.is_lost(root) else _INIT)
    project = ProjectState(root, phase)
    unmet = [*unmet_gates(project.phase, project.content), *unmet_on_disk(project)]
    close = "close --lesson TEXT" + (" --commit-sha HEAD" if project.repository else "")
    return Status(project.phase, unmet, unmet[0].step if unmet else close)


def unmet_on_disk(project: ProjectState, commit: str | None = None) -> list[Unmet]:
    """The scope and analysis gates. `commit` is a tip whose history must keep to the scope, as that of HEAD must."""
    unmet = []
    if strays := project.stray_commits(commit):
        reason = f"commits since init touch files outside files_allowed: {listed(strays)}"
        unmet.append(Unmet(Gate.SCOPE, f"{reason}; take them out of those commits, or add them", _AMEND))
    elif strays := project.stray_changes():
        reason = f"files outside files_allowed changed since init: {listed(strays)}"
        unmet.append(Unmet(Gate.SCOPE, f"{reason}; add them with `{_AMEND}`, or undo that", "prove"))
    if project.phase.analysis_required:
        # Multidim needs attrs, which is too slow to import for every hook that asks for the status.
        from orchestrator.workflow.analysis import analysis_problem

        if problem := analysis_problem(project.root, project.phase):
            unmet.append(Unmet(Gate.ANALYSIS, problem, "prepare-analysis --subject TEXT --level N"))
    return unmet


def listed(paths: Sequence[str]) -> str:
    return some(paths, _MOST_NAMED)
