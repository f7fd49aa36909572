"""Which issue of the baseline each issue is. The matching is one to one, so a copy of an old fault is new."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from itertools import islice
from typing import Any

from attrs import evolve

from orchestrator.ledger.baseline import Baseline, LookedAt, was_rechecked
from orchestrator.ledger.identity import bare_title, fingerprint, in_file_order, quoted_words, weakness_of, words_in
from orchestrator.ledger.issue import Issue
from orchestrator.ledger.reducer import reduce_findings
from sandbox.redaction import MASK
from workers.citations.anchors import scope_of, statement_of
from workers.citations.secrecy import holds_secret
from workers.citations.shapes import DECLARATIONS
from workers.contract.finding import Finding

_MOST_TRIES = 20
"""How many old issues with its key a new one is compared with, which keeps a long run of twins linear."""

_WORDS_KEPT, _WORDS_KEPT_IN_PLACE, _WORDS_KEPT_BY_A_FLOW = 0.8, 0.7, 0.5
"""A statement that has kept more than this share of its words was edited, and not replaced. Fewer will do if the lines
above it are the same, or if the same outside value still reaches it."""

_Key = Callable[[Finding], Hashable | list[Hashable] | None]
"""What two findings must share; of a list, any one. None means that this finding cannot be paired in this way."""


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
    pairing.by(lambda finding: (finding.file, weakness_of(finding), finding.shape) if finding.shape else None)
    # One side may have been made without the source tree, and so without anchors.
    pairing.by(_same_check, unless=_cite_other_code)
    pairing.by_rewording()
    # The code has moved to another file.
    pairing.by(lambda finding: (fingerprint(finding), finding.value_hash) if finding.value_hash else None)
    pairing.by(lambda finding: fingerprint(finding) if finding.anchor else None, unless=_may_be_another_secret)
    renamed = _perhaps_renamed(issues, baseline, looked_at)
    pairing.by(lambda finding: fingerprint(finding) if finding.file in renamed else None, unless=_may_be_another_secret)
    _pair_refactored(pairing)
    return {new: baseline.issues[old] for new, old in pairing.pairs.items()}


def _pair_refactored(pairing: "_Pairing") -> None:
    # The name of a secret has changed.
    pairing.by(lambda finding: (finding.file, finding.value_hash) if finding.value_hash else None)
    # The function has been renamed, or the statement has moved to another.
    pairing.by(lambda finding: [(finding.file, *each) for each in _statements(finding)])
    # The fault is now reported at another of its places.
    pairing.by(lambda finding: [(finding.claim_class, site.file, site.shape) for site in finding.sites if site.shape])
    # An edit may have undone the reason for a suppression, so what follows inherits none.
    pairing.leave_out_closed()
    pairing.by(_check_in_function, unless=_is_rewritten)
    pairing.by(_secret_in_place)
    # The value now passes through a helper, which may hold the sink.
    pairing.by(_origin, unless=_is_rewritten)
    pairing.by(_statements)


def _statements(finding: Finding) -> list[Any]:
    names = (finding.anchor, finding.shape) if finding.shape else ()
    return [(weakness_of(finding), statement_of(name)) for name in names]


def _check_in_function(finding: Finding) -> Hashable:
    return (_same_check(finding), scope_of(finding.anchor)) if finding.anchor else None


def _secret_in_place(finding: Finding) -> Hashable:
    """A password has no hash, so once its name has changed only the lines above it are left to go by."""
    return (_same_check(finding), above) if holds_secret(finding) and (above := _code_above(finding)) else None


def _code_above(finding: Finding) -> str:
    return " ".join((finding.excerpt or "").split("\n")[: (finding.line or 0) - (finding.excerpt_line or 0)]).strip()


def _origin(finding: Finding) -> Hashable:
    return (finding.claim_class, finding.trace[0].file, finding.trace[0].message) if finding.trace else None


def _is_rewritten(new: Finding, old: Finding) -> bool:
    are_flows = bool(new.trace and old.trace)
    if are_flows and _origin(new) != _origin(old):
        return True
    in_place = _code_above(new) == _code_above(old)
    # A number is most often a version, and a newer version of an unpinned action is as unpinned as before.
    before = {word for word in words_in(_cited_code(old)) - DECLARATIONS if not word.lstrip("v").isdigit()}
    now = words_in(" ".join([_cited_code(new), *(step.code or "" for step in new.trace)]))
    needed = _WORDS_KEPT_BY_A_FLOW if are_flows else _WORDS_KEPT_IN_PLACE if in_place else _WORDS_KEPT
    return len(before & now) <= needed * len(before)


def _cited_code(finding: Finding) -> str:
    if not (finding.excerpt and finding.excerpt_line and finding.line):
        return ""
    first, last = finding.line - finding.excerpt_line, (finding.end_line or finding.line) - finding.excerpt_line
    return " ".join(finding.excerpt.split("\n")[first : last + 1])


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


def _are_other_advisories(new: Issue, old: Issue) -> bool:
    """All the advisories of a package cite one line, and the lines of a lock file look alike."""
    known = [member.dependency for member in new.findings if member.dependency]
    return bool(known) and not any(
        member.claim_class in package.advisory_ids
        or not set(package.advisory_ids).isdisjoint(re.findall(r"[\w-]+", f"{member.title} {member.evidence}"))
        for package in known
        for member in old.findings
        if package.name.casefold() in member.title.casefold() or not member.dependency
    )


def _are_other_faults(new: Issue, old: Issue) -> bool:
    return _hold_other_secrets(new, old) or _are_other_advisories(new, old)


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
                    if not (unless(member, old_members[old]) or _are_other_faults(self._new[new], self._old[old]))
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
                    or _are_other_faults(self._new[ours], self._old[theirs])
                ):
                    self._pair(ours, theirs)

    def leave_out_closed(self) -> None:
        self._old = {position: issue for position, issue in self._old.items() if issue.is_open}

    def _pair(self, new: int, old: int) -> None:
        self.pairs[new] = old
        del self._new[new], self._old[old]


def _index(issues: dict[int, Issue], key: _Key) -> dict[Hashable, dict[int, Finding]]:
    """For each key, the position of every issue that has it, with the first member that does."""
    index: dict[Hashable, dict[int, Finding]] = defaultdict(dict)
    for position, issue in issues.items():
        for member in issue.findings:
            keys = key(member)
            for shared in keys if isinstance(keys, list) else [] if keys is None else [keys]:
                index[shared].setdefault(position, member)
    return index
