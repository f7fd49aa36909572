"""The throwaway copy of the target, and running programs in it."""

import os
import posixpath
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from attrs import define, evolve, field

from sandbox.base.files import MEBIBYTE
from sandbox.base.text import printable, with_unix_line_ends
from sandbox.isolation import Isolation
from sandbox.pipes import Capture
from sandbox.supervisor import Completed
from workers.contract.target import Target
from workers.contract.workspace import Workspace
from workers.execution.python_environment import PythonEnvironment
from workers.formats.junit import without_colour
from workers.scanners.contract import ScanError

# Programs start through a shell for two reasons. It puts our folders in front of a PATH or PYTHONPATH that the user
# passes in. And the sandbox mounts whatever the first program links to, which the target must not get to choose.
_LAUNCH = 'export PATH="$1$PATH" PYTHONPATH="$2${PYTHONPATH:+:$PYTHONPATH}"; shift 2; exec "$@"'
_LIST_MODULES = "import importlib.util as u, sys; print('\\nfound:', *filter(u.find_spec, sys.argv[1:]))"
_OUTPUT_BYTES = MEBIBYTE // 4

COMMAND_NOT_FOUND = 127
FIRST_ABNORMAL_EXIT = 126
"""From here up, a shell's exit code means that the program did not start, or died of a signal."""


class ToolAbsentError(Exception):
    """The target's environment lacks the runner. The message names the fix."""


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

    @property
    def python(self) -> Path:
        if self.environment is None:
            raise ToolAbsentError("no Python environment was found; make a .venv in the target, or pass --test-env")
        return self.environment.python

    def scratch(self, name: str) -> Path:
        """A place for a report, outside the copy, where no file of the target's can be taken for it."""
        return self.workspace.stage.work / name

    async def run(self, *argv: str | Path, env: Mapping[str, str] | None = None) -> Completed:
        """Run a program in the copy. Its output is redacted here, since a clipped secret cannot be recognised."""
        folders = [self.root / "node_modules/.bin", *([self.environment.python.parent] if self.environment else [])]
        variables = {**self.variables, **(env or {})}
        path_prefix = "".join(f"{folder}{os.pathsep}" for folder in folders)
        python_path = variables.pop("PYTHONPATH")
        done = await self.workspace.run(
            ["/bin/sh", "-c", _LAUNCH, "sh", path_prefix, python_path, *argv],
            cwd=self.root,
            env=variables,
            readable=self.readable,
            stdout=Capture(_OUTPUT_BYTES),
        )
        stdout, stderr = (self.cleaned(data.decode(errors="replace")) for data in (done.stdout, done.stderr))
        self.log += [stdout, stderr]
        return evolve(done, stdout=stdout.encode(), stderr=stderr.encode())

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
