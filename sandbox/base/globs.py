"""Patterns of paths. Hooks import this module on a tool call, so what matches a wildcard is imported at first use."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator


def gitignore(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Whether a `.gitignore` of these lines would ignore a path. A line that is not valid raises ValueError."""
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns).match_file


def covers(glob: str, path: str) -> bool:
    """Whether the glob matches the path or one of its folders, from the first name on.

    `*`, `?` and `[]` stay within one name, and `**` spans folders. Unlike a line of `.gitignore`, any path is a glob
    that covers itself, even with `[id]`, `!` or `#` in it.
    """
    names = path_names(path)
    # Every number of leading names that the glob so far can match.
    consumed = {0}
    for pattern in path_names(glob):
        if pattern == "**":
            consumed = set(range(min(consumed), len(names) + 1))
        else:
            consumed = {count + 1 for count in consumed if count < len(names) and _matches(pattern, names[count])}
        if not consumed:
            return False
    return True


def path_names(path: str) -> list[str]:
    return [name for name in path.split("/") if name not in ("", ".")]


def expand_braces(glob: str) -> Iterator[str]:
    """`a.{c,h}` is `a.c` and `a.h`."""
    import re

    pending = [glob]
    while pending:
        glob = pending.pop()
        if braces := re.search(r"\{([^{},]*,[^{}]*)\}", glob):
            pending += [glob[: braces.start()] + word + glob[braces.end() :] for word in reversed(braces[1].split(","))]
        else:
            yield glob


def _matches(pattern: str, name: str) -> bool:
    if pattern == name or set("*?[").isdisjoint(pattern):
        return pattern == name
    from fnmatch import fnmatchcase

    return fnmatchcase(name, pattern)
