"""What a scanner is, and the helpers that most use. A new one subclasses `Scanner` and is listed in `registry.py`."""

import abc
import json
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from attrs import field, frozen

from sandbox.base.files import MEBIBYTE
from sandbox.base.text import decode
from sandbox.supervisor import Completed
from workers.contract.finding import Severity
from workers.contract.outcome import Omission, Outcome
from workers.contract.target import Target, TargetFile
from workers.contract.workspace import Workspace

CODE_PHASES = (21, 22)
"""The phases whose scanners analyse code."""
NO_SUPPORTED_FILES = Outcome.signal_absent("supported_files")
LARGEST_PYTHON_BYTES = 2 * MEBIBYTE
"""Python's own parser needs about 200 times a data file's size in memory."""


class ScanError(Exception):
    """Raise it from `Scanner.scan` to fail the job, with the message as the cause."""


class CrashError(ScanError):
    """The program reported a crash that one of its files could have caused. Death by a signal needs no report."""


@frozen(kw_only=True)
class Scan:
    """One job's share of a scanner's work."""

    workspace: Workspace
    target: Target
    files: tuple[TargetFile, ...]
    paths: tuple[str, ...]
    """What to hand a program for each of `files`, with the target as its working folder.

    Most are `./relative/path`. A file with an odd name, another encoding than UTF-8 or the scanner's `off_switch` in
    it is an absolute path to a plain copy. Findings and omissions may name files either way; they are mapped back.
    """
    program: Path
    """Where `Scanner.program` was found, or our own interpreter if it names none."""
    inputs: tuple[Path, ...] = ()
    """The artifacts of the scanner named by `Scanner.after`. Pass them as `readable` to let a program see them."""
    unchanged: frozenset[str] = field(default=frozenset(), alias="spared")
    """The job's unchanged files, which are not in `files`. Their results come from `workspace.previous`."""
    left_out: tuple[Omission, ...] = ()
    """Files that the scanner broke down on. The outcome names them anyway; an artifact that lists its gaps must too."""

    @property
    def spared(self) -> frozenset[str]:
        """The released name of `unchanged`."""
        return self.unchanged


class Tuning:
    """What a scanner may override. The defaults suit one that judges each file by itself."""

    optional: bool = False
    """Used when installed. The absence of any other scanner fails its phase."""
    install: str = "reinstall orchestrate-audit with its dependencies"
    """How to get the program, in one line."""

    shard_files: int | None = 400
    """About how many files one job gets. Each job is cached by its own files, so the result for a file must depend on
    that file alone. None makes one job of all the files; they are then not copied, and `paths` may not fit an argv."""
    separable: bool = False
    """Without `shard_files`: whether it reads `Scan.files` alone, so that a file can be left out."""
    quick: bool = False
    """Whether it takes seconds for megabytes, so that a slow file is suspected long before --timeout."""
    largest_bytes: int | None = None
    """A larger file is not given to it, and is listed as too large."""
    incremental: bool = False
    """Whether a job gets `workspace.previous`. With `shard_files` it is then given only the files that have
    changed, but its summary and artifacts must cover the others too."""
    off_switch: bytes | None = None
    """A comment with which a target could silence the program. It is overwritten in the copy that the program gets."""
    after: str | None = None
    """A scanner, registered earlier, whose artifacts this one needs. If that one failed, so does this."""
    demotes_tests: bool = True
    """Whether its findings in test and example code become NOTE."""
    cacheable: bool = True
    """False if the result depends on more than `select`, `identity` and `outside_files` tell."""
    examines: bool = True
    """Whether the selected files count as looked at. With False, only those that its outcome lists do."""
    needs_files: bool = True
    """False for one that has something to say even when it selects no file."""
    needs_signal: bool = True
    """False for one that runs even when the target lacks what its phase is about, because the user named it."""

    @property
    def is_separable(self) -> bool:
        return self.separable or self.shard_files is not None

    def uses_target_rules(self, target: Target) -> bool:
        """If so, a breakdown fails the job. Such a rule could be made to stall on just the file that has a fault."""
        return False

    def outside_files(self, target: Target, tool_cache: Path) -> Sequence[Path]:
        """What else it reads, such as a database. A change in the size or time of one makes cached results stale."""
        return ()

    def preparation(self, tool_cache: Path) -> str:
        """A sentence for the user, if its next job must first do something slow that later ones are spared."""
        return ""

    def unavailable(self, tool_cache: Path) -> Outcome | None:
        """A skipped outcome if the program is there but something else that it needs is not."""
        return None


class Scanner(Tuning, abc.ABC):
    """Says which files a tool needs, and turns what it reports into findings."""

    name: str
    """The `source` of its findings."""
    phase: int
    program: str | None = None
    """The executable to look for. None for a scanner that is built in."""

    @abc.abstractmethod
    def select(self, target: Target) -> Sequence[TargetFile]:
        """The files that the result depends on. With none, no job is run."""

    def analyses(self, language: str) -> bool:
        """Whether a file of this language counts as analysed once this scanner has examined it."""
        return self.phase in CODE_PHASES

    def identity(self, target: Target) -> object:
        """Anything else that the result depends on, as JSON values. Our own code, rules and the program are covered."""
        return None

    @abc.abstractmethod
    async def scan(self, scan: Scan) -> Outcome:
        """Scan `scan.files`, listing under `omitted` each one that could not be read or parsed.

        The caller fills in `source` and `examined`, adds excerpts, redacts, and caps the severity at BLOCKER.
        Light work on the inventory may be done right here; parse the target's files in a subprocess.
        """


@frozen
class RuleMapping:
    """One row of a table that translates a program's rules into our severities and CWEs."""

    severity: Severity = Severity.NOTE
    cwe: str | None = None
    fix: str | None = None
    why: str | None = None


def json_output(done: Completed, *, exit_codes: Collection[int] = (0,)) -> Any:
    """A program's JSON. A crash, silence or garbage is a failure, never an empty result."""
    if done.problem or done.exit_code not in exit_codes:
        raise ScanError(done.explain())
    if not done.stdout.strip():
        raise ScanError(f"printed no result ({done.explain()})")
    try:
        return json.loads(done.stdout.decode(errors="replace"))
    except (ValueError, RecursionError) as error:
        raise ScanError(f"printed something that is not JSON ({error})") from error


def json_report(scan: Scan, path: Path) -> Any:
    """The JSON that a program wrote to a file of the stage."""
    try:
        return json.loads(decode(scan.workspace.collect(path)))
    except OSError as error:
        raise ScanError(f"wrote no report ({error.strerror})") from error
    except (ValueError, RecursionError) as error:
        raise ScanError(f"wrote a report that is not JSON ({error})") from error


def own_file(scan: Scan, name: str, text: str = "") -> Path:
    """A file of ours in the stage, such as the configuration that keeps a program from looking for one."""
    path = scan.workspace.stage.work / name
    path.write_text(text, encoding="utf-8")
    return path
