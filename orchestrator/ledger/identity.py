"""Issue ids. They are made of what an issue is and the code it is about, never of its file name or line."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType

from attrs import evolve

from orchestrator.ledger.issue import Issue
from workers.contract.finding import Finding
from workers.contract.records import text_digest
from workers.contract.weaknesses import family_of

_ID_LENGTH = 12
_RELEASED_WITHOUT_LINES = ("maven", "gem", "composer", "nuget")
"""The first release gave their advisories no line, and so no anchor. Those ids must hold."""
_LINE_REFERENCE = re.compile(r"(?i)\b(?:lines?|col(?:umn)?) ?\d+(?: ?- ?\d+)?|:\d+\b")
_DIGIT = re.compile(r"\d")
_WORD = re.compile(r"\w+")


def fingerprint(finding: Finding) -> str:
    """The weakness and the code. Without a source tree the title stands in, since a quote changes with the layout."""
    is_named_by_title = finding.dependency and finding.dependency.ecosystem in _RELEASED_WITHOUT_LINES
    return f"{weakness_of(finding)}\n{(not is_named_by_title and finding.anchor) or bare_title(finding)}"


def weakness_of(finding: Finding) -> str:
    return (family_of(finding.cwe) if finding.cwe else finding.claim_class) or bare_title(finding)


def quoted_words(finding: Finding) -> frozenset[str]:
    return words_in(finding.quote or "")


def words_in(code: str) -> frozenset[str]:
    return frozenset(_WORD.findall(code))


def bare_title(finding: Finding) -> str:
    """The title without the file name and line numbers that it may mention."""
    title = finding.title
    if finding.file:
        title = title.replace(finding.file, "").replace(finding.file.rpartition("/")[2], "")
    if _DIGIT.search(title):
        title = _LINE_REFERENCE.sub("", title)
    return " ".join(_WORD.findall(title.casefold()))


def assign_ids(
    issues: Sequence[Issue], *, inherited: Mapping[int, str] = MappingProxyType({}), retired: Iterable[str] = ()
) -> list[Issue]:
    """The issues with their ids. Those that share a fingerprint are numbered in the order of their places.

    `inherited` has, by position, the ids that come from a baseline. Neither these nor the `retired` are given anew.
    """
    ids = dict(inherited)
    taken = {*inherited.values(), *retired}
    by_fingerprint = defaultdict(list)
    for position, issue in enumerate(issues):
        if position not in ids:
            by_fingerprint[fingerprint(naming_member(issue))].append(position)
    for shared, positions in sorted(by_fingerprint.items()):
        free = (candidate for candidate in ids_for(shared) if candidate not in taken)
        if len(positions) > 1:
            positions.sort(key=lambda position: in_file_order(issues[position]))
        for position in positions:
            ids[position] = next(free)
            taken.add(ids[position])
    return [evolve(issue, id=ids[position]) for position, issue in enumerate(issues)]


def in_file_order(issue: Issue) -> tuple[object, ...]:
    """A sort key that does not use the id, nor depend on the order of the input."""
    member = naming_member(issue)
    return (
        issue.file or "",
        issue.line or 0,
        *_content(member),
        member.evidence or "",
        issue.sources,
        member.report or "",
    )


def naming_member(issue: Issue) -> Finding:
    """The member that names the issue. Severities play no part, and a duplicate leaves the name as it was."""
    if len(issue.findings) == 1:
        return issue.findings[0]

    def order(member: Finding) -> tuple[object, ...]:
        dissent = (member.file != issue.file, member.line != issue.line, member.cwe != issue.cwe)
        unfit = (member.is_duplicate, member.anchor is None)
        return (*unfit, *dissent, *_content(member), member.anchor or "", member.file or "")

    return min(issue.findings, key=order)


def _content(finding: Finding) -> tuple[str, ...]:
    return finding.source or "", finding.claim_class or "", finding.title, finding.cwe or "", finding.quote or ""


def ids_for(shared: str) -> Iterator[str]:
    """The ids of the issues that share a fingerprint, in order."""
    for ordinal in itertools.count():
        yield text_digest(f"{shared}\n{ordinal}", _ID_LENGTH)
