"""The agents by name: ours, and those that other packages list in the entry-point group `orchestrate.agents`."""

import pkgutil

from sandbox.errors import UsageError
from workers.agents.contract import Agent, AgentOptions

_ENTRY_POINTS = "orchestrate.agents"
BUILT_IN = {
    "claude": "workers.agents.claude:ClaudeAgent",
    "codex": "workers.agents.codex:CodexAgent",
    "api": "workers.agents.api:ApiAgent",
    "command": "workers.agents.command:CommandAgent",
}


def make_agent(options: AgentOptions) -> Agent:
    """Raises UsageError for bad usage. A program that is not installed is left to `Agent.diagnose`."""
    if (options.input_price is None) != (options.output_price is None):
        raise UsageError("only one price was given; give both --input-price and --output-price")
    if options.name not in BUILT_IN:
        return _plugged_in(options)
    agent: Agent = pkgutil.resolve_name(BUILT_IN[options.name])(options)
    return agent


def _plugged_in(options: AgentOptions) -> Agent:
    from importlib.metadata import entry_points

    points = entry_points(group=_ENTRY_POINTS)
    if options.name not in points.names:
        names = ", ".join([*BUILT_IN, *sorted(points.names)])
        raise UsageError(f"there is no agent named {options.name!r}; choose one of {names}")
    point = points[options.name]
    try:
        factory = point.load()
    except (ImportError, AttributeError) as error:
        raise UsageError(f"cannot load the agent {options.name!r}: {error}; reinstall its package") from error
    agent = factory(options)
    if not isinstance(agent, Agent):
        raise UsageError(f"{point.value} did not return an Agent; make it a subclass, or a function that returns one")
    return agent
