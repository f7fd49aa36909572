"""Plans a scanner's jobs, handing it the artifacts of the scanner that it builds on."""

from collections.abc import Sequence
from pathlib import Path

from orchestrator.engine.state import RunState
from orchestrator.engine.store import RunFolder
from orchestrator.runs.notes import settings_of
from workers.contract.job import Job, StagedSkill
from workers.contract.outcome import Outcome, Status
from workers.contract.records import digest
from workers.contract.target import Target
from workers.scanners.contract import Scanner
from workers.scanners.jobs import scanner_jobs


def plan_scan(
    state: RunState,
    *,
    scanner: Scanner,
    target: Target,
    step: str,
    feeders: Sequence[str],
    folder: RunFolder,
    tool_cache: Path,
    skill: StagedSkill | None = None,
    copy_of: Path | None = None,
) -> Sequence[Job] | Outcome:
    """`feeders` are the steps whose artifacts the scanner reads, as the licence audit reads the SBOM."""
    if any(outcome.status is Status.FAILED for outcome in state.outcomes(feeders)):
        return Outcome.failed(f"it needs the results of {scanner.after}, which failed")
    results = [result for feeder in feeders for result in state.finished(feeder)]
    # What is made from an unverified result is unverified too, so it gets a key that no later attempt will ask for.
    unverified = [(folder.run_id, result.at) for result in results if result.verified is False]
    return scanner_jobs(
        scanner,
        target,
        step=step,
        tool_cache=tool_cache,
        timeout=settings_of(state).timeout,
        skill=skill,
        copy_of=copy_of,
        inputs=[folder.job_folder(result.job) / name for result in results for name in result.outcome.artifacts],
        inputs_key=digest([(result.key, result.outcome.files_over_limit) for result in results], unverified),
    )
