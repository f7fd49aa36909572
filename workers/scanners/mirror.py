"""A copy of chosen files for a program that walks a folder, so that it meets nothing of the target's to obey."""

import json
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import anyio.to_thread
from attrs import define, field

from sandbox.text import decode
from workers.outcome import Omission, OmissionReason
from workers.scanners.contract import Scan, ScanError
from workers.target import TargetFile

_ODD_CHARACTER = re.compile(r"[^\w./@+-]", re.ASCII)
# These are scanned like any other file, but under a name that no program looks for.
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
    return await anyio.to_thread.run_sync(_copy, scan, edit, scan.files if files is None else files)


def _copy(scan: Scan, edit: Edit | None, files: Iterable[TargetFile]) -> Mirror:
    mirror = Mirror(scan.workspace.stage.work / "mirror")
    mirror.folder.mkdir()
    for number, file in enumerate(files):
        name = _STEERING_NAME.sub("_", _ODD_CHARACTER.sub("_", file.path))
        copy = mirror.folder / (f"{number}_/{name}" if name in mirror.originals else name)
        try:
            text = scan.target.read(file.path)
            if (edited := edit(file.path, text) if edit else text) is not None:
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(edited.encode(errors="replace"))
                mirror.originals[copy.relative_to(mirror.folder).as_posix()] = file.path
        except OSError as error:
            mirror.omitted.append(
                Omission(file=file.path, reason=OmissionReason.UNREADABLE, detail=error.strerror or "")
            )
    return mirror


def spoiling(directive: str) -> Callable[[str, str], str]:
    """An edit that overwrites every match of a pattern, and moves nothing."""
    return lambda _, text: re.sub(directive, lambda match: "x" * len(match[0]), text)


def own_file(scan: Scan, name: str, text: str = "") -> Path:
    """A file of ours in the stage, such as the configuration that keeps a program from looking for one."""
    path = scan.workspace.stage.work / name
    path.write_text(text, encoding="utf-8")
    return path


def json_report(scan: Scan, path: Path) -> Any:
    """The JSON that a program wrote to a file of the stage."""
    try:
        return json.loads(decode(scan.workspace.collect(path)))
    except OSError as error:
        raise ScanError(f"wrote no report ({error.strerror})") from error
    except (ValueError, RecursionError) as error:
        raise ScanError(f"wrote a report that is not JSON ({error})") from error
