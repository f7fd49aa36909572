"""Token and cost budgets. Spend is reserved before a job starts, so that fan-out cannot multiply an overshoot."""

import enum
import math
from collections.abc import Hashable, Iterable

from attrs import define, field, frozen

from workers.contract.outcome import Usage

# Until one call has shown what calls cost, a budget with less than this left lets one call run at a time.
# An agent's call can take millions of tokens, and eight start together.
_ROOMY = Usage(input_tokens=40_000_000, cost_usd=80.0)


class Admission(enum.IntEnum):
    GO = enum.auto()
    WAIT = enum.auto()
    """It may fit once a running job has ended."""
    NEVER = enum.auto()


@frozen(kw_only=True)
class Limits:
    tokens: float = math.inf
    cost_usd: float = math.inf

    def cover(self, usage: Usage) -> bool:
        return usage.tokens <= self.tokens and usage.cost_usd <= self.cost_usd

    def __str__(self) -> str:
        limits = ((self.tokens, f"{self.tokens:,.0f} tokens"), (self.cost_usd, f"${self.cost_usd:g}"))
        return " or ".join(text for amount, text in limits if amount < math.inf) or "no limit"


@define
class _Reservation:
    estimate: Usage
    spent: Usage = field(factory=Usage)


@define
class Budget:
    """Budgets nest: a batch's is the parent of each target's, and is charged with it."""

    limits: Limits = field(factory=Limits)
    spent: Usage = field(factory=Usage)
    parent: "Budget | None" = None
    _refused: bool = field(default=False, init=False)
    _reservations: dict[Hashable, _Reservation] = field(factory=dict, init=False)
    _calls: int = field(default=0, init=False)
    _calls_total: Usage = field(factory=Usage, init=False)

    def __str__(self) -> str:
        if self.parent is None:
            return str(self.limits)
        shared = f"{self.parent} for the batch"
        return shared if self.limits == Limits() else f"{self.limits} for each target and {shared}"

    @property
    def exceeded(self) -> bool:
        return not self.limits.cover(self.spent) or bool(self.parent and self.parent.exceeded)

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
        if self.parent:
            self.parent.charge((id(self), job), usage)

    def release(self, job: Hashable) -> None:
        self._reservations.pop(job, None)
        if self.parent:
            self.parent.release((id(self), job))

    def learn(self, calls: Iterable[Usage]) -> None:
        """Take note of what whole calls have cost."""
        for usage in calls:
            if usage.tokens or usage.cost_usd:
                self._calls, self._calls_total = self._calls + 1, self._calls_total + usage
                if self.parent:
                    self.parent.learn([usage])

    def _admit(self, estimate: Usage) -> Admission:
        if self.spent.cost_usd >= self.limits.cost_usd:
            # With no price known, a call looks free until one has been made.
            return Admission.NEVER
        needed = self.spent + self._expected(estimate)
        if self.limits.cover(needed + self._outstanding()) and (self._calls or self._may_start_blind()):
            return Admission.GO
        return Admission.WAIT if self._reservations else Admission.NEVER

    def _may_start_blind(self) -> bool:
        """Whether a call may start although none has yet shown what calls cost."""
        return not self._reservations or self.limits.cover(self.spent + _ROOMY)

    def _expected(self, estimate: Usage) -> Usage:
        """The estimate covers only the prompt, so the mean of the finished calls counts once it is higher."""
        calls = self._calls or 1
        return Usage(
            input_tokens=max(estimate.tokens, math.ceil(self._calls_total.tokens / calls)),
            cost_usd=max(estimate.cost_usd, self._calls_total.cost_usd / calls),
        )

    def _outstanding(self) -> Usage:
        """What the running calls are still expected to spend."""
        total = Usage()
        for reservation in self._reservations.values():
            expected, spent = self._expected(reservation.estimate), reservation.spent
            total += Usage(
                input_tokens=max(0, expected.tokens - spent.tokens),
                cost_usd=max(0.0, expected.cost_usd - spent.cost_usd),
            )
        return total
