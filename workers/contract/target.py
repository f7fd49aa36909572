"""The inventory of a target, as every worker sees it."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from attrs import Factory, frozen

from sandbox.base.files import MEBIBYTE, read_regular, read_within
from sandbox.base.text import decode, decode_python
from workers.contract.languages import language_of
from workers.contract.outcome import Omission
from workers.contract.records import digest
from workers.contract.rule_file import RuleFile

MAX_FILE_BYTES = 10 * MEBIBYTE


@frozen
class TargetFile:
    path: str
    """Relative, with forward slashes."""
    digest: str
    size: int
    lines: int
    """Of a notebook, the lines of its code cells."""
    utf8: bool = True
    language: str | None = Factory(lambda self: language_of(self.path), takes_self=True)
    """One of the names in `languages.py`, or None for a file that is not source. A notebook has its kernel's."""

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


def content_hash(content: bytes) -> str:
    """What `TargetFile.digest` holds."""
    return hashlib.sha256(content).hexdigest()[:32]


def content_digest(files: Iterable[TargetFile]) -> str:
    return digest("\0".join(f"{file.path}\0{file.digest}" for file in files))


@frozen(kw_only=True)
class Target:
    root: Path
    files: tuple[TargetFile, ...]
    """The text files in scope, sorted by path. Binaries, links and the rest are under `omitted`."""
    omitted: tuple[Omission, ...] = ()
    head: str | None = None
    """The commit that is checked out, if the target is in a git repository that has one."""
    is_package: bool = False
    """Whether to rank weak findings as those of a released package, and not of an application."""
    rule_files: tuple[RuleFile, ...] = ()
    """The rules and models that the user and the target add to ours."""
    copy_of: Path | None = None
    """If this is a patched copy: the folder whose installed dependencies serve its tests."""

    @cached_property
    def digest(self) -> str:
        """Changes with the name or content of any file in scope."""
        return content_digest(self.files)

    @cached_property
    def digests(self) -> Mapping[str, str]:
        """Of each file, by its path."""
        return {file.path: file.digest for file in self.files}

    def ending_in(self, *suffixes: str) -> list[TargetFile]:
        return [file for file in self.files if file.path.lower().endswith(suffixes)]

    def written_in(self, *languages: str) -> list[TargetFile]:
        """Whatever their names. Notebooks are among them; `workers.formats.notebook` gives their code."""
        return [file for file in self.files if file.language in languages]

    def read(self, path: str) -> str:
        """The text of one file. Raises OSError if it has gone, or has become something else, since the inventory."""
        data = read_within(self.root, path, MAX_FILE_BYTES)
        return decode_python(data) if _may_declare_encoding(path, data) else decode(data)

    def text_of(self, file: TargetFile) -> str:
        """As `read`, and several times as fast while the file holds the UTF-8 that the inventory saw."""
        data = read_regular(f"{self.root}/{file.path}", MAX_FILE_BYTES) if file.utf8 else b""
        is_known = file.utf8 and content_hash(data) == file.digest and not _may_declare_encoding(file.path, data)
        return data.decode() if is_known else self.read(file.path)


def _may_declare_encoding(path: str, data: bytes) -> bool:
    return path.endswith((".py", ".pyw")) and b"coding" in data[:400]
