"""Tells our own reports and logs from the target's files, so that writing one there is no change to the target.

What a file says of itself proves nothing, since a target could imitate a report to hide code. A file is ours if the
user named it as an output, if our stdout or stderr goes to it, or if we once wrote exactly its bytes.
"""

import contextlib
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from orchestrator.engine.run import Run
from orchestrator.engine.state import RunState
from orchestrator.target.fingerprint import Fingerprint
from workers.contract.outcome import Omission, OmissionReason

_TOPIC = "outputs"


def as_output(path: str) -> Omission:
    return Omission(file=path, reason=OmissionReason.IGNORED, detail="written by orchestrate")


def is_output(omission: Omission) -> bool:
    return omission == as_output(omission.file)


def outputs_of(state: RunState) -> list[Path]:
    """The files in the target that the run's earlier attempts wrote to."""
    return [Path(path) for path in state.notes.get(_TOPIC) or ()]


def note_outputs(run: Run, root: Path, paths: Iterable[str]) -> None:
    run.note(_TOPIC, sorted(str(root / path) for path in paths) or None)


def destinations(root: Path, fingerprint: Fingerprint, named: Iterable[Path]) -> frozenset[str]:
    """The paths in the target that this command writes to."""
    # A link in place of the file is not followed: the target could have pointed it at its own code.
    files = (path.parent.resolve() / path.name for path in named)
    inside = (file.relative_to(root).as_posix() for file in files if file.is_relative_to(root))
    return frozenset([*inside, *_redirected_to(root, fingerprint)])


def _redirected_to(root: Path, fingerprint: Fingerprint) -> Iterator[str]:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError, AttributeError):
            if stat.S_ISREG((ours := os.fstat(stream.fileno())).st_mode):
                alike = (path for path, mark in fingerprint.marks.items() if mark.inode == ours.st_ino)
                yield from (path for path in alike if os.path.samestat((root / path).lstat(), ours))
