"""`batch --dry-run`: each folder's own forecast, added up. Nothing is cloned."""

from collections.abc import Mapping
from typing import Any

from orchestrator.audit.forecast import forecast_audit
from orchestrator.batch.opening import check_audit_options
from orchestrator.batch.targets import ParsedTargets
from orchestrator.engine.store import Store
from orchestrator.review.forecast import Forecast
from orchestrator.review.setup import agent_for, budget_limits
from orchestrator.runs.session import Extensions, open_session
from orchestrator.settings.layers import load_settings
from sandbox.base.errors import UsageError
from sandbox.base.text import counted
from workers.contract.outcome import Usage


async def forecast_batch(parsed: ParsedTargets, store: Store, flags: Mapping[str, Any]) -> Forecast:
    targets, settings = parsed.distinct, load_settings(flags)
    # Refuses what the real batch would, before each target is tried and a refusal becomes only that target's note.
    check_audit_options(store, targets, settings, Extensions())
    agent = agent_for(settings, Extensions())
    rows, forecasts = [], []
    for target in targets:
        row = {"target": str(target), "calls": 0, "prompt_tokens": 0, "note": "to be cloned; not estimated"}
        try:
            if target.is_folder:
                own = await forecast_audit(target.place, store, {**flags, "baseline": None})
                forecasts.append(own)
                row |= {"calls": own.calls, "prompt_tokens": own.estimate.tokens, "note": ""}
        except UsageError as error:
            row["note"] = str(error)
        rows.append(row)
    async with open_session(store, settings, None) as session:
        return Forecast(
            kind="batch",
            target=counted(len(targets), "target"),
            isolation=session.pool.isolation,
            agent=settings.agent,
            argv=forecasts[0].argv if forecasts else (),
            endpoint=agent.endpoint() if agent else None,
            calls=sum(own.calls for own in forecasts),
            estimate=sum((own.estimate for own in forecasts), Usage()),
            budget=str(budget_limits(settings, agent)) if agent else "",
            tables={"targets": rows},
        )
