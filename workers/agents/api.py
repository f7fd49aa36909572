"""Any OpenAI-compatible chat endpoint as a reviewer. The conversation itself runs in a stage, in `api_worker`."""

import contextlib
import math
import os
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import anyio

from sandbox.base.errors import UsageError
from sandbox.pipes import Capture
from workers.agents import api_worker
from workers.agents.contract import Agent, AgentError, AgentOptions, Answer, Prices, Request, Role
from workers.agents.credentials import known_secrets
from workers.agents.data_gate import DataGate, disclosure, is_loopback, port_of
from workers.agents.launching import MAX_EVENT_BYTES, toolbox_for
from workers.agents.toolbox import SKILL_FOLDER
from workers.contract.records import converter, to_json
from workers.contract.workspace import Workspace, python_argv

_CONNECT_SECONDS = 10
_COMPLETIONS_PATH = "/chat/completions"


class ApiAgent(Agent):
    name = "api"

    def __init__(self, options: AgentOptions) -> None:
        base = (options.base_url or os.environ.get("OPENAI_BASE_URL", "")).strip()
        if not base:
            raise UsageError("--agent api needs an endpoint; give it as in --base-url http://localhost:11434/v1")
        DataGate(options.allow_hosts).check(base)
        address = urlsplit(base)
        path = (address.path.rstrip("/") or "/v1").removesuffix(_COMPLETIONS_PATH) + _COMPLETIONS_PATH
        self._url = address._replace(path=path).geturl()
        self._options = options
        self._key = _key()
        self.reports_cost = options.prices is not None

    def argv(self, request: Request) -> list[str]:
        return python_argv(api_worker.__name__)

    def identity(self, request: Request) -> object:
        return [self._url, self._options.model, self._options.max_turns]

    def prices(self, request: Request) -> Prices:
        return self._options.prices or Prices()

    async def diagnose(self, workspace: Workspace) -> str | None:
        address = urlsplit(self._url)
        # Behind a proxy, a direct connection proves nothing.
        if not is_loopback(self._url) and address.scheme in urllib.request.getproxies():
            return None
        try:
            with anyio.fail_after(_CONNECT_SECONDS):
                await (await anyio.connect_tcp(address.hostname or "", port_of(address))).aclose()
        except OSError:
            return f"cannot connect to {address.netloc}; start the server, or correct --base-url"
        return None

    async def ask(self, request: Request, workspace: Workspace) -> Answer:
        workspace.secrets.append(self._key)
        prices = self.prices(request)
        reports: list[api_worker.Progress] = []
        permits = workspace.stage.work / "permits"
        with _fifo(permits) as descriptor:

            def on_line(line: bytes) -> None:
                reports.append(progress := converter.loads(line, api_worker.Progress))
                if progress.input_tokens or progress.output_tokens:
                    priced = prices.estimate if progress.is_estimate else prices.usage
                    workspace.meter.charge(priced(progress.input_tokens, progress.output_tokens))
                if progress.answer is None and progress.error is None:
                    workspace.meter.stop_if_over_budget()
                    if not _is_cancelled():
                        os.write(descriptor, b".")

            given = to_json(self._worker_input(request, workspace, permits)).encode()
            output = Capture(8 * MAX_EVENT_BYTES, on_line=on_line)
            done = await workspace.run_python(api_worker.__name__, stdin=given, network=True, stdout=output)
        last = reports[-1] if reports else api_worker.Progress()
        notices = self._notices(request, reports)
        if last.answer is None:
            problem = last.error or f"the api worker {done.explain()}"
            raise AgentError(problem, last.reason, retry_after=last.retry_after, notices=notices)
        return Answer(last.answer, notices)

    def _worker_input(self, request: Request, workspace: Workspace, permits: Path) -> api_worker.WorkerInput:
        instructions = request.instructions
        if workspace.skill_file:
            # The real path may hold the user's name, which the gate would take out of it.
            instructions = instructions.replace(os.fspath(workspace.skill_file.parent), SKILL_FOLDER)
        return api_worker.WorkerInput(
            url=self._url,
            key=self._key,
            allowed_hosts=self._options.allow_hosts,
            secrets=known_secrets(workspace),
            model=request.model or self._options.model,
            instructions=instructions,
            task=request.task,
            toolbox=None if request.role is Role.REFORMAT else toolbox_for(request, workspace),
            max_turns=self._options.max_turns,
            permits=permits,
        )

    def _notices(self, request: Request, reports: list[api_worker.Progress]) -> tuple[str, ...]:
        if not reports:
            return ()
        notices = [disclosure(reports[-1].withheld, self._url)]
        if reports[-1].out_of_turns:
            notices.append("the model was made to answer when its turns ran out; raise --max-turns")
        if request.role is Role.PHASE and reports[0].answer is not None:
            notices.append("the model answered without opening any file")
        return tuple(f"{request.worker}: {notice}" for notice in notices if notice)


def _is_cancelled() -> bool:
    return anyio.current_effective_deadline() == -math.inf


def _key() -> str:
    key = (os.environ.get("ORCHESTRATE_API_KEY") or os.environ.get("OPENAI_API_KEY", "")).strip()
    if not (key.isascii() and key.isprintable()):
        raise UsageError("the API key holds a character that no key has; set ORCHESTRATE_API_KEY to the key alone")
    return key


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
