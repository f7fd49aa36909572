"""The analysis gate: the metadata that a phase keeps of its analysis, and whether that analysis holds."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from orchestrator.multidim.frames import Frame, is_sealed
from orchestrator.multidim.sections import REJECT
from orchestrator.multidim.validator import judge
from orchestrator.multidim.words import words
from orchestrator.workflow.artifacts import REFERENCE, Artifact, artifact_for
from orchestrator.workflow.paths import ANALYSIS_FOLDER
from orchestrator.workflow.record import Phase

_KEYS_BY_FLAG = {"context": "context", "depth": "depth", "axes": "axes", "ref": "analysis_ref"}


def metadata(root: Path, *, context: str, depth: str, axes: list[str], reference: str) -> dict[str, Any] | None:
    """The keys that phases-oss keeps, and `filled` for a frame of ours. Never the subject or the content."""
    if not (context or depth or axes or reference):
        return None
    kept = {
        "used": True,
        "context": context,
        "depth": depth,
        "axes": axes,
        "analysis_ref": reference,
        "store_schema": 2,
    }
    if artifact := artifact_for(root, reference):
        kept["filled"] = artifact.is_filled
    return kept


def is_unfilled(root: Path, phase: Phase) -> bool:
    """Whether the phase refers to a frame of ours that nobody has filled in, at `init` or since."""
    artifact = artifact_for(root, _reference(phase))
    return artifact is not None and not artifact.is_filled


def analysis_problem(root: Path, phase: Phase) -> str | None:
    """Why the phase's analysis fails the gate. One that is given but not required is checked only for its reference."""
    analysis, reference = phase.analysis or {}, _reference(phase)
    if phase.analysis_required and (problem := _metadata_problem(analysis, phase)):
        return problem
    if reference and not REFERENCE.fullmatch(reference):
        return f"ANALYSIS_REF_INVALID: {reference!r} is not artifact://STORE/ID"
    artifact = artifact_for(root, reference)
    return _artifact_problem(artifact, analysis) if artifact else None


def _reference(phase: Phase) -> str:
    return str((phase.analysis or {}).get("analysis_ref") or "")


def _metadata_problem(analysis: Mapping[str, Any], phase: Phase) -> str | None:
    for flag, key in _KEYS_BY_FLAG.items():
        if not analysis.get(key):
            return f"ANALYSIS_{flag.upper()}_MISSING: --require-analysis needs --analysis-{flag}"
    if analysis["depth"] != phase.level.analysis_depth:
        return f"ANALYSIS_DEPTH_MISMATCH: level {phase.risk_level} needs the depth {phase.level.analysis_depth}"
    return None


def _artifact_problem(artifact: Artifact, analysis: Mapping[str, Any]) -> str | None:
    match frame := artifact.read_frame():
        case None:
            return f"ANALYSIS_REF_MISSING: {analysis['analysis_ref']} does not exist in {ANALYSIS_FOLDER}"
        case {"depth": str(depth), "context": {"name": str(context)}} if is_sealed(frame):
            actual = {"depth": depth, "context": context}
        case _:
            return f"ANALYSIS_REF_INVALID: {artifact.frame_file.name} is not the frame that was prepared"
    for key, value in actual.items():
        if analysis.get(key) and words(str(analysis[key])) != words(value):
            return f"ANALYSIS_{key.upper()}_MISMATCH: the referenced analysis has the {key} {value}"
    return _filled_problem(artifact, frame) if analysis.get("filled") or artifact.is_filled else None


def _filled_problem(artifact: Artifact, frame: Frame) -> str | None:
    name = artifact.frame_file.name
    if not artifact.is_filled:
        return f"ANALYSIS_REF_MISSING: the filled analysis beside {name} is gone"
    filled = artifact.read_filled()
    if filled is None or judge(frame, filled)["verdict"] == REJECT:
        return f"ANALYSIS_REF_INVALID: the filled analysis beside {name} no longer validates"
    return None
