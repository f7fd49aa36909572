"""A review as a job: ask, read the reply, have it reformatted once if need be, and name whatever went wrong."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

import anyio
import anyio.to_thread
from attrs import evolve

from sandbox.text import printable
from workers.agents.belief import believed
from workers.agents.calls import call, stop_if_over_budget
from workers.agents.command_line import file_digest
from workers.agents.contract import Agent, AgentError, Answer, Request, tokens_in
from workers.agents.credentials import known_secrets
from workers.agents.failures import failure
from workers.agents.reading import Reader
from workers.agents.reply import Reply, parse_reply
from workers.agents.reply_format import reformat_request, reply_instructions
from workers.agents.throwaway import move_to_a_copy
from workers.contract import Job, Lane, StagedSkill
from workers.outcome import Outcome, Reason
from workers.records import digest
from workers.workspace import Workspace

_READING_VERSION = 2
"""Raise it when the same reply would give another outcome."""
_LONGEST_TO_REFORMAT = 200_000
_LONGEST_ERROR = 500


def review_job(
    agent: Agent,
    request: Request,
    *,
    id: str,  # noqa: A002 - as in Job
    target: Path,
    content_key: str,
    report: str | None = None,
    issues: Mapping[str, Sequence[str]] = MappingProxyType({}),
    skill: StagedSkill | None = None,
    cacheable: bool = True,
) -> Job:
    """`issues` maps the ids that may be ruled on, or given fixes, to the keys of their findings."""
    task = f"{request.task.rstrip()}\n\n{reply_instructions(request.role, about_issues=bool(issues))}"
    request = evolve(request, task=task, tools=request.tools.checked())
    shown = {name: list(keys) for name, keys in issues.items()}
    who = (agent.name, agent.identity(request))
    return Job(
        id=id,
        source=request.worker,
        key=digest(_READING_VERSION, who, request, content_key, report, shown, _supporting_content(skill)),
        circumstances=digest(agent.circumstances()),
        work=functools.partial(_review, agent, request, report, shown, bool(skill and skill.supporting_files)),
        target=target,
        skill=skill,
        lane=Lane.AGENT,
        estimate=agent.prices(request).usage(tokens_in(request.prompt)),
        cacheable=cacheable,
    )


def _supporting_content(skill: StagedSkill | None) -> list[tuple[str, str]]:
    return [(file.name, file_digest(file)) for file in skill.supporting_files] if skill else []


async def _review(
    agent: Agent,
    request: Request,
    report: str | None,
    issues: Mapping[str, Sequence[str]],
    has_supporting_files: bool,
    workspace: Workspace,
) -> Outcome:
    target = workspace.target
    if has_supporting_files and workspace.skill_file:
        where = f"The files that these instructions refer to are in {workspace.skill_file.parent}."
        request = evolve(request, instructions=f"{request.instructions}\n\n{where}")
    gap = await move_to_a_copy(workspace, request.tools) if request.tools.may_write else None
    try:
        answer = await call(agent, request, workspace)
    except AgentError as error:
        return evolve(Outcome.failed(_one_line(str(error), workspace), error.reason), notices=error.notices)
    reader = Reader(
        worker=request.worker,
        report=report,
        issues=issues,
        target=target,
        working_tree=workspace.target,
        secrets=known_secrets(workspace),
    )
    if reply := parse_reply(answer.text):
        outcome = await _read(reader, reply)
    if not reply or _objects_unreadably(reply, outcome):
        outcome = await _second_attempt(agent, request, answer, reader, workspace)
    return evolve(outcome, notices=tuple(filter(None, (gap, *answer.notices, *outcome.notices))))


def _objects_unreadably(reply: Reply, outcome: Outcome) -> bool:
    """A NO of whose findings none could be read must not pass for a clean review."""
    return not reply.approved and bool(reply.findings) and not outcome.findings


async def _second_attempt(
    agent: Agent, request: Request, answer: Answer, reader: Reader, workspace: Workspace
) -> Outcome:
    text = answer.text.strip()
    if not text:
        return Outcome.failed("the reply was empty; resume to ask again", Reason.INVALID_REPLY)
    workspace.keep("reply.txt", printable(workspace.redacted(text[:_LONGEST_TO_REFORMAT]), multiline=True).encode())
    invalid = Outcome.failed(f"the reply was no review: {_one_line(text, workspace, 160)}", Reason.INVALID_REPLY)
    if len(text) <= _LONGEST_ERROR and failure(text).reason is not Reason.EXECUTION_ERROR:
        # A wrapper script often prints its provider's complaint and exits 0.
        invalid = evolve(invalid, data={"systemic": True})
    if len(text) > _LONGEST_TO_REFORMAT:
        return invalid
    await stop_if_over_budget(workspace)
    try:
        second = await call(agent, reformat_request(request, text, about_issues=bool(reader.issues)), workspace)
    except AgentError as error:
        return evolve(invalid, detail=f"{invalid.detail}; reformatting failed: {_one_line(str(error), workspace)}")
    if not (reformatted := parse_reply(second.text)):
        return invalid
    reply = believed(reformatted, text)
    outcome = await _read(reader, reply or reformatted)
    if not reply or _objects_unreadably(reply, outcome):
        return evolve(invalid, findings=outcome.findings)
    told = f"{request.worker}: the reply had to be reformatted"
    return evolve(outcome, notices=(*second.notices, *outcome.notices, told))


async def _read(reader: Reader, reply: Reply) -> Outcome:
    """The reply has been paid for, so it is read even if the run is stopping."""
    with anyio.CancelScope(shield=True):
        outcome = await anyio.to_thread.run_sync(reader.outcome, reply)
    return outcome  # noqa: RET504 - mypy takes a cancel scope to be able to swallow a return


def _one_line(text: str, workspace: Workspace, limit: int = 600) -> str:
    line = " ".join(workspace.redacted(text[: limit * 20]).split())
    return printable(line[:limit]) + "\u2026" * (len(line) > limit)
