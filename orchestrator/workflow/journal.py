"""`.claude/phase-log.jsonl`: one v2 event for each transition, with the whole state after it."""

import json
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from orchestrator.workflow.paths import JOURNAL_FILE
from orchestrator.workflow.record import Phase, new_id, parse_phase
from sandbox.base.errors import UsageError
from sandbox.base.files import MEBIBYTE, read_regular
from sandbox.base.journal import JournalFile

INITIALIZED = "phase_initialized"
ANALYSED = "analysis.completed"
APPROVED = "phase_approved"
RESET = "phase_reset"

_MOST_BYTES = 1024 * MEBIBYTE


def append(root: Path, event_type: str, phase: Phase | None, *, review_id: str | None = None, **details: Any) -> None:
    """`phase` is None only when a corrupt state is reset. `details` go into the payload, beside the state."""
    event = {
        "schema_version": 2,
        "event_id": new_id("evt"),
        "phase_id": phase.phase_id if phase else None,
        "session_id": phase.session_id if phase else None,
        "project_id": phase.project_id if phase else None,
        "review_id": review_id,
        "finding_id": None,
        "timestamp_utc": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "event_type": event_type,
        "analysis": phase.analysis if phase and event_type == ANALYSED else None,
        "payload": {"state": phase._asdict() if phase else None, **details},
    }
    # Other programs write here too, so no line is cut off. The readers pass over a torn one.
    with closing(JournalFile(root / JOURNAL_FILE, mode=0o666, keep=lambda _: True)) as file:
        file.append(json.dumps(event).encode() + b"\n")
        file.sync()


def last_state(root: Path) -> Phase | None:
    """The latest intact snapshot. None if there is none, or if a reset came after it."""
    for event in _newest_first(root):
        if event.get("event_type") == RESET:
            return None
        try:
            return parse_phase(event["payload"].get("state"))
        except ValueError:
            continue
    return None


def has_reset(root: Path) -> bool:
    return any(event.get("event_type") == RESET for event in _newest_first(root, containing=RESET))


def baseline(root: Path, phase: Phase) -> dict[str, Any] | None:
    """What differed from the base commit at `init`. It can be large, so it is kept here once and not in the state."""
    for event in _newest_first(root, containing=INITIALIZED):
        if event.get("phase_id") == phase.phase_id and isinstance(found := event["payload"].get("baseline"), dict):
            return found
    return None


def approved_scope(root: Path, phase: Phase) -> list[str] | None:
    """`files_allowed` at the latest approval."""
    for event in _newest_first(root, containing=APPROVED):
        if (event.get("event_type"), event.get("phase_id")) == (APPROVED, phase.phase_id):
            with suppress(ValueError):
                return list(parse_phase(event["payload"].get("state")).files_allowed)
    return None


def _newest_first(root: Path, containing: str = "") -> Iterator[dict[str, Any]]:
    """The intact events. Lines without the text `containing` are skipped unparsed, for speed."""
    try:
        lines = read_regular(root / JOURNAL_FILE, _MOST_BYTES).splitlines()
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        raise UsageError(f"cannot read {JOURNAL_FILE}: {error.strerror}; repair it or move it away") from error
    for line in reversed(lines):
        if containing.encode() not in line:
            continue
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(event, dict) and isinstance(event.get("payload"), dict):
            yield event
