"""Keys: getting one from the user's command, and which values must neither come back in a reply nor go to a model."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import anyio

from sandbox.environment import inherited
from sandbox.supervisor import Command
from workers.agents.contract import AgentError
from workers.contract.outcome import Reason
from workers.contract.workspace import Workspace

_SECRET_NAME = re.compile(r"(?i)key|token(?!s)|secret|pass|credential|headers")
# Local servers take any word for a key, and masking `test` or `ollama` would garble the code that is reviewed.
_SHORTEST_SECRET = 8
_HELPER_SECONDS = 60


def secrets_among(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if _SECRET_NAME.search(name)}


def known_secrets(workspace: Workspace) -> tuple[str, ...]:
    passed = secrets_among(inherited(workspace.grants.variables))
    return tuple(value for value in (*workspace.secrets, *passed.values()) if len(value) >= _SHORTEST_SECRET)


async def key_from_command(argv: Sequence[str], folder: Path, workspace: Workspace, problem: str) -> str:
    """It is the user's own command and needs their home, so it runs outside the stage, and away from the target."""
    cwd = folder if await anyio.Path(folder).is_dir() else workspace.stage.work
    done = await workspace.supervisor.run(Command(argv=argv, cwd=cwd, timeout=_HELPER_SECONDS))
    key = done.stdout.decode(errors="replace").strip()
    if not done.ok or not key or not key.isprintable():
        raise AgentError(problem, Reason.AGENT_UNAVAILABLE)
    return key
