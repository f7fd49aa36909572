"""The state of the simulated shell, and one program's call within it."""

from __future__ import annotations

import posixpath
from abc import ABC, abstractmethod

from orchestrator.policy.concern import CREDENTIAL, LOSS, Concern
from orchestrator.policy.effects import Effect
from orchestrator.policy.secrets import SAFER, is_credential
from orchestrator.policy.shell.footprint import DOWNLOADED, FILE, LINK, UNKNOWN, Disk, Footprint, Write, WriteKind

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Self

    from tree_sitter import Node

    from orchestrator.policy.manifest import Manifest

    Stream = Callable[[], str]
    """What a command prints. Lazy, because it seldom matters and may take a walk of the disk."""
    Handler = Callable[["Call"], Stream | None]
    """Notes what a program does, and returns its output if that can be worked out."""

MAX_STEPS = 10_000
UNSET_VARIABLE = "${_unknown}"
"""Shell source that expands to UNKNOWN, which the parser itself cannot be given."""

_RECENT_WRITES = 100
_HARMLESS_DEVICES = ("/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/zero", "/dev/stdin")
_MAX_PART = 2000
_HARMLESS_VARIABLES = ("LC_", "LANG", "TZ", "TERM", "COLUMNS", "NO_COLOR", "CLICOLOR", "FORCE_COLOR", "IFS")
_NUMBERS = {"$": "$$", "RANDOM": "$RANDOM"}
"""A number cannot move a path to another folder, so its name stands in for it, as XXXXXX does for `mktemp`."""


def unknown() -> str:
    return UNKNOWN


def nothing() -> str:
    return ""


def download() -> str:
    return DOWNLOADED


def fixed(text: str) -> Stream:
    return lambda: text


class SomeLines:
    """The output of a filter such as `grep` or `head`. Its text is unknown, but every line is one of `source`."""

    def __init__(self, source: Stream) -> None:
        self.source = source

    def __call__(self) -> str:
        return UNKNOWN


class Found:
    """The output of `find`. `outline` is what can be said of the paths without a listing."""

    def __init__(self, listing: Stream, outline: list[str]) -> None:
        self.listing = listing
        self.outline = outline

    def __call__(self) -> str:
        return self.listing()


def possible_lines(stream: Stream) -> list[str] | None:
    """Every line that the stream may hold, or None if they are not known."""
    while isinstance(stream, SomeLines):
        stream = stream.source
    text = stream()
    return None if UNKNOWN in text else text.splitlines()


class TooMuchWorkError(Exception):
    """The command loops or nests beyond what a hook has time to follow."""


class Shell(ABC):
    """The folder, variables and functions at one point of a command. `walker` supplies the ways to run code."""

    def __init__(self, cwd: str, variables: Mapping[str, str], disk: Disk, manifest: Manifest | None) -> None:
        self.cwd = cwd
        self.project = disk.repository(cwd)
        self.home = variables.get("HOME", "")
        self.manifest = manifest
        self.part = ""
        """The simple command being followed, as it was written."""
        self.cwd_if_failed: str | None = None
        """Where the shell still is, if the last `cd` named a missing folder or depended on a condition."""
        self.folder_stack: list[str] = []
        self.variables = dict(variables)
        self.positional: list[str] | None = None
        self.script_name = UNKNOWN
        self.functions: dict[str, Node] = {}
        self.traps: list[tuple[str, Shell]] | None = None
        """Each trap's script, and the shell as it was when it was set. None where no script's end is followed."""
        self.disk = disk
        self.footprint = Footprint()
        self.earlier_writes: list[Write] = []
        """What the command has written so far. The disk does not show it yet."""
        self.moves: list[tuple[str, str]] = []
        """The source and destination of each `mv` so far."""
        self.new_links: dict[str, str] = {}
        """Where each link that the command has made so far leads."""
        self._steps = iter(range(MAX_STEPS))  # an iterator, so that forks share one allowance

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
        child.folder_stack, child.traps = list(self.folder_stack), None
        if folder:
            child.cwd = self.locate(folder)
        return child

    def aside(self, *, elsewhere: bool = False) -> Self:
        """For a command that may run, or that runs on another machine: only its concerns count."""
        child = self.fork()
        child.footprint, child.earlier_writes = Footprint(), []
        child.footprint.concerns = self.footprint.concerns
        if elsewhere:
            child.cwd = child.project = child.home = ""
            child.variables, child.disk = {}, Disk()
        return child

    def concern(self, kind: str, harm: str, safer: str) -> None:
        self.footprint.concerns.append(Concern(kind, self.part[:_MAX_PART], harm, safer))

    def reads(self, path: str) -> None:
        full = self.locate(path)
        if is_credential(full) or (UNKNOWN not in full and is_credential(self.disk.real_path(full))):
            self.concern(CREDENTIAL, f"the credentials in {path}", SAFER)

    def check_origin(self, code: str) -> None:
        if code.lstrip().startswith(DOWNLOADED):
            self.concern(LOSS, "whatever code that nobody has read chooses to change", "save it, read it, then run it")

    def capture(self, script: str) -> str:
        return self.fork().run_script(script)().rstrip("\n")

    def for_each(
        self,
        values: Callable[[], list[str] | None],
        action: Callable[[Self, str], object],
        outline: list[str] | None = None,
    ) -> None:
        """Do `action` for each value. They are only worked out if the action writes, or runs what they hold.

        An `outline` stands in for values that are not known, and for none: the command may be meant for other files.
        """
        probe = self.fork()
        probe.footprint, probe.earlier_writes = Footprint(), list(self.earlier_writes)
        for value in outline or [UNKNOWN]:
            action(probe, value)
        only_reads = probe.footprint.effects <= {Effect.READ} and probe.cwd == self.cwd
        known = None if only_reads else values()
        if known is None:
            self.footprint.absorb(probe.footprint)
            self.forget_differences(probe)
            return
        if not known:
            self.footprint.effects |= probe.footprint.effects
            self.footprint.concerns += probe.footprint.concerns
        for value in known:
            action(self, value)

    def has_changed_since(self, before: Shell) -> bool:
        """Whether the folder, or a variable that was already set, is now another."""
        return self.cwd != before.cwd or bool(before.variables.items() - self.variables.items())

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
            return self.script_name
        if self.positional is not None and name in ("@", "*"):
            return " ".join(self.positional)
        if self.positional is not None and name in tuple("123456789"):
            return self.positional[int(name) - 1] if int(name) <= len(self.positional) else ""
        return self.variables.get(name, _NUMBERS.get(name, UNKNOWN))

    def assign(self, name: str, value: str, *, exported: bool = False) -> None:
        self.variables[name] = value
        self.variables.pop(f"{name}[@]", None)
        # PATH, LD_PRELOAD, GIT_EXTERNAL_DIFF and their like make a reader run something else.
        steers = name.endswith("PATH") or name.startswith(("LD_", "GIT_", "BASH_"))
        harmless = name.startswith(_HARMLESS_VARIABLES) or (name.endswith("PAGER") and value in ("", "cat"))
        if name.isupper() and (exported or steers) and not harmless:
            self.footprint.effects.add(Effect.EXECUTE)

    def assign_array(self, name: str, elements: list[str]) -> None:
        self.assign(name, UNKNOWN)
        if elements and not any("\n" in element for element in elements):
            self.variables[f"{name}[@]"] = "\n".join(elements)

    def array(self, name: str) -> list[str]:
        return self.variables.get(f"{name}[@]", UNKNOWN).split("\n")

    def locate(self, path: str) -> str:
        """`..` is kept, since only the disk knows where it leads after a symbolic link."""
        return path if path.startswith(UNKNOWN) else posixpath.join(self.cwd, path)

    def normalise(self, path: str) -> str:
        return posixpath.normpath(self.locate(path))

    def write(self, path: str, change: WriteKind = WriteKind.WRITE) -> None:
        if not path or path in _HARMLESS_DEVICES or path.startswith(("/dev/fd/", "/proc/self/fd/")):
            return
        self.step()
        self.footprint.effects.add(Effect.WRITE)
        if path.startswith("/dev/") and not path.startswith(("/dev/shm/", "/dev/pts/")):
            self.concern(LOSS, f"all that the device {path} holds", "write to an image file")
        writes = [Write(self.locate(path), change)]
        full = self.normalise(path)
        for link, target in self.new_links.items():
            if full.startswith(f"{link}/") or (full == link and change is not WriteKind.REPLACE):
                writes.append(Write(target + full.removeprefix(link), change))
        self.footprint.writes += writes
        self.earlier_writes += writes

    def is_folder(self, path: str) -> bool | None:
        """None when it cannot be known."""
        full = self.normalise(path)
        for write in self.earlier_writes[-_RECENT_WRITES:]:
            if write.change is WriteKind.MAKE_FOLDER and f"{posixpath.normpath(write.path)}/".startswith(f"{full}/"):
                return True
        return None if UNKNOWN in full else self.disk.is_folder(self.locate(path))

    def exists(self, path: str) -> bool:
        """Whether the path is known to exist."""
        full = self.locate(path)
        return UNKNOWN not in full and self.disk.exists(full)

    def was_written(self, path: str) -> bool:
        full = self.normalise(path)
        return any(f"{full}/".startswith(f"{posixpath.normpath(write.path)}/") for write in self.earlier_writes)

    def walk(self, path: str) -> dict[str, str] | None:
        """As `Disk.walk`, unless the command has itself changed the path."""
        return None if self.was_written(path) else self.disk.walk(self.locate(path))

    def files_beneath(self, paths: list[str], *, with_links: bool) -> list[str] | None:
        """The most that a search of these paths can list, or None if that is not known."""
        kinds = (FILE, LINK) if with_links else (FILE,)
        found = []
        for path in paths:
            if (beneath := self.walk(path)) is None:
                return None
            if self.is_folder(path):
                found += [posixpath.join(path, name) for name, kind in beneath.items() if kind in kinds]
            else:
                found.append(path)
        return found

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
        self.inline_code: list[str] = []

    def within(self, folder: str, arguments: list[str] | None = None) -> Call:
        """The same call from another folder, or with other arguments."""
        call = Call(self.shell.fork(folder), self.name, self.arguments if arguments is None else arguments, self.stdin)
        call.inline_code = self.inline_code
        return call

    def has_effect(self, *effects: Effect) -> None:
        self.shell.footprint.effects.update(effects)

    def reads_unless_unknown_option(self) -> None:
        """For a reader that has writing options: an argument that is not known may turn out to be one."""
        self.has_effect(Effect.EXECUTE if any(word.startswith(UNKNOWN) for word in self.arguments) else Effect.READ)

    def input_from(self, names: list[str]) -> Stream:
        """The named files one after another. `-`, or no name at all, is standard input."""
        sources = [self.stdin if name == "-" else self.shell.contents(name) for name in names or ["-"]]
        return sources[0] if len(sources) == 1 else lambda: "".join(source() for source in sources)

    def script_input(self, name: str) -> str:
        """The code on standard input, or in the `<(...)` that `name` stands for."""
        return DOWNLOADED if name == f"/dev/fd/{DOWNLOADED}" else self.stdin()

    def runs(self, words: list[str]) -> Stream:
        """The program starts another, which inherits its standard input."""
        return self.shell.fork().run_words(words, self.stdin)

    def writes(self, paths: list[str], change: WriteKind = WriteKind.WRITE) -> None:
        """A lone `-` is standard output."""
        for path in paths:
            if path != "-":
                self.shell.write(path, change)

    def discards(self, paths: list[str], change: WriteKind = WriteKind.WRITE) -> None:
        """Writes that only remove a file, or put back what git has."""
        footprint = self.shell.footprint
        before = len(footprint.writes)
        self.writes(paths, change)
        footprint.discards += footprint.writes[before:]

    def runs_inline(self, code: str) -> None:
        self.inline_code.append(code)
        self.shell.check_origin(code)
        self.shell.footprint.doubt(f"`{self.name}` runs inline code", code)
