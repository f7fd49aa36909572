"""Issue ids. They are made of what an issue is and the code it is about, never of its file name or line."""

import hashlib
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from orchestrator.ledger.issue import Issue
from workers.finding import Finding
from workers.weaknesses import family_of

_LINE_REFERENCE = re.compile(r"(?i)\b(?:lines?|col(?:umn)?) ?\d+(?: ?- ?\d+)?|:\d+\b")
_WORD = re.compile(r"\w+")


def fingerprint(finding: Finding) -> str:
    """Without the source tree there is no anchor. The title stands in for it: a quote changes with the layout."""
    weakness = family_of(finding.cwe) if finding.cwe else finding.claim_class
    return f"{weakness or wording(finding)}\n{finding.anchor or wording(finding)}"


def quoted_words(finding: Finding) -> frozenset[str]:
    return frozenset(_WORD.findall(finding.quote or ""))


def wording(finding: Finding) -> str:
    """The title without the file name and line numbers that it may mention."""
    title = finding.title
    if finding.file:
        title = title.replace(finding.file, "").replace(finding.file.rpartition("/")[2], "")
    return " ".join(_WORD.findall(_LINE_REFERENCE.sub("", title).casefold()))


def assign_ids(issues: Sequence[Issue], inherited: dict[int, str], retired: Iterable[str]) -> list[str]:
    """An id for each issue. Those that share a fingerprint are numbered in the order of their places."""
    ids = dict(inherited)
    taken = {*inherited.values(), *retired}
    twins = defaultdict(list)
    for position, issue in enumerate(issues):
        if position not in ids:
            twins[fingerprint(_witness(issue))].append(position)
    for shared, positions in sorted(twins.items()):
        free = (candidate for candidate in _candidates(shared) if candidate not in taken)
        if len(positions) > 1:
            positions.sort(key=lambda position: in_file_order(issues[position]))
        for position in positions:
            ids[position] = next(free)
            taken.add(ids[position])
    return [ids[position] for position in range(len(issues))]


def in_file_order(issue: Issue) -> tuple[object, ...]:
    witness = _witness(issue)
    return (
        issue.file or "",
        issue.line or 0,
        *_claim(witness),
        witness.evidence or "",
        issue.sources,
        witness.report or "",
    )


def _witness(issue: Issue) -> Finding:
    """The member that names the issue. Rulings and severities play no part, so they cannot change an id."""

    def order(member: Finding) -> tuple[object, ...]:
        dissent = (member.file != issue.file, member.line != issue.line, member.cwe != issue.cwe)
        return (member.anchor is None, *dissent, *_claim(member), member.anchor or "", member.file or "")

    return min(issue.findings, key=order)


def _claim(finding: Finding) -> tuple[str, ...]:
    return finding.source or "", finding.claim_class or "", finding.title, finding.cwe or "", finding.quote or ""


def _candidates(shared: str) -> Iterator[str]:
    for ordinal in itertools.count():
        yield hashlib.sha256(f"{shared}\n{ordinal}".encode(errors="replace")).hexdigest()[:12]
