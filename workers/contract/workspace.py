"""What a job is given: a stage, a way to run confined programs in it, and a way to keep what they wrote."""

import os
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Self

import anyio.to_thread
from attrs import define, field, frozen

from sandbox.base.files import MEBIBYTE, read_within, write_atomically
from sandbox.base.text import printable
from sandbox.environment import TRUST_STORES, inherited, worker_environment
from sandbox.footprint import footprint, library_folders, python_footprint
from sandbox.isolation import Confinement, Isolation
from sandbox.pipes import Capture
from sandbox.redaction import redact
from sandbox.stage import Stage
from sandbox.supervisor import Command, Completed, Supervisor
from workers.contract.outcome import Outcome, Usage

MAX_ARTIFACT_BYTES = 256 * MEBIBYTE
_LOG_BYTES = 32 * 1024
_PROGRAMS_LOGGED = 4
_LAUNCHER = os.fspath(Path(__file__).with_name("launch.py"))


def python_argv(module: str) -> list[str]:
    """Runs one of our own modules, in a sandbox that has `python_footprint`."""
    return [sys.executable, "-I", "-S", "-B", "-X", "utf8", _LAUNCHER, *library_folders(), "--", module]


@cache
def _compile(module: str) -> None:
    """A worker cannot write bytecode, so what only workers import would be compiled again by each of them."""
    import compileall

    package = Path(__file__).parents[1] / module.split(".")[1]
    if os.access(package, os.W_OK) and not sys.dont_write_bytecode:
        compileall.compile_dir(package, quiet=2)


@frozen(kw_only=True)
class Grants:
    """What the user let into every stage, beyond the target and the tool."""

    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    variables: tuple[str, ...] = ()

    @classmethod
    def parse(cls, mounts: Sequence[str], variables: Sequence[str] = ()) -> Self:
        """A mount is `PATH`, `PATH:ro` or `PATH:rw`."""
        return cls(
            readable=tuple(Path(mount.removesuffix(":ro")) for mount in mounts if not mount.endswith(":rw")),
            writable=tuple(Path(mount.removesuffix(":rw")) for mount in mounts if mount.endswith(":rw")),
            variables=tuple(variables),
        )


@frozen(kw_only=True)
class Meter:
    charge: Callable[[Usage], None] = lambda _: None
    """Call it with each further amount as soon as it is spent. It is journalled even if the job is then cut."""
    stop_if_over_budget: Callable[[], None] = lambda: None
    """Call it where stopping still saves money. Past a budget it cancels the job, which stays pending."""


@frozen(kw_only=True)
class PreviousResult:
    """What an incremental job came to when it last ran, on other content."""

    outcome: Outcome
    artifacts: Mapping[str, bytes]
    unchanged: frozenset[str]
    """The parts that it was given just as they are now."""


@define(kw_only=True)
class Workspace:
    target: Path
    stage: Stage
    supervisor: Supervisor
    isolation: Isolation
    grants: Grants
    memory_limit: int
    meter: Meter
    job_folder: Path
    """The job's folder in the run, made on first use. No worker can reach it."""
    tool_cache: Path
    """Outlives the run, for a tool's compiled rules or its database. A job mounts its own part by itself."""
    previous: PreviousResult | None = field(default=None, alias="precedent")
    skill_file: Path | None = None
    submitted_reply: str | None = field(default=None, init=False)
    """The answer to the job's handout."""
    secrets: list[str] = field(factory=list)
    """Values that were handed to the worker, and so must be masked in whatever comes back."""
    artifacts: list[str] = field(factory=list)
    notices: set[str] = field(factory=set, init=False)
    """What the user should be told, however the job ends."""
    files_read: Collection[str] | None = field(default=None, init=False)
    """Set by a job that builds on earlier results, and so opened no other files of the target than these."""
    last_run: Completed | None = field(default=None, init=False)
    """How the latest program ended."""
    _transcript: list[tuple[str, Capture]] = field(factory=list, init=False)

    @property
    def precedent(self) -> PreviousResult | None:
        """The released name of `previous`."""
        return self.previous

    async def run(
        self,
        argv: Sequence[str | Path],
        *,
        cwd: Path | None = None,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        readable: Iterable[Path] = (),
        writable: Iterable[Path] = (),
        network: bool = False,
        stdout: Capture | None = None,
    ) -> Completed:
        """Run a program, named by its absolute path, in the sandbox. `cwd` defaults to the target."""
        trust = map(Path, inherited(TRUST_STORES).values()) if network else ()
        confinement = Confinement(
            isolation=self.isolation,
            readable=(self.target, *footprint(Path(argv[0])), *readable, *trust, *self.grants.readable),
            writable=(self.stage.root, *writable, *self.grants.writable),
            network=network,
        )
        environment = worker_environment(self.stage, confinement, self.target) | self._own_variables()
        command = Command(
            argv=argv,
            cwd=cwd or self.target,
            env=environment | dict(env or {}) | inherited(self.grants.variables),
            stdin=stdin,
            confinement=confinement,
            memory_limit=self.memory_limit,
        )
        stdout, stderr = stdout or Capture(MAX_ARTIFACT_BYTES, essential=True), Capture(_LOG_BYTES)
        self._transcript.append((Path(argv[0]).name, stderr))
        self.last_run = await self.supervisor.run(command, stdout, stderr)
        return self.last_run

    async def run_python(
        self,
        module: str,
        *args: str | Path,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        readable: Iterable[Path] = (),
        network: bool = False,
        stdout: Capture | None = None,
    ) -> Completed:
        """Run one of our own modules as `__main__`. Nothing in the target is importable."""
        await anyio.to_thread.run_sync(_compile, module)
        argv = [*python_argv(module), *args]
        readable = (*python_footprint(), *readable)
        return await self.run(argv, stdin=stdin, env=env, readable=readable, network=network, stdout=stdout)

    def collect(self, path: Path) -> bytes:
        """Read a file that a worker wrote in the stage, following no link out of it. Raises OSError."""
        return read_within(self.stage.root, os.fspath(path), MAX_ARTIFACT_BYTES)

    def keep(self, name: str, data: bytes) -> None:
        """Store an artifact with the run. It must hold no secret."""
        self.job_folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self.job_folder / name, data)
        self.artifacts.append(name)

    def redacted(self, text: str) -> str:
        return redact(text, [*self.secrets, *inherited(self.grants.variables).values()])

    def save_log(self) -> None:
        """Keep what the programs said on stderr. Stdout is the result, and may quote the target's secrets."""
        said = [f"[{name}]\n{err.data.decode(errors='replace')}\n" for name, err in self._transcript if err.size]
        if said:
            self.job_folder.mkdir(parents=True, exist_ok=True)
            text = printable(self.redacted("".join(said[-_PROGRAMS_LOGGED:])), multiline=True)
            (self.job_folder / "stderr.log").write_text(text, encoding="utf-8")

    def _own_variables(self) -> dict[str, str]:
        skill = {"ORCHESTRATE_SKILL": os.fspath(self.skill_file)} if self.skill_file else {}
        return {"ORCHESTRATE_TARGET": os.fspath(self.target), **skill}
