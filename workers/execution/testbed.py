"""The throwaway copy of the target, and running programs in it."""

import os
import posixpath
import shutil
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

import anyio.from_thread
import anyio.to_thread
from attrs import define, evolve, field

from sandbox.base.files import MEBIBYTE
from sandbox.base.text import counted, printable, with_unix_line_ends
from sandbox.footprint import footprint
from sandbox.isolation import CERTIFICATES, Isolation
from sandbox.pipes import Capture
from sandbox.programs import find_program
from sandbox.supervisor import Completed
from sandbox.tree_copy import copy_tree, is_modules_folder, redirect_imports
from workers.contract.target import Target
from workers.contract.workspace import Workspace
from workers.execution.python_environment import PythonEnvironment, find_environment
from workers.formats.junit import without_colour
from workers.scanners.contract import Scan, ScanError

# Programs start through a shell for two reasons. It puts our folders in front of a PATH or PYTHONPATH that the user
# passes in. And the sandbox mounts whatever the first program links to, which the target must not get to choose.
_LAUNCH = 'export PATH="$1$PATH" PYTHONPATH="$2${PYTHONPATH:+:$PYTHONPATH}"; shift 2; exec "$@"'
_LIST_MODULES = "import importlib.util as u, sys; print('\\nfound:', *filter(u.find_spec, sys.argv[1:]))"
# Followed by a path and a command, this sends the command's standard output to that path.
_PRINT_INTO = ("/bin/sh", "-c", 'exec "$@" > "$0"')
_OUTPUT_BYTES = MEBIBYTE // 4
# Libraries read these if they exist, and under Landlock a file that cannot be read still exists.
_SYSTEM_TABLES = ("mime.types", "os-release", "timezone", "group", "services", "protocols", "nsswitch.conf", "fonts")

COMMAND_NOT_FOUND = 127
FIRST_ABNORMAL_EXIT = 126
"""From here up, a shell's exit code means that the program did not start, or died of a signal."""


class ToolAbsentError(Exception):
    """The target's environment lacks the runner, or the project's dependencies. The message names the fix."""


@define(kw_only=True, slots=False)
class Testbed:
    workspace: Workspace
    target: Target
    root: Path
    """The copy."""
    environment: PythonEnvironment | None
    variables: dict[str, str]
    readable: list[Path]
    """What the sandbox lets in besides the target. A runner adds what its own tool needs."""
    notices: list[str]
    log: list[str] = field(factory=list)
    path: list[Path] = field(factory=list)
    """Folders that come first on PATH."""

    @property
    def python(self) -> Path:
        if self.environment is None:
            raise ToolAbsentError("no Python environment was found; make a .venv in the target, or pass --test-env")
        return self.environment.python

    def scratch(self, name: str) -> Path:
        """A place for a report, outside the copy, where no file of the target's can be taken for it."""
        return self.workspace.stage.work / name

    def install(self, name: str) -> Path:
        """Put a file of this package where the tests can load it. Call it before any of the target's code has run."""
        return Path(shutil.copyfile(Path(__file__).with_name(name), self.scratch("site") / name))

    def program(self, name: str) -> Path:
        """Find one of the user's programs, and let its installation in."""
        if (found := find_program(name, avoid=self.target.root)) is None:
            raise ToolAbsentError(f"{name} was not found on PATH; install it")
        self.readable += footprint(found)
        return found

    async def run(
        self, *argv: str | Path, env: Mapping[str, str] | None = None, folder: str = "", into: Path | None = None
    ) -> Completed:
        """Run a program in a `folder` of the copy, with its standard output sent `into` a file if one is given.

        What it prints is redacted here, since a clipped secret cannot be recognised.
        """
        python = [self.environment.python.parent] if self.environment else []
        folders = [*self.path, self.root / "node_modules/.bin", *python]
        variables = {**self.variables, **(env or {})}
        path_prefix = "".join(f"{entry}{os.pathsep}" for entry in folders)
        python_path = variables.pop("PYTHONPATH")
        done = await self.workspace.run(
            ["/bin/sh", "-c", _LAUNCH, "sh", path_prefix, python_path, *((*_PRINT_INTO, into) if into else ()), *argv],
            cwd=self.root / folder,
            env=variables,
            readable=self.readable,
            stdout=Capture(_OUTPUT_BYTES),
        )
        stdout, stderr = (self.cleaned(data.decode(errors="replace")) for data in (done.stdout, done.stderr))
        self.log += [stdout, stderr]
        return evolve(done, stdout=stdout.encode(), stderr=stderr.encode())

    async def run_for_output(
        self, *argv: str | Path, env: Mapping[str, str] | None = None, folder: str = ""
    ) -> tuple[str, Completed]:
        """For a runner whose output is its report: all that it printed on both streams, not yet cleaned."""
        path = self.scratch("output")
        done = await self.run("/bin/sh", "-c", 'exec "$@" 2>&1', "sh", *argv, env=env, folder=folder, into=path)
        output = self.report(path, done).decode(errors="replace")
        # The first line that is kept may hold half a secret.
        end = self.cleaned(output if len(output) <= _OUTPUT_BYTES else output[-_OUTPUT_BYTES:].partition("\n")[2])
        self.log.append(end)
        return output, evolve(done, stdout=end.encode())

    async def require(self, *modules: str, optional: Sequence[str] = ()) -> set[str]:
        """The modules among these that the environment has. Each one that is not optional must be there."""
        done = await self.run(self.python, "-c", _LIST_MODULES, *modules, *optional)
        if not done.ok:
            raise ScanError(f"{self.python} does not start ({done.explain()}); rebuild that environment")
        found = set(done.stdout.decode().rpartition("found:")[2].split())
        if missing := [module for module in modules if module not in found]:
            raise ToolAbsentError(
                f"{self.python} has no {' or '.join(missing)}; install it there, or pass another --test-env"
            )
        if not self.python.is_relative_to(self.target.root):
            self.notices.append(f"The Python tests ran with {self.python}.")
        self.notice_unmounted_imports()
        return found

    def notice_unmounted_imports(self) -> None:
        """For a runner that may start Python: name the editable installs that the sandbox hides from it."""
        if self.environment is None or self.workspace.isolation is Isolation.ADVISORY:
            return
        grants = self.workspace.grants
        visible = [path.resolve() for path in (*grants.readable, *grants.writable, *self.environment.readable)]
        self.notices += [
            f"The tests' environment imports from {folder}, outside the target; pass --mount if they need it."
            for folder in self.environment.elsewhere
            if not any(folder.is_relative_to(path) for path in visible)
        ]

    def report(self, path: Path, done: Completed) -> bytes:
        """What the finished runner wrote to `path`. Raises ScanError if there is nothing."""
        if done.problem:
            raise ScanError(done.problem)
        try:
            return self.workspace.collect(path)
        except OSError as error:
            raise ScanError(f"left no readable report ({done.explain()})") from error

    def cleaned(self, text: str) -> str:
        """Without secrets, control characters, or the name of the copy, which differs in every run."""
        text = with_unix_line_ends(without_colour(text))
        way_back = os.path.relpath(self.target.root, self.root)
        for prefix in (self.root.as_uri(), self.root, way_back):
            text = text.replace(f"{prefix}/", "")
        return printable(self.workspace.redacted(text), multiline=True)

    def own_file(self, reported: str | None) -> str | None:
        """The inventory's name for a path that a runner reported, if it is a file in scope."""
        path = (reported or "").replace("\\", "/").removeprefix("file://")
        path = posixpath.normpath(path.removeprefix(f"{self.root}/").removeprefix(f"{self.target.root}/"))
        return path if path in self._files else None

    def file_ending_in(self, tail: str) -> str | None:
        """For runners that name a file by its package, or by its bare name. None unless exactly one fits."""
        fitting = [path for path in self._by_name.get(posixpath.basename(tail), ()) if f"/{path}".endswith(f"/{tail}")]
        return self.own_file(tail) or (fitting[0] if len(fitting) == 1 else None)

    @cached_property
    def _files(self) -> frozenset[str]:
        return frozenset(file.path for file in self.target.files)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for file in self.target.files:
            paths.setdefault(file.name, []).append(file.path)
        return paths


async def open_testbed(scan: Scan, named_environment: Path | None) -> Testbed:
    try:
        return await anyio.to_thread.run_sync(_prepare, scan, named_environment)
    except OSError as error:
        raise ScanError(f"could not copy the target ({error}); check the space under --state-dir") from error


def _prepare(scan: Scan, named_environment: Path | None) -> Testbed:
    workspace, original = scan.workspace, scan.target.copy_of or scan.target.root
    parent = workspace.stage.work.resolve() / "copy"
    root = parent / (original.name or "target")
    uncopied = copy_tree(scan.target.root, root, anyio.from_thread.check_cancelled)
    # pytest climbs until it finds settings, and must not find those of whoever owns the state folder.
    (parent / "pytest.ini").write_text("[pytest]\n")
    mounts = (*workspace.grants.readable, *workspace.grants.writable)
    environment = find_environment(original, named_environment, mounts)
    node = find_program("node", avoid=original)
    notices = []
    if uncopied:
        notices.append(f"{counted(len(uncopied), 'path')} could not be copied for the tests, such as {uncopied[0]}.")
    return Testbed(
        workspace=workspace,
        target=scan.target,
        root=root,
        environment=environment,
        variables={
            **redirect_imports(original, root, workspace.stage.work / "site"),
            "ORCHESTRATE_TARGET": os.fspath(root),
            "CI": "true",
        },
        readable=[
            *(environment.readable if environment else ()),
            *(Path("/etc", name) for name in _SYSTEM_TABLES),
            *CERTIFICATES,
            *(footprint(node) if node else ()),
            *_outside_modules(original, parent),
            *filter(None, [scan.target.copy_of]),
        ],
        notices=notices,
    )


def _outside_modules(original: Path, parent: Path) -> list[Path]:
    """A `node_modules` that is a link, and the one that a member of a workspace shares with its siblings."""
    linked = [original / "node_modules"] if is_modules_folder(original / "node_modules") else []
    workspaces = (folder for folder in original.parents if os.access(folder / "package.json", os.F_OK))
    shared = next(filter(is_modules_folder, (folder / "node_modules" for folder in workspaces)), None)
    if shared is None:
        return linked
    (parent / "node_modules").symlink_to(shared)
    return [*linked, shared]
