"""Changes what a job reports, without changing what it does."""

from collections.abc import Callable

from attrs import evolve

from workers.contract.job import Job
from workers.contract.outcome import Outcome
from workers.contract.workspace import Workspace


def amended(job: Job, amend: Callable[[Outcome], Outcome]) -> Job:
    """The same job, whose outcome is amended before the journal or the cache sees it."""

    async def work(workspace: Workspace) -> Outcome:
        return amend(await job.work(workspace))

    return evolve(job, work=work)
