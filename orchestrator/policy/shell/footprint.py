"""The result of an analysis, and the view of the disk that a caller may lend to it."""

from __future__ import annotations

import posixpath
from enum import Enum

from orchestrator.policy.effects import Effect
from orchestrator.policy.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.policy.concern import Concern

UNKNOWN = "\0"
"""Stands in a word for text that only running the command would tell. No real argument can hold it."""
DOWNLOADED = f"{UNKNOWN}download{UNKNOWN}"
"""Unknown text that came from the network."""

CHANGED, UNTRACKED, IGNORED = "changed", "untracked", "ignored"
"""The ways in which git may have no copy of a file."""

FILE, FOLDER, LINK = "f", "d", "l"
"""The kinds of entry in a folder, spelled as `find -type` spells them."""


class WriteKind(Enum):
    """What a write to a path affects."""

    WRITE = "the file, or every file in the folder, following a symbolic link"
    REPLACE = "the name itself and all beneath it, as `rm` and `mv` do"
    MAKE_FOLDER = "an empty folder"
    SOME = "files beneath the folder that the command line does not name"


class Write(Record):
    path: str
    change: WriteKind

    def __init__(self, path: str, change: WriteKind) -> None:
        super().__init__(path=path, change=change)

    def __str__(self) -> str:
        path = posixpath.join(self.path, UNKNOWN) if self.change is WriteKind.SOME else self.path
        if UNKNOWN not in self.path:
            path = posixpath.normpath(path)
        return path.replace(DOWNLOADED, UNKNOWN).replace(UNKNOWN, "…")


class Doubt(Record):
    """Code that stands on the command line, or is made there, and that the analysis cannot follow."""

    reason: str
    code: str

    def __init__(self, reason: str, code: str) -> None:
        super().__init__(reason=reason, code=code)


class Footprint:
    """All that a command was found to do."""

    def __init__(self) -> None:
        self.effects: set[Effect] = set()
        self.writes: list[Write] = []
        self.discards: list[Write] = []
        """Those of the writes that only remove a file, or put back what git has."""
        self.doubts: list[Doubt] = []
        self.concerns: list[Concern] = []
        self.unknown_commands: list[list[str]] = []
        """The words of each command whose program is not in the table, with wrappers taken off."""

    def paths(self) -> list[str]:
        return sorted(set(map(str, self.writes)))

    def doubt(self, reason: str, code: str = "") -> None:
        self.effects.add(Effect.EXECUTE)
        self.doubts.append(Doubt(reason, code))

    def absorb(self, other: Footprint) -> None:
        self.effects |= other.effects
        self.writes += other.writes
        self.discards += other.discards
        self.doubts += other.doubts
        self.concerns += other.concerns
        self.unknown_commands += other.unknown_commands


class Disk:
    """Knows nothing, which keeps the analysis pure. A subclass that looks resolves globs, `find` and patches."""

    def is_folder(self, path: str) -> bool | None:
        """None if that is not known."""
        return None

    def exists(self, path: str) -> bool:
        """Whether the path is known to exist."""
        return False

    def real_path(self, path: str) -> str:
        return UNKNOWN

    def glob(self, pattern: str, folder: str) -> list[str]:
        return []

    def walk(self, path: str) -> dict[str, str] | None:
        """The kind of every entry beneath `path`, by relative path, parents first. None if that is not known."""
        return None

    def read(self, path: str) -> str:
        return UNKNOWN

    def repository(self, folder: str) -> str:
        """The top of the git working tree that holds `folder`."""
        return folder

    def unsaved(self, path: str) -> dict[str, str] | None:
        """What git has no copy of at or beneath an existing path, from the top of its tree. None if it cannot say."""
        return None
