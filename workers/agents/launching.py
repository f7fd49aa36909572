"""What the agents that start a program of their own have in common: finding it, its stage, and its end."""

import hashlib
import os
import re
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

import anyio
from attrs import frozen

from sandbox.base.files import MEBIBYTE, user_path
from sandbox.programs import find_program, search_path
from sandbox.supervisor import Completed
from workers.agents.contract import AgentError, Request
from workers.agents.toolbox import Toolbox
from workers.contract.outcome import Reason
from workers.contract.workspace import Workspace

STAGE_PLACEHOLDER = Path("<stage>")
"""Stands for the stage's folder in an argv that is only shown or hashed."""
MAX_EVENT_BYTES = 16 * MEBIBYTE
"""One line of an event stream may carry a whole tool result."""
EXIT_SECONDS = 5.0
"""How long a program gets to exit after the last event of its stream."""


@frozen(kw_only=True)
class AgentProgram:
    """An agent's own command-line program, looked for by `$NAME_BIN`, then on PATH, then in `~/.local/bin`."""

    name: str
    npm_package: str

    def require(self, target: Path) -> Path:
        """Its path, never from a PATH entry inside the target. Raises AgentError if it is not installed."""
        if program := self._find(target):
            return program
        if chosen := os.environ.get(self._variable):
            problem = f"{self._variable} is {chosen}, which is not an executable file; correct or unset it"
        else:
            install = f"npm install -g {self.npm_package}"
            problem = f"{self.name} was not found; install it with `{install}`, or set {self._variable}"
        raise AgentError(problem, Reason.AGENT_UNAVAILABLE)

    def shown(self) -> str:
        """For a dry run, which must work without the program too."""
        return os.fspath(self._find() or self.name)

    def version(self) -> str:
        """Changes when it is updated, without the cost of starting it. An npm wrapper script itself may not change."""
        if not (program := self._find()):
            return ""
        return file_version(program) + file_version(program.resolve().parent.parent / "package.json")

    @property
    def _variable(self) -> str:
        return f"{self.name.upper()}_BIN"

    def _find(self, target: Path | None = None) -> Path | None:
        folders = [*search_path(avoid=target), os.fspath(Path.home() / ".local" / "bin")]
        name = os.path.expanduser(os.environ.get(self._variable) or self.name)  # noqa: PTH111 - Path would drop `./`
        return find_program(name, search=folders)


class ExitWait:
    """A program may hang after it has replied. The reply has been paid for, so it counts however the wait ends."""

    def __init__(self) -> None:
        self._scope = anyio.CancelScope()

    def begin(self) -> None:
        """The program has said that it is done."""
        self._scope.deadline = min(self._scope.deadline, anyio.current_time() + EXIT_SECONDS)

    async def run(self, program: Callable[[], Awaitable[Completed]], has_replied: Callable[[], bool]) -> Completed:
        """A program that had to be ended after its reply counts as having exited well."""
        self._scope = anyio.CancelScope()
        try:
            with self._scope:
                return await program()
        except anyio.get_cancelled_exc_class():
            # The scope that was cancelled stays so, and takes effect again once the reply is stored.
            if not has_replied():
                raise
        return Completed(exit_code=0, stdout=b"", stderr=b"")


def settings_folder(variable: str, default: str) -> Path:
    """Where the user keeps an agent's settings: the folder in `variable`, or else `default` in their home."""
    return user_path(os.environ.get(variable) or Path.home() / default).absolute()


def without_repository(workspace: Workspace) -> dict[str, str]:
    """Variables that hide the target's `.git`. Agents run git as they start, and its config can name programs."""
    return {"GIT_DIR": os.fspath(workspace.stage.work / "no-repository")}


def toolbox_for(request: Request, workspace: Workspace) -> Toolbox:
    return Toolbox(
        root=workspace.target,
        grants=request.tools,
        skill_folder=workspace.skill_file.parent if workspace.skill_file else None,
        passed_variables=workspace.grants.variables,
    )


def file_version(file: Path) -> str:
    """A hash of the content, or the size and time of a file too large to hash on every run. Empty if unreadable."""
    try:
        status = file.stat()
        if status.st_size > MEBIBYTE:
            return f"{status.st_size}:{status.st_mtime_ns}"
        return hashlib.sha256(file.read_bytes()).hexdigest()
    except OSError:
        return ""


def shown_url(url: str) -> str:
    """Without the user, password and query, any of which may be a key."""
    return re.sub(r"(?<=//)[^/]*@|[?#].*", "", url)


def through_proxy(url: str, variables: Mapping[str, str]) -> str:
    """An endpoint as the user is shown it."""
    # Slow to import, and seldom needed.
    import urllib.request

    proxies = {name.lower().removesuffix("_proxy"): variables[name] for name in sorted(variables) if _is_proxy(name)}
    scheme, _, rest = shown_url(url).partition("://")
    proxy = proxies.get(scheme) or proxies.get("all")
    is_direct = not proxy or urllib.request.proxy_bypass_environment(rest.partition("/")[0], proxies)  # type: ignore[attr-defined]
    return shown_url(url) + ("" if is_direct else f" through the proxy {shown_url(proxy or '')}")


def _is_proxy(variable: str) -> bool:
    return variable.lower().endswith("_proxy")
