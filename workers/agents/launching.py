"""What the agents that start a program of their own have in common."""

import os
from pathlib import Path

from sandbox.files import MEBIBYTE
from sandbox.programs import find_program, search_path
from workers.agents.command_line import file_digest
from workers.agents.contract import Request
from workers.agents.toolbox import Toolbox
from workers.workspace import Workspace

STAGE = Path("<stage>")
"""Stands for the stage's folder where an argv is only shown."""
LONGEST_EVENT = 16 * MEBIBYTE


def locate(name: str, target: Path | None = None) -> Path | None:
    """By `$NAME_BIN`, then on PATH, then where its installer puts it. The target's own folders are passed over."""
    folders = [*search_path(avoid=target), os.fspath(Path.home() / ".local" / "bin")]
    return find_program(os.path.expanduser(_override(name) or name), search=folders)  # noqa: PTH111 - keeps `./`


def version_of(name: str) -> str:
    """Changes with an update, and costs no start of the program."""
    program = locate(name)
    return file_digest(program) + file_digest(program.resolve().parent.parent / "package.json") if program else ""


def why_absent(name: str, package: str) -> str:
    variable = f"{name.upper()}_BIN"
    if _override(name):
        return f"{variable} is {_override(name)}, which is not an executable file; correct or unset it"
    return f"{name} was not found; install it with `npm install -g {package}`, or set {variable}"


def settings_folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default).expanduser().absolute()


def without_repository(workspace: Workspace) -> dict[str, str]:
    """Agents run git as they start, and a repository's own configuration can name programs for git to run."""
    return {"GIT_DIR": os.fspath(workspace.stage.work / "no-repository")}


def toolbox_for(request: Request, workspace: Workspace) -> Toolbox:
    return Toolbox(
        root=workspace.target,
        grants=request.tools,
        skill_folder=workspace.skill_file.parent if workspace.skill_file else None,
        passed_variables=workspace.grants.variables,
    )


def _override(name: str) -> str:
    return os.environ.get(f"{name.upper()}_BIN", "")
