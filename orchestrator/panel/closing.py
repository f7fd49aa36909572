"""Who may close an issue, and which issues go before the adjudicator.

A persona's ruling is only a motion. It carries by itself when nobody opposes it and it has the issue's own finders or
most of the panel behind it. Every other motion, and any about an UGLY, is the adjudicator's to decide.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from attrs import evolve, frozen

from orchestrator.ledger.issue import BaselineState, Issue
from workers.finding import Judgement, Ruling, Severity, State


@frozen(kw_only=True)
class Docket:
    """What is known when an epoch's reviews are in. Findings are named by their keys."""

    panel: Collection[str]
    raised: Collection[str]
    """In this epoch."""
    motions: Mapping[str, Sequence[Ruling]]
    standing: Mapping[str, Ruling]
    """The rulings that were made on the very code now under review."""
    dismissed: Mapping[str, Ruling]
    prior: Collection[str]
    threshold: Severity

    def motions_on(self, issue: Issue) -> list[Ruling]:
        return list(dict.fromkeys(each for member in issue.findings for each in self.motions.get(member.key, ())))

    def settlement(self, issue: Issue) -> Ruling | None:
        """The ruling that closes an open issue without the adjudicator, if there is one."""
        if issue.severity is Severity.UGLY:
            return None
        if any(member.key in self.raised and member.state is State.OPEN for member in issue.findings):
            return self._earlier_refutation(issue)
        return self._carried_motion(issue)

    def needs_adjudicator(self, issue: Issue) -> bool:
        if any(motion.ruling.closes for motion in self.motions_on(issue)):
            return True
        if _ruling_on(issue, self.standing, Judgement.CONFIRMED):
            return False
        serious = issue.severity >= self.threshold and issue.baseline is not BaselineState.PERSISTING
        return serious or any(member.key in self.prior for member in issue.findings)

    def _earlier_refutation(self, issue: Issue) -> Ruling | None:
        """Repeating a refuted claim reopens nothing. A higher severity does, or new evidence if no person ruled."""
        if dismissal := _ruling_on(issue, self.dismissed, Judgement.REFUTED):
            return dismissal
        heard = {member.evidence for member in issue.findings if member.state is State.REFUTED}
        is_echo = all(member.evidence in heard for member in issue.findings if member.state is State.OPEN)
        return _ruling_on(issue, self.standing, Judgement.REFUTED) if is_echo else None

    def _carried_motion(self, issue: Issue) -> Ruling | None:
        motions = self.motions_on(issue)
        closing = [motion for motion in motions if motion.ruling.closes]
        if not closing or any(motion.ruling is Judgement.CONFIRMED for motion in motions):
            return None
        movers = dict.fromkeys(motion.by for motion in closing)
        withdrawn = bool(issue.sources) and movers.keys() >= set(issue.sources)
        if not withdrawn and 2 * len(movers) <= len(self.panel):
            return None
        judgement = Counter(motion.ruling for motion in closing).most_common(1)[0][0]
        return evolve(next(motion for motion in closing if motion.ruling is judgement), by=", ".join(movers))


def _ruling_on(issue: Issue, rulings: Mapping[str, Ruling], judgement: Judgement) -> Ruling | None:
    """One that was made on a claim at least as severe as the issue now is."""
    made = (rulings.get(member.key) for member in issue.findings if member.severity >= issue.severity)
    return next((ruling for ruling in made if ruling and ruling.ruling is judgement), None)
