"""Which scripts can run in one scope, and so see each other's variables, because some include the others."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from workers.flow.names import fits


class Includes:
    def __init__(self, written: Mapping[str, Sequence[str]]) -> None:
        """For each script's path, the paths that it includes, with `*` for what is only known when it runs."""
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in written:
            self._by_name[posixpath.basename(path)].append(path)
        self._paths = written.keys()
        self._possible: dict[str, set[str]] = defaultdict(set)
        self._certain: dict[str, set[str]] = defaultdict(set)
        self._includers: dict[str, set[str]] = defaultdict(set)
        for path, patterns in written.items():
            for found in (self._located(path, pattern) for pattern in patterns):
                self._possible[path].update(found)
                self._certain[path].update(found if len(found) == 1 else ())
                for included in found:
                    self._includers[included].add(path)
        self._together: dict[str, set[str]] = {}

    def _located(self, includer: str, pattern: str) -> list[str]:
        """A path is relative to the script, or else to some folder that the settings or a constant name."""
        beside = posixpath.normpath(posixpath.join("/", posixpath.dirname(includer), pattern))[1:]
        if beside in self._paths:
            return [beside]
        ending = posixpath.normpath(pattern).lstrip("*./")
        name = posixpath.basename(ending)
        if "/" not in ending and not name.rpartition(".")[0].strip("*"):
            return []
        candidates = self._paths if "*" in name else self._by_name.get(name, ())
        return [path for path in candidates if fits(f"*/{ending}", f"/{path}")]

    def together_with(self, path: str) -> set[str]:
        """What it may include, what may include it, and what those surely include. Alternatives never meet."""
        if path not in self._together:
            includers = _reached([path], self._includers)
            self._together[path] = _reached([path], self._possible) | _reached(includers, self._certain)
        return self._together[path]


def _reached(starts: Iterable[str], edges: Mapping[str, set[str]]) -> set[str]:
    found = set(starts)
    waiting = list(found)
    while waiting:
        new = edges.get(waiting.pop(), set()) - found
        found |= new
        waiting += new
    return found
