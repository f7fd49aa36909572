"""Tells a failure that every call to the agent will meet from one call's bad luck."""

from attrs import define

from orchestrator.engine.plan import Throttle
from orchestrator.engine.run import Run
from orchestrator.engine.state import Stop
from workers.contract.attachments import SystemicFailure
from workers.contract.outcome import Outcome, Reason, Status

_SUSPECTED, _CERTAIN = 2, 6
# A login or quota failure counts double: three of them in a row stop the run, or six unexplained failures.
_WEIGHTS = {Reason.AGENT_UNAVAILABLE: 2, Reason.RATE_LIMITED: 2, Reason.EXECUTION_ERROR: 1}


@define
class OutageWatch(Throttle):
    _score: int = 0
    _cause: str = ""

    @property
    def one_at_a_time(self) -> bool:
        return self._score >= _SUSPECTED

    def stops(self, run: Run) -> bool:
        if is_certain := self._score >= _CERTAIN:
            run.stop(Stop.AGENT_UNAVAILABLE, f"the agent keeps failing ({self._cause})")
        return is_certain

    def observe(self, outcome: Outcome) -> None:
        reason = Reason.AGENT_UNAVAILABLE if outcome.attached(SystemicFailure).systemic else outcome.reason
        if outcome.status is Status.FAILED and reason in _WEIGHTS:
            self._score += _WEIGHTS[reason]
            self._cause = outcome.detail
        elif outcome.reason is not Reason.TIMEOUT and self._score < _CERTAIN:
            self._score = 0
