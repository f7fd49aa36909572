"""The user's own coding agent. We start nothing: the run hands the prompt out as a task, and waits for the reply."""

from pathlib import Path

from workers.agents.contract import Agent, AgentError, AgentOptions, Prices, Request, Role
from workers.agents.reading import Reader
from workers.agents.reply import parse_reply
from workers.contract.outcome import Reason
from workers.contract.workspace import Workspace


class HostAgent(Agent):
    name = "host"
    answers_tasks = True

    def __init__(self, options: AgentOptions) -> None:
        self._options = options
        self.reports_cost = options.prices is not None

    def identity(self, request: Request) -> object:
        """`--model` is only a label here, which keeps one model's cached replies from standing in for another's."""
        return self._options.model

    def prices(self, request: Request) -> Prices:
        return self._options.prices or Prices()

    async def ask(self, request: Request, workspace: Workspace) -> str:
        if request.role is Role.REFORMAT:
            raise AgentError("resume, and `orchestrate task next` hands the task out again", Reason.INVALID_REPLY)
        if workspace.submitted_reply is None:
            raise AgentError("--agent host needs a run that can wait; choose another agent", Reason.AGENT_UNAVAILABLE)
        return workspace.submitted_reply


def fault_in(text: str, target: Path) -> str | None:
    """Why this is no review. Its author is at hand to correct it, so nobody is paid to reformat it."""
    if not text.strip():
        return "it is empty"
    if not (reply := parse_reply(text)):
        return "it must be one valid JSON object, with `verdict` (the string YES or NO) and `findings` (an array)"
    reader = Reader(worker="", report=None, issues={}, target=target, working_tree=target, secrets=())
    if reply.findings and not reader.outcome(reply).findings:
        return (
            "none of its findings could be read; each must be an object with a `title`, `severity`, `file` and `line`"
        )
    return None
