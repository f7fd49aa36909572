"""Everything that can happen in a run. These records are the journal's lines and the progress stream's events."""

from collections.abc import Mapping
from typing import Any

from attrs import field, frozen

from workers.contract.outcome import Outcome, Usage


@frozen(kw_only=True)
class Event:
    at: float = 0.0
    """Seconds of running time since the run began. Pauses between a stop and `resume` do not count."""


@frozen(kw_only=True)
class RunStarted(Event):
    run_id: str
    kind: str
    target: str
    started_at: str
    version: str
    opening_notes: int = 0
    """How many notes follow this line to give the run's options."""


@frozen(kw_only=True)
class AttemptStarted(Event):
    """A process has taken the run up, for the first time or to resume it."""

    isolation: str | None = None


@frozen(kw_only=True)
class Noted(Event):
    """A fact of the run's own kind, such as its settings. The latest on a topic stands."""

    topic: str
    value: Any = None


@frozen(kw_only=True)
class Notice(Event):
    """Something to tell the user."""

    text: str
    lasting: bool = True
    """Whether it belongs in the report too."""


@frozen(kw_only=True)
class Unreadable(Event):
    """Stands for a damaged line when a journal is read. It is never written."""

    line: int


@frozen(kw_only=True)
class PlannedJob:
    id: str
    source: str
    key: str
    questioned: tuple[str, ...] = ()
    """The keys of the UGLY findings that it takes a second look at."""


@frozen(kw_only=True)
class StepPlanned(Event):
    """The jobs of one step, or the outcome that stands in for them."""

    step: str
    jobs: tuple[PlannedJob, ...] = ()
    outcome: Outcome | None = None


@frozen(kw_only=True)
class StepsDropped(Event):
    """These steps must be planned again. Their jobs' results come back if the keys still match."""

    steps: tuple[str, ...]
    void_keys: tuple[str, ...] = ()
    """The results with these keys do not come back."""


@frozen(kw_only=True)
class JobStarted(Event):
    job: str
    source: str


@frozen(kw_only=True)
class Spent(Event):
    job: str
    usage: Usage = field(factory=Usage)


@frozen(kw_only=True)
class JobFinished(Event):
    job: str
    source: str
    key: str
    outcome: Outcome
    seconds: float = 0.0
    cached: bool = False
    usage: Usage = field(factory=Usage)
    """What this try cost. It has already been counted through `Spent`."""
    verified: bool | None = None
    """Whether the job read the very bytes that its key names. The first release did not record it."""


@frozen(kw_only=True)
class JobCut(Event):
    """The job was cancelled, and is pending again."""

    job: str


@frozen(kw_only=True)
class Acknowledged(Event):
    """A person has seen an UGLY issue and lets the run go on."""

    issue: str
    findings: tuple[str, ...]
    by: str = ""


@frozen(kw_only=True)
class Stopping(Event):
    reason: str
    """A `Stop`, by name."""
    detail: str = ""


@frozen(kw_only=True)
class AttemptEnded(Event):
    pass


EVENT_TYPES: Mapping[str, type[Event]] = {
    "run_started": RunStarted,
    "attempt_started": AttemptStarted,
    "noted": Noted,
    "notice": Notice,
    "step_planned": StepPlanned,
    "steps_dropped": StepsDropped,
    "job_started": JobStarted,
    "spent": Spent,
    "job_finished": JobFinished,
    "job_cut": JobCut,
    "acknowledged": Acknowledged,
    "stopping": Stopping,
    "attempt_ended": AttemptEnded,
}
"""By the names that the journal stores. A name, once released, keeps its meaning."""
