"""What a user's command is given beside its prompt, so that a change to it is not answered from the cache.

What the command writes is left out: its own log must not make every run a new one.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from sandbox.environment import inherited
from workers.agents.command_line import CommandLine, file_digest
from workers.agents.contract import AgentOptions
from workers.agents.credentials import secrets_among
from workers.paths import SOURCE_SUFFIXES

_CODE_SUFFIXES = (*SOURCE_SUFFIXES, ".ts")
_LOG_SUFFIXES = (".log", ".jsonl")


def command_inputs(line: CommandLine, options: AgentOptions) -> object:
    mounts = {mount: line.folder / mount.removesuffix(":rw").removesuffix(":ro") for mount in options.mounts}
    writable = [os.path.realpath(path) for mount, path in mounts.items() if mount.endswith(":rw")]

    def is_output(path: str | Path) -> bool:
        real = Path(os.path.realpath(line.folder / path))
        return real.suffix in _LOG_SUFFIXES or any(real.is_relative_to(folder) for folder in writable)

    passed = inherited(options.passed_variables)
    # A new key changes no reply.
    values = {name: value for name, value in passed.items() if name not in secrets_among(passed)}
    named = [*line.named_files(), *mounts.values(), *(line.folder / value for value in values.values())]
    files = [file for file in named if os.path.isfile(file) and (_is_code(file) or not is_output(file))]  # noqa: PTH113 - a value may be too long for a name
    files += [file for folder in mounts.values() for file in _code_in(folder)]
    settings = {name: value for name, value in values.items() if not (Path(value).is_absolute() and is_output(value))}
    return [list(map(file_digest, files)), settings]


def _code_in(folder: Path) -> Iterator[Path]:
    """Its own scripts and Python packages. A mount may be a whole installation, so no other folder is entered."""
    for path in sorted(folder.glob("*")):
        if os.path.isfile(path) and _is_code(path):  # noqa: PTH113 - never raises
            yield path
        elif os.path.isfile(path / "__init__.py") and not path.is_symlink():  # noqa: PTH113
            yield from _code_in(path)


def _is_code(file: Path) -> bool:
    return file.name.endswith(_CODE_SUFFIXES) or os.access(file, os.X_OK)
