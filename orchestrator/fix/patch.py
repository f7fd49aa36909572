"""A patch as the journal holds it: the lines that change, and a hash of each file that they fit."""

import codecs
import difflib
import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path, PurePosixPath

from attrs import evolve, frozen

from sandbox.base.files import read_regular, real_path
from sandbox.redaction import MASK, redact, redact_settings
from workers.contract.languages import language_of
from workers.contract.target import MAX_FILE_BYTES

_HISTORY = (".git", ".hg", ".svn")
_WIDE = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class PatchError(Exception):
    """The message says why the patch is of no use, in words that its author can act on."""


@frozen(order=True)
class Splice:
    """`lines` take the place of a file's lines from `start` up to `end`, counted from 0."""

    start: int
    end: int
    lines: tuple[str, ...]


@frozen(kw_only=True)
class FileChange:
    path: str
    before: str | None
    """The hash of the file's bytes. None for a file that the patch creates."""
    splices: tuple[Splice, ...]

    def contents(self, root: Path) -> tuple[bytes | None, bytes]:
        """The file's bytes, and what they become."""
        data = read(root, self.path)
        if hash_of(data) != self.before:
            raise PatchError(f"{self.path} has changed since the patch was made")
        lines = lines_of(text_of(data))
        for splice in reversed(self.splices):
            lines[splice.start : splice.end] = splice.lines
        return data, "".join(lines).encode(_encoding(data), "surrogateescape")

    def texts(self, root: Path) -> tuple[str, str]:
        old, new = self.contents(root)
        return text_of(old), text_of(new)


Changes = tuple[FileChange, ...]


def read(root: Path, path: str) -> bytes | None:
    """None if there is no such file yet. A path is a model's word, so it may lead only to the project's own files."""
    name = PurePosixPath(path)
    is_plain = path.isprintable() and name.as_posix() == path and not name.is_absolute() and ".." not in name.parts
    if not is_plain or any(part.lower() in _HISTORY for part in name.parts):
        raise PatchError(f"{path!r:.200} is not the path of a file of the project, from its top")
    if real_path(root / path) != real_path(root) / path:
        raise PatchError(f"{path} is, or is behind, a symbolic link")
    try:
        return read_regular(root / path, MAX_FILE_BYTES)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise PatchError(f"{path} cannot be read: {error.strerror}") from error


def hash_of(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest()


def _encoding(data: bytes | None) -> str:
    return _WIDE.get((data or b"")[:2], "utf-8")


def text_of(data: bytes | None) -> str:
    """Unlike `decode`, this can be undone, so the bytes of the lines that a patch leaves alone stay as they are."""
    try:
        return (data or b"").decode(_encoding(data), "surrogateescape")
    except UnicodeDecodeError as error:
        raise PatchError("a file that it edits is not text") from error


def lines_of(text: str) -> list[str]:
    """With their line ends, and broken where git breaks them."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def change_to(root: Path, path: str, text: str) -> FileChange:
    data, new = read(root, path), lines_of(text)
    opcodes = difflib.SequenceMatcher(None, lines_of(text_of(data)), new).get_opcodes()
    splices = (Splice(start, end, tuple(new[low:high])) for kind, start, end, low, high in opcodes if kind != "equal")
    return FileChange(path=path, before=hash_of(data), splices=tuple(splices))


def combined(patches: Iterable[Changes]) -> Changes:
    """An edit that several of them make, such as an import, is made once."""
    by_path: dict[str, list[FileChange]] = defaultdict(list)
    for change in (change for patch in patches for change in patch):
        by_path[change.path].append(change)
    changes = []
    for path, own in sorted(by_path.items()):
        splices = sorted({splice for change in own for splice in change.splices})
        if len({change.before for change in own}) > 1 or any(one.end > other.start for one, other in pairwise(splices)):
            raise PatchError(f"two of the patches change the same lines of {path}")
        changes.append(evolve(own[0], splices=tuple(splices)))
    return tuple(changes)


def shown_diff(root: Path, changes: Changes, secret_lines: Iterable[tuple[str | None, int]] = ()) -> str:
    """In git's format. Whole files are redacted, since a hunk may hold too little of a secret to recognise it."""
    secret_lines, lines = list(secret_lines), []
    for change in changes:
        old, new = change.texts(root)
        mask = redact if language_of(change.path) else redact_settings
        known = {
            line for file, number in secret_lines if file == change.path for line in lines_of(old)[number - 1 :][:1]
        }
        before, after = (_masked(text, mask(text), known) for text in (old, new))
        lines += [f"--- a/{change.path}\n" if change.before else "--- /dev/null\n", f"+++ b/{change.path}\n"]
        lines += _hunks(difflib.SequenceMatcher(None, lines_of(old), lines_of(new)), before, after)
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def _masked(text: str, redacted: str, secret_lines: set[str]) -> list[str]:
    return [
        (MASK if line in secret_lines and MASK not in shown else shown) + "\n" * line.endswith("\n")
        for line, shown in zip(lines_of(text), redacted.split("\n"), strict=False)
    ]


def _hunks(matcher: "difflib.SequenceMatcher[str]", before: Sequence[str], after: Sequence[str]) -> Iterator[str]:
    """`unified_diff` would compare the masked lines, and miss a change inside a mask."""
    for group in matcher.get_grouped_opcodes():
        yield f"@@ -{_range(group[0][1], group[-1][2])} +{_range(group[0][3], group[-1][4])} @@\n"
        for kind, start, end, low, high in group:
            yield from (f"{' ' if kind == 'equal' else '-'}{line}" for line in before[start:end])
            yield from (f"+{line}" for line in after[low:high] if kind != "equal")


def _range(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"
