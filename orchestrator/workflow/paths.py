"""The workflow's own files, the phase above a path, and the paths that a phase covers.

The hooks import this on every tool call, so its imports stay light.
"""

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

# All are relative to the project's root.
STATE_FILE = ".claude/phase-state.json"
JOURNAL_FILE = ".claude/phase-log.jsonl"
LOCK_FILE = ".claude/phase-state.lock"
ESCAPE_HATCH = ".claude/objective-lock.off"
"""While a person keeps this file there, the hooks do nothing."""
STATE_FILES = (STATE_FILE, JOURNAL_FILE, LOCK_FILE, ESCAPE_HATCH)
"""What an agent may never touch, whatever `files_allowed` says."""
REVIEWS_FOLDER = ".claude/phase-reviews"
"""Always writable, and outside every hash."""
ANALYSIS_FOLDER = ".phases/analysis"
PROJECT_ID_FILE = ".claude/project-id"
BOOKKEEPING = (*STATE_FILES, REVIEWS_FOLDER, ANALYSIS_FOLDER, PROJECT_ID_FILE)
"""All that belongs to the workflow and not to the project."""
_BOOKKEEPING_PREFIXES = tuple(f"{path}/" for path in BOOKKEEPING)

PENDING_APPROVAL = "pending_approval"
"""The `status` of an open phase that nobody has approved yet."""


def is_home(folder: str) -> bool:
    """`~/.claude` holds the user's own settings, and a phase there would govern every project below it."""
    return os.path.realpath(folder) == os.path.realpath(os.path.expanduser("~"))


def find_root(start: str) -> str | None:
    """The real path of the nearest folder at or above `start` that has a phase state, open or not.

    `start` may be a file, and need not exist. The home folder never counts.
    """
    folder = os.path.realpath(start)
    while not os.path.lexists(os.path.join(folder, STATE_FILE)) or is_home(folder):
        parent = os.path.dirname(folder)
        if parent == folder:
            return None
        folder = parent
    return folder


def hooks_are_off(root: str) -> bool:
    return os.path.lexists(os.path.join(root, ESCAPE_HATCH))


def read_open_phase(root: str) -> "dict[str, Any] | None":
    """The state of the phase that the hooks must enforce: None when none is open, or the escape hatch is in use.

    `files_allowed` is a list of strings; `status`, `objective` and `proof_command` are strings.
    A state file that cannot be read raises OSError, and a corrupt one ValueError.
    """
    if hooks_are_off(root) or is_home(root):
        return None
    try:
        with open(os.open(os.path.join(root, STATE_FILE), os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            # Neither opening nor reading may wait on a FIFO, for which `read` returns None.
            state = json.loads(file.read() or b"")
    except (FileNotFoundError, NotADirectoryError):
        return None
    except RecursionError as error:
        raise ValueError(f"{STATE_FILE} is nested too deeply") from error
    if isinstance(state, dict) and state.get("active") is False:
        return None
    if not isinstance(state, dict) or not _is_open_phase(state):
        raise ValueError(f"{STATE_FILE} does not describe a phase")
    return state


def _is_open_phase(state: "dict[str, Any]") -> bool:
    files = state.get("files_allowed")
    texts = [state.get(key) for key in ("status", "objective", "proof_command")]
    return state.get("active") is True and isinstance(files, list) and all(isinstance(v, str) for v in texts + files)


def is_allowed(relative_path: str, files_allowed: "Iterable[str]") -> bool:
    """Whether a phase may change this path, given relative to the root with links and `..` already resolved.

    An entry is a file, a folder or a glob, anchored at the root. The reviews folder is always allowed; the phase's own
    state never is.
    """
    from sandbox.base.globs import covers, path_names

    names = path_names(relative_path)
    if ".." in names or "/".join(names) in STATE_FILES:
        return False
    return any(entry and covers(entry, relative_path) for entry in (REVIEWS_FOLDER, *files_allowed))


def is_bookkeeping(relative_path: str) -> bool:
    """Whether the path belongs to the workflow itself, and so to no hash and no diff."""
    return f"{relative_path}/".startswith(_BOOKKEEPING_PREFIXES)
