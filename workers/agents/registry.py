"""The agents by name: ours, and those that other packages list in the entry-point group `orchestrate.agents`."""

import pkgutil

from sandbox.base.errors import UsageError
from workers.agents.contract import Agent, AgentOptions
from workers.contract import plugins

BUILT_IN = {
    "claude": "workers.agents.claude:ClaudeAgent",
    "codex": "workers.agents.codex:CodexAgent",
    "api": "workers.agents.api:ApiAgent",
    "command": "workers.agents.command:CommandAgent",
    "host": "workers.agents.host:HostAgent",
}


def make_agent(options: AgentOptions) -> Agent:
    """Raises UsageError for bad usage. A program that is not installed is left to `Agent.diagnose`."""
    if (options.input_price is None) != (options.output_price is None):
        raise UsageError("only one price was given; give both --input-price and --output-price")
    if options.name not in BUILT_IN:
        plugged_in: Agent = plugins.build(Agent, options.name, options, built_in=BUILT_IN)
        return plugged_in
    agent: Agent = pkgutil.resolve_name(BUILT_IN[options.name])(options)
    return agent
