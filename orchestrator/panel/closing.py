"""Who may close an issue, and which issues go before the adjudicator.

A persona's ruling is only a proposal. It closes the issue by itself when nobody opposes it and all the issue's finders,
or most of the panel, make it. The adjudicator decides every other proposal, and any about an UGLY.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from attrs import evolve, frozen

from orchestrator.ledger.issue import BaselineState, Issue
from workers.contract.finding import Judgement, Ruling, Severity, State


@frozen(kw_only=True)
class ClosingFacts:
    """What is known when an epoch's reviews are in. Findings are named by their keys."""

    panel_size: int
    raised: Collection[str]
    """The findings of this epoch."""
    proposals: Mapping[str, Sequence[Ruling]]
    current: Mapping[str, Ruling]
    """The rulings that were made on the very code now under review."""
    dismissed: Mapping[str, Ruling]
    """By a person at a gate."""
    prior: Collection[str]
    threshold: Severity
    """The least severity of a new issue that the adjudicator checks."""

    def proposals_on(self, issue: Issue) -> list[Ruling]:
        return list(dict.fromkeys(each for member in issue.findings for each in self.proposals.get(member.key, ())))

    def settlement(self, issue: Issue) -> Ruling | None:
        """The ruling that closes an open issue without the adjudicator, if there is one."""
        if issue.severity is Severity.UGLY:
            return None
        if any(member.key in self.raised and member.state is State.OPEN for member in issue.findings):
            return self._earlier_refutation(issue)
        return self._accepted_proposal(issue)

    def needs_adjudicator(self, issue: Issue) -> bool:
        if any(_would_change(proposal, issue) for proposal in self.proposals_on(issue)):
            return True
        if _ruling_on(issue, self.current, Judgement.CONFIRMED) or _ruling_on(issue, self.current, Judgement.UNSURE):
            return False
        serious = issue.severity >= self.threshold and issue.baseline is not BaselineState.PERSISTING
        return serious or any(member.key in self.prior for member in issue.findings)

    def _earlier_refutation(self, issue: Issue) -> Ruling | None:
        """Repeating a refuted claim reopens nothing. A higher severity does, or new evidence if no person ruled."""
        if dismissal := _ruling_on(issue, self.dismissed, Judgement.REFUTED):
            return dismissal
        heard = {member.evidence for member in issue.findings if member.state is State.REFUTED}
        is_echo = all(member.evidence in heard for member in issue.findings if member.state is State.OPEN)
        return _ruling_on(issue, self.current, Judgement.REFUTED) if is_echo else None

    def _accepted_proposal(self, issue: Issue) -> Ruling | None:
        proposals = self.proposals_on(issue)
        closing = [proposal for proposal in proposals if proposal.ruling.closes]
        if not closing or any(proposal.ruling is Judgement.CONFIRMED for proposal in proposals):
            return None
        proposers = dict.fromkeys(proposal.by for proposal in closing)
        withdrawn = bool(issue.sources) and proposers.keys() >= set(issue.sources)
        by_majority = len(proposers) > self.panel_size / 2
        if not withdrawn and not by_majority:
            return None
        # Some may say `refuted` and others `resolved`.
        votes = Counter(proposal.ruling for proposal in closing)
        return evolve(
            max(closing, key=lambda proposal: votes[proposal.ruling]), by=", ".join(proposers), duplicate_of=None
        )


def open_keys(issue: Issue) -> list[str]:
    """A ruling on an issue is stored against each of these."""
    return [member.key for member in issue.findings if member.state is State.OPEN]


def _would_change(proposal: Ruling, issue: Issue) -> bool:
    return proposal.ruling.closes or bool(proposal.duplicate_of) or proposal.severity not in (None, issue.severity)


def _ruling_on(issue: Issue, rulings: Mapping[str, Ruling], judgement: Judgement) -> Ruling | None:
    """One that was made on a claim at least as severe as the issue now is."""
    made = (rulings.get(member.key) for member in issue.findings if member.rating >= issue.severity)
    return next((ruling for ruling in made if ruling and ruling.ruling is judgement), None)
