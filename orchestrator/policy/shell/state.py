"""The shell as the analysis imagines it, and one program's call within it."""

from __future__ import annotations

import posixpath
from abc import ABC, abstractmethod

from orchestrator.policy.effects import Effect
from orchestrator.policy.shell.footprint import UNKNOWN, Change, Footprint, Write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Self

    from tree_sitter import Node

    from orchestrator.policy.shell.footprint import Disk

    Stream = Callable[[], str]
    """What a command prints. Lazy, because it seldom matters and may take a walk of the disk."""
    Handler = Callable[["Call"], Stream | None]

MAX_STEPS = 10_000

_DEVICES = ("/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/zero")
_HARMLESS_VARIABLES = ("LC_", "LANG", "TZ", "TERM", "COLUMNS", "NO_COLOR", "CLICOLOR", "FORCE_COLOR", "IFS")


def unknown() -> str:
    return UNKNOWN


def nothing() -> str:
    return ""


class TooMuchWorkError(Exception):
    """The command loops or nests beyond what a hook has time to follow."""


class Shell(ABC):
    def __init__(self, cwd: str, variables: Mapping[str, str], disk: Disk) -> None:
        self.cwd = cwd
        self.cwd_if_failed: str | None = None
        """Where the shell still is, if the last `cd` named a missing folder or hung on a condition."""
        self.folder_stack: list[str] = []
        self.variables = dict(variables)
        self.positional: list[str] | None = None
        self.name = UNKNOWN
        self.functions: dict[str, Node] = {}
        self.disk = disk
        self.footprint = Footprint()
        self.earlier_writes: list[Write] = []
        self._steps = iter(range(MAX_STEPS))

    @abstractmethod
    def run_script(self, script: str, stdin: Stream = unknown) -> Stream: ...

    @abstractmethod
    def run_subshell(self, node: Node, stdin: Stream) -> Stream: ...

    @abstractmethod
    def run_words(self, words: list[str], stdin: Stream) -> Stream: ...

    def step(self) -> None:
        if next(self._steps, None) is None:
            raise TooMuchWorkError

    def fork(self, folder: str = "") -> Self:
        """A subshell: it adds to the same footprint, but its folder and variables are its own."""
        child = object.__new__(type(self))
        vars(child).update(vars(self), variables=dict(self.variables), functions=dict(self.functions))
        child.cwd, child.folder_stack = self.locate(folder) if folder else self.cwd, list(self.folder_stack)
        return child

    def capture(self, script: str) -> str:
        return self.fork().run_script(script)().rstrip("\n")

    def for_each(self, values: Callable[[], list[str] | None], action: Callable[[Self, str], object]) -> None:
        """Do `action` for each value. They are only worked out if the action writes, or runs what they hold."""
        probe = self.fork()
        probe.footprint, probe.earlier_writes = Footprint(), list(self.earlier_writes)
        action(probe, UNKNOWN)
        if (probe.footprint.effects <= {Effect.READ} and probe.cwd == self.cwd) or (known := values()) is None:
            self.footprint.absorb(probe.footprint)
            self.forget_differences(probe)
            return
        if not known:
            self.footprint.effects |= probe.footprint.effects
        for value in known:
            action(self, value)

    def forget_differences(self, branch: Shell) -> None:
        """After a branch that may not have run, whatever it changed could have either value."""
        if branch.cwd != self.cwd:
            self.cwd = UNKNOWN
        self.variables.update({name: UNKNOWN for name, _ in branch.variables.items() ^ self.variables.items()})
        self.functions.update(branch.functions)

    def lookup(self, name: str) -> str:
        if name == "PWD":
            return self.cwd or "."
        if name == "0":
            return self.name
        if self.positional is not None and name in ("@", "*"):
            return " ".join(self.positional)
        if self.positional is not None and name in tuple("123456789"):
            return "".join(self.positional[int(name) - 1 : int(name)])
        return self.variables.get(name, UNKNOWN)

    def assign(self, name: str, value: str, *, exported: bool = False) -> None:
        self.variables[name] = value
        # PATH, LD_PRELOAD, GIT_EXTERNAL_DIFF and their like make a reader run something else.
        steers = name.endswith("PATH") or name.startswith(("LD_", "GIT_", "BASH_"))
        harmless = name.startswith(_HARMLESS_VARIABLES) or (name.endswith("PAGER") and value in ("", "cat"))
        if name.isupper() and (exported or steers) and not harmless:
            self.footprint.effects.add(Effect.EXECUTE)

    def locate(self, path: str) -> str:
        """`..` is kept, since only the disk knows where it leads after a symbolic link."""
        return path if path.startswith(UNKNOWN) else posixpath.join(self.cwd, path)

    def write(self, path: str, change: Change = Change.WRITE) -> None:
        if not path or path in _DEVICES or path.startswith(("/dev/fd/", "/proc/self/fd/")):
            return
        self.step()
        write = Write(self.locate(path), change)
        self.footprint.effects.add(
            Effect.DESTRUCTIVE if path.startswith("/dev/") and "shm" not in path else Effect.WRITE
        )
        self.footprint.writes.append(write)
        self.earlier_writes.append(write)

    def is_folder(self, path: str) -> bool | None:
        """None when it cannot be known."""
        full = posixpath.normpath(self.locate(path))
        for write in self.earlier_writes[-100:]:
            if write.change is Change.MAKE_FOLDER and f"{posixpath.normpath(write.path)}/".startswith(f"{full}/"):
                return True
        return None if UNKNOWN in full else self.disk.is_folder(self.locate(path))

    def was_written(self, path: str) -> bool:
        full = posixpath.normpath(self.locate(path))
        return any(f"{full}/".startswith(f"{posixpath.normpath(write.path)}/") for write in self.earlier_writes)

    def files_beneath(self, paths: list[str]) -> str:
        """One to a line: the most that a search of these paths can list."""
        found = []
        for path in paths:
            beneath = None if self.was_written(path) else self.disk.walk(self.locate(path))
            if beneath is None or not set("*?[:").isdisjoint(path):
                return UNKNOWN
            found += [f"{path}/{name}" for name, folder in beneath if not folder] if self.is_folder(path) else [path]
        return "\n".join(found)

    def contents(self, path: str) -> Stream:
        full = self.locate(path)
        return lambda: UNKNOWN if UNKNOWN in full or self.was_written(full) else self.disk.read(full)


class Call:
    """A program with its arguments expanded."""

    def __init__(self, shell: Shell, name: str, arguments: list[str], stdin: Stream) -> None:
        self.shell = shell
        self.name = name
        self.arguments = arguments
        self.stdin = stdin

    def within(self, folder: str, arguments: list[str] | None = None) -> Call:
        return Call(self.shell.fork(folder), self.name, self.arguments if arguments is None else arguments, self.stdin)

    def has_effect(self, *effects: Effect) -> None:
        self.shell.footprint.effects.update(effects)

    def writes(self, paths: list[str], change: Change = Change.WRITE) -> None:
        """A lone `-` is standard output."""
        for path in paths:
            if path != "-":
                self.shell.write(path, change)

    def discards(self, paths: list[str], change: Change = Change.WRITE) -> None:
        footprint = self.shell.footprint
        before = len(footprint.writes)
        self.writes(paths, change)
        footprint.discards += footprint.writes[before:]

    def runs_inline(self, code: str) -> None:
        self.shell.footprint.doubt(f"`{self.name}` runs inline code", code)
