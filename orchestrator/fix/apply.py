"""Writes a patch into the user's folder, whole or not at all.

No call renames several files at once. So the old files and a list of them are first made durable in the run's folder,
and every new file is written beside its place. Until `commit`, the patch can be taken back with `undo`.
"""

import contextlib
import json
import os
import shutil
from pathlib import Path

from orchestrator.fix.patch import Changes, PatchError, hash_of, read
from sandbox.base.files import write_atomically

_VERSION = 1
_LIST = "files.json"


def apply(root: Path, changes: Changes, backup: Path) -> None:
    contents = {change.path: change.contents(root) for change in changes}
    folders = {folder for path in contents for folder in Path(path).parents if not (root / folder).exists()}
    backup.mkdir(mode=0o700, exist_ok=True)
    for old, _ in contents.values():
        if old is not None:
            write_atomically(backup / str(hash_of(old)), old)
    files = {path: [hash_of(old), hash_of(new)] for path, (old, new) in contents.items()}
    listed = {"version": _VERSION, "files": files, "folders": sorted(map(str, folders), reverse=True)}
    write_atomically(backup / _LIST, json.dumps(listed).encode())
    try:
        for path, (_, new) in contents.items():
            _write_draft(root / path, new)
        # Drafting took a while, in which an editor may have saved.
        for change in changes:
            change.contents(root)
        for path in contents:
            _draft_of(root / path).replace(root / path)
    except OSError as error:
        undo(root, backup)
        raise PatchError(f"cannot write {error.filename or 'a file'}: {error.strerror}") from error
    except PatchError:
        _discard_drafts(root, list(contents))
        commit(backup)
        raise


def commit(backup: Path) -> None:
    """Once the journal says that the patch is applied."""
    (backup / _LIST).unlink(missing_ok=True)
    shutil.rmtree(backup, ignore_errors=True)


def undo(root: Path, backup: Path) -> list[str]:
    """Takes back an `apply` that was cut short. Returns the files that were edited since, and so were left alone."""
    if not (backup / _LIST).exists():
        return []
    listed, edited = json.loads((backup / _LIST).read_bytes()), []
    for path, (old, new) in listed["files"].items():
        now = hash_of(read(root, path))
        if now == new and old:
            _write_draft(root / path, (backup / old).read_bytes())
            _draft_of(root / path).replace(root / path)
        elif now == new:
            (root / path).unlink()
        elif now != old:
            edited.append(path)
    _discard_drafts(root, list(listed["files"]))
    for folder in listed["folders"]:
        with contextlib.suppress(OSError):
            (root / folder).rmdir()
    commit(backup)
    return edited


def _draft_of(file: Path) -> Path:
    """The name is fixed, so that `undo` finds what a killed process left."""
    return file.with_name(f".{hash_of(os.fsencode(file.name))}.orchestrate")


def _write_draft(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    (draft := _draft_of(file)).unlink(missing_ok=True)
    with draft.open("xb") as stream:
        if file.exists():
            shutil.copymode(file, draft)
            with contextlib.suppress(PermissionError):
                os.fchown(stream.fileno(), file.stat().st_uid, file.stat().st_gid)
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())


def _discard_drafts(root: Path, paths: list[str]) -> None:
    for path in paths:
        with contextlib.suppress(OSError):
            _draft_of(root / path).unlink()
