"""Plain copies of the files that a scanner would trip over, skip or obey, and the way back to their real names."""

import contextlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from attrs import frozen

from sandbox.base.files import read_regular
from workers.contract.target import MAX_FILE_BYTES, Target, TargetFile

_ODD_CHARACTER = re.compile(r"[^A-Za-z0-9_./@+-]")


def plain_name(path: str) -> str:
    """The path without the characters that some program misreads, or misquotes in its report."""
    return _ODD_CHARACTER.sub("_", path)


@frozen
class Aliases:
    root: Path
    paths: tuple[str, ...]
    """What to hand the program for each file; see `Scan.paths`."""
    _originals: dict[str, str]

    def original(self, reported: str) -> str:
        """The inventory's name for a path as a scanner reported it."""
        if reported not in self._originals:
            absolute = os.path.normpath(self.root / reported)
            inside = absolute.removeprefix(f"{self.root}/")
            # Some programs drop the leading slash of a copy's absolute path.
            self._originals[reported] = self._originals.get(absolute) or self._originals.get(f"/{reported}") or inside
        return self._originals[reported]


def make_aliases(
    target: Target, files: Sequence[TargetFile], folder: Path | None, off_switch: bytes | None = None
) -> Aliases:
    """Copy into `folder` the files that need it. With no folder, none is copied."""
    paths, originals = [], {}
    for number, file in enumerate(files):
        if folder is None or (content := _plain_content(target, file, off_switch)) is None:
            paths.append(f"./{file.path}")
            continue
        copy = folder / str(number) / plain_name(file.path)
        copy.parent.mkdir(parents=True)
        copy.write_bytes(content)
        paths.append(os.fspath(copy))
        originals[paths[-1]] = file.path
    return Aliases(target.root, tuple(paths), originals)


def _plain_content(target: Target, file: TargetFile, off_switch: bytes | None) -> bytes | None:
    """The content of the file's copy, or None if the program can be given the file itself."""
    odd = not file.utf8 or _ODD_CHARACTER.search(file.path)
    if not odd and not off_switch:
        return None
    # A file that has gone since the inventory is left for the scanner to report.
    with contextlib.suppress(OSError):
        if odd or (off_switch and off_switch in read_regular(f"{target.root}/{file.path}", MAX_FILE_BYTES)):
            content = target.read(file.path).encode()
            return content.replace(off_switch, b"x" * len(off_switch)) if off_switch else content
    return None
