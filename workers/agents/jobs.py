"""A review as a job: ask, read the reply, have it reformatted once if need be, and name whatever went wrong."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

import anyio
import anyio.from_thread
import anyio.to_thread
from attrs import evolve, frozen

from sandbox.base.text import counted, one_line, printable
from sandbox.footprint import footprint
from sandbox.isolation import Isolation
from sandbox.tree_copy import copy_tree
from workers.agents.calls import call, stop_if_over_budget
from workers.agents.contract import Agent, AgentError, Request, tokens_in
from workers.agents.credentials import known_secrets
from workers.agents.failures import failure
from workers.agents.launching import file_version
from workers.agents.reading import Reader
from workers.agents.reformatting import reformat_request, supported_part
from workers.agents.reply import Reply, parse_reply
from workers.agents.reply_format import with_reply_format
from workers.agents.tool_grants import ToolGrants
from workers.contract.attachments import SystemicFailure
from workers.contract.command_line import find_user_program
from workers.contract.job import Handout, Job, Lane, StagedSkill
from workers.contract.outcome import Outcome, Reason
from workers.contract.records import digest
from workers.contract.workspace import Workspace

_READING_VERSION = 3
"""Part of the cache key. Raise it when the same reply would give another outcome."""
_FEWEST_CACHED_TOKENS = 1024
"""Providers cache no shorter beginning of a prompt."""
_MAX_CHARACTERS_TO_REFORMAT = 200_000
_MAX_ERROR_CHARACTERS = 600
_QUOTED_REPLY_CHARACTERS = 160
_OUTAGES = (Reason.AGENT_UNAVAILABLE, Reason.RATE_LIMITED)


def review_job(
    agent: Agent,
    request: Request,
    *,
    id: str,  # noqa: A002 - as in Job
    target: Path,
    content_key: str,
    report: str | None = None,
    issues: Mapping[str, Sequence[str]] = MappingProxyType({}),
    other_issues: Mapping[str, Sequence[str]] = MappingProxyType({}),
    skill: StagedSkill | None = None,
) -> Job:
    """`issues` maps the ids that may be ruled on, or given fixes, to the keys of their findings.

    A ruling may also call one of them a duplicate of one of the `other_issues`.
    """
    request = evolve(with_reply_format(request, about_issues=bool(issues)), tools=request.tools.checked())
    shown = {name: list(keys) for name, keys in issues.items()}
    who = (agent.name, agent.identity(request))
    supporting = [(file.name, file_version(file)) for file in skill.supporting_files] if skill else []
    review = _Review(
        agent=agent,
        request=request,
        report=report,
        issues=shown,
        other_issues=other_issues,
        has_supporting_files=bool(supporting),
        documents=skill.documents if skill else (),
    )
    return Job(
        id=id,
        source=request.worker,
        key=digest(_READING_VERSION, who, request, content_key, report, shown, supporting),
        cache_salt=digest(agent.circumstances()),
        work=review.perform,
        target=target,
        skill=skill,
        lane=Lane.AGENT,
        estimate=agent.prices(request).usage(tokens_in(request.prompt)),
        prefix_key=digest(request.model, request.shared) if tokens_in(request.shared) >= _FEWEST_CACHED_TOKENS else "",
        handout=_handout(request, skill) if agent.answers_tasks else None,
    )


def _handout(request: Request, skill: StagedSkill | None) -> Handout:
    """No stage exists while a task is out, so its reviewer reads a skill's files where they are installed."""
    if skill and skill.file and skill.supporting_files:
        request = _with_skill_folder(request, skill.file.parent)
    request = _with_documents(request, skill.documents if skill else ())
    return Handout(role=request.role, prompt=request.prompt, model=request.model)


def _with_skill_folder(request: Request, folder: Path) -> Request:
    where = f"The files that these instructions refer to are in {folder}."
    return evolve(request, instructions=f"{request.instructions}\n\n{where}")


def _with_documents(request: Request, documents: Sequence[Path]) -> Request:
    places = (f"\n\nThe file `{document.name}` is {document}." for document in documents)
    return evolve(request, instructions=request.instructions + "".join(places))


@frozen(kw_only=True)
class _Review:
    agent: Agent
    request: Request
    report: str | None
    issues: Mapping[str, Sequence[str]]
    other_issues: Mapping[str, Sequence[str]]
    has_supporting_files: bool
    documents: Sequence[Path]

    async def perform(self, workspace: Workspace) -> Outcome:
        # Citations are checked against this tree, even if the reviewer is about to get a copy that it can change.
        target = workspace.target
        copy_notices = await _move_to_a_copy(workspace, self.request.tools) if self.request.tools.may_write else ()
        try:
            answer = await call(self.agent, self._staged_request(workspace), workspace)
        except AgentError as error:
            return evolve(Outcome.failed(_shown(str(error), workspace), error.reason), notices=error.notices)
        reader = Reader(
            worker=self.request.worker,
            report=self.report,
            issues=self.issues,
            other_issues=self.other_issues,
            target=target,
            working_tree=workspace.target,
            secrets=known_secrets(workspace),
        )
        outcome = await self._outcome_of(answer.text, reader, workspace)
        if answer.read_log:
            with anyio.CancelScope(shield=True):
                outcome = outcome.attach(await anyio.to_thread.run_sync(answer.read_log.files, workspace.target))
        return evolve(outcome, notices=(*copy_notices, *answer.notices, *outcome.notices))

    def _staged_request(self, workspace: Workspace) -> Request:
        """The stage's path is added only now, to keep it out of the job's key."""
        if workspace.skill_file is None:
            return self.request
        folder = workspace.skill_file.parent
        request = _with_documents(self.request, [folder / document.name for document in self.documents])
        return _with_skill_folder(request, folder) if self.has_supporting_files else request

    async def _outcome_of(self, text: str, reader: Reader, workspace: Workspace) -> Outcome:
        if reply := parse_reply(text):
            outcome = await _read(reader, reply)
            if not _is_unreadable_objection(reply, outcome):
                return outcome
        if not (text := text.strip()):
            return Outcome.failed("the reply was empty; resume to ask again", Reason.INVALID_REPLY)
        kept = workspace.redacted(text[:_MAX_CHARACTERS_TO_REFORMAT])
        workspace.keep("reply.txt", printable(kept, multiline=True).encode())
        if len(text) > _MAX_CHARACTERS_TO_REFORMAT:
            return _invalid_reply(text, workspace)
        return await self._reformatted(text, reader, workspace)

    async def _reformatted(self, text: str, reader: Reader, workspace: Workspace) -> Outcome:
        invalid = _invalid_reply(text, workspace)
        request = reformat_request(self.request, text, about_issues=bool(self.issues))
        await stop_if_over_budget(workspace)
        try:
            answer = await call(self.agent, request, workspace)
        except AgentError as error:
            return evolve(invalid, detail=f"{invalid.detail}; reformatting failed: {_shown(str(error), workspace)}")
        if not (reformatted := parse_reply(answer.text)):
            return invalid
        reply = supported_part(reformatted, text)
        outcome = await _read(reader, reply or reformatted)
        if not reply or _is_unreadable_objection(reply, outcome):
            return evolve(invalid, findings=outcome.findings)
        notice = f"{request.worker}: the reply had to be reformatted"
        return evolve(outcome, notices=(*answer.notices, *outcome.notices, notice))


def _is_unreadable_objection(reply: Reply, outcome: Outcome) -> bool:
    """A NO whose findings are all unreadable, which must not pass for a clean review."""
    return not reply.approved and bool(reply.findings) and not outcome.findings


def _invalid_reply(text: str, workspace: Workspace) -> Outcome:
    quoted = _shown(text, workspace, _QUOTED_REPLY_CHARACTERS)
    outcome = Outcome.failed(f"the reply was no review: {quoted}", Reason.INVALID_REPLY)
    # A wrapper script often prints its provider's login or quota error and exits 0. A few of those stop the run.
    is_systemic = len(text) <= _MAX_ERROR_CHARACTERS and failure(text).reason in _OUTAGES
    return outcome.attach(SystemicFailure(is_systemic))


async def _read(reader: Reader, reply: Reply) -> Outcome:
    """The reply has been paid for, so it is read even if the run is stopping."""
    with anyio.CancelScope(shield=True):
        outcome = await anyio.to_thread.run_sync(reader.outcome, reply)
    return outcome  # noqa: RET504 - mypy takes a cancel scope to be able to swallow a return


def _shown(text: str, workspace: Workspace, limit: int = _MAX_ERROR_CHARACTERS) -> str:
    """Far more is redacted than is shown, so that the cut cannot leave half of a secret unrecognised."""
    return one_line(workspace.redacted(text[: limit * 20]), limit)


async def _move_to_a_copy(workspace: Workspace, grants: ToolGrants) -> tuple[str, ...]:
    """Make a copy the workspace's target, and let the granted programs in. Returns a notice if the copy lacks files."""
    original, copy = workspace.target, workspace.stage.work / "tree"
    failed = await anyio.to_thread.run_sync(copy_tree, original, copy, anyio.from_thread.check_cancelled)
    # The real `.git` is linked in only where the sandbox keeps it from being written through the link.
    if workspace.isolation is not Isolation.ADVISORY and (original / ".git").is_dir():
        (copy / ".git").symlink_to(original / ".git")
    programs = map(find_user_program, grants.programs)
    needed = [path for program in programs if program for path in footprint(program)]
    given = workspace.grants
    workspace.target = copy
    workspace.grants = evolve(given, readable=(*given.readable, original, *needed), writable=(*given.writable, copy))
    if not failed:
        return ()
    return (f"{counted(len(failed), 'path')} could not be copied for the reviewer, such as {failed[0]}",)
