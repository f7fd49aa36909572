"""Tells a failure that every call will meet from one call's bad luck."""

from attrs import define

from workers.contract.attachments import SystemicFailure
from workers.contract.outcome import Outcome, Reason, Status

_SUSPECTED, _CERTAIN = 2, 6
# A login or quota failure counts double: three of them in a row stop the run, or six unexplained failures.
_WEIGHTS = {Reason.AGENT_UNAVAILABLE: 2, Reason.RATE_LIMITED: 2, Reason.EXECUTION_ERROR: 1}


@define
class OutageWatch:
    _score: int = 0
    cause: str = ""

    @property
    def suspected(self) -> bool:
        """While it is, paid jobs start one at a time."""
        return self._score >= _SUSPECTED

    @property
    def certain(self) -> bool:
        return self._score >= _CERTAIN

    def observe(self, outcome: Outcome) -> None:
        reason = Reason.AGENT_UNAVAILABLE if outcome.attached(SystemicFailure).systemic else outcome.reason
        if outcome.status is Status.FAILED and reason in _WEIGHTS:
            self._score += _WEIGHTS[reason]
            self.cause = outcome.detail
        elif outcome.reason is not Reason.TIMEOUT and not self.certain:
            self._score = 0
