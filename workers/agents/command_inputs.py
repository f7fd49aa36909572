"""What a user's command is given beside its prompt, so that a change to it is not answered from the cache.

What the command writes is left out: its own log must not make every run a new one.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from sandbox.base.files import is_file, real_path
from sandbox.environment import inherited
from workers.agents.contract import AgentOptions
from workers.agents.credentials import secrets_among
from workers.agents.launching import file_version
from workers.contract.command_line import CommandLine
from workers.contract.paths import SOURCE_SUFFIXES
from workers.contract.workspace import Grants

_CODE_SUFFIXES = (*SOURCE_SUFFIXES, ".ts")
_LOG_SUFFIXES = (".log", ".jsonl")


def command_inputs(line: CommandLine, options: AgentOptions) -> object:
    """JSON values that change when one of its files or passed variables does."""
    grants = Grants.parse(options.mounts)
    mounts = [line.folder / path for path in (*grants.readable, *grants.writable)]
    writable = [real_path(line.folder / path) for path in grants.writable]

    def is_output(path: Path) -> bool:
        real = real_path(path)
        return real.suffix in _LOG_SUFFIXES or any(real.is_relative_to(folder) for folder in writable)

    passed = inherited(options.passed_variables)
    # Credentials are left out, since a new key changes no reply.
    secrets = secrets_among(passed)
    variables = {name: value for name, value in passed.items() if name not in secrets}

    # A variable's value may be the name of a file.
    candidates = [*line.named_files(), *mounts, *(line.folder / value for value in variables.values())]
    files = [path for path in candidates if is_file(path) and (_is_code(path) or not is_output(path))]
    files += [file for folder in mounts for file in _code_in(folder)]

    output_names = {name for name, value in variables.items() if Path(value).is_absolute() and is_output(Path(value))}
    settings = {name: value for name, value in variables.items() if name not in output_names}
    return [list(map(file_version, files)), settings]


def _code_in(folder: Path) -> Iterator[Path]:
    """Its own scripts and Python packages. A mount may be a whole installation, so no other folder is entered."""
    for path in sorted(folder.glob("*")):
        if is_file(path) and _is_code(path):
            yield path
        elif is_file(path / "__init__.py") and not path.is_symlink():
            yield from _code_in(path)


def _is_code(file: Path) -> bool:
    return file.name.endswith(_CODE_SUFFIXES) or os.access(file, os.X_OK)
