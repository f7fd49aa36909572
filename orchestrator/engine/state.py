"""A run's state: a fold over its events, the same for a live run, `resume` and `status`."""

import enum
from collections.abc import Iterable, Iterator
from typing import Any, Self, TypeVar

from attrs import define, field

from orchestrator.engine import events
from workers.contract.outcome import Outcome, Usage
from workers.contract.records import converter

_Record = TypeVar("_Record")


class Stop(enum.IntEnum):
    """Why a run ends early. A later reason replaces an earlier one only if it ranks higher."""

    WAITING = enum.auto()
    """All that is left needs replies to the tasks that were handed out."""
    TARGET_UNAVAILABLE = enum.auto()
    AGENT_UNAVAILABLE = enum.auto()
    BUDGET = enum.auto()
    INTERRUPTED = enum.auto()
    UGLY = enum.auto()


@define
class RunState:
    start: events.RunStarted
    elapsed: float = 0.0
    isolation: str | None = None
    notes: dict[str, Any] = field(factory=dict)
    notices: dict[str, None] = field(factory=dict)
    """An ordered set."""
    steps: dict[str, events.StepPlanned] = field(factory=dict)
    results: dict[str, events.JobFinished] = field(factory=dict)
    """The last result of each job, which may be stale; read them through `finished`."""
    running: dict[str, events.JobStarted] = field(factory=dict)
    usage: Usage = field(factory=Usage)
    acknowledged: dict[str, events.Acknowledged] = field(factory=dict)
    """By `Finding.key`."""
    stop: Stop | None = None
    stop_detail: str = ""
    ended: bool = False
    """Whether the last attempt came to an end of its own, as opposed to being killed or still running."""
    damaged_at: float | None = None
    """When a line was lost that no later attempt, which plans everything again, has made up for."""
    _attempt_is_undamaged: bool = False

    @classmethod
    def fold(cls, history: Iterable[events.Event]) -> Self | None:
        """None if the history does not begin with the start of a run and its options, which nothing can replace."""
        history = iter(history)
        if not isinstance(start := next(history, None), events.RunStarted):
            return None
        state = cls(start)
        for number, event in enumerate(history):
            if number < start.opening_notes and not isinstance(event, events.Noted):
                return None
            state.apply(event)
        return state if len(state.notes) >= start.opening_notes else None

    def apply(self, event: events.Event) -> None:  # noqa: C901 - a table, one case an event
        self.elapsed = max(self.elapsed, event.at)
        match event:
            case events.AttemptStarted():
                self.isolation, self.stop, self.stop_detail, self.ended = event.isolation, None, "", False
                self.running.clear()
                self._attempt_is_undamaged = True
            case events.Unreadable():
                self.notices[f"Line {event.line} of the journal is damaged; it counts as not done."] = None
                self.damaged_at = self.damaged_at or self.elapsed
                self._attempt_is_undamaged = False
            case events.Noted():
                self.notes[event.topic] = event.value
            case events.Notice(lasting=True):
                self.notices[event.text] = None
            case events.StepPlanned():
                self.steps[event.step] = event
            case events.StepsDropped():
                for step in event.steps:
                    self.steps.pop(step, None)
                self.results = {job: each for job, each in self.results.items() if each.key not in event.void_keys}
            case events.JobStarted():
                self.running[event.job] = event
            case events.Spent():
                self.usage += event.usage
            case events.JobFinished():
                self.running.pop(event.job, None)
                self.results[event.job] = event
            case events.JobCut():
                self.running.pop(event.job, None)
            case events.Acknowledged():
                self.acknowledged.update(dict.fromkeys(event.findings, event))
            case events.Stopping() if self.stop is None or Stop[event.reason] > self.stop:
                self.stop, self.stop_detail = Stop[event.reason], event.detail
            case events.AttemptEnded():
                self.ended = True
                if self._attempt_is_undamaged and self.stop is None:
                    self.damaged_at = None

    @property
    def is_intact(self) -> bool:
        return self.damaged_at is None

    @property
    def is_settled(self) -> bool:
        """Otherwise its steps may all look done although one is lost or stale, or the target was never checked."""
        return self.ended and self.is_intact

    def note(self, topic: str, shape: type[_Record]) -> _Record | None:
        value = self.notes.get(topic)
        return None if value is None else converter.structure(value, shape)

    def result_of(self, job: events.PlannedJob) -> events.JobFinished | None:
        result = self.results.get(job.id)
        return result if result and result.key == job.key else None

    def finished(self, step: str) -> list[events.JobFinished]:
        """The results that count for a step, in the order of its plan, however they raced."""
        planned = self.steps.get(step)
        return [result for job in (planned.jobs if planned else ()) if (result := self.result_of(job))]

    def is_done(self, step: str) -> bool:
        return step in self.steps and all(map(self.result_of, self.steps[step].jobs))

    def outcomes(self, steps: Iterable[str]) -> Iterator[Outcome]:
        for step in steps:
            if (planned := self.steps.get(step)) and planned.outcome:
                yield planned.outcome
            yield from (result.outcome for result in self.finished(step))
