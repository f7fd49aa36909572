"""What a reviewer says that it did not review."""

import re
from collections.abc import Collection, Sequence

from attrs import evolve

from workers.contract.attachments import FilesRead
from workers.contract.outcome import Omission, Outcome, Reason, Status

_NO_FILE = r"(?:no|not (?:a single|one)) (?:source )?(?:files?|code)"
_ANY_FILE = r"(?:any|a single)(?: of the)? (?:source )?(?:files?|code)"
_END = r"(?: at all| here| in (?:this|the) \w+)?(?: *(?:[.;:,!]|$)| (?:and|so|because|since)\b)"
# Narrow, since a match costs the review: "I opened no file under docs/" is an ordinary remark.
_OPENED_NOTHING = re.compile(
    rf"(?im)\b(?:(?:opened|read|examined|reviewed|looked at) {_NO_FILE}"
    rf"|(?:not|n.t|never|unable to) (?:(?:open|review|access)(?:ed)?|read|examined?|look(?:ed)? at) {_ANY_FILE}"
    rf"|{_NO_FILE} (?:was|were|could be) (?:opened|read|examined|reviewed)){_END}"
)


def is_among(path: str, places: Sequence[str]) -> bool:
    """Each place is a file or a folder."""
    return any(place == "." or f"{path}/".startswith(f"{place.removeprefix('./').rstrip('/')}/") for place in places)


def left_out(outcome: Outcome, assigned: Sequence[str], known: Collection[str]) -> dict[str, Omission]:
    """Those of its `assigned` files that a reply owns up to. Words that name no `known` file may mean any of them."""
    left: dict[str, Omission] = {}
    for omission in outcome.omitted:
        if (name := omission.file) in known:
            meant = [name] if name in assigned else []
        else:
            meant = [path for path in assigned if path in name or is_among(path, [name])] or list(assigned)
        left |= {path: evolve(omission, file=path) for path in meant}
    return left


def degraded_if_partial(outcome: Outcome) -> Outcome:
    """Its findings count, but it is not cached: the next run asks again."""
    is_partial = outcome.status is Status.COMPLETED and outcome.omitted
    return evolve(outcome, status=Status.DEGRADED, reason=Reason.NOT_REVIEWED) if is_partial else outcome


def opened_nothing(outcome: Outcome) -> bool:
    """False if its agent cannot tell, or if a finding cites a file, which a search may have shown it."""
    return outcome.attached(FilesRead) == FilesRead(files_read=()) and not any(each.file for each in outcome.findings)


def failed_if_blind(outcome: Outcome, *, must_open: bool) -> Outcome:
    """For a review whose prompt holds no code. Unless it `must_open` a file, it may go by searches alone."""
    reads = outcome.attached(FilesRead)
    if outcome.status is Status.FAILED or outcome.findings or reads.files_read or reads.files_read_in_part:
        return outcome
    if not (must_open and opened_nothing(outcome)) and not _OPENED_NOTHING.search(outcome.summary):
        return outcome
    detail = "the reviewer opened no file; check that the agent can read the target, then resume"
    return evolve(outcome, status=Status.FAILED, reason=Reason.NOT_REVIEWED, detail=detail, approved=None)
