"""Which paths `files_allowed` covers. The hooks and `close` share this matcher, so its imports stay light."""

from orchestrator.workflow.glance import BOOKKEEPING, REVIEWS_FOLDER, STATE_FILES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_BOOKKEEPING_PREFIXES = tuple(f"{path}/" for path in BOOKKEEPING)


def is_allowed(relative_path: str, files_allowed: "Iterable[str]") -> bool:
    """Whether a phase may change this path, given relative to the root with links and `..` already resolved.

    An entry is a file, a folder or a glob, anchored at the root. `*`, `?` and `[]` stay within one name, `**` spans
    folders, and whatever matches a folder covers all that is in it. The reviews folder is always allowed; the
    phase's own state never is.
    """
    names = _names(relative_path)
    if ".." in names or "/".join(names) in STATE_FILES:
        return False
    return any(entry and _covers(_names(entry), names) for entry in (REVIEWS_FOLDER, *files_allowed))


def is_bookkeeping(relative_path: str) -> bool:
    """Whether the path belongs to the workflow itself, and so to no hash and no diff."""
    return f"{relative_path}/".startswith(_BOOKKEEPING_PREFIXES)


def _names(path: str) -> list[str]:
    return [name for name in path.split("/") if name not in ("", ".")]


def _covers(patterns: list[str], names: list[str]) -> bool:
    """Whether the patterns match the path or one of its folders."""
    # Every number of leading names that the patterns so far can match.
    consumed = {0}
    for pattern in patterns:
        if pattern == "**":
            consumed = set(range(min(consumed), len(names) + 1))
        else:
            consumed = {count + 1 for count in consumed if count < len(names) and _matches(pattern, names[count])}
        if not consumed:
            return False
    return True


def _matches(pattern: str, name: str) -> bool:
    # Equality comes first, because `[id]` is an ordinary folder name in web projects.
    if pattern == name:
        return True
    if not any(character in pattern for character in "*?["):
        return False
    from fnmatch import fnmatchcase

    return fnmatchcase(name, pattern)
