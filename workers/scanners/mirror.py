"""Copies of the target's files, for a program that would trip over, skip or obey the originals."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

import anyio.to_thread
from attrs import define, field

from workers.contract.outcome import Omission, OmissionReason
from workers.contract.target import Target, TargetFile
from workers.scanners.contract import Scan

ODD_CHARACTER = re.compile(r"[^A-Za-z0-9_./@+-]")
"""One that some program misreads in a path, or misquotes in its report."""
# Configuration and ignore files are scanned like any other, but with `_` before the name, so no program obeys them.
_STEERING_NAME = re.compile(
    r"(?i)(?<![^/])(?=\.(?:git|checkov|semgrep|helmignore|trivy|tfsec|syft|grype|terraform)(?!hub|lab)|trivy\.ya?ml)"
)

Edit = Callable[[str, str], str | None]
"""From a file's path and text to the text of its copy, or None to leave it out."""
Naming = Callable[[int, str], str]
"""From a copy's number and its original's path to the copy's path."""


def harmless_path(_: int, path: str) -> str:
    return _STEERING_NAME.sub("_", ODD_CHARACTER.sub("_", path))


@define
class Mirror:
    """A folder of UTF-8 copies, and the way back from their names to the inventory's."""

    folder: Path
    naming: Naming = harmless_path
    originals: dict[str, str] = field(factory=dict)
    """The inventory's name for each copy, by its path in `folder`."""
    omitted: list[Omission] = field(factory=list)

    def __attrs_post_init__(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)

    def copy(self, target: Target, files: Iterable[TargetFile], edit: Edit | None = None) -> None:
        for file in files:
            path = file.path
            try:
                text = target.text_of(file)
            except OSError as error:
                self.omitted.append(Omission(file=path, reason=OmissionReason.UNREADABLE, detail=error.strerror or ""))
                continue
            if (edited := edit(path, text) if edit else text) is not None:
                self.write(path, edited)

    def write(self, path: str, text: str) -> None:
        number = len(self.originals)
        if (name := self.naming(number, path)) in self.originals:
            name = f"{number}_/{name}"
        try:
            self._create(name, text)
        except (FileExistsError, IsADirectoryError, NotADirectoryError):
            # Changing odd characters can give a file and a folder one name.
            self._create(name := f"{number}_/{name}", text)
        self.originals[name] = path

    def _create(self, name: str, text: str) -> None:
        if "/" in name:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        # Pathlib would take longer than the writing, for thousands of small files.
        with open(f"{self.folder}/{name}", "wb") as file:  # noqa: PTH123
            file.write(text.encode(errors="replace"))

    def original(self, reported: str) -> str:
        """For a path that is absolute or relative to the folder, with or without a leading slash."""
        name = f"/{os.path.normpath(reported).lstrip('/')}".removeprefix(os.fspath(self.folder)).lstrip("/")
        return self.originals.get(name, name)


async def make_mirror(
    scan: Scan, edit: Edit | None = None, files: Iterable[TargetFile] | None = None, naming: Naming = harmless_path
) -> Mirror:
    """Copy `files`, by default all of the scan's."""
    mirror = Mirror(scan.workspace.stage.work / "mirror", naming)
    await anyio.to_thread.run_sync(mirror.copy, scan.target, scan.files if files is None else files, edit)
    return mirror


def overwriting(directive: str) -> Callable[[str, str], str]:
    """An edit that overwrites every match of a pattern with as many letters, so that lines and columns stay."""
    return lambda _, text: re.sub(directive, lambda match: "x" * len(match[0]), text)
