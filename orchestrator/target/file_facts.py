"""What is learnt from reading one file, and a memo that spares reading it again while it has not changed."""

import contextlib
import hashlib
import json
import time
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from orchestrator import __version__
from orchestrator.target.fingerprint import Mark, await_later_time
from sandbox.base.files import read_regular, write_atomically
from sandbox.base.text import BYTE_ORDER_MARKS, decode, with_unix_line_ends
from skills_index.signals import SIGNALS_VERSION, clues
from skills_index.source import SOURCE_SUFFIXES as SIGNALLING_SUFFIXES
from workers.citations.allow_comments import allow_comment_lines
from workers.contract.languages import LANGUAGES, USUAL_SUFFIXES, language_of
from workers.contract.paths import SOURCE_SUFFIXES
from workers.contract.records import digest
from workers.contract.target import MAX_FILE_BYTES, content_hash
from workers.formats.notebook import NotebookError, is_notebook, language_and_lines, python_source
from workers.supply.declared import declared_names

_SNIFF_BYTES = 8000
_STRAY_NULS = 7
_VIDEO_STREAM_SYNC_BYTE = b"\x47"
# A mark is trusted across runs only once it is this old, which allows for a file server whose clock is behind ours.
_SETTLED_NANOSECONDS = 2_000_000_000


class FileFacts(NamedTuple):
    binary: bool
    clues: Sequence[tuple[str, str]]
    digest: str = ""
    """Empty for a binary file, and for text that is too large."""
    lines: int = 0
    utf8: bool = False
    allow_comments: Sequence[int] = ()
    language: str | None = None
    size: int = 0
    blob: str = ""
    """Git's name for the content, by which a commit's copy of the file is recognised without being read."""


def read_facts(root: Path, path: str, size: int) -> FileFacts:
    """Raises OSError for a file that cannot be read."""
    if size > MAX_FILE_BYTES:
        return _facts_of_large_file(root, path)._replace(size=size)
    content = read_regular(f"{root}/{path}", MAX_FILE_BYTES)
    blob = hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()
    if is_binary(path, content):
        return FileFacts(binary=True, clues=clues_in(path, ""), size=size, blob=blob)
    text = decode(content)
    language, lines = language_and_lines(text) if is_notebook(path) else (language_of(path, text), _lines(text))
    return FileFacts(
        binary=False,
        clues=clues_in(*_as_usual_source(path, text, language)),
        digest=content_hash(content),
        lines=lines,
        utf8=text.encode() == content,
        allow_comments=allow_comment_lines(text),
        language=language,
        size=size,
        blob=blob,
    )


def clues_in(path: str, text: str) -> list[tuple[str, str]]:
    return list(clues(path, text, declared_names(path, text)))


def _as_usual_source(path: str, text: str, language: str | None) -> tuple[str, str]:
    """Signals go by suffix, and what a script or a notebook imports makes a phase apply too."""
    if language not in USUAL_SUFFIXES or path[path.rfind(".") :].lower() in SIGNALLING_SUFFIXES:
        return path, text
    with contextlib.suppress(NotebookError):
        text = python_source(text) if is_notebook(path) else text
    return path + USUAL_SUFFIXES[language], text


def _lines(text: str) -> int:
    if "\r" in text:
        text = with_unix_line_ends(text)
    return text.count("\n") + bool(text and not text.endswith("\n"))


def _facts_of_large_file(root: Path, path: str) -> FileFacts:
    """Nothing will analyse it, but if it is source, its lines count as unread."""
    with (root / path).open("rb") as file:
        binary = is_binary(path, head := file.read(_SNIFF_BYTES))
        language = None if binary else language_of(path, decode(head))
        chunks = iter(lambda: file.read(MAX_FILE_BYTES), b"")
        lines = max(1, head.count(b"\n") + sum(chunk.count(b"\n") for chunk in chunks)) if language else 0
    return FileFacts(binary=binary, clues=clues_in(path, ""), lines=lines, language=language)


def is_binary(path: str, content: bytes) -> bool:
    """One NUL in a comment must not hide a source file from every scanner."""
    nuls = content[:_SNIFF_BYTES].count(b"\0")
    if not nuls or content.startswith(BYTE_ORDER_MARKS) or path.lower().endswith(SOURCE_SUFFIXES):
        return False
    # Binary formats share some languages' extensions, and an installer may be a script with an archive behind it.
    is_video = path.endswith(".ts") and content.startswith(_VIDEO_STREAM_SYNC_BYTE)
    return nuls > _STRAY_NULS or is_video or not language_of(path, content[:_SNIFF_BYTES].decode("latin-1"))


class FactMemo:
    """For each path of one target, the mark that the file had when it was read, and its facts."""

    def __init__(self, folder: Path, root: Path) -> None:
        self._root = root
        program = (__version__, SIGNALS_VERSION, FileFacts._fields, sorted(LANGUAGES))
        self._file = folder / f"inventory-{digest(str(root), program)}"
        self._known = self._load()
        self._kept: dict[str, list[list[object]]] = {}
        self._has_learnt = False
        self._opened = time.time_ns()

    def facts(self, path: str, mark: Mark) -> FileFacts:
        known = self._known.get(path)
        if known and known[0] == list(mark):
            self._kept[path] = known
            return FileFacts(*known[1])
        await_later_time(mark, self._opened)
        facts = read_facts(self._root, path, mark.size)
        if mark.changed < self._opened - _SETTLED_NANOSECONDS:
            self._kept[path] = [list(mark), list(facts)]
            self._has_learnt = True
        return facts

    def save(self) -> None:
        """Entries that have gone stale do no harm, so they alone are no reason to write."""
        if self._has_learnt:
            with contextlib.suppress(OSError):
                self._file.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(self._file, zlib.compress(json.dumps(self._kept).encode(), 1), durable=False)

    def _load(self) -> dict[str, Any]:
        """Compressed for the checksum as much as for the size."""
        try:
            return dict(json.loads(zlib.decompress(self._file.read_bytes())))
        except (OSError, ValueError, zlib.error):
            return {}
