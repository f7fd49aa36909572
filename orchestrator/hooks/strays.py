"""What has changed outside the phase, remembered between calls so that one `git ls-files` usually answers."""

from __future__ import annotations

import json
import os
import zlib

from orchestrator.workflow.paths import is_allowed, is_bookkeeping

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from orchestrator.hooks.protocol import State

    Strays = dict[str, Any]
    """`paths` names them all. Of those that were clean at `init`, `created` can be removed and `altered` restored."""

_MEMO = ".claude/phase-hooks/strays.json"
_SCHEMA = "orchestrate.strays/1"
# Each entry opens with a tag: `H` for the index's own, `?` for an untracked file, and others for a changed one.
_LISTING = ("ls-files", "-z", "-v", "--stage", "-mo", "--exclude-standard")


def current_strays(root: str, state: State) -> Strays:
    stamp = _stamp(root, state)
    if stamp is not None and (known := last_reported(root, state)).get("stamp") == stamp:
        return known
    strays = {"schema": _SCHEMA, "phase": _phase_key(state), "stamp": stamp, **_survey(root)}
    if strays["paths"] and stamp is not None and _is_rebasing(root):
        # Commits that are not replayed yet would look undone.
        return {"paths": []}
    _remember(root, strays)
    return strays


def last_reported(root: str, state: State) -> Strays:
    """Empty if nothing is remembered of this phase."""
    try:
        with open(os.path.join(root, _MEMO), "rb") as file:
            known: Strays = json.load(file)
        return known if (known["schema"], known["phase"]) == (_SCHEMA, _phase_key(state)) else {}
    except (KeyError, OSError, TypeError, ValueError):
        return {}


def _phase_key(state: State) -> list[object]:
    return [state.get(name) for name in ("created_at", "base_commit", "files_allowed", "proof_outputs")]


def _survey(root: str) -> Strays:
    from pathlib import Path

    from orchestrator.workflow import journal, store
    from orchestrator.workflow.project import ProjectState

    phase = store.load_open(Path(root))
    project = ProjectState(Path(root), phase)
    paths = project.stray_changes()
    # Undoing a file that was dirty at `init` would throw the user's own work away with it.
    dirty = journal.baseline(Path(root), phase)
    clean = [path for path in paths if dirty is not None and path not in dirty]
    untracked = project.snapshot.untracked if project.repository else frozenset(clean)
    created = [path for path in clean if path in untracked]
    altered = [path for path in clean if path not in untracked]
    return {"paths": paths, "created": created, "altered": altered}


def _is_rebasing(root: str) -> bool:
    from pathlib import Path

    from orchestrator.workflow.repository import is_rebasing

    return is_rebasing(Path(root))


def _remember(root: str, strays: Strays) -> None:
    from contextlib import suppress

    from orchestrator.hooks.storage import store_ignored

    with suppress(OSError):
        store_ignored(os.path.join(root, _MEMO), json.dumps(strays))


def _stamp(root: str, state: State) -> int | None:
    """Changes whenever the index does, or a file outside the phase. None outside a repository."""
    from workers.git.command import GitFailedError, fields, git

    try:
        listing = fields(git(root, *_LISTING))
    except GitFailedError:
        return None
    marks = []
    for entry in listing:
        tag, _, rest = entry.partition(" ")
        path = rest if tag == "?" else rest.partition("\t")[2]
        if tag == "H":
            marks.append(entry)
        elif not is_allowed(path, state["files_allowed"]) and not is_bookkeeping(path):
            marks.append(f"{entry} {_last_change(os.path.join(root, path))}")
    return zlib.crc32(os.fsencode("\0".join(marks))) if listing else None


def _last_change(path: str) -> tuple[int, int] | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_size
