"""`panel --dry-run`: the first epoch's real plan, made without starting any of its jobs."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from orchestrator.engine.store import Store
from orchestrator.ledger.ledger import build_ledger
from orchestrator.panel.epoch import EpochPlan
from orchestrator.panel.notes import epochs_left
from orchestrator.panel.opening import open_panel, panel_agent
from orchestrator.panel.surface.reading import Surface
from orchestrator.review.forecast import Forecast, Spend, call_spend, share_covered, total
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
    spend, limits = _spend(plan), budget_limits(settings, agent)
    return Forecast(
        kind="panel",
        target=str(opening.root),
        isolation=opening.session.pool.isolation,
        agent=settings.agent,
        argv=tuple(agent.argv(plan.requests(0)[0])),
        endpoint=agent.endpoint(),
        calls=len(estimates),
        estimate=sum(estimates, Usage()),
        spend=spend,
        budget=str(limits),
        budget_covers=share_covered(limits, spend),
        tables={"personas": _personas(plan), "surface": _files(surface)},
        notices=(*_notices(plan), *settings.notices),
    )


def _spend(plan: EpochPlan) -> Spend:
    """From one epoch with nothing to rule on, to every epoch with an adjudicator for each shard."""
    call = partial(call_spend, is_shown_its_code=True, source=math.inf, max_turns=plan.settings.max_turns)
    shards = [
        [
            call(job.estimate.tokens, plan.agent.prices(request))
            for job, request in zip(plan.reviews(shard), plan.requests(shard), strict=True)
            if job.estimate
        ]
        for shard in range(len(plan.surface.shards))
    ]
    reviews, rulings = [each for shard in shards for each in shard], [shard[0] for shard in shards]
    return total(reviews, rulings + (reviews + rulings) * (epochs_left((), plan.settings) - 1))


def _notices(plan: EpochPlan) -> Iterator[str]:
    surface, settings = plan.surface, plan.settings
    size = sum(len(shard.text.encode()) for shard in surface.shards)
    yield f"Surface: {surface.title}; {counted(size, 'byte')} in {counted(len(surface.shards), 'shard')}."
    epochs = counted(epochs_left((), settings), "epoch")
    yield f"The estimate runs from one epoch without the adjudicator, to {epochs} with it."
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
