"""Following issues from an earlier report to this one."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from attrs import evolve, frozen

from orchestrator.ledger.identity import fingerprint, in_file_order, wording
from orchestrator.ledger.issue import BaselineState, Issue
from orchestrator.ledger.reducer import reduce_findings
from workers.finding import Finding, State

LookedAt = Callable[[str | None, str | None], bool]
"""Whether a source really ran over a file (or, given None, over the target) in this run."""

_Keys = Callable[[Issue], Iterable[Hashable]]


@frozen(kw_only=True)
class Baseline:
    issues: tuple[Issue, ...] = ()


def pair_up(issues: Sequence[Issue], baseline: Baseline, looked_at: LookedAt) -> dict[int, Issue]:
    """For the position of each issue that the baseline had, what it was there. The surest evidence goes first."""
    pairing = _Pairing(issues, baseline.issues)
    pairing.by(
        lambda issue: [(m.file, m.line, fingerprint(m), m.claim_class, m.title) for m in issue.findings],
        unless_shifted=True,
    )
    pairing.by(lambda issue: [(m.file, fingerprint(m), m.claim_class, wording(m)) for m in issue.findings])
    pairing.by(lambda issue: [(m.file, fingerprint(m)) for m in issue.findings])
    pairing.by_wording()
    pairing.by(lambda issue: [fingerprint(m) for m in issue.findings if m.anchor])

    # With no code to go by, only a file that is gone and a file that is new can be one file renamed.
    emptied = {old.file for old in baseline.issues if not _seen_again(old, looked_at)} - {new.file for new in issues}
    unseen = {new.file for new in issues} - {old.file for old in baseline.issues}
    renamed = (emptied | unseen) - {None}
    pairing.by(lambda issue: [fingerprint(m) for m in issue.findings if issue.file in renamed])
    return {new: baseline.issues[old] for new, old in pairing.pairs.items()}


def standing(issue: Issue, earlier: Issue | None) -> BaselineState:
    """An issue that has come back, lost its suppression or grown worse is new."""
    if earlier is None:
        return BaselineState.NEW
    reopened = earlier.state in (State.RESOLVED, State.SUPPRESSED)
    is_new = issue.is_open and (reopened or issue.severity > earlier.severity)
    return BaselineState.NEW if is_new else BaselineState.PERSISTING


def vanished(baseline: Baseline, paired: Iterable[Issue], looked_at: LookedAt) -> list[Issue]:
    found_again = {issue.id for issue in paired}
    return [
        evolve(issue, state=State.RESOLVED, baseline=BaselineState.RESOLVED)
        if _seen_again(issue, looked_at)
        else evolve(issue, baseline=BaselineState.UNKNOWN)
        for issue in baseline.issues
        if issue.is_open and issue.id not in found_again
    ]


def _seen_again(issue: Issue, looked_at: LookedAt) -> bool:
    return all(looked_at(source, issue.file) for source in issue.sources or (None,))


class _Pairing:
    """A one-to-one matching, so that a copy of an old fault is still a new issue."""

    def __init__(self, new: Sequence[Issue], old: Sequence[Issue]) -> None:
        self.pairs: dict[int, int] = {}
        self._new = dict(sorted(enumerate(new), key=lambda item: in_file_order(item[1])))
        self._old = dict(sorted(enumerate(old), key=lambda item: in_file_order(item[1])))

    def by(self, keys: _Keys, *, unless_shifted: bool = False) -> None:
        """Pair issues that share a key, in file order.

        When all of a run of twins moved down, one may land on the old line of the next; `unless_shifted` leaves
        runs of an unchanged length to a pairing by order.
        """
        new, old = _index(self._new, keys), _index(self._old, keys)
        whole_runs = self._whole_runs() if unless_shifted else set()
        for key, positions in new.items():
            candidates = (position for position in old.get(key, ()) if position in self._old)
            for position in positions:
                if (
                    position in self._new
                    and position not in whole_runs
                    and (match := next(candidates, None)) is not None
                ):
                    self._pair(position, match)

    def _whole_runs(self) -> set[int]:
        def keys(issue: Issue) -> list[Hashable]:
            return [(member.file, fingerprint(member)) for member in issue.findings]

        new, old = _index(self._new, keys), _index(self._old, keys)
        return {position for key, run in new.items() if len(run) == len(old.get(key, ())) for position in run}

    def by_wording(self) -> None:
        """Pair what the reducer would merge: a reviewer says the same in other words, a line or two away."""
        if not (self._new and self._old):
            return
        owners: dict[int, tuple[bool, int]] = {}
        speakers = []
        for is_new, issues in ((True, self._new), (False, self._old)):
            for position, issue in issues.items():
                speakers.append(evolve(issue.findings[0], report=str(is_new)))
                owners[id(speakers[-1])] = (is_new, position)
        for group in reduce_findings(speakers):
            sides = [[m for m in group if owners[id(m)][0] is is_new] for is_new in (True, False)]
            for new, old in zip(*sides, strict=False):
                if not _is_same_rule_on_other_code(new, old):
                    self._pair(owners[id(new)][1], owners[id(old)][1])

    def _pair(self, new: int, old: int) -> None:
        self.pairs[new] = old
        del self._new[new], self._old[old]


def _index(issues: dict[int, Issue], keys: _Keys) -> dict[Hashable, list[int]]:
    index = defaultdict(list)
    for position, issue in issues.items():
        for key in dict.fromkeys(keys(issue)):
            index[key].append(position)
    return index


def _is_same_rule_on_other_code(new: Finding, old: Finding) -> bool:
    same_rule = new.claim_class is not None and (new.source, new.claim_class) == (old.source, old.claim_class)
    code = (new.anchor, old.anchor) if new.anchor and old.anchor else (new.quote, old.quote)
    return same_rule and all(code) and code[0] != code[1]
