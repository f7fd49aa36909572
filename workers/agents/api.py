"""A model's own API as a reviewer. The conversation itself runs in a stage, in `api_client`."""

import contextlib
import importlib.util
import math
import os
import sys
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import anyio

from sandbox.base.errors import UsageError
from sandbox.pipes import Capture
from sandbox.supervisor import Command
from workers.agents import calls, turns
from workers.agents.api_client.endpoint import Endpoint, Protocol
from workers.agents.api_client.records import Progress, WorkerInput
from workers.agents.contract import Agent, AgentError, AgentOptions, Answer, Prices, Request, Role
from workers.agents.credentials import known_secrets
from workers.agents.data_gate import DataGate, disclosure, is_loopback, port_of
from workers.agents.launching import MAX_EVENT_BYTES, toolbox_for
from workers.agents.model_table import Tariff, Tokens, listed_model
from workers.agents.read_log import ReadLog
from workers.agents.toolbox import SKILL_FOLDER
from workers.contract.records import converter, to_json
from workers.contract.workspace import Workspace, python_argv

_WORKER = "workers.agents.api_client.worker"
_CONNECT_SECONDS = 10
_COMPILE_SECONDS = 30
# The SDKs load these on first use.
_SDK_MODULES = {
    "openai": "openai.resources.chat.completions, openai.resources.responses.responses",
    "anthropic": "anthropic.resources.beta.messages.messages",
}


class ApiAgent(Agent):
    name = "api"

    def __init__(self, options: AgentOptions) -> None:
        base = (options.base_url or os.environ.get("OPENAI_BASE_URL", "")).strip()
        if not base:
            raise UsageError("--agent api needs an endpoint; give it as in --base-url http://localhost:11434/v1")
        DataGate(options.allow_hosts).check(base)
        self._endpoint = Endpoint.parse(base)
        self._options = options
        self._key = self._endpoint.key()
        self.reports_cost = self._tariff(None).is_known

    def argv(self, request: Request) -> list[str]:
        return python_argv(_WORKER)

    def identity(self, request: Request) -> object:
        return [self._endpoint.url, self._options.model, self._options.max_turns]

    def prices(self, request: Request) -> Prices:
        return self._tariff(request.model).prices

    def context_tokens(self, model: str | None = None) -> int | None:
        listed = listed_model(model or self._options.model, self._endpoint.base)
        return listed.context_tokens if listed else None

    def endpoint(self) -> str:
        return self._endpoint.base + self._endpoint.protocol

    async def diagnose(self, workspace: Workspace) -> str | None:
        address = urlsplit(self._endpoint.base)
        # Behind a proxy, a direct connection proves nothing.
        if is_loopback(self._endpoint.base) or address.scheme not in urllib.request.getproxies():
            try:
                with anyio.fail_after(_CONNECT_SECONDS):
                    await (await anyio.connect_tcp(address.hostname or "", port_of(address))).aclose()
            except OSError:
                return f"cannot connect to {address.netloc}; start the server, or correct --base-url"
        await _compile_library("anthropic" if self._endpoint.protocol is Protocol.MESSAGES else "openai", workspace)
        return None

    async def ask(self, request: Request, workspace: Workspace) -> Answer:
        workspace.secrets.append(self._key)
        tariff = self._tariff(request.model)
        tariff.require_for_cost_budget()
        reports: list[Progress] = []
        permits = workspace.stage.work / "permits"
        with _fifo(permits) as descriptor:

            def on_line(line: bytes) -> None:
                reports.append(progress := converter.loads(line, Progress))
                if progress.tokens != Tokens():
                    workspace.meter.charge(tariff.usage(progress.tokens, is_estimate=progress.is_estimate))
                if progress.answer is None and progress.error is None:
                    workspace.meter.stop_if_over_budget()
                    if not _is_cancelled():
                        os.write(descriptor, b".")

            given = to_json(self._worker_input(request, workspace, permits)).encode()
            output = Capture(8 * MAX_EVENT_BYTES, on_line=on_line)
            done = await workspace.run_python(_WORKER, stdin=given, network=True, stdout=output)
        last = reports[-1] if reports else Progress()
        notices = self._notices(request, last)
        if last.answer is None:
            problem = last.error or f"the api worker {done.explain()}"
            raise AgentError(problem, last.reason, notices=notices, is_passing=False)
        read_log = ReadLog()
        for path, lines in last.lines_read:
            read_log.add(path, lines)
        return Answer(last.answer, notices, read_log)

    def _worker_input(self, request: Request, workspace: Workspace, permits: Path) -> WorkerInput:
        toolbox = None if request.role is Role.REFORMAT else toolbox_for(request, workspace)
        # Whatever stands before the shared text must be the same for all calls too.
        instructions, task = ("", request.rest) if request.prefix else (request.instructions, request.task)
        system = f"{turns.limit_told(self._options.max_turns) if toolbox else ''}\n\n{instructions}".strip()
        if workspace.skill_file:
            # The real path may hold the user's name, which the gate would take out of it.
            folder = os.fspath(workspace.skill_file.parent)
            system, task = system.replace(folder, SKILL_FOLDER), task.replace(folder, SKILL_FOLDER)
        return WorkerInput(
            endpoint=self._endpoint,
            key=self._key,
            allowed_hosts=self._options.allow_hosts,
            secrets=known_secrets(workspace),
            model=request.model or self._options.model,
            system=system,
            prefix=request.prefix,
            task=task,
            toolbox=toolbox,
            max_turns=self._options.max_turns,
            context_tokens=self._options.context_tokens,
            backoff_seconds=calls.BACKOFF_SECONDS,
            permits=permits,
        )

    def _tariff(self, model: str | None) -> Tariff:
        return Tariff(self._options, model or self._options.model, self._endpoint.base)

    def _notices(self, request: Request, last: Progress) -> tuple[str, ...]:
        notices = [disclosure(last.withheld, self._endpoint.base), *last.notices]
        if request.role is Role.PHASE and last.answer is not None and not last.used_tools:
            notices.append("the model answered without opening any file")
        return tuple(f"{request.worker}: {notice}" for notice in notices if notice)


async def _compile_library(sdk: str, workspace: Workspace) -> None:
    """uv installs no bytecode, and a worker cannot write any. Without it, each call would start seconds later."""
    spec = importlib.util.find_spec(sdk)
    if (
        spec
        and spec.cached
        and not os.access(spec.cached, os.F_OK)
        and os.access(Path(spec.cached).parents[1], os.W_OK)
    ):
        imports = f"import pydantic_ai.direct, pydantic_ai.models.{sdk}, {_SDK_MODULES[sdk]}"
        command = Command(
            argv=[sys.executable, "-I", "-c", imports], cwd=workspace.stage.work, timeout=_COMPILE_SECONDS
        )
        await workspace.supervisor.run(command)


def _is_cancelled() -> bool:
    return anyio.current_effective_deadline() == -math.inf


@contextlib.contextmanager
def _fifo(path: Path) -> Iterator[int]:
    """Makes it, and opens it for reading too, so that opening does not wait for the worker."""
    os.mkfifo(path)
    descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
        path.unlink(missing_ok=True)
