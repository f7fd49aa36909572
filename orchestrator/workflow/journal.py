"""`.claude/phase-log.jsonl`: one v2 event for each transition, with the whole state after it."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from orchestrator.workflow.glance import JOURNAL_FILE
from orchestrator.workflow.record import Phase, new_id, now, parse_phase

INITIALIZED = "phase_initialized"
ANALYSED = "analysis.completed"
RESET = "phase_reset"


def append(root: Path, event_type: str, phase: Phase | None, **details: Any) -> None:
    """`phase` is None only when a corrupt state is reset."""
    event = {
        "schema_version": 2,
        "event_id": new_id("evt"),
        **{name: getattr(phase, name, None) for name in ("phase_id", "session_id", "project_id")},
        "review_id": details.pop("review_id", None),
        "finding_id": None,
        "timestamp_utc": now()[:23] + "Z",
        "event_type": event_type,
        "analysis": phase.analysis if phase and event_type == ANALYSED else None,
        "payload": {"state": phase._asdict() if phase else None, **details},
    }
    with (root / JOURNAL_FILE).open("a+b") as file:
        size = file.tell()
        torn = size and os.pread(file.fileno(), 1, size - 1) != b"\n"
        file.write((b"\n" if torn else b"") + json.dumps(event).encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())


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


def _newest_first(root: Path, containing: str = "") -> Iterator[dict[str, Any]]:
    try:
        lines = (root / JOURNAL_FILE).read_bytes().splitlines()
    except (FileNotFoundError, NotADirectoryError):
        return
    for line in reversed(lines):
        try:
            event = json.loads(line) if containing.encode() in line else None
        except (ValueError, RecursionError):
            continue
        if isinstance(event, dict) and isinstance(event.get("payload"), dict):
            yield event
