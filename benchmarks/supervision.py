"""A job that runs `true`, with its stage, sandbox, journal and cache entry, as a ratio to bare bubblewrap."""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import anyio

from benchmarks.figures import Figure, wall_ratio
from benchmarks.timing import Cost, by_turns
from orchestrator.engine.budget import Limits
from orchestrator.engine.plan import Step
from orchestrator.engine.run import create_run, hold_run
from orchestrator.engine.store import Store
from orchestrator.runs.session import open_session
from orchestrator.settings.table import Settings
from sandbox.isolation import Isolation
from workers.contract.job import Job
from workers.contract.outcome import Outcome, Status
from workers.contract.workspace import Workspace

_JOBS, _ROUNDS = 200, 9
_NO_OP = "/usr/bin/true"
_BARE = """bwrap --unshare-all --die-with-parent --new-session --cap-drop ALL --ro-bind /usr /usr --symlink usr/lib /lib
    --symlink usr/lib64 /lib64 --symlink usr/bin /bin --proc /proc --dev /dev --tmpfs /tmp"""


async def _do_nothing(workspace: Workspace) -> Outcome:
    done = await workspace.run([_NO_OP])
    return Outcome() if done.ok else Outcome.failed(done.explain())


async def _run_jobs(store: Store, target: Path) -> None:
    settings = Settings(jobs=1, isolation=Isolation.BUBBLEWRAP)
    jobs = [Job(id=str(n), source="no-op", key=str(n), work=_do_nothing, target=target) for n in range(_JOBS)]
    async with open_session(store, settings, target) as session:
        folder = create_run(store, kind="benchmark", target=str(target), notes={})
        with hold_run(folder) as run, session.attempt(run, settings, Limits()) as engine:
            await engine.execute([Step(id="no-op", plan=lambda _: jobs)])
    if [outcome.status for outcome in folder.load().outcomes(["no-op"])] != [Status.COMPLETED] * _JOBS:
        raise SystemExit("the no-op jobs did not all complete")


def _supervised(scratch: Path, target: Path) -> Cost:
    store, start = Store(Path(tempfile.mkdtemp(dir=scratch))), time.perf_counter()
    anyio.run(_run_jobs, store, target, backend="trio")
    return Cost((time.perf_counter() - start) / _JOBS)


def _bare(target: Path, out: Path) -> Cost:
    start = time.perf_counter()
    for _ in range(_JOBS):
        subprocess.run([*_BARE.split(), "--ro-bind", target, target, "--bind", out, out, _NO_OP], check=True)
    return Cost((time.perf_counter() - start) / _JOBS)


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        target, out = (Path(tempfile.mkdtemp(dir=scratch)) for _ in range(2))
        costs = by_turns({"ours": lambda: _supervised(scratch, target), "peer": lambda: _bare(target, out)}, _ROUNDS)
    yield wall_ratio("A supervised no-op job / bare bubblewrap", costs["ours"], costs["peer"], at_most=2)
