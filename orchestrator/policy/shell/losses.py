"""Whether removing or overwriting a path loses something that cannot be made again. The names are in a pack."""

from __future__ import annotations

import posixpath

from orchestrator.policy.packs import shipped
from orchestrator.policy.patterns import like, like_any
from orchestrator.policy.secrets import is_credential
from orchestrator.policy.shell.footprint import CHANGED, UNKNOWN, UNTRACKED, WriteKind

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.policy.shell.state import Shell


def lost_by_removing(shell: Shell, path: str, *, recursive: bool = True) -> str:
    """What is lost, in words. Empty if nothing is. `path` is already joined to the shell's folder."""
    path = _resolved(shell, path)
    # The disk does not yet show what an earlier `mv` has put there.
    origins = [path]
    for source, destination in reversed(shell.moves):
        if any(f"{_resolved(shell, destination)}/".startswith(f"{origin}/") for origin in origins):
            origins.append(_resolved(shell, source))
    return next(filter(None, (_lost_at(shell, origin, recursive=recursive) for origin in origins)), "")


def _lost_at(shell: Shell, path: str, *, recursive: bool) -> str:
    if _is_temporary(shell, path):
        return ""
    if UNKNOWN not in path and (unsaved := shell.disk.unsaved(path)) is not None:
        top = shell.disk.repository(path)
        lost = [name for name, state in unsaved.items() if _matters(shell, top, name, state)]
        more = f" and {len(lost) - 1} more" if lost[1:] else ""
        return f"{lost[0]}{more}, which git cannot bring back" if lost else ""
    inside = _in_project(shell, path)
    if _has_name(path, "caches") or (inside and _has_name(inside, "output")):
        return ""
    is_plain_name = inside and set(f"*?[{UNKNOWN}").isdisjoint(inside) and not _is_precious(inside)
    is_missing = shell.disk.is_folder(path) is False and not shell.exists(path)
    if is_plain_name and is_missing and (not recursive or _is_own_folder(shell, path)):
        return ""
    return f"{inside or path}, of which no copy is known"


def lost_by_overwriting(shell: Shell, path: str) -> str:
    """Writing files is an agent's work, so only data, keys and the machine's own settings count."""
    path = _resolved(shell, path)
    if _is_temporary(shell, path):
        return ""
    if inside := _in_project(shell, path):
        is_store = is_credential(inside) or _has_name(inside, "databases")
        return lost_by_removing(shell, path) if is_store and shell.exists(path) else ""
    is_vital = is_credential(path) or _has_name(path, "databases") or like_any(path, _names("settings"))
    return f"what {path} holds now" if is_vital else ""


def lies_outside(shell: Shell, path: str) -> bool:
    """Outside the project, and neither temporary nor a cache."""
    path = _resolved(shell, path)
    is_ours = path == (shell.project or ".") or _in_project(shell, path)
    return not (is_ours or _is_temporary(shell, path) or _has_name(path, "caches"))


def _matters(shell: Shell, top: str, name: str, state: str) -> bool:
    if state == CHANGED:
        return True
    if _has_name(name, "caches") or _has_name(name, "output"):
        return False
    if state == UNTRACKED or _is_precious(name):
        return True
    return any(map(_is_precious, shell.disk.walk(posixpath.join(top, name)) or ()))


def _resolved(shell: Shell, path: str) -> str:
    """A link on the way is followed. The last name is removed itself, unless a slash follows it."""
    folder, name = posixpath.split(path)
    real = UNKNOWN if UNKNOWN in folder else shell.disk.real_path(folder)
    return posixpath.normpath(path if real == UNKNOWN else posixpath.join(real, name))


def _in_project(shell: Shell, path: str) -> str:
    """The path from the project's top. Empty if it is not beneath it."""
    if shell.project:
        return path.removeprefix(f"{shell.project}/") if path.startswith(f"{shell.project}/") else ""
    return "" if path.startswith(("/", UNKNOWN)) or path.partition("/")[0] in (".", "..") else path


def _is_temporary(shell: Shell, path: str) -> bool:
    """A project or a home folder may itself lie in /tmp, and is no less precious there."""
    pattern = path.replace(UNKNOWN, "*")
    for kept in filter(None, (shell.project, shell.home)):
        if path.startswith(f"{kept}/") or like(kept, pattern) or like(kept, f"{pattern}/*"):
            return False
    folders = [*_names("temporary").split(), shell.variables.get("TMPDIR", "").rstrip("/") or "/tmp"]
    return any(path.startswith(f"{folder}/") and pattern[len(folder) :].strip("*/") for folder in folders)


def _is_own_folder(shell: Shell, path: str) -> bool:
    """One that the command has made itself."""
    made = (write.path for write in shell.earlier_writes if write.change is WriteKind.MAKE_FOLDER)
    return path in map(posixpath.normpath, made)


def _is_precious(path: str) -> bool:
    return is_credential(path) or _has_name(path, "databases") or _has_name(path, "data")


def _has_name(path: str, kind: str) -> bool:
    """Whether the path, or a folder on it, has a name of this kind."""
    return like_any(f"/{path}/", " ".join(f"*/{name}/*" for name in _names(kind).split()))


def _names(kind: str) -> str:
    names: str = shipped("files")["paths"][kind]
    return names
