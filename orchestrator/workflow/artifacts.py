"""`prepare-analysis`, and its store in `.phases/analysis/`: Multidim frames and their filled analyses."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from orchestrator import multidim
from orchestrator.multidim.sections import REJECT
from orchestrator.workflow.machine import RefusedError
from orchestrator.workflow.paths import ANALYSIS_FOLDER
from orchestrator.workflow.record import LEVELS
from orchestrator.workflow.repository import find_repository, keep_out_of_git
from sandbox.base.errors import UsageError
from sandbox.base.files import MEBIBYTE, read_regular, write_atomically

REFERENCE = re.compile(r"artifact://(?P<store>[\w.-]+)/(?P<id>\w[\w.-]*)")

_OWN_STORE = "multidim"
_LONGEST_ID = 100
"""Ours are far shorter. A longer one is cut, so that it is reported as missing and not as an illegal file name."""


class Artifact(NamedTuple):
    frame_file: Path

    @property
    def filled_file(self) -> Path:
        return self.frame_file.with_suffix(".filled.json")

    @property
    def is_filled(self) -> bool:
        return self.filled_file.exists()

    def read_frame(self) -> Any:
        """None if the file is missing or is not JSON."""
        return _read_json(self.frame_file)

    def read_filled(self) -> dict[str, Any] | None:
        """None if the file is missing or holds no analysis."""
        match _read_json(self.filled_file):
            case {"analysis": dict(analysis)}:
                return analysis
        return None


def artifact_for(root: Path, reference: str) -> Artifact | None:
    """Where the artifact would be. None unless the reference is to our own store, the only one that we can read."""
    parts = REFERENCE.fullmatch(reference)
    if parts is None or parts["store"].lower() != _OWN_STORE:
        return None
    return _artifact(root, parts["id"][:_LONGEST_ID])


def prepare(
    root: Path, subject: str, *, level: int, context: str | None, filled: dict[str, Any] | None
) -> dict[str, Any]:
    """Store the frame for a subject, and beside it the filled analysis if one is given and Multidim accepts it.

    Returns the keys that phases-oss prints, and `filled`.
    """
    try:
        frame = multidim.analyze(subject, context=context, depth=LEVELS[level].analysis_depth)
        verdict = None if filled is None else _passing_verdict(frame, filled)
    except multidim.MultidimError as error:
        raise UsageError(str(error)) from error
    artifact = _artifact(root, frame["frame_id"])
    if repository := find_repository(root):
        keep_out_of_git(repository)
    _write_json(artifact.frame_file, frame)
    if verdict:
        _write_json(artifact.filled_file, {"version": 1, "verdict": verdict, "analysis": filled})
    return {
        "context": frame["context"]["name"],
        "depth": frame["depth"],
        "axes": [axis["name"] for axis in frame["axes"]],
        "analysis_ref": f"artifact://{_OWN_STORE}/{frame['frame_id']}",
        "store_schema": 1,
        "artifact_path": str(artifact.frame_file),
        "filled": artifact.is_filled,
    }


def _artifact(root: Path, frame_id: str) -> Artifact:
    return Artifact(root / ANALYSIS_FOLDER / f"{frame_id}.json")


def _passing_verdict(frame: dict[str, Any], filled: dict[str, Any]) -> str:
    result = multidim.validate(frame, filled)
    if rejected := [section for section in result["section_results"] if section["verdict"] == REJECT]:
        reasons = "; ".join(f"{section['section']}: {section['details']}" for section in rejected)
        raise RefusedError(f"the analysis is rejected ({reasons}); rewrite those sections")
    return str(result["verdict"])


def _read_json(path: Path) -> Any:
    try:
        return json.loads(read_regular(path, 16 * MEBIBYTE))
    except (OSError, ValueError, RecursionError):
        return None


def _write_json(path: Path, value: object) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, json.dumps(value, indent=2).encode())
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}; check that path") from error
