"""Any program as an agent: the prompt goes to its stdin, and the reply comes from its stdout."""

import os
from functools import cached_property, partial

from sandbox.base.files import MEBIBYTE
from sandbox.base.text import decode
from sandbox.pipes import Capture
from sandbox.supervisor import Completed
from workers.agents.calls import usage_of
from workers.agents.command_inputs import command_inputs
from workers.agents.contract import Agent, AgentError, AgentOptions, Prices, Request
from workers.agents.failures import failure
from workers.agents.launching import ExitWait
from workers.agents.reply import ends_with_reply, parse_reply, reported_usage
from workers.contract.command_line import CommandLine
from workers.contract.outcome import Reason
from workers.contract.workspace import Workspace

_LONGEST_REPLY = 16 * MEBIBYTE
_LONGEST_COMPLAINT = 2000
_NO_COST = (
    "the agent command reports no usage.cost_usd, so --cost-budget cannot hold; run with --input-price and "
    "--output-price, or use --cost-budget none and a --token-budget"
)


class CommandAgent(Agent):
    name = "command"
    reports_cost = True

    def __init__(self, options: AgentOptions) -> None:
        self._options = options
        self._line = CommandLine.parse(options.command or "")
        self._needs_cost = options.has_cost_budget and options.prices is None
        self._has_replied = False
        self._has_reported_cost = False

    def argv(self, request: Request) -> list[str]:
        return self._line.argv()

    def identity(self, request: Request) -> object:
        return [self._line.words, self._options.model]

    def circumstances(self) -> object:
        return self._inputs

    def prices(self, request: Request) -> Prices:
        return self._options.prices or Prices()

    async def diagnose(self, workspace: Workspace) -> str | None:
        if self._line.program(workspace.target):
            return None
        return f"{self._line.words[0]} was not found or is not executable; correct --agent-command"

    async def ask(self, request: Request, workspace: Workspace) -> str:
        if problem := await self.diagnose(workspace):
            raise AgentError(problem, Reason.AGENT_UNAVAILABLE)
        if self._needs_cost and self._has_replied and not self._has_reported_cost:
            raise AgentError(_NO_COST, Reason.AGENT_UNAVAILABLE)
        stdout = Capture(_LONGEST_REPLY, essential=True)
        program = partial(
            workspace.run,
            self._line.argv(workspace.target),
            stdin=request.prompt.encode(errors="replace"),
            env=self._line.environment(workspace.target, workspace.stage.work) | self._variables(request),
            readable=self._line.mounts(workspace.target),
            network=True,
            stdout=stdout,
        )
        try:
            # It may print several replies in turn, so the first is no reason to stop waiting.
            done = await ExitWait().run(program, lambda: not stdout.overflowed and ends_with_reply(decode(stdout.data)))
        finally:
            text = decode(stdout.data)
            if reported_usage(text):
                workspace.meter.charge(usage_of(request, text, self.prices(request)))
        if error := _failure_of(done, text):
            raise error
        if self._needs_cost and parse_reply(text):
            self._has_replied = True
            self._has_reported_cost |= reported_usage(text).get("cost_usd") is not None
        return text

    @cached_property
    def _inputs(self) -> object:
        return command_inputs(self._line, self._options)

    def _variables(self, request: Request) -> dict[str, str]:
        variables = {
            "ORCHESTRATE_ROLE": request.role.value,
            # A persona's name is UTF-8, whatever the locale.
            "ORCHESTRATE_WORKER": os.fsdecode(request.worker.encode()),
            "ORCHESTRATE_MODEL": request.model or self._options.model,
            "ORCHESTRATE_ALLOW_TOOLS": "\n".join(request.tools.allow),
            "ORCHESTRATE_DISALLOW_TOOLS": "\n".join(request.tools.disallow),
        }
        return {name: value for name, value in variables.items() if value}


def _failure_of(done: Completed, reply: str) -> AgentError | None:
    """A command that exits 0 has failed only if it printed no reply, and a login, quota or like error on stderr."""
    if done.ok and reply.strip():
        return None
    said = decode(done.stderr[-_LONGEST_COMPLAINT:])
    # Some programs complain on stdout. A review there may speak of logins and rate limits too, and is not consulted.
    if len(reply) <= _LONGEST_COMPLAINT and "findings" not in reply:
        said += f"\n{reply}"
    error = failure(f"the agent command {done.explain()}", said=said)
    return None if done.ok and error.reason is Reason.EXECUTION_ERROR else error
