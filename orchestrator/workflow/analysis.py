"""The analysis that comes before a phase: preparing its artifact, and checking a reference to it."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from orchestrator import multidim
from orchestrator.multidim.frames import Frame, is_sealed
from orchestrator.multidim.validator import judge
from orchestrator.multidim.words import words
from orchestrator.workflow.glance import ANALYSIS_FOLDER
from orchestrator.workflow.machine import RefusedError
from orchestrator.workflow.record import LEVELS, Phase
from orchestrator.workflow.repository import find_repository, keep_out_of_git
from sandbox.errors import UsageError
from sandbox.files import MEBIBYTE, read_regular, write_atomically

_OWN_STORE = "multidim"
_REFERENCE = re.compile(r"artifact://(?P<store>[\w.-]+)/(?P<id>\w[\w.-]*)")
_FILLED_SUFFIX = ".filled.json"


def prepare(
    root: Path, subject: str, level: int, context: str | None, filled: Mapping[str, Any] | None
) -> dict[str, Any]:
    """Store the frame for a subject, and beside it the filled analysis if one is given and Multidim accepts it."""
    try:
        frame = multidim.analyze(subject, context=context, depth=LEVELS[level].analysis_depth)
        verdict = _accepted(frame, filled) if filled is not None else None
    except multidim.MultidimError as error:
        raise UsageError(str(error)) from error
    path = root / ANALYSIS_FOLDER / f"{frame['frame_id']}.json"
    try:
        if repository := find_repository(root):
            keep_out_of_git(repository)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, json.dumps(frame, indent=2).encode())
        if verdict:
            stored = {"version": 1, "verdict": verdict, "analysis": filled}
            write_atomically(path.with_suffix(_FILLED_SUFFIX), json.dumps(stored, indent=2).encode())
    except OSError as error:
        raise UsageError(f"cannot write {error.filename}: {error.strerror}; check that path") from error
    return {
        "context": frame["context"]["name"],
        "depth": frame["depth"],
        "axes": [axis["name"] for axis in frame["axes"]],
        "analysis_ref": f"artifact://{_OWN_STORE}/{frame['frame_id']}",
        "store_schema": 1,
        "artifact_path": str(path),
        "filled": path.with_suffix(_FILLED_SUFFIX).exists(),
    }


def describe(root: Path, context: str, depth: str, axes: list[str], reference: str) -> dict[str, Any] | None:
    """The metadata that a phase keeps of its analysis; never the subject or the content."""
    if not (context or depth or axes or reference):
        return None
    path = _artifact(root, reference)
    return {
        "used": True,
        "context": context,
        "depth": depth,
        "axes": axes,
        "analysis_ref": reference,
        "store_schema": 2,
        **({"filled": path.with_suffix(_FILLED_SUFFIX).exists()} if path else {}),
    }


def is_unfilled(root: Path, phase: Phase) -> bool:
    """Whether the phase refers to a frame of ours that nobody has filled in, at `init` or since."""
    path = _artifact(root, str((phase.analysis or {}).get("analysis_ref") or ""))
    return path is not None and not path.with_suffix(_FILLED_SUFFIX).exists()


def analysis_problem(root: Path, phase: Phase) -> str | None:
    """Why the phase's analysis does not do. One that is given but not required is checked only for its reference."""
    analysis = phase.analysis or {}
    if phase.analysis_required and (problem := _incomplete(analysis, phase)):
        return problem
    reference = str(analysis.get("analysis_ref") or "")
    if reference and not _REFERENCE.fullmatch(reference):
        return f"ANALYSIS_REF_INVALID: {reference!r} is not artifact://STORE/ID"
    path = _artifact(root, reference)
    return _mismatch(path, analysis) if path else None


def _accepted(frame: Mapping[str, Any], filled: Mapping[str, Any]) -> str:
    result = multidim.validate(frame, filled)
    if rejected := [section for section in result["section_results"] if section["verdict"] == "REJECT"]:
        reasons = "; ".join(f"{section['section']}: {section['details']}" for section in rejected)
        raise RefusedError(f"the analysis is rejected ({reasons}); rewrite those sections")
    return str(result["verdict"])


def _incomplete(analysis: Mapping[str, Any], phase: Phase) -> str | None:
    for flag, key in (("context", "context"), ("depth", "depth"), ("axes", "axes"), ("ref", "analysis_ref")):
        if not analysis.get(key):
            return f"ANALYSIS_{flag.upper()}_MISSING: --require-analysis needs --analysis-{flag}"
    if analysis["depth"] != phase.level.analysis_depth:
        return f"ANALYSIS_DEPTH_MISMATCH: level {phase.risk_level} needs the depth {phase.level.analysis_depth}"
    return None


def _artifact(root: Path, reference: str) -> Path | None:
    """Only our own store can be looked into."""
    parts = _REFERENCE.fullmatch(reference)
    own = parts and parts["store"].lower() == _OWN_STORE
    return root / ANALYSIS_FOLDER / f"{parts['id'][:100]}.json" if parts and own else None


def _mismatch(path: Path, analysis: Mapping[str, Any]) -> str | None:
    if (frame := _stored(path)) is None:
        return f"ANALYSIS_REF_MISSING: {analysis['analysis_ref']} does not exist in {ANALYSIS_FOLDER}"
    match frame:
        case {"depth": str(depth), "context": {"name": str(context)}} if is_sealed(frame):
            actual = {"depth": depth, "context": context}
        case _:
            return f"ANALYSIS_REF_INVALID: {path.name} is not the frame that was prepared"
    for key, value in actual.items():
        if analysis.get(key) and words(str(analysis[key])) != words(value):
            return f"ANALYSIS_{key.upper()}_MISMATCH: the referenced analysis has the {key} {value}"
    return _spoilt(path, frame) if analysis.get("filled") else None


def _spoilt(path: Path, frame: Frame) -> str | None:
    """Why the analysis that was filled in beside an intact frame no longer counts."""
    if (stored := _stored(path.with_suffix(_FILLED_SUFFIX))) is None:
        return f"ANALYSIS_REF_MISSING: the filled analysis beside {path.name} is gone"
    filled = stored.get("analysis") if isinstance(stored, dict) else None
    if not isinstance(filled, dict) or judge(frame, filled)["verdict"] == "REJECT":
        return f"ANALYSIS_REF_INVALID: the filled analysis beside {path.name} no longer validates"
    return None


def _stored(path: Path) -> Any:
    try:
        return json.loads(read_regular(path, 16 * MEBIBYTE))
    except (OSError, ValueError, RecursionError):
        return None
