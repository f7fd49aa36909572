"""What a file holds on one side of a change: its text, or the reason why it has none to show."""

import hashlib
import os
import stat
from pathlib import Path

from attrs import evolve, frozen

from orchestrator.target.file_facts import is_binary
from orchestrator.target.trees import EXECUTABLE, GITLINK, PLAIN, SYMLINK, TreeEntry
from sandbox.base.files import MEBIBYTE, read_regular
from sandbox.base.text import decode, with_unix_line_ends
from workers.contract.outcome import OmissionReason
from workers.contract.target import MAX_FILE_BYTES

_LINK_BYTES_SHOWN = 1000
_SNIFF_BYTES = 8000
_MOST_NOISE_IN_TEXT = 1 / 50
"""The share of NULs and undecodable bytes."""


@frozen(kw_only=True)
class Version:
    mode: str
    digest: str = ""
    text: str = ""
    """With `\\n` line ends."""
    obstacle: OmissionReason | None = None
    """Why there is no text."""
    detail: str = ""


@frozen
class FileChange:
    path: str
    old: Version | None = None
    new: Version | None = None


def from_content(path: str, mode: str, content: bytes) -> Version:
    version = Version(mode=mode, digest=hashlib.sha256(content).hexdigest())
    if mode == SYMLINK:
        destination = os.fsdecode(content[:_LINK_BYTES_SHOWN])
        return evolve(version, obstacle=OmissionReason.SYMLINK, detail=f"to {destination}")
    if is_binary(path, content) and not _is_disguised_text(content):
        return evolve(version, obstacle=OmissionReason.BINARY)
    if len(content) > MAX_FILE_BYTES:
        return evolve(version, obstacle=OmissionReason.TOO_LARGE, detail=f"over {MAX_FILE_BYTES // MEBIBYTE} MiB")
    return evolve(version, text=with_unix_line_ends(decode(content)))


def without_content(entry: TreeEntry) -> Version:
    """For a submodule, and for a blob that could not be read."""
    if entry.mode == GITLINK:
        detail = f"at {entry.blob[:12]}" if entry.blob else ""
        return Version(mode=GITLINK, digest=entry.blob, obstacle=OmissionReason.SUBMODULE, detail=detail)
    detail = "this clone lacks its content, or it is huge; fetch without --filter"
    return Version(mode=entry.mode, digest=entry.blob, obstacle=OmissionReason.UNREADABLE, detail=detail)


def from_disk(root: Path, path: str, mode: str | None = None) -> Version:
    """Pass git's `mode` where there is one: it allows for file systems without links or an executable bit."""
    file = root / path
    try:
        status = file.lstat()
        if stat.S_ISLNK(status.st_mode):
            return from_content(path, SYMLINK, os.fsencode(file.readlink()))
        if stat.S_ISDIR(status.st_mode):
            return without_content(TreeEntry(GITLINK))
        if not stat.S_ISREG(status.st_mode):
            return Version(mode=PLAIN, obstacle=OmissionReason.SPECIAL_FILE)
        mode = mode or (EXECUTABLE if status.st_mode & stat.S_IXUSR else PLAIN)
        if status.st_size > MAX_FILE_BYTES:
            return _from_large_file(file, path, mode)
        return from_content(path, mode, read_regular(file, MAX_FILE_BYTES))
    except OSError as error:
        return Version(mode=mode or PLAIN, obstacle=OmissionReason.UNREADABLE, detail=error.strerror or "")


def _from_large_file(file: Path, path: str, mode: str) -> Version:
    """Its beginning tells binary from too large, but only all of it tells whether it has changed."""
    with file.open("rb") as opened:
        version = from_content(path, mode, opened.read(MAX_FILE_BYTES + 1))
        opened.seek(0)
        return evolve(version, digest=hashlib.file_digest(opened, "sha256").hexdigest())


def _is_disguised_text(content: bytes) -> bool:
    """A stray NUL must not take a script or a Makefile out of the review."""
    start = content[:_SNIFF_BYTES]
    noise = start.count(b"\0") + start.decode(errors="replace").count("\N{REPLACEMENT CHARACTER}")
    return start.startswith(b"#!") or noise < _MOST_NOISE_IN_TEXT * len(start)
