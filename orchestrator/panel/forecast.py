"""`panel --dry-run`: the first epoch's real plan, made without starting any of its jobs."""

from collections.abc import Mapping
from typing import Any

from orchestrator.engine import events
from orchestrator.engine.state import RunState
from orchestrator.engine.store import Store
from orchestrator.ledger.ledger import build_ledger
from orchestrator.panel.epoch import Sitting
from orchestrator.panel.opening import open_panel
from orchestrator.panel.surface import Surface
from orchestrator.review.forecast import Forecast
from orchestrator.review.setup import agent_for, budget_limits
from orchestrator.session import Extensions
from sandbox.text import counted
from workers.outcome import Outcome, Usage


async def forecast_panel(repo: str, store: Store, flags: Mapping[str, Any]) -> Forecast:
    async with open_panel(repo, store, flags, Extensions()) as opening:
        opening.notes()
    settings, surface = opening.settings, opening.surface
    agent = agent_for(settings, Extensions())
    assert agent, "a panel's settings always name one"
    issues = build_ledger(opening.prior.findings, links=opening.prior.data["links"]).issues
    sitting = Sitting(number=1, charter=opening.charter, settings=settings, surface=surface, agent=agent, issues=issues)
    state = RunState(events.RunStarted(run_id="", kind="panel", target=repo, started_at="2000-01-01", version=""))
    planned = [step.plan(state) for step in sitting.steps() if not step.needs]
    paid = [job.estimate for jobs in planned if not isinstance(jobs, Outcome) for job in jobs if job.estimate]
    requests = sitting.requests(0)
    personas = [
        {"persona": each.name, "source": each.origin, "model": each.model or settings.model, "tools": ask.tools.tools}
        for each, ask in zip(opening.charter.personas, requests, strict=True)
    ]
    size = sum(len(shard.text.encode()) for shard in surface.shards)
    notices = [
        f"Surface: {surface.title}; {counted(size, 'byte')} in {counted(len(surface.shards), 'shard')}.",
        f"The estimate is for one of up to {counted(settings.max_epochs, 'epoch')}, without the adjudicator.",
        *[f"Prior findings: {counted(len(issues), 'issue')}."] * bool(settings.prior_findings),
        *["The default scanners would read the changed lines too."] * settings.scanners,
    ]
    return Forecast(
        kind="panel",
        target=str(opening.root),
        isolation=opening.session.pool.isolation,
        agent=settings.agent,
        argv=tuple(agent.argv(requests[0])),
        calls=len(paid),
        estimate=sum(paid, Usage()),
        budget=str(budget_limits(settings, agent)),
        tables={"personas": personas, "surface": _files(surface)},
        notices=(*notices, *settings.notices),
    )


def _files(surface: Surface) -> list[dict[str, Any]]:
    shards: dict[str, list[int]] = {}
    for number, shard in enumerate(surface.shards, 1):
        for file in shard.files:
            shards.setdefault(file, []).append(number)
    return [
        *(
            {"file": each.path, "shards": shards[each.path], "omitted": None, "note": "; ".join(each.remarks)}
            for each in surface.patches
        ),
        *({"file": each.file, "shards": [], "omitted": each.reason, "note": each.detail} for each in surface.omitted),
    ]
