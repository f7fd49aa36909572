"""What the scheduler is given: steps, which become jobs once what they need is done."""

from collections.abc import Callable, Iterator, Sequence

from attrs import frozen

from orchestrator.engine.run import Run
from orchestrator.engine.state import RunState
from workers.contract.finding import Finding, Severity
from workers.contract.job import Job
from workers.contract.outcome import Outcome, Status


@frozen(kw_only=True)
class Step:
    id: str
    plan: Callable[[RunState], Sequence[Job] | Outcome]
    """Makes the step's jobs, or says why it has none. To give the same jobs at any `--jobs`, and again on `resume`,
    it reads only the outcomes of the steps that it needs, directly or not."""
    needs: tuple[str, ...] = ()
    """Steps earlier in the same plan."""
    priority: int = 0
    """Its jobs start before those of any step with a lower one, even if that comes earlier in the plan."""


class Throttle:
    """How a run meets paid jobs that keep failing. This one never holds any back."""

    def observe(self, outcome: Outcome) -> None:
        """Told how each paid job has ended."""

    @property
    def one_at_a_time(self) -> bool:
        return False

    def stops(self, run: Run) -> bool:
        """Whether no more paid jobs may start. If so, it has journalled why."""
        return False


@frozen(kw_only=True)
class Breaker:
    """How a run meets an UGLY finding."""

    is_live: Callable[[RunState, Finding], bool]
    """False once it is refuted, suppressed or acknowledged."""
    second_look: Callable[[Job, Sequence[Finding]], Job] | None = None
    """Makes the job that checks some findings of one job."""
    confirm_all: bool = False
    """Whether every UGLY gets the second look, and not only one whose citation is doubtful."""
    keep_going: bool = False

    def split(self, state: RunState, outcome: Outcome) -> tuple[list[Finding], list[Finding]]:
        """The UGLY findings that trip at once, and those that get a second look first."""
        certain: list[Finding] = []
        questioned: list[Finding] = []
        for finding in outcome.findings:
            if finding.severity is Severity.UGLY:
                if self.second_look and (finding.doubt or self.confirm_all):
                    questioned.append(finding)
                elif self.is_live(state, finding):
                    certain.append(finding)
        return certain, questioned

    def standing(self, state: RunState) -> Finding | None:
        """An UGLY from an earlier attempt that still stops the run. One that awaits its second look does not."""
        if self.keep_going:
            return None
        looked_at = set(_looked_at_again(state))
        for outcome in state.outcomes(sorted(state.steps)):
            certain, questioned = self.split(state, outcome)
            upheld = [finding for finding in questioned if finding.key in looked_at and self.is_live(state, finding)]
            if certain or upheld:
                return (certain or upheld)[0]
        return None


def _looked_at_again(state: RunState) -> Iterator[str]:
    """The keys of the findings whose second look is over. One that failed is tried again."""
    for step in state.steps.values():
        for job in step.jobs:
            if (result := state.result_of(job)) and result.outcome.status is not Status.FAILED:
                yield from job.questioned
