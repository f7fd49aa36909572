"""Which of the values that a worker was handed must not come back in a reply, or go out to a model."""

import re
from collections.abc import Mapping

from sandbox.environment import inherited
from workers.contract.workspace import Workspace

_SECRET_NAME = re.compile(r"(?i)key|token(?!s)|secret|pass|credential|headers")
# Local servers take any word for a key, and masking `test` or `ollama` would garble the code that is reviewed.
_SHORTEST_SECRET = 8


def secrets_among(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if _SECRET_NAME.search(name)}


def known_secrets(workspace: Workspace) -> tuple[str, ...]:
    passed = secrets_among(inherited(workspace.grants.variables))
    return tuple(value for value in (*workspace.secrets, *passed.values()) if len(value) >= _SHORTEST_SECRET)
