"""Token and cost budgets. Spend is reserved before a job starts, so that fan-out cannot multiply an overshoot."""

import enum
import math
from collections.abc import Hashable, Iterable

import anyio
from attrs import define, field, frozen

from workers.contract.outcome import Usage

# A running call holds back this many times the dearest call so far, since it may be dearer, or be made twice.
_MARGIN = 2
# Under a default cap: how long the first call runs alone, and the part of the cap that each call then holds back.
_HEAD_START_SECONDS, _SHARES = 3.0, 5


class Admission(enum.IntEnum):
    GO = enum.auto()
    WAIT = enum.auto()
    """It may fit once a running job has ended."""
    NEVER = enum.auto()


@frozen(kw_only=True)
class Limits:
    tokens: float = math.inf
    cost_usd: float = math.inf
    is_default: bool = False
    """Nobody asked for this cap, so one slow call may not hold up all the others for its sake."""

    def cover(self, usage: Usage) -> bool:
        return usage.tokens <= self.tokens and usage.cost_usd <= self.cost_usd

    def __str__(self) -> str:
        limits = ((self.tokens, f"{self.tokens:,.0f} tokens"), (self.cost_usd, f"${self.cost_usd:g}"))
        return " or ".join(text for amount, text in limits if amount < math.inf) or "no limit"


@define
class _Reservation:
    estimate: Usage
    spent: Usage = field(factory=Usage)
    can_be_stopped: bool = False
    """Whether it has paid as it went, and then asked if it may go on."""


@define
class Budget:
    """Budgets nest: one that several runs share is the parent of each run's own, and is charged with it."""

    limits: Limits = field(factory=Limits)
    spent: Usage = field(factory=Usage)
    parent: "Budget | None" = None
    _refused: bool = field(default=False, init=False)
    _reservations: dict[Hashable, _Reservation] = field(factory=dict, init=False)
    _calls: int = field(default=0, init=False)
    _calls_total: Usage = field(factory=Usage, init=False)
    _dearest: Usage = field(factory=Usage, init=False)
    _alone_until: float | None = field(default=None, init=False)

    def __str__(self) -> str:
        if self.parent is None:
            return str(self.limits)
        shared = f"{self.parent} for the batch"
        return shared if self.limits == Limits() else f"{self.limits} for each target and {shared}"

    @property
    def ran_out(self) -> bool:
        """Whether this budget's own limits have cut or refused a call."""
        return self._refused or not self.limits.cover(self.spent)

    def admit(self, estimate: Usage) -> Admission:
        """GO must be followed by `reserve`, since a parent on another machine has already set the money aside."""
        admission = self._admit(estimate)
        self._refused |= admission is Admission.NEVER
        return self.parent.admit(estimate) if self.parent and admission is Admission.GO else admission

    def reserve(self, job: Hashable, estimate: Usage) -> None:
        self._reservations[job] = _Reservation(estimate)
        if self.parent:
            self.parent.reserve((id(self), job), estimate)

    def charge(self, job: Hashable, usage: Usage) -> None:
        self.spent += usage
        if job in self._reservations:
            self._reservations[job].spent += usage
            self._dearest = _larger(self._dearest, self._reservations[job].spent)
        if self.parent:
            self.parent.charge((id(self), job), usage)

    def lets_go_on(self, job: Hashable) -> bool:
        """For a running call that has come to a point where stopping it would save money."""
        if (reservation := self._reservations.get(job)) and reservation.spent != Usage():
            reservation.can_be_stopped = True
        parent_agrees = self.parent is None or self.parent.lets_go_on((id(self), job))
        return parent_agrees and self.limits.cover(self.spent)

    def release(self, job: Hashable) -> None:
        self._reservations.pop(job, None)
        if self.parent:
            self.parent.release((id(self), job))

    def learn(self, calls: Iterable[Usage]) -> None:
        """Take note of what whole calls have cost."""
        for usage in calls:
            if usage.tokens or usage.cost_usd:
                self._calls, self._calls_total = self._calls + 1, self._calls_total + usage
                self._dearest = _larger(self._dearest, usage)
                if self.parent:
                    self.parent.learn([usage])

    def _admit(self, estimate: Usage) -> Admission:
        """Only the last call admitted can overshoot: those that it joins are covered by what they hold back."""
        if self.spent.cost_usd >= self.limits.cost_usd:
            # With no price known, a call looks free until one has been made.
            return Admission.NEVER
        if not self.limits.cover(self.spent + self._expected(estimate)):
            return Admission.WAIT if self._reservations else Admission.NEVER
        if not self._reservations or self.limits == Limits():
            return Admission.GO
        each = self._most_that_a_call_may_cost()
        return Admission.GO if each and self.limits.cover(self.spent + self._held_back(each)) else Admission.WAIT

    def _expected(self, estimate: Usage) -> Usage:
        """The estimate covers only the prompt, so the mean of the finished calls counts once it is higher."""
        calls, total = self._calls or 1, self._calls_total
        return _larger(estimate, Usage(input_tokens=total.tokens // calls, cost_usd=total.cost_usd / calls))

    def _most_that_a_call_may_cost(self) -> Usage | None:
        """None while it could be anything."""
        seen = _times(self._dearest, _MARGIN)
        if self._calls:
            return seen
        if not self.limits.is_default:
            return None
        if any(reservation.can_be_stopped for reservation in self._reservations.values()):
            return seen
        if self._alone_until is None:
            self._alone_until = anyio.current_time() + _HEAD_START_SECONDS
        if anyio.current_time() < self._alone_until:
            return None
        tokens, cost = (0 if math.isinf(cap) else cap for cap in (self.limits.tokens, self.limits.cost_usd))
        return _larger(seen, Usage(input_tokens=int(tokens) // _SHARES, cost_usd=cost / _SHARES))

    def _held_back(self, each: Usage) -> Usage:
        """What the running calls may still spend."""
        total = Usage()
        for reservation in self._reservations.values():
            total += _larger(Usage(), _larger(each, reservation.estimate) + _times(reservation.spent, -1))
        return total


def _larger(one: Usage, other: Usage) -> Usage:
    return Usage(input_tokens=max(one.tokens, other.tokens), cost_usd=max(one.cost_usd, other.cost_usd))


def _times(usage: Usage, factor: int) -> Usage:
    return Usage(input_tokens=usage.tokens * factor, cost_usd=usage.cost_usd * factor)
