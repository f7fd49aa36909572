"""A copy of chosen files, for a program that walks a folder and would obey the configuration that it finds there."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

import anyio.to_thread
from attrs import define, field

from workers.contract.exceptions import is_storage_error
from workers.contract.outcome import Omission, OmissionReason
from workers.contract.target import TargetFile
from workers.scanners.aliases import plain_name
from workers.scanners.contract import Scan

# Configuration and ignore files are scanned like any other, but with `_` before the name, so no program obeys them.
_STEERING_NAME = re.compile(
    r"(?i)(?<![^/])(?=\.(?:git|checkov|semgrep|helmignore|trivy|tfsec|syft|grype|terraform)(?!hub|lab)|trivy\.ya?ml)"
)

Edit = Callable[[str, str], str | None]
"""From a file's path and text to the text of its copy, or None to leave it out."""


@define
class Mirror:
    folder: Path
    originals: dict[str, str] = field(factory=dict)
    """The inventory's name for each copy, by its path in `folder`."""
    omitted: list[Omission] = field(factory=list)

    def original(self, reported: str) -> str:
        """For a path that is absolute, or relative to the folder with or without a leading slash."""
        name = os.path.normpath(reported).removeprefix(os.fspath(self.folder)).lstrip("/")
        return self.originals.get(name, name)


async def make_mirror(scan: Scan, edit: Edit | None = None, files: Iterable[TargetFile] | None = None) -> Mirror:
    """Copy `files`, by default all of the job's, as UTF-8 and under plain names."""
    return await anyio.to_thread.run_sync(_copy, scan, edit, scan.files if files is None else files)


def _copy(scan: Scan, edit: Edit | None, files: Iterable[TargetFile]) -> Mirror:
    mirror = Mirror(scan.workspace.stage.work / "mirror")
    mirror.folder.mkdir()
    for number, file in enumerate(files):
        name = _STEERING_NAME.sub("_", plain_name(file.path))
        copy = mirror.folder / (f"{number}_/{name}" if name in mirror.originals else name)
        try:
            text = scan.target.read(file.path)
            if (edited := edit(file.path, text) if edit else text) is not None:
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(edited.encode(errors="replace"))
                mirror.originals[copy.relative_to(mirror.folder).as_posix()] = file.path
        except OSError as error:
            if is_storage_error(error):
                raise
            mirror.omitted.append(
                Omission(file=file.path, reason=OmissionReason.UNREADABLE, detail=error.strerror or "")
            )
    return mirror


def overwriting(directive: str) -> Callable[[str, str], str]:
    """An edit that overwrites every match of a pattern with as many letters, so that lines and columns stay."""
    return lambda _, text: re.sub(directive, lambda match: "x" * len(match[0]), text)
