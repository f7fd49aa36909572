"""The user's own coding agent. We start nothing: the run hands the prompt out as a task, and waits for the reply."""

import json
from pathlib import Path

from workers.agents.contract import Agent, AgentError, AgentOptions, Prices, Request, Role
from workers.agents.reading import Reader
from workers.agents.reply import parse_reply
from workers.contract.finding import Finding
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


def remarks_on(text: str, target: Path) -> tuple[str, ...]:
    """How each finding's citation held, or ValueError if this is no review.

    Its author is at hand to correct it, so nobody is paid to reformat it.
    """
    if not text.strip():
        raise ValueError("it is empty")
    if not (reply := parse_reply(text)):
        wanted = "it must be one valid JSON object, with `verdict` (the string YES or NO) and `findings` (an array)"
        raise ValueError(wanted + _syntax_error(text))
    outcome = Reader(worker="", report=None, issues={}, target=target, working_tree=target, secrets=()).outcome(reply)
    if reply.findings and not outcome.findings:
        raise ValueError(
            "none of its findings could be read; each must be an object with a `title`, `severity`, `file` and `line`"
        )
    return (*map(_remark, outcome.findings), *(notice.removeprefix(": ") for notice in outcome.notices))


def _syntax_error(text: str) -> str:
    try:
        json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))
    except json.JSONDecodeError as error:
        return f" ({error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno})"
    except (ValueError, RecursionError):
        pass
    return ""


def _remark(finding: Finding) -> str:
    if finding.doubt:
        held = f"kept, but marked doubtful: {finding.doubt}"
    else:
        held = "the quote is there" if finding.file and finding.quote else "no quote to check"
    place = f"{finding.file or 'no file'}:{finding.line}" if finding.line else finding.file or "no file"
    return f"{finding.severity} {place}: {'; '.join((held, *finding.notes))}"
