"""The agents by name: ours, and those that other packages list in the entry-point group `orchestrate.agents`."""

import pkgutil

from sandbox.errors import UsageError
from workers import plugins
from workers.agents.contract import Agent, AgentOptions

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
    if options.name not in (installed := plugins.installed("agent")):
        names = ", ".join([*BUILT_IN, *sorted(installed)])
        raise UsageError(f"there is no agent named {options.name!r}; choose one of {names}")
    agent: Agent = plugins.build("agent", options.name, lambda built: isinstance(built, Agent), options)
    return agent
