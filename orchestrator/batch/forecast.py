"""`batch --dry-run`: each folder's own forecast, added up. Nothing is cloned."""

from collections.abc import Mapping, Sequence
from typing import Any

from orchestrator.audit.forecast import forecast_audit
from orchestrator.batch.targets import parse_targets
from orchestrator.engine.store import Store
from orchestrator.review.forecast import Forecast
from orchestrator.review.setup import agent_for, budget_limits
from orchestrator.session import Extensions, open_session
from orchestrator.settings.layers import load_settings
from sandbox.errors import UsageError
from sandbox.text import counted
from workers.outcome import Usage


async def forecast_batch(given: Sequence[str], store: Store, flags: Mapping[str, Any]) -> Forecast:
    targets, settings = dict.fromkeys(parse_targets(given)[0]), load_settings(flags)
    agent = agent_for(settings, Extensions())
    rows, calls, estimate, argv = [], 0, Usage(), tuple[str, ...]()
    for target in targets:
        row = {"target": str(target), "calls": 0, "prompt_tokens": 0, "note": "to be cloned; not estimated"}
        try:
            if target.is_folder:
                own = await forecast_audit(target.place, store, flags)
                calls, estimate, argv = calls + own.calls, estimate + own.estimate, own.argv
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
            argv=argv,
            calls=calls,
            estimate=estimate,
            budget=str(budget_limits(settings, agent)) if agent else "",
            tables={"targets": rows},
        )
