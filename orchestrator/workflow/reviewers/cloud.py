"""The `cloud` reviewer: one model's opinion, through the user's own sender or the `api` agent, behind the data gate."""

import functools
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path

import anyio.to_thread
from attrs import evolve

from orchestrator.engine.callbacks import call_back
from orchestrator.review.prompts import joined
from orchestrator.review.setup import agent_for, budget_limits
from orchestrator.runs.session import Extensions, open_session
from orchestrator.settings.table import Settings
from orchestrator.workflow.project import Project
from orchestrator.workflow.reviewers.contract import Review, Reviewer
from orchestrator.workflow.reviewers.prompt import MANDATE, VERDICT_INSTRUCTIONS, task_text, without_quotations
from orchestrator.workflow.reviewers.replies import read_reply
from orchestrator.workflow.reviewers.work import work_text
from sandbox.base.errors import UsageError
from sandbox.environment import inherited
from workers.agents.calls import call
from workers.agents.contract import Agent, AgentError, Request, Role, tokens_in
from workers.agents.data_gate import DataGate, disclosure
from workers.agents.reply_format import reply_instructions
from workers.contract.job import Job
from workers.contract.outcome import Outcome, Status, Usage
from workers.contract.workspace import Meter, Workspace

Sender = Callable[[str], str | Awaitable[str]]
"""Takes the prompt, already redacted, and returns the model's reply."""

_SENDER_AS_URL = "//the sender"
"""`disclosure` names the host of a URL, and a sender has none."""


class _SenderAgent(Agent):
    name = "sender"

    def __init__(self, sender: Sender) -> None:
        self._sender = sender

    async def ask(self, request: Request, workspace: Workspace) -> str:
        return await call_back(self._sender, request.prompt)


class CloudReviewer(Reviewer):
    name = "cloud"

    def __init__(self, *, sender: Sender | None = None, **options: object) -> None:
        super().__init__(**options)
        self._sender = sender

    async def examine(self, project: Project) -> Review:
        settings = self.settings()
        agent = self._agent(settings)
        gate = DataGate(settings.allow_host, tuple(inherited(settings.pass_env).values()))
        if settings.base_url:
            gate.check(settings.base_url)
        task = task_text(project.phase, await anyio.to_thread.run_sync(work_text, project), gate)
        is_api = agent.name == "api"
        reply_form = reply_instructions(Role.PERSONA, about_issues=False) if is_api else VERDICT_INSTRUCTIONS
        request = Request(Role.PERSONA, self.name, MANDATE, joined(task, reply_form))
        outcome = await self._run_job(agent, request, project, settings)
        if outcome.status is Status.COMPLETED:
            review = read_reply(outcome.summary, project, (*gate.known_secrets, *outcome.data["secrets"]))
        else:
            review = Review.unavailable(outcome.detail)
        notices = outcome.notices
        # The api agent says for itself what was redacted, including in the files that its tools read.
        if not is_api and (redacted := disclosure(gate.withheld, settings.base_url or _SENDER_AS_URL)):
            notices += (redacted,)
        return evolve(review, notices=notices)

    def _agent(self, settings: Settings) -> Agent:
        if self._sender:
            return _SenderAgent(self._sender)
        name = _agent_name(settings)
        if name in ("command", "api") and (agent := agent_for(evolve(settings, agent=name), Extensions())):
            return agent
        raise UsageError("the cloud reviewer has no sender, so nothing was sent; give --agent-command or --base-url")

    async def _run_job(self, agent: Agent, request: Request, project: Project, settings: Settings) -> Outcome:
        """Ask the agent once, in a stage and within the budgets."""
        limits = budget_limits(settings, agent)
        timeout = min(settings.timeout, settings.time_budget or settings.timeout)
        charges: list[Usage] = []
        within_budget = anyio.CancelScope()

        def stop_if_over_budget() -> None:
            if not limits.cover(sum(charges, Usage())):
                within_budget.cancel()

        meter = Meter(charge=charges.append, stop_if_over_budget=stop_if_over_budget)
        work = functools.partial(_ask, agent, request)
        with tempfile.TemporaryDirectory(prefix="orchestrate-review-") as scratch:
            # Only the api agent reads files through the gate. Any other sees the prompt and an empty folder.
            target = project.root if agent.name == "api" else Path(scratch).resolve()
            job = Job(id=self.name, source=self.name, key="", work=work, target=target)
            async with open_session(self.store(), settings, project.root) as session:
                with within_budget:
                    if limits.cover(agent.prices(request).usage(tokens_in(request.prompt))):
                        return await session.pool.execute(job, job_folder=Path(scratch), timeout=timeout, meter=meter)
        return Outcome.failed(f"the review needs more than the budget of {limits}; raise it")


def _agent_name(settings: Settings) -> str | None:
    """A command or an endpoint implies its agent, whatever `--agent` says."""
    if settings.agent_command:
        return "command"
    return "api" if settings.base_url else settings.agent


async def _ask(agent: Agent, request: Request, workspace: Workspace) -> Outcome:
    try:
        answer = await call(agent, request, workspace)
    except AgentError as error:
        return Outcome.failed(str(error), error.reason)
    except UsageError as error:
        return Outcome.failed(str(error))
    reply = without_quotations(answer.text, request.prompt)
    return Outcome(summary=reply, notices=answer.notices, data={"secrets": workspace.secrets})
