"""Packs a folder for a worker that cannot see it. What git ignores, and git's settings, stay behind."""

import os
import tarfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import anyio.to_thread

from orchestrator.target.fingerprint import take_fingerprint
from orchestrator.target.listing import list_target
from workers.contract.outcome import OmissionReason
from workers.contract.pool import Pool
from workers.contract.records import digest
from workers.git.repository import Git, open_git

_GIT_PARTS = ("HEAD", "config", "index", "objects", "packed-refs", "refs", "reftable", "shallow", "sharedindex")


def folder_digest(root: Path) -> str:
    """The same on two machines only if they share the folder, or have an exact copy of it."""
    return digest(sorted((path, mark.size, mark.modified) for path, mark in take_fingerprint(root).marks.items()))


async def pack_target(root: Path, pool: Pool, archive: Path, *, with_node_modules: bool = False) -> None:
    """Tests need `node_modules`. A Python environment is tied to its machine, so the worker uses its own."""
    listing = await list_target(root, await anyio.to_thread.run_sync(take_fingerprint, root), pool)
    unlistable = [omission.file for omission in listing.omitted if omission.reason is OmissionReason.UNREADABLE]
    # Git's index may name anything, also behind a link.
    files = [(root / name, name) for name in sorted([*listing.paths, *unlistable]) if _lies_within(root, name)]
    packages = [path.parent for path, name in files if path.name == "package.json" and "node_modules" not in name]
    folders = [package / "node_modules" for package in packages] if with_node_modules else []
    modules = (entry for folder in folders for entry in _tree(folder, folder.relative_to(root).as_posix()))
    with open_git(pool.supervisor, root, pool.scratch.root) as git:
        history = _history(git) if git and git.location.work_tree == root else ()
        await anyio.to_thread.run_sync(_pack, chain(files, history, modules), archive)


def pack_folder(folder: Path, archive: Path) -> None:
    _pack(_tree(folder, "."), archive)


def unpack(archive: Path, folder: Path) -> None:
    folder.mkdir(parents=True)
    with tarfile.open(archive) as tar:
        # Python has no filters before 3.11.4, as in Debian 12, so the names are checked here too.
        tar.extraction_filter = getattr(tarfile, "tar_filter", None)
        top = folder.resolve()
        tar.extractall(top, (member for member in tar if _lies_within(top, member.name) and member.name != ".."))
    archive.unlink()


def _lies_within(root: Path, name: str) -> bool:
    """Whether the way to `name` stays under `root` and passes no link. The name itself may be one."""
    folder = (root / name).parent
    return os.path.realpath(folder) == os.fspath(folder) and folder.is_relative_to(root)


def _history(git: Git) -> Iterator[tuple[Path, str]]:
    """The stand-in's own files and what it links to. A link that the repository itself holds is never followed."""
    for part in git.stand_in.iterdir():
        if part.name.partition(".")[0] in _GIT_PARTS:
            yield from _tree(part.readlink() if part.is_symlink() else part, f".git/{part.name}")


def _tree(path: Path, name: str) -> Iterator[tuple[Path, str]]:
    yield path, name
    if not path.is_symlink() and path.is_dir():
        for child in path.iterdir():
            yield from _tree(child, f"{name}/{child.name}")


def _pack(files: Iterable[tuple[Path, str]], archive: Path) -> None:
    with tarfile.open(archive, "w") as tar:
        for path, name in files:
            try:
                tar.add(path, name, recursive=False)
            except FileNotFoundError:
                continue
            except PermissionError:
                # An empty file that nobody may read, so that the audit lists it as unreadable.
                placeholder = tarfile.TarInfo(name)
                placeholder.mode = 0
                tar.addfile(placeholder)
