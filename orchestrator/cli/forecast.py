"""Prints what --dry-run foresees: the plan, the agent's argv and an estimate of the spend."""

import shlex
from collections.abc import Awaitable, Callable

import attrs

from orchestrator.cli.interruptible import run_interruptibly
from orchestrator.cli.output import Destination
from orchestrator.cli.tables import aligned, show_json, show_text
from orchestrator.review.forecast import Forecast
from sandbox.base.text import counted, dollars, printable


def show_forecast(make: Callable[[], Awaitable[Forecast]], destination: Destination) -> int:
    """A dry run has no verdict and no report, so it writes no --output."""
    forecast = run_interruptibly(make)
    if destination.stdout_format == "json":
        fields = attrs.asdict(forecast)
        tables = fields.pop("tables")
        show_json({"schema": "orchestrate.forecast/1", "dry_run": True, "verdict": None, **fields, **tables})
    else:
        paragraphs = [aligned(rows) for rows in forecast.tables.values() if rows]
        paragraphs.append("".join(f"{printable(line)}\n" for line in _summary(forecast)))
        show_text("\n".join(paragraphs))
    return 0


def _summary(forecast: Forecast) -> list[str]:
    lines = [f"Dry run of the {forecast.kind} of {forecast.target}; nothing was started.", *forecast.notices]
    lines.append(f"Isolation: {forecast.isolation}")
    if forecast.agent is None:
        return [*lines, "Estimate: 0 tokens, since no agent was asked for."]
    cost = f" ({dollars(forecast.estimate.cost_usd)})" if forecast.estimate.cost_usd else ""
    return [
        *lines,
        f"Agent argv: {shlex.join(forecast.argv) or forecast.agent}",
        *([f"Endpoint: {forecast.endpoint}"] if forecast.endpoint else []),
        f"Estimate: {counted(forecast.calls, 'call')}, at least {forecast.estimate.tokens:,} tokens{cost}.",
        "That is the prompts alone; what the agent reads and writes comes on top.",
        f"Budget: {forecast.budget}",
    ]
