"""Keeps a suppressed id with the issue that it was written for.

Twins are issues with one fingerprint, such as a file and its copy, or two private keys. They are numbered by place, so
a new twin could take the id of an old one, and its suppression with it.
"""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from itertools import islice

from attrs import evolve

from orchestrator.ledger.identity import fingerprint, ids_for, in_file_order, naming_member, weakness_of
from orchestrator.ledger.issue import Issue
from orchestrator.ledger.suppressions import Suppression
from workers.contract.records import text_digest

_SHAPE_LENGTH = 12

Newcomers = Mapping[str, Collection[str]]
"""For a suppressed id, the keys of the findings that came about after its suppression was written."""


def twins_by_id(issues: Sequence[Issue]) -> dict[str, list[Issue]]:
    """For each id that numbering by place would give, all the issues that might have been meant by it."""
    return {
        issue_id: [issues[position] for position in positions]
        for shared, positions in _by_fingerprint(issues, range(len(issues))).items()
        for issue_id in islice(ids_for(shared), len(positions))
    }


def keep_suppressed_ids(
    issues: Sequence[Issue], suppressions: Iterable[Suppression], newcomers: Newcomers, *, settled: Container[int]
) -> list[Issue]:
    """The issues, with the ids of twins dealt again. Those at the `settled` positions have theirs from a baseline."""
    result = list(issues)
    if entries := {entry.id: entry for entry in suppressions if entry.id}:
        unsettled = (position for position in range(len(issues)) if position not in settled)
        taken = {issue.id for issue in issues}
        for positions in _by_fingerprint(issues, unsettled).values():
            twins = [issues[position] for position in positions]
            for position, issue_id in zip(positions, _dealt(twins, entries, newcomers, taken), strict=True):
                result[position] = evolve(issues[position], id=issue_id)
    return result


def shape_of(issue: Issue) -> str | None:
    """Like its id, but tied to the file, and not to the names of local variables."""
    member = naming_member(issue)
    return member.shape and text_digest(f"{issue.file}\n{weakness_of(member)}\n{member.shape}", _SHAPE_LENGTH)


def follow_renamed(
    issues: Sequence[Issue], suppressions: Sequence[Suppression], reserved: Iterable[str]
) -> list[Issue]:
    """A suppressed id that no issue has any more goes to the only issue of its shape. A baseline's are `reserved`."""
    result, taken = list(issues), {*reserved, *(issue.id for issue in issues)}
    lost = {entry.shape: entry.id for entry in suppressions if entry.shape and entry.id and entry.id not in taken}
    by_shape = defaultdict(list)
    for position, issue in enumerate(issues if lost else ()):
        by_shape[shape_of(issue)].append(position)
    suppressed = {entry.id for entry in suppressions}
    for shape, issue_id in lost.items():
        if len(alike := by_shape[shape]) == 1 and issues[alike[0]].id not in suppressed and issue_id not in taken:
            result[alike[0]] = evolve(issues[alike[0]], id=issue_id)
            taken.add(issue_id)
    return result


def _by_fingerprint(issues: Sequence[Issue], positions: Iterable[int]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for position in sorted(positions, key=lambda position: in_file_order(issues[position])):
        groups[fingerprint(naming_member(issues[position]))].append(position)
    return groups


def _dealt(
    twins: Sequence[Issue], entries: Mapping[str, Suppression], newcomers: Newcomers, taken: set[str]
) -> list[str]:
    """The twins' ids, in their order. Older twins are numbered first, and an entry's `path` picks among them."""
    ids, spare = [twin.id for twin in twins], [_spare_id(twin, taken) for twin in twins]
    if entries.keys().isdisjoint((*ids, *spare)):
        return ids

    def came_after(twin: int, issue_id: str) -> bool:
        if issue_id in entries and entries[issue_id].is_for_another_secret(twins[twin]):
            return True
        return any(member.key in newcomers.get(issue_id, ()) for member in twins[twin].findings)

    suppressed = [issue_id for issue_id in ids if issue_id in entries]
    waiting = [twin for twin in range(len(twins)) if spare[twin] not in entries]
    waiting.sort(key=lambda twin: sum(came_after(twin, issue_id) for issue_id in suppressed))
    in_turn = dict(zip(ids, waiting, strict=False))
    dealt = list(spare)
    for issue_id in sorted(ids, key=lambda issue_id: not (issue_id in entries and entries[issue_id].path)):
        fitting = (twin for twin in waiting if not came_after(twin, issue_id))
        if (entry := entries.get(issue_id)) and entry.path:
            covered = [twin for twin in fitting if entry.covers(twins[twin].file)]
            fitting = (twin for twin in (in_turn.get(issue_id), *covered) if twin is not None and twin in covered)
        if (chosen := next(fitting, None)) is not None:
            dealt[chosen] = issue_id
            waiting.remove(chosen)
    return dealt


def _spare_id(issue: Issue, taken: set[str]) -> str:
    """For an issue that may have none of the numbered ids. It depends on the file and the secret."""
    member = naming_member(issue)
    candidates = ids_for(f"{fingerprint(member)}\n{issue.file}\n{member.value_hash}")
    spare = next(candidate for candidate in candidates if candidate not in taken)
    taken.add(spare)
    return spare
