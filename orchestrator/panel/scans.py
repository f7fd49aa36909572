"""`--scanners`: the default scanners sit on the panel too, without a vote, and speak of changed lines only."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import anyio.to_thread
from attrs import evolve

from orchestrator.audit.file_facts import read_facts
from orchestrator.engine.plan import Step
from orchestrator.engine.scheduler import Engine
from orchestrator.engine.state import RunState
from orchestrator.panel.epoch import Sitting, amended
from orchestrator.panel.minutes import Stage, step_id
from workers.contract import Job
from workers.finding import Finding
from workers.outcome import Outcome, Status
from workers.records import digest
from workers.scanners.contract import Scanner
from workers.scanners.jobs import scanner_jobs
from workers.scanners.registry import SCANNERS
from workers.target import Target, TargetFile

_PHASES_ABOUT_LINES = (21, 23, 60)
"""Code, secrets and workflows. The other phases judge a project as a whole."""


def seated_scanners(defaults: bool, extra: Iterable[Scanner] = ()) -> list[Scanner]:
    return [
        *(each for each in SCANNERS if defaults and not each.optional and each.phase in _PHASES_ABOUT_LINES),
        *extra,
    ]


async def scan_steps(engine: Engine, sitting: Sitting, scanners: Sequence[Scanner]) -> list[Step]:
    tree, changed = sitting.surface.tree, sitting.surface.changed_lines
    whole = await anyio.to_thread.run_sync(_target, tree.root, tree.paths)
    touched = evolve(whole, files=tuple(file for file in whole.files if changed.get(file.path)))
    feeders = {scanner.after for scanner in scanners}
    steps = []
    for scanner in scanners:
        # Data flows into a changed line from files that did not change.
        target = whole if scanner.after or scanner.name in feeders else touched
        needs = (step_id(sitting.number, Stage.SCAN, scanner.after),) if scanner.after else ()
        plan = partial(_plan, engine, sitting, scanner, target, needs, scanner.name in feeders)
        steps.append(Step(id=step_id(sitting.number, Stage.SCAN, scanner.name), needs=needs, plan=plan))
    return steps


def _target(root: Path, paths: Iterable[str]) -> Target:
    files = []
    for path in sorted(paths):
        try:
            size = (root / path).lstat().st_size
            facts = read_facts(root, path, size) if (root / path).resolve().is_relative_to(root) else None
        except OSError:
            continue
        if facts and facts.digest:
            files.append(TargetFile(path, facts.digest, size, facts.lines, facts.utf8))
    return Target(root=root, files=tuple(files))


def _plan(
    engine: Engine,
    sitting: Sitting,
    scanner: Scanner,
    target: Target,
    needs: Sequence[str],
    feeds_another: bool,
    state: RunState,
) -> Sequence[Job] | Outcome:
    if any(outcome.status is Status.FAILED for outcome in state.outcomes(needs)):
        return Outcome.failed(f"it needs the results of {scanner.after}, which failed")
    fed = [result for step in needs for result in state.finished(step)]
    jobs = scanner_jobs(
        scanner,
        target,
        step=sitting.job_id(scanner.name),
        tool_cache=engine.pool.tool_cache,
        inputs=[engine.run.folder.keepsakes(result.job) / name for result in fed for name in result.outcome.artifacts],
        inputs_key=digest([result.key for result in fed]),
    )
    if isinstance(jobs, Outcome) or feeds_another:
        return jobs
    narrowed = (amended(job, partial(_on_changed_lines, sitting)) for job in jobs)
    return [evolve(job, key=digest(job.key, sitting.surface.digest, sitting.number)) for job in narrowed]


def _on_changed_lines(sitting: Sitting, outcome: Outcome) -> Outcome:
    changed = sitting.surface.changed_lines

    def is_touched(finding: Finding) -> bool:
        lines = changed.get(finding.file or "", frozenset())
        if finding.line is None:
            return bool(lines)
        return not lines.isdisjoint(range(finding.line, max(finding.line, finding.end_line or 0) + 1))

    kept = map(sitting.without_own_allowance, filter(is_touched, outcome.findings))
    return evolve(
        outcome,
        findings=tuple(evolve(finding, report=f"epoch {sitting.number}") for finding in kept),
        omitted=tuple(omission for omission in outcome.omitted if omission.file in changed),
        examined=(),
    )
