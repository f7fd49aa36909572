"""`panel --dry-run`: the first epoch's real plan, made without starting any of its jobs."""

from collections.abc import Iterator, Mapping
from typing import Any

from orchestrator.engine.store import Store
from orchestrator.ledger.ledger import build_ledger
from orchestrator.panel.epoch import EpochPlan
from orchestrator.panel.notes import epochs_left
from orchestrator.panel.opening import open_panel, panel_agent
from orchestrator.panel.surface.reading import Surface
from orchestrator.review.forecast import Forecast
from orchestrator.review.setup import budget_limits
from orchestrator.runs.session import Extensions
from sandbox.base.text import counted
from workers.contract.attachments import Links
from workers.contract.outcome import Usage


async def forecast_panel(repo: str, store: Store, flags: Mapping[str, Any]) -> Forecast:
    async with open_panel(repo, store, flags, Extensions()) as opening:
        settings, surface = opening.settings, opening.surface
    agent = panel_agent(settings, Extensions())
    issues = build_ledger(opening.prior.findings, links=opening.prior.attached(Links).links).issues
    plan = EpochPlan(number=1, setup=opening.setup, settings=settings, surface=surface, agent=agent, issues=issues)
    estimates = [job.estimate for shard in range(len(surface.shards)) for job in plan.reviews(shard) if job.estimate]
    return Forecast(
        kind="panel",
        target=str(opening.root),
        isolation=opening.session.pool.isolation,
        agent=settings.agent,
        argv=tuple(agent.argv(plan.requests(0)[0])),
        endpoint=agent.endpoint(),
        calls=len(estimates),
        estimate=sum(estimates, Usage()),
        budget=str(budget_limits(settings, agent)),
        tables={"personas": _personas(plan), "surface": _files(surface)},
        notices=(*_notices(plan), *settings.notices),
    )


def _notices(plan: EpochPlan) -> Iterator[str]:
    surface, settings = plan.surface, plan.settings
    size = sum(len(shard.text.encode()) for shard in surface.shards)
    yield f"Surface: {surface.title}; {counted(size, 'byte')} in {counted(len(surface.shards), 'shard')}."
    yield f"The estimate is for one of up to {counted(epochs_left((), settings), 'epoch')}, without the adjudicator."
    if settings.prior_findings:
        yield f"Prior findings: {counted(len(plan.issues), 'issue')}."
    if settings.scanners:
        yield "The default scanners would read the changed lines too."


def _personas(plan: EpochPlan) -> list[dict[str, Any]]:
    return [
        {
            "persona": persona.name,
            "source": persona.origin,
            "model": persona.model or plan.settings.model,
            "tools": request.tools.tools,
        }
        for persona, request in zip(plan.setup.personas, plan.requests(0), strict=True)
    ]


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
