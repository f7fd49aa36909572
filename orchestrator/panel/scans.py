"""`--scanners`: the default scanners sit on the panel too, without a vote, and speak of changed lines only."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import anyio.to_thread
from attrs import evolve, frozen

from orchestrator.engine.plan import Step
from orchestrator.engine.scheduler import Engine
from orchestrator.engine.state import RunState
from orchestrator.panel.epoch import EpochPlan
from orchestrator.panel.steps import StepKind, step_id
from orchestrator.runs.scanning import plan_scan
from orchestrator.target.file_facts import read_facts
from workers.contract.finding import Finding
from workers.contract.job import Job
from workers.contract.outcome import Outcome
from workers.contract.records import digest
from workers.contract.target import Target, TargetFile
from workers.scanners.contract import Scanner
from workers.scanners.registry import SCANNERS
from workers.scanners.user_patterns import pattern_scanners

_PHASES_ABOUT_LINES = (21, 23, 60)
"""Code, secrets and workflows. The other phases judge a project as a whole."""


async def scan_steps(engine: Engine, plan: EpochPlan, own_scanners: Iterable[Scanner]) -> list[Step]:
    """`own_scanners` are a library caller's. The default ones join them only if the settings ask."""
    defaults = [scanner for scanner in SCANNERS if not scanner.optional and scanner.phase in _PHASES_ABOUT_LINES]
    defaults += pattern_scanners(plan.settings.rule_files)
    scanners = [*defaults, *own_scanners] if plan.settings.scanners else list(own_scanners)
    tree, changed = plan.surface.tree, plan.surface.changed_lines
    whole = await anyio.to_thread.run_sync(_target, tree.root, tree.paths)
    whole = evolve(whole, rule_files=plan.settings.rule_files)
    touched = evolve(whole, files=tuple(file for file in whole.files if changed.get(file.path)))
    steps = []
    for scanner in scanners:
        feeds_another = any(other.after == scanner.name for other in scanners)
        # Data flows into a changed line from files that did not change.
        target = whole if scanner.after or feeds_another else touched
        steps.append(
            _Scan(engine=engine, plan=plan, scanner=scanner, target=target, feeds_another=feeds_another).step()
        )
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
            files.append(TargetFile(path, facts.digest, size, facts.lines, facts.utf8, facts.language))
    return Target(root=root, files=tuple(files))


@frozen(kw_only=True)
class _Scan:
    engine: Engine
    plan: EpochPlan
    scanner: Scanner
    target: Target
    feeds_another: bool
    """Whether another scanner reads its artifacts. Its results are then left whole."""

    def step(self) -> Step:
        return Step(
            id=step_id(self.plan.number, StepKind.SCAN, self.scanner.name), needs=self._needs(), plan=self._jobs
        )

    def _needs(self) -> tuple[str, ...]:
        return (step_id(self.plan.number, StepKind.SCAN, self.scanner.after),) if self.scanner.after else ()

    def _jobs(self, state: RunState) -> Sequence[Job] | Outcome:
        jobs = plan_scan(
            state,
            scanner=self.scanner,
            target=self.target,
            step=self.plan.job_id(self.scanner.name),
            feeders=self._needs(),
            folder=self.engine.run.folder,
            tool_cache=self.engine.pool.tool_cache,
        )
        if isinstance(jobs, Outcome) or self.feeds_another:
            return jobs
        narrowed = (job.amended(partial(_on_changed_lines, self.plan)) for job in jobs)
        # What is kept depends on the surface and names the epoch, so both are part of the key.
        return [evolve(job, key=digest(job.key, self.plan.surface.digest, self.plan.number)) for job in narrowed]


def _on_changed_lines(plan: EpochPlan, outcome: Outcome) -> Outcome:
    changed = plan.surface.changed_lines

    def is_touched(finding: Finding) -> bool:
        lines = changed.get(finding.file or "", frozenset())
        if finding.line is None:
            return bool(lines)
        return not lines.isdisjoint(range(finding.line, max(finding.line, finding.end_line or 0) + 1))

    kept = map(plan.without_own_allowance, filter(is_touched, outcome.findings))
    return evolve(
        outcome,
        findings=tuple(evolve(finding, report=f"epoch {plan.number}") for finding in kept),
        omitted=tuple(omission for omission in outcome.omitted if omission.file in changed),
        examined=(),
    )
