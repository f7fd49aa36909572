"""Kills commands at random, goes on as a user would, and compares the end with that of an unbroken trial.

    python -m benchmarks.chaos --kills 200 --seed 1

Half of the kills come at a random moment. The others come just before or after a randomly chosen write, since most
writes are too quick to be hit by chance.

It needs Linux and the `dev` extra. The seed fixes the choices, but the machine's timing still moves each kill.
"""

import math
import random
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.chaos import fixing, publishing, runs, tasks, triage
from benchmarks.chaos.commands import preload
from benchmarks.chaos.trial import FaultError, Scenario, Tally, Trial
from benchmarks.figures import Figure
from sandbox.warden import linux
from tests.support.scripted_agent import scripted_agent

SCENARIOS: dict[str, type[Scenario]] = {
    "audit": runs.Audit,
    "sweep": runs.Sweep,
    "panel": runs.Panel,
    "working-tree": runs.WorkingTree,
    "batch": runs.Batch,
    "audit-tasks": tasks.AuditTasks,
    "panel-tasks": tasks.PanelTasks,
    "fix": fixing.Fix,
    "apply": fixing.Apply,
    "triage": triage.Triage,
    "github": publishing.GitHub,
    "gitlab": publishing.GitLab,
}
_KILLS_PER_TRIAL = 8
_ENOUGH_FAULTS = 3
"""A scenario is given up after so many."""


def run(folder: Path, kills: int, seed: int, names: Sequence[str] = tuple(SCENARIOS)) -> Iterator[tuple[str, Tally]]:
    """The kills are shared equally. A trial that fails is left in `folder`."""
    # Whatever a killed command leaves behind then becomes a child of this process.
    linux.adopt_orphans()
    preload()
    with scripted_agent() as agent:
        for name in names:
            scenario = SCENARIOS[name](folder / name / "live", agent)
            yield name, _try(scenario, math.ceil(kills / len(names)), random.Random(f"{seed} {name}"))


def _try(scenario: Scenario, kills: int, chance: random.Random) -> Tally:
    tally = Tally()
    with tally.timing():
        scenario.set_up(chance)
        while tally.kills < kills and len(tally.faults) < _ENOUGH_FAULTS:
            trial = Trial(scenario, tally, chance, kills_left=min(_KILLS_PER_TRIAL, kills - tally.kills))
            try:
                trial.play()
            except FaultError as fault:
                kept = shutil.move(scenario.folder, scenario.folder.with_name(f"trial-{tally.trials}"))
                tally.faults.append(f"{kept}: {fault}; after {', '.join(trial.history[-6:])}")
    return tally


def figures(kills: int) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        tallies = dict(run(Path(scratch).resolve(), kills, seed=1)).values()
    faults = [fault for tally in tallies for fault in tally.faults]
    basis = faults[0] if faults else f"{len(tallies)} scenarios"
    yield Figure(f"Faults after {sum(tally.kills for tally in tallies):,} SIGKILLs", len(faults), "", basis, at_most=0)
