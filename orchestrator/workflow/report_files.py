"""The report files that `audit` and `runtime` take."""

import os
from collections.abc import Iterable
from pathlib import Path

from orchestrator.workflow.machine import RefusedError
from orchestrator.workflow.paths import REVIEWS_FOLDER
from orchestrator.workflow.project import Project
from orchestrator.workflow.verdicts import Verdict, parse_verdict
from sandbox.base.errors import UsageError
from sandbox.base.files import read_user_text

_FEWEST_BYTES = 200


def read_verdict(report: Path) -> Verdict:
    text = read_user_text(report)
    # White space around the text is padding, except for a final line end.
    content = text.strip() + ("\n" if text.endswith("\n") else "")
    if len(content.encode(errors="replace")) < _FEWEST_BYTES:
        raise UsageError(f"{report} is under {_FEWEST_BYTES} bytes; say what was examined and what was found")
    try:
        return parse_verdict(text)
    except ValueError as error:
        choices = "PASS, PASS_WITH_NOTES, REFUS or EXPLOITED"
        raise UsageError(f"{report}: {error}; write `VERDICT:` and {choices} on a line of their own") from error


def stored_name(root: Path, report: Path) -> str:
    """Relative to the root, or absolute for a report outside it."""
    path = report.resolve()
    return os.fspath(path.relative_to(root) if path.is_relative_to(root) else path)


def refuse_misplaced(project: Project, reports: Iterable[Path]) -> None:
    """A report that is written among the project's files voids the proof. Name that cause, which is easy to miss."""
    if not project.phase.proof_passed or project.phase.proof_hash == project.content:
        return
    for report in reports:
        name = stored_name(project.root, report)
        if name in project.since_base:
            raise RefusedError(
                f"the content changed after the proof, and the report {name} counts as content; "
                f"move it to {REVIEWS_FOLDER}/, and prove again if anything else changed"
            )
