"""Which issue of the baseline each issue is. The matching is one to one, so a copy of an old fault is new."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from itertools import islice

from attrs import evolve

from orchestrator.ledger.baseline import Baseline, LookedAt, was_rechecked
from orchestrator.ledger.identity import bare_title, fingerprint, in_file_order, quoted_words
from orchestrator.ledger.issue import Issue
from orchestrator.ledger.reducer import reduce_findings
from sandbox.redaction import MASK
from workers.citations.secrecy import holds_secret
from workers.contract.finding import Finding

_MOST_TRIES = 20
"""How many old issues with its key a new one is compared with, which keeps a long run of twins linear."""

_Key = Callable[[Finding], Hashable | None]
"""What two findings must share. None means that this finding cannot be paired in this way."""


def pair_up(issues: Sequence[Issue], baseline: Baseline, looked_at: LookedAt) -> dict[int, Issue]:
    """For the position of each issue that the baseline had, what it was there. The surest evidence goes first."""
    pairing = _Pairing(issues, baseline.issues)
    pairing.by(lambda finding: (_same_claim(finding), finding.value_hash) if finding.value_hash else None)
    # When a run of twins moves down, one may land on the old line of the next. So runs whose length has not changed
    # are paired by their order, before any line is compared.
    pairing.by(_same_claim, equal_counts_only=True)
    pairing.by(lambda finding: (_same_claim(finding), finding.line))
    pairing.by(_same_claim)
    pairing.by(lambda finding: (finding.file, fingerprint(finding)))
    # One side may have been made without the source tree, and so without anchors.
    pairing.by(_same_check, unless=_cite_other_code)
    pairing.by_rewording()
    # The code has moved to another file.
    pairing.by(lambda finding: (fingerprint(finding), finding.value_hash) if finding.value_hash else None)
    pairing.by(lambda finding: fingerprint(finding) if finding.anchor else None, unless=_may_be_another_secret)
    renamed = _perhaps_renamed(issues, baseline, looked_at)
    pairing.by(lambda finding: fingerprint(finding) if finding.file in renamed else None, unless=_may_be_another_secret)
    return {new: baseline.issues[old] for new, old in pairing.pairs.items()}


def _perhaps_renamed(issues: Sequence[Issue], baseline: Baseline, looked_at: LookedAt) -> set[str | None]:
    """With no code to go by, only a file that is gone and a file that is new can be one file renamed."""
    before, now = {old.file for old in baseline.issues}, {new.file for new in issues}
    gone = {old.file for old in baseline.issues if not was_rechecked(old, looked_at)} - now
    return (gone | (now - before)) - {None}


def _same_check(finding: Finding) -> Hashable:
    return finding.file, finding.source, finding.claim_class, bare_title(finding)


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


def _may_be_another_secret(new: Finding, old: Finding) -> bool:
    """All private keys have one anchor, as have all passwords with one name. Only the code around them can differ."""
    if not holds_secret(new):
        return _quote_other_code(new, old)
    around = [line for line in (new.excerpt or "").split("\n") if line.strip() and MASK not in line]
    return new.excerpt != old.excerpt or all("-----" in line for line in around)


def _hold_other_secrets(new: Issue, old: Issue) -> bool:
    ours, theirs = ({member.value_hash for member in issue.findings if member.value_hash} for issue in (new, old))
    return bool(ours and theirs) and ours.isdisjoint(theirs)


class _Pairing:
    """Holds the issues of either side that are still unpaired, by their positions and in file order."""

    def __init__(self, new: Sequence[Issue], old: Sequence[Issue]) -> None:
        self.pairs: dict[int, int] = {}
        self._new = dict(sorted(enumerate(new), key=lambda item: in_file_order(item[1])))
        self._old = dict(sorted(enumerate(old), key=lambda item: in_file_order(item[1])))

    def by(
        self,
        key: _Key,
        *,
        equal_counts_only: bool = False,
        unless: Callable[[Finding, Finding], bool] = _quote_other_code,
    ) -> None:
        """Pair, in file order, the issues whose members share a key."""
        if not (self._new and self._old):
            return
        old_by_key = _index(self._old, key)
        for shared, new_members in _index(self._new, key).items():
            old_members = old_by_key.get(shared, {})
            waiting = deque(old for old in old_members if old in self._old)
            if equal_counts_only and len(waiting) != len(new_members):
                continue
            for new, member in new_members.items():
                fitting = (
                    old
                    for old in islice(waiting, _MOST_TRIES)
                    if not (unless(member, old_members[old]) or _hold_other_secrets(self._new[new], self._old[old]))
                )
                if new in self._new and (match := next(fitting, None)) is not None:
                    waiting.remove(match)
                    self._pair(new, match)

    def by_rewording(self) -> None:
        """Pair what the reducer would merge: a reviewer says the same in other words, a line or two away."""
        if not (self._new and self._old):
            return
        # Each side counts as one report, and `ref` carries the position through the reducer.
        speakers = [
            evolve(issue.findings[0], report=side, ref=str(position))
            for side, issues in (("new", self._new), ("old", self._old))
            for position, issue in issues.items()
        ]
        for group in reduce_findings(speakers):
            new_members = [member for member in group if member.report == "new"]
            old_members = [member for member in group if member.report == "old"]
            for new, old in zip(new_members, old_members, strict=False):
                from_one_rule = new.title == old.title or (new.claim_class and new.source == old.source)
                ours, theirs = int(str(new.ref)), int(str(old.ref))
                if not (
                    (from_one_rule and _cite_other_code(new, old))
                    or _hold_other_secrets(self._new[ours], self._old[theirs])
                ):
                    self._pair(ours, theirs)

    def _pair(self, new: int, old: int) -> None:
        self.pairs[new] = old
        del self._new[new], self._old[old]


def _index(issues: dict[int, Issue], key: _Key) -> dict[Hashable, dict[int, Finding]]:
    """For each key, the position of every issue that has it, with the first member that does."""
    index: dict[Hashable, dict[int, Finding]] = defaultdict(dict)
    for position, issue in issues.items():
        for member in issue.findings:
            if (shared := key(member)) is not None:
                index[shared].setdefault(position, member)
    return index
