"""Judges a filled analysis against its frame, section by section. Same input, same result."""

from collections.abc import Mapping
from typing import Any

from orchestrator.multidim.frames import Frame
from orchestrator.multidim.sections import SECTIONS, TRAP_ANSWERS, Problem, worst
from orchestrator.multidim.shape import count_ids, id_problems, shape_problems
from orchestrator.multidim.substance import substance_problems, unanswered_traps

_MOST_DETAILS = 10


def judge(frame: Frame, analysis: Mapping[str, Any]) -> dict[str, Any]:
    problems = {name: list(shape_problems(SECTIONS[name], analysis.get(name))) for name in frame["required_sections"]}
    well_formed = {name: analysis[name] for name, found in problems.items() if not found}
    ids = count_ids(analysis)
    for name, value in well_formed.items():
        problems[name] += id_problems(name, value, ids)
        problems[name] += substance_problems(name, well_formed, frame)
    if TRAP_ANSWERS in problems:
        # Also when the section is absent or malformed, since these name the questions that are to be answered.
        problems[TRAP_ANSWERS] += unanswered_traps(well_formed, frame)
    results = [_section_result(name, found) for name, found in problems.items()]
    return {
        "verdict": worst(result["verdict"] for result in results),
        "frame_hash": frame["frame_hash"],
        "section_results": results,
    }


def _section_result(section: str, problems: list[Problem]) -> dict[str, Any]:
    return {
        "section": section,
        "verdict": worst(problem.verdict for problem in problems),
        "error_codes": list(dict.fromkeys(problem.code for problem in problems)),
        "details": "; ".join(problem.detail for problem in problems[:_MOST_DETAILS]),
    }
