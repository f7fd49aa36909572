"""A job: one unit of work, done in one stage, that ends in one outcome."""

import enum
import shutil
from collections.abc import Awaitable, Callable, Collection, Mapping
from pathlib import Path
from typing import Self

from attrs import evolve, frozen

from sandbox.stage import Stage
from workers.contract.outcome import Outcome, Usage
from workers.contract.records import digest
from workers.contract.workspace import Workspace


class Lane(enum.Enum):
    CPU = "cpu"
    AGENT = "agent"
    """Mostly waits for a model, so many more of these may run at once."""


@frozen(kw_only=True)
class StagedSkill:
    """The one skill that a stage holds."""

    name: str
    file: Path | None = None
    """Its SKILL.md. Without one, `text` is written in its place."""
    text: str = ""
    supporting_files: tuple[Path, ...] = ()
    documents: tuple[Path, ...] = ()
    """Files of the run that the prompt refers to by name. They are put beside SKILL.md."""

    def install(self, stage: Stage) -> Path:
        """Returns the path of SKILL.md in the stage. The name may be a persona's, and so come from the target."""
        folder = stage.home / "skills" / self.name.replace("/", "-")[:64].lstrip(".")
        folder.mkdir(parents=True)
        for document in self.documents:
            shutil.copyfile(document, folder / document.name)
        if self.file is None:
            (folder / "SKILL.md").write_text(self.text, encoding="utf-8", errors="replace")
            return folder / "SKILL.md"
        for file in self.supporting_files:
            copy = folder / file.relative_to(self.file.parent)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
        return shutil.copyfile(self.file, folder / "SKILL.md")


@frozen(kw_only=True)
class IncrementalInput:
    """What lets a job build on the result of the last one that differed from it only in the content of its parts."""

    key: str
    """The same for all such jobs."""
    parts: Mapping[str, str]
    """This job's parts, each with a hash of its content."""


@frozen(kw_only=True)
class Handout:
    """What somebody outside the run must answer."""

    role: str
    prompt: str
    model: str | None = None
    taken_at: int | None = None
    """Once it is answered: the file time, in nanoseconds, from which its reviewer could read the target."""


@frozen(kw_only=True)
class Reuse:
    """What lets the result of the same job on another tree stand for this one's."""

    key: str
    """The same for all such jobs."""
    stands: Callable[[Outcome], bool]


@frozen(kw_only=True)
class Job:
    id: str
    """Unique within a run, and the same when the run is resumed."""
    source: str
    """The scanner, skill or persona that does the work."""
    key: str
    """A hash of everything that affects the result. A finished job is repeated only if its key has changed."""
    cache_salt: str = ""
    """A hash of what else is in its cache key. A change misses the cache, but a resumed run keeps what it paid for."""
    work: Callable[[Workspace], Awaitable[Outcome]]
    """Returns every failure that can be expected as an outcome."""
    target: Path
    reads: Collection[str] | None = None
    """The target's files whose content its key names. None stands for all of them."""
    skill: StagedSkill | None = None
    lane: Lane = Lane.CPU
    estimate: Usage | None = None
    """The least that it will spend. None for a job that is free."""
    prefix_key: str = ""
    """The same for paid jobs whose prompts begin alike. One starts ahead, so that the rest find that text cached."""
    handout: Handout | None = None
    """With one, the job waits until a reply is submitted, and `work` finds that in its workspace."""
    cacheable: bool = True
    incremental: IncrementalInput | None = None
    reuse: Reuse | None = None
    timeout: float | None = None
    """Overrides the run's limit for each worker."""
    announcement: str = ""
    """Shown when it starts, if it will take longer than the user expects."""
    on_failure: Callable[[Outcome], Outcome] | None = None
    """For a job that the run can do without: what its failure or timeout is recorded as."""

    @property
    def cache_key(self) -> str:
        return digest(self.key, self.cache_salt) if self.cache_salt else self.key

    def amended(self, amend: Callable[[Outcome], Outcome]) -> Self:
        """The same job, whose outcome is amended before the journal or the cache sees it."""

        async def work(workspace: Workspace) -> Outcome:
            return amend(await self.work(workspace))

        return evolve(self, work=work)
