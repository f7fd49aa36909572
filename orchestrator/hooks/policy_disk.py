"""The disk as the policy sees it: with git's word on what could be brought back."""

from __future__ import annotations

import os

from orchestrator.hooks.disk import RealDisk
from orchestrator.hooks.protocol import open_phases_above
from orchestrator.hooks.shell_guard import known_variables
from orchestrator.policy.shell import analyse
from orchestrator.policy.shell.footprint import CHANGED, IGNORED, UNTRACKED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.policy import Manifest
    from orchestrator.policy.shell import Footprint

_SUBMODULE_MODE = "160000 "


def analyse_on_disk(command: str, manifest: Manifest, cwd: str, project: str = "") -> Footprint:
    variables = known_variables(project)
    return analyse(command, cwd=os.path.realpath(cwd), variables=variables, disk=_GitDisk(), manifest=manifest)


def analyse_here(command: str, manifest: Manifest) -> Footprint:
    """For `orchestrate policy`, whose `writes` are the paths as the command gives them, on any machine."""
    footprint = analyse_on_disk(command, manifest, ".")
    footprint.writes = analyse(command, manifest=manifest).writes
    return footprint


class _GitDisk(RealDisk):
    def __init__(self) -> None:
        super().__init__()
        self._listings: dict[str, tuple[set[str], dict[str, str]] | None] = {}

    def unsaved(self, path: str) -> dict[str, str] | None:
        top = self.repository(os.path.dirname(path))
        name = os.path.relpath(path, top)
        holds_history = ".git" in name.split("/") or os.path.lexists(os.path.join(path, ".git"))
        if holds_history or not os.path.lexists(os.path.join(top, ".git")):
            return None
        if top not in self._listings:
            self._listings[top] = _listing(top)
        if (listing := self._listings[top]) is None:
            return None
        tracked, unsaved = listing
        if not os.path.lexists(path):
            return {} if name in tracked else None
        found = {entry: state for entry, state in unsaved.items() if f"{entry}/".startswith(f"{name}/")}
        # git lists an ignored folder as one entry.
        above = [state for entry, state in unsaved.items() if name.startswith(f"{entry}/")]
        return {name: above[0]} if above else found


def _listing(top: str) -> tuple[set[str], dict[str, str]] | None:
    """The tracked files, and whatever git has no copy of."""
    from workers.git.command import GitFailedError, fields, git

    try:
        entries = fields(git(top, "ls-files", "-z", "-v", "--stage", "-mo", "--exclude-standard"))
        ignored = fields(git(top, "ls-files", "-z", "-oi", "--directory", "--exclude-standard"))
    except GitFailedError:
        return None
    tracked, unsaved = set(), dict.fromkeys((name.rstrip("/") for name in ignored), IGNORED)
    for entry in entries:
        tag, _, rest = entry.partition(" ")
        if tag == "?":
            unsaved[rest.rstrip("/")] = UNTRACKED
            continue
        tracked.add(name := rest.partition("\t")[2])
        if (tag != "H" or rest.startswith(_SUBMODULE_MODE)) and os.path.lexists(os.path.join(top, name)):
            unsaved[name] = CHANGED
    strays = _reported_strays(top)
    return tracked, {name: state for name, state in unsaved.items() if os.path.join(top, name) not in strays}


def _reported_strays(top: str) -> set[str]:
    """What `post-tool-use` told the agent to undo. It was made during the phase, so it is nobody's earlier work."""
    from orchestrator.hooks.strays import last_reported

    reports = {root: last_reported(root, state) for root, state in open_phases_above([top]).items()}
    return {
        os.path.join(root, name)
        for root, report in reports.items()
        for name in (*report.get("created", ()), *report.get("altered", ()))
    }
