"""The flow engine's map as a step of any run, for the steps that need to know the code's structure."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from orchestrator.engine.plan import Step
from orchestrator.engine.state import RunState
from orchestrator.engine.store import RunFolder
from orchestrator.runs.scanning import plan_scan
from workers.contract.code_map import CodeMap, read_map
from workers.contract.target import Target
from workers.scanners.flows import FlowMap


def map_step(step: str, target: Target, folder: RunFolder, tool_cache: Path, summaries: Sequence[str] = ()) -> Step:
    """Draws the whole map, callers included. Given the step of `FlowSummaries`, it need not read the code again."""
    plan = partial(
        plan_scan, scanner=FlowMap(), target=target, step=step, feeders=summaries, folder=folder, tool_cache=tool_cache
    )
    return Step(id=step, needs=tuple(summaries), plan=plan)


def map_of(state: RunState, folder: RunFolder, step: str) -> CodeMap:
    """What a `map_step` drew, or the step of `Flows`, whose map has no callers. Empty if the step failed."""
    results = state.finished(step)
    return read_map(folder.job_folder(result.job) / name for result in results for name in result.outcome.artifacts)
