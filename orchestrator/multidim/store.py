"""The per-user store: every lesson ever learned, in order.

Keeping lessons instead of their sum lets a frame be rebuilt as it was issued, whatever has been learned since.
"""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

import platformdirs
from attrs import frozen

from orchestrator.multidim.model import Context, MultidimError
from orchestrator.multidim.parsing import converter, parse
from sandbox.base.files import write_atomically

_FORMAT = 1
_LOCK_SECONDS = 30


@frozen(kw_only=True)
class _Stored:
    version: int
    lessons: tuple[Context, ...]


def store_path() -> Path:
    return platformdirs.user_data_path("orchestrate") / "multidim" / "store.json"


def read_lessons() -> tuple[Context, ...]:
    path = store_path()
    try:
        stored = json.loads(path.read_bytes())
    except FileNotFoundError:
        return ()
    except OSError as error:
        raise MultidimError(f"cannot read the store {path}: {error.strerror}; check its permissions") from error
    except (ValueError, RecursionError) as error:
        raise _corrupt(path) from error
    version = stored.get("version") if isinstance(stored, dict) else None
    if not isinstance(version, int):
        raise _corrupt(path)
    if version > _FORMAT:
        raise MultidimError(f"the store {path} has format {version}, from a newer release; upgrade orchestrate")
    try:
        return parse(stored, _Stored, "the store").lessons
    except MultidimError as error:
        raise _corrupt(path) from error


@contextlib.contextmanager
def editing() -> Iterator[list[Context]]:
    """The lessons, for this process alone; what is appended to them is saved. Readers need no lock."""
    from filelock import FileLock, Timeout

    path = store_path()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock"), timeout=_LOCK_SECONDS):
            before = read_lessons()
            lessons = list(before)
            yield lessons
            if tuple(lessons) != before:
                stored = converter.unstructure(_Stored(version=_FORMAT, lessons=tuple(lessons)))
                write_atomically(path, f"{json.dumps(stored, ensure_ascii=False, indent=2)}\n".encode())
    except Timeout as error:
        raise MultidimError(f"another process has held the store {path} for {_LOCK_SECONDS} s; try again") from error
    except OSError as error:
        raise MultidimError(f"cannot write the store {path}: {error.strerror}; check the folder") from error


def _corrupt(path: Path) -> MultidimError:
    return MultidimError(
        f"the store {path} is corrupt; repair it, or move it away to start again from the base library"
    )
