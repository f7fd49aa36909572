"""The v2 frame: everything that the caller must fill in, sealed with a hash."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

from orchestrator.multidim import library
from orchestrator.multidim.model import Context, MultidimError
from orchestrator.multidim.parsing import converter
from orchestrator.multidim.sections import DEPTHS, GENERIC_BLACKLIST, SECTIONS, TRAP_ANSWERS, Depth

Frame = dict[str, Any]

_SEAL_KEYS = ("frame_hash", "frame_id")
_FALSIFICATION_NOTES = {
    "none": "",
    "primary": " It needs a falsification_test: an observation that would prove it wrong.",
    "each": " Each needs a falsification_test: an observation that would prove it wrong.",
}
_RULES = {
    "SECTION_MISSING": "Every required section is there, with the fields of its schema and ids used once.",
    "TEXT_TOO_THIN": "Every text says something: no single word and no placeholder.",
    "DUPLICATE_ITEM": "No two items of a section say the same.",
    "ALTERNATIVE_DUPLICATES_PRIMARY": "No alternative restates the first hypothesis.",
    "SYNTHESIS_REFERENCES_UNKNOWN_ID": "The synthesis cites only ids that the analysis defines.",
    "GENERIC_DENSITY": "Sentences avoid the phrases of generic_blacklist.",
    "TRAP_UNANSWERED": "Every learned trap has its answer in trap_answers.",
}
_DEEP_RULES = {
    "FALSIFICATION_REQUIRED": "A hypothesis within falsification_scope says what would prove it wrong.",
    "SECOND_ORDER_SIMILAR_TO_FIRST": "A second-order effect differs from the first-order one.",
    "PREMORTEM_COPIES_RISKS": "The premortem is not one of the listed risks.",
}


def build_frame(lessons: Sequence[Context], subject: str, forced: str | None, depth_name: str) -> Frame:
    """`forced` names a context to use instead of routing."""
    depth = DEPTHS[depth_name]
    route = library.route(library.build(lessons), subject, forced)
    axes = route.context.axes
    traps = library.triggered_traps(route.context, subject)
    sections = [*depth.sections, *([TRAP_ANSWERS] if traps else [])]
    questions = [axis.question for axis in axes if axis.question] + [trap.mandatory_question for trap in traps]
    rules = _RULES | (_DEEP_RULES if "premortem" in sections else {})
    frame: Frame = {
        "analysis_schema_version": 2,
        "store_version": len(lessons) + 1,
        "context": {"name": route.context.name, "score": route.score, "explanation": route.explanation},
        "depth": depth_name,
        "subject": subject,
        "axes": [converter.unstructure(axis) for axis in axes],
        "sub_lenses_note": "Look along each axis through its sub-lenses; put what you find in the sections.",
        "cross_talk_required": True,
        "mandatory_questions": questions,
        "learned_traps": [converter.unstructure(trap) for trap in traps],
        "required_sections": sections,
        "section_schemas": {name: _schema(name, depth) for name in sections},
        "constraints": {
            "max_hypotheses": depth.max_hypotheses,
            "min_alternatives": depth.min_alternatives,
            "premortem_required": "premortem" in sections,
            "falsification_scope": depth.falsification_scope,
        },
        "validation_rules": [{"rule": rule, "detail": detail} for rule, detail in rules.items()],
        "max_validation_rounds": depth.rounds,
        "generic_blacklist": list(GENERIC_BLACKLIST),
        "host_hints": {
            "fill": "Write one JSON object with a key for each of required_sections.",
            "validate": "Pass this frame, unchanged, and that object to multidim_validate.",
            "on_reject": "Rewrite the rejected sections only; after max_validation_rounds, tell the user.",
        },
    }
    seal = frame_hash(frame)
    return frame | {"frame_hash": seal, "frame_id": f"frame_{seal[:24]}"}


def frame_hash(frame: Mapping[str, Any]) -> str:
    content = {key: value for key, value in frame.items() if key not in _SEAL_KEYS}
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def is_sealed(frame: Mapping[str, Any]) -> bool:
    return frame.get("frame_hash") == frame_hash(frame)


def reissue(frame: Mapping[str, Any], lessons: Sequence[Context]) -> Frame:
    """Build the frame again from the lessons known at its issue, so that an edited one cannot ease its own rules."""
    remedy = "ask for a new one with analyze, in the v2 format, and pass it on unchanged"
    if not is_sealed(frame):
        raise MultidimError(f"the frame does not match its frame_hash; {remedy}")
    match frame:
        case {
            "subject": str(subject),
            "depth": str(depth),
            "store_version": int(version),
            "context": {"name": str(name), "score": score},
        } if depth in DEPTHS and 1 <= version <= len(lessons) + 1:
            forced = name if score == library.FORCED else None
            rebuilt = build_frame(lessons[: version - 1], subject, forced, depth)
            if rebuilt["frame_hash"] == frame["frame_hash"]:
                return rebuilt
    raise MultidimError(f"this store did not issue the frame: its routing or its frame_hash differs; {remedy}")


def _schema(name: str, depth: Depth) -> dict[str, Any]:
    section = SECTIONS[name]
    note = section.note
    if name == "hypotheses":
        note += _FALSIFICATION_NOTES[depth.falsification_scope]
    if section.id_field:
        schema = {"type": "list of objects", "item_required_fields": [section.id_field, *section.fields]}
    else:
        schema = {"type": "object", "required_fields": list(section.fields)}
    return schema | ({"note": note} if note else {})
