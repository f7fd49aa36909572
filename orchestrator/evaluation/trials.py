"""Runs the review of each version of each case, or takes it up where it stands.

An evaluation stores nothing but ordinary runs, whose targets are named by a hash of the case. So asking again continues
it, and no label lies where a reviewer works. Each side of the fixes has a state folder of its own, so that one reviewer
can be given a side without meeting the other.
"""

import contextlib
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import anyio.to_thread
from attrs import define, field, frozen

from orchestrator.audit.attempt import start_audit
from orchestrator.engine.budget import Limits
from orchestrator.engine.state import RunState, Stop
from orchestrator.engine.store import RunFolder, Store
from orchestrator.evaluation.blinding import make_blind_copy
from orchestrator.evaluation.cases import Case, Ecosystem
from orchestrator.evaluation.scoring import CaseResult, Result, Trial, score
from orchestrator.evaluation.versions import Versions
from orchestrator.panel.attempt import start_panel
from orchestrator.review.setup import agent_for, budget_limits
from orchestrator.runs.session import Extensions
from orchestrator.settings.layers import load_settings
from orchestrator.settings.table import CHANGEABLE, SPECS, Settings
from orchestrator.stored_runs import kinds, resuming, tasks
from sandbox.base.errors import UsageError
from sandbox.base.text import some
from skills_index.catalogue import SWEEP
from workers.contract.outcome import Usage
from workers.contract.records import digest

_LAYOUT_VERSION = 1


@frozen(kw_only=True)
class Method:
    """How each version is reviewed."""

    flags: Mapping[str, Any]
    panel: bool = False
    whole: bool = False
    """Whether reviewers get the whole tree, and not only the labelled files."""
    with_fixed: bool = True


@frozen(kw_only=True)
class Evaluation:
    agent: str | None
    model: str | None
    state_dirs: Mapping[str, Path]
    """By side: vulnerable or fixed."""
    cases: tuple[CaseResult, ...]


async def evaluate(
    cases: Sequence[Case], method: Method, store: Store, versions: Versions, on_trial: Callable[[str], None]
) -> Evaluation:
    settings = load_settings(method.flags)
    if method.panel and not settings.agent:
        raise UsageError("--panel needs a model; add --agent")
    limits = budget_limits(settings, agent_for(settings, Extensions()))
    name = digest(_LAYOUT_VERSION, method.panel, method.whole, _deciding(settings))
    # Siblings with no common name, so that neither path tells its side or leads to the other.
    sides = {side: Store(store.root / "evals" / digest(name, side)[:12]) for side in ("vulnerable", "fixed")}
    runner = _Runner(method, settings, limits, versions)
    for side in sides.values():
        runner.take_stock(side, cases)
    results = []
    for number, case in enumerate(cases, 1):
        on_trial(f"Case {number} of {len(cases)}: {case.id}")
        before = await runner.trial(case, sides["vulnerable"], case.vulnerable, must_hold_all=True)
        after = await runner.trial(case, sides["fixed"], case.fixed if method.with_fixed and before.report else None)
        results.append(await anyio.to_thread.run_sync(score, case, before, after))
    state_dirs = {side: each.root for side, each in sides.items() if each.root.is_dir()}
    return Evaluation(agent=settings.agent, model=settings.model, state_dirs=state_dirs, cases=tuple(results))


def _tree(store: Store, case: Case, version: str | None) -> Path:
    return store.root / "trees" / digest(case.package, version, case.files)[:12]


def _deciding(settings: Settings) -> dict[str, object]:
    """What tells one evaluation from another. A limit may be raised to go on with the same one."""
    defaults = Settings()
    names = (name for name, spec in SPECS.items() if spec.topic not in CHANGEABLE)
    return {name: getattr(settings, name) for name in names if getattr(settings, name) != getattr(defaults, name)}


@define
class _Runner:
    method: Method
    settings: Settings
    limits: Limits
    """For all the runs together."""
    versions: Versions
    _runs: dict[Path, RunFolder] = field(factory=dict, init=False)
    _spent: dict[Path, Usage] = field(factory=dict, init=False)
    _outage: str = field(default="", init=False)

    def take_stock(self, store: Store, cases: Sequence[Case]) -> None:
        """The folder may also hold the runs of other cases, whose spend is not ours."""
        ours = {_tree(store, case, version) for case in cases for version in (case.vulnerable, case.fixed)}
        for run in reversed(store.runs()):
            # A run whose start is damaged is begun again.
            with contextlib.suppress(UsageError):
                if Path(run.load().start.target) in ours:
                    self._note(run)

    def _note(self, run: RunFolder) -> RunState:
        state = run.load()
        self._runs[Path(state.start.target)], self._spent[Path(state.start.target)] = run, state.usage
        return state

    async def trial(self, case: Case, store: Store, version: str | None, *, must_hold_all: bool = False) -> Trial:
        """One case's trouble does not cost the others their results."""
        tree = _tree(store, case, version)
        if version is None:
            return Trial(tree)
        try:
            await self._write(case, version, tree)
            files = [file for file in case.files if (tree / file).is_file()]
            if must_hold_all and files != case.files:
                raise UsageError(f"{version} lacks {some(sorted({*case.files} - {*files}))}; correct the label")
            if not files:
                return Trial(tree, detail="the labelled files are gone")
            held_back = await self._advance(store, tree, files)
        except UsageError as error:
            return Trial(tree, state=Result.UNFINISHED, detail=str(error))
        if not (run := self._runs.get(tree)):
            return Trial(tree, state=Result.UNFINISHED, detail=held_back)
        report = kinds.report_of(run, state := self._note(run))
        if state.stop is Stop.AGENT_UNAVAILABLE:
            self._outage = state.stop_detail
        if state.stop is Stop.WAITING or run.is_live:
            return Trial(tree, report, Result.WAITING)
        if report.resumable:
            return Trial(tree, report, Result.UNFINISHED, held_back or next(iter(report.incomplete), ""))
        return Trial(tree, report)

    async def _write(self, case: Case, version: str, tree: Path) -> None:
        if tree.is_dir():
            return
        original = await self.versions.folder(case, version)
        is_released = case.ecosystem in (Ecosystem.NPM, Ecosystem.PYPI)
        hidden = [name for name in (case.vulnerable, case.fixed) if name and is_released]
        if tree.is_relative_to(original.resolve()):
            raise UsageError(f"the state folder is inside {original}; give --state-dir one outside it")
        Store(tree.parents[1]).prepare()
        await anyio.to_thread.run_sync(make_blind_copy, original, tree, hidden, case.files)

    async def _advance(self, store: Store, tree: Path, files: Sequence[str]) -> str:
        """Returns why nothing could be done, if that is so."""
        run = self._runs.get(tree)
        if run and (run.is_live or (state := run.load()).stop is Stop.WAITING):
            await tasks.move_on(store, run)
            return ""
        if run and not kinds.report_of(run, state).resumable:
            return ""
        spent = sum(self._spent.values(), Usage())
        if self._outage:
            return self._outage
        if spent.tokens >= self.limits.tokens or spent.cost_usd >= self.limits.cost_usd:
            return f"the budget of {self.limits} is spent; ask again with a larger one"
        flags = {**self.method.flags, "keep_going": True, **self._budget_left(spent, self._spent.get(tree, Usage()))}
        if run:
            changes = {
                name: value for name, value in flags.items() if name in SPECS and SPECS[name].topic in CHANGEABLE
            }
            await resuming.resume(store, run, changes, (), Extensions())
        else:
            start = start_panel if self.method.panel else start_audit
            report = await start(tree, store, flags | self._scope(files), Extensions(), {})
            self._runs[tree] = store.find(report.run_id)
        return ""

    def _budget_left(self, by_all: Usage, by_this_run: Usage) -> dict[str, float]:
        """The default cap stays each run's own too, since naming a budget changes how a run paces its calls."""
        left = {
            "token_budget": self.limits.tokens - by_all.tokens + by_this_run.tokens,
            "cost_budget": self.limits.cost_usd - by_all.cost_usd + by_this_run.cost_usd,
        }
        return {} if self.limits.is_default else {name: each for name, each in left.items() if math.isfinite(each)}

    def _scope(self, files: Sequence[str]) -> dict[str, object]:
        if self.method.panel:
            paths = ["."] if self.method.whole else files
            return {"paths": paths, "no_input": True, "max_epochs": self.settings.max_epochs or 1}
        if self.method.whole or not self.settings.agent:
            return {}
        return {"sweep_only": files, "only": self.settings.only or (SWEEP.skill,)}
