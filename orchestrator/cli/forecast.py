"""Prints what --dry-run foresees: the plan, the agent's argv and an estimate of the spend."""

import math
import shlex
from collections.abc import Awaitable, Callable, Sequence
from itertools import pairwise

import attrs

from orchestrator.cli.interruptible import run_interruptibly
from orchestrator.cli.output import Destination
from orchestrator.cli.tables import aligned, show_json, show_text
from orchestrator.review.forecast import Forecast
from sandbox.base.text import counted, dollars, printable

_NO_PRICE = "no price is known; give --input-price and --output-price"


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
    low, high = forecast.spend.low, forecast.spend.high
    cost = f"{dollars(low.cost_usd)} to {dollars(high.cost_usd)}" if high.cost_usd else _NO_PRICE
    return [
        *lines,
        f"Agent argv: {shlex.join(_without_schema(forecast.argv)) or forecast.agent}",
        *([f"Endpoint: {forecast.endpoint}"] if forecast.endpoint else []),
        f"Estimate: at least {counted(forecast.calls, 'call')}; {low.tokens:,} to {high.tokens:,} tokens ({cost}).",
        f"The prompts are {forecast.estimate.tokens:,} tokens; the rest depends on how much the agent reads.",
        f"Budget: {forecast.budget}{_covered(forecast)}",
    ]


def _without_schema(argv: Sequence[str]) -> list[str]:
    """The schema of a reply would fill the screen. The JSON forecast has it."""
    return ["..." if before == "--json-schema" else word for before, word in pairwise(["", *argv])]


def _covered(forecast: Forecast) -> str:
    if "$" in forecast.budget and not forecast.spend.high.cost_usd:
        return "; how far that goes depends on the price."
    low, high = (f"{math.floor(share * 100)}%" for share in attrs.astuple(forecast.budget_covers))
    return f", which covers {low if low == high else f'{low} to {high}'} of that."
