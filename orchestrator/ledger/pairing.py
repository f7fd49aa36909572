"""Which issue of the baseline each issue is. The matching is one to one, so a copy of an old fault is new."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from itertools import islice

from attrs import evolve

from orchestrator.ledger.baseline import Baseline, LookedAt, was_rechecked
from orchestrator.ledger.identity import fingerprint, in_file_order, quoted_words, wording
from orchestrator.ledger.issue import Issue
from orchestrator.ledger.reducer import reduce_findings
from workers.finding import Finding

_MOST_TRIES = 20

_Key = Callable[[Finding], Hashable | None]


def pair_up(issues: Sequence[Issue], baseline: Baseline, looked_at: LookedAt) -> dict[int, Issue]:
    """For the position of each issue that the baseline had, what it was there. The surest evidence goes first."""
    pairing = _Pairing(issues, baseline.issues)
    pairing.by(_same_claim, whole_runs_only=True)
    pairing.by(lambda m: (_same_claim(m), m.line))
    pairing.by(_same_claim)
    pairing.by(lambda m: (m.file, fingerprint(m)))
    # One side may have been made without the source tree, and so without anchors.
    pairing.by(lambda m: (m.file, m.source, m.claim_class, wording(m)), unless=_cite_other_code)
    pairing.by_rewording()
    pairing.by(lambda m: fingerprint(m) if m.anchor else None)

    # With no code to go by, only a file that is gone and a file that is new can be one file renamed.
    before, now = {old.file for old in baseline.issues}, {new.file for new in issues}
    gone = {old.file for old in baseline.issues if not was_rechecked(old, looked_at)} - now
    renamed = (gone | (now - before)) - {None}
    pairing.by(lambda m: fingerprint(m) if m.file in renamed else None)
    return {new: baseline.issues[old] for new, old in pairing.pairs.items()}


def _same_claim(finding: Finding) -> Hashable:
    return finding.file, finding.cwe, finding.claim_class, finding.title, finding.anchor or quoted_words(finding)


def _quote_other_code(new: Finding, old: Finding) -> bool:
    """Reformatting cuts a quoted line short, or adds to it; it does not exchange words."""
    if new.anchor and old.anchor:
        return False
    ours, theirs = quoted_words(new), quoted_words(old)
    return not (ours <= theirs or theirs <= ours)


def _cite_other_code(new: Finding, old: Finding) -> bool:
    return new.anchor != old.anchor if new.anchor and old.anchor else _quote_other_code(new, old)


class _Pairing:
    def __init__(self, new: Sequence[Issue], old: Sequence[Issue]) -> None:
        self.pairs: dict[int, int] = {}
        self._new = dict(sorted(enumerate(new), key=lambda item: in_file_order(item[1])))
        self._old = dict(sorted(enumerate(old), key=lambda item: in_file_order(item[1])))

    def by(
        self,
        key: _Key,
        *,
        whole_runs_only: bool = False,
        unless: Callable[[Finding, Finding], bool] = _quote_other_code,
    ) -> None:
        """Pair, in file order, the issues whose members share a key.

        When a run of twins moves down, one may land on the old line of the next. So runs whose length has not
        changed are paired first, by order alone.
        """
        if not (self._new and self._old):
            return
        earlier = _index(self._old, key)
        for shared, run in _index(self._new, key).items():
            waiting = deque(item for item in earlier.get(shared, {}).items() if item[0] in self._old)
            if whole_runs_only and len(waiting) != len(run):
                continue
            for position, member in run.items():
                match = next((old for old in islice(waiting, _MOST_TRIES) if not unless(member, old[1])), None)
                if match and position in self._new:
                    waiting.remove(match)
                    self._pair(position, match[0])

    def by_rewording(self) -> None:
        """Pair what the reducer would merge: a reviewer says the same in other words, a line or two away."""
        if not (self._new and self._old):
            return
        speakers = [
            evolve(issue.findings[0], report=side, ref=str(position))
            for side, issues in (("new", self._new), ("old", self._old))
            for position, issue in issues.items()
        ]
        for group in reduce_findings(speakers):
            sides = ([member for member in group if member.report == side] for side in ("new", "old"))
            for new, old in zip(*sides, strict=False):
                same_check = new.title == old.title or (new.claim_class and new.source == old.source)
                if not (same_check and _cite_other_code(new, old)):
                    self._pair(int(new.ref or 0), int(old.ref or 0))

    def _pair(self, new: int, old: int) -> None:
        self.pairs[new] = old
        del self._new[new], self._old[old]


def _index(issues: dict[int, Issue], key: _Key) -> dict[Hashable, dict[int, Finding]]:
    index: dict[Hashable, dict[int, Finding]] = defaultdict(dict)
    for position, issue in issues.items():
        for member in issue.findings:
            if (shared := key(member)) is not None:
                index[shared].setdefault(position, member)
    return index
