"""The `cloud` reviewer: one model's opinion, through the user's own sender or the `api` agent, behind the data gate."""

from collections.abc import Awaitable, Callable

import anyio.to_thread
from attrs import evolve

from orchestrator.engine.host import call_back, in_own_task
from orchestrator.engine.plan import Step
from orchestrator.review.prompts import joined
from orchestrator.review.setup import agent_for, budget_limits
from orchestrator.runs.session import Extensions, open_session
from orchestrator.settings.table import Settings
from orchestrator.workflow.project import ProjectState
from orchestrator.workflow.reviewers.contract import Review, Reviewer
from orchestrator.workflow.reviewers.exchange import (
    MANDATE,
    VERDICT_INSTRUCTIONS,
    read_reply,
    task_text,
    without_quotations,
)
from orchestrator.workflow.reviewers.work import work_text
from sandbox.base.errors import UsageError
from sandbox.environment import inherited
from workers.agents.calls import call
from workers.agents.contract import Agent, AgentError, Request, Role, tokens_in
from workers.agents.data_gate import DataGate, disclosure
from workers.agents.reply_format import reply_instructions
from workers.contract.job import Job
from workers.contract.outcome import Outcome
from workers.contract.workspace import Workspace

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

    async def examine(self, project: ProjectState) -> Review:
        settings = self.settings()
        agent = self._agent(settings)
        gate = DataGate(settings.allow_host, tuple(inherited(settings.pass_env).values()))
        if settings.base_url:
            gate.check(settings.base_url)
        task = task_text(project.phase, await anyio.to_thread.run_sync(work_text, project), gate)
        is_api = agent.name == "api"
        reply_form = reply_instructions(Role.PERSONA, about_issues=False) if is_api else VERDICT_INSTRUCTIONS
        request = Request(Role.PERSONA, self.name, MANDATE, joined(task, reply_form))
        review = await self._ask_within_budget(agent, request, project, settings, gate)
        notices = review.notices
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

    @in_own_task
    async def _ask_within_budget(
        self, agent: Agent, request: Request, project: ProjectState, settings: Settings, gate: DataGate
    ) -> Review:
        # Not in the outcome, since a reply may hold a secret until it has been read, and outcomes are journalled.
        reviews: list[Review] = []

        async def ask(workspace: Workspace) -> Outcome:
            try:
                answer = await call(agent, request, workspace)
            except (AgentError, UsageError) as error:
                return Outcome.failed(str(error))
            reply = without_quotations(answer.text, request.prompt)
            review = read_reply(reply, project, (*gate.known_secrets, *workspace.secrets))
            reviews.append(evolve(review, notices=answer.notices))
            return Outcome()

        limits = budget_limits(settings, agent)
        async with open_session(self.store(), settings, project.root) as session:
            # Only the api agent reads files through the gate. Any other sees the prompt and an empty folder.
            target = project.root if agent.name == "api" else session.pool.scratch.new_stage().work
            estimate = agent.prices(request).usage(tokens_in(request.prompt))
            job = Job(
                id=self.name, source=self.name, key="", work=ask, target=target, estimate=estimate, cacheable=False
            )
            with session.unstored_attempt("review", settings, limits) as engine:
                await engine.execute([Step(id=job.id, plan=lambda _: [job])])
        if reviews:
            return reviews[0]
        failed = next(engine.run.state.outcomes([job.id]), None)
        return Review.unavailable(failed.detail if failed else f"{engine.run.state.stop_detail}; raise it")


def _agent_name(settings: Settings) -> str | None:
    """A command or an endpoint implies its agent, whatever `--agent` says."""
    if settings.agent_command:
        return "command"
    return "api" if settings.base_url else settings.agent
