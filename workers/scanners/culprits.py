"""Finds the files that stall, exhaust or crash a scanner, so that each costs its own result and no other."""

import math
import signal
from collections.abc import Awaitable, Callable, Sequence

import anyio
from attrs import define, field, frozen

from sandbox.base.files import MEBIBYTE
from sandbox.supervisor import Completed
from workers.contract.outcome import Omission, OmissionReason, Outcome, Reason, Status
from workers.contract.target import TargetFile

DEEP_STACK = {"RUST_MIN_STACK": str(64 * MEBIBYTE)}
"""For programs written in Rust. A concatenation of a few thousand parts overflows a thread's default stack."""

_CRASH_SIGNALS = (signal.SIGABRT, signal.SIGSEGV, signal.SIGBUS, signal.SIGILL)
# Under bubblewrap, as in a shell, death by a signal shows as 128 plus its number.
_CRASH_EXIT_CODES = {code for number in _CRASH_SIGNALS for code in (-number, 128 + number)}
# One file may take this share of --timeout, and the search may wait for so many slow ones.
_SHARES = 20
_LEAST_FILE_SECONDS = 20
_BYTES_PER_SHARE = 2 * MEBIBYTE
# Each level of the search waits for the slow file once more, so there are few levels of many groups.
_GROUPS = 8


@frozen
class Breakdown:
    """An end of a scan that one of its files could have caused."""

    failure: Outcome
    """What the job comes to if no file is at fault."""
    reason: OmissionReason
    cause: str

    @classmethod
    def timeout(cls, seconds: float) -> "Breakdown":
        cause = f"timed out after {seconds:.4g} s; raise --timeout if it needs longer"
        return cls(Outcome.failed(cause, Reason.TIMEOUT), OmissionReason.OVER_LIMIT, cause)

    @classmethod
    def crash(cls, failure: Outcome) -> "Breakdown":
        cause = "it is nested too deeply" if "stack overflow" in failure.detail else "the scanner crashed on it"
        return cls(failure, OmissionReason.UNPARSABLE, cause)

    @classmethod
    def of(cls, failure: Outcome, done: Completed | None) -> "Breakdown | None":
        """`done` is how the last program of a failed scan ended."""
        if done and done.problem:
            return cls(failure, OmissionReason.OVER_LIMIT, done.problem)
        return cls.crash(failure) if done and done.exit_code in _CRASH_EXIT_CODES else None


@frozen
class TimeLimits:
    timeout: float
    """The run's limit for each worker."""

    def for_files(self, files: Sequence[TargetFile]) -> float:
        """Far more than a quick scanner needs for ordinary files of this size."""
        return min(self.timeout, self._for_one_file * (1 + sum(file.size for file in files) // _BYTES_PER_SHARE))

    @property
    def for_search(self) -> float:
        return _SHARES * self._for_one_file

    @property
    def for_job(self) -> float:
        """The first scan, the control, the search and its last probe, and the scan of the files that are cleared."""
        return 4 * self.timeout + self.for_search

    @property
    def _for_one_file(self) -> float:
        return min(self.timeout, max(self.timeout / _SHARES, _LEAST_FILE_SECONDS))


@define(kw_only=True)
class Search:
    """Scans ever smaller groups of the files. The results are thrown away, so they need not be mergeable."""

    probe: Callable[[Sequence[TargetFile], float], Awaitable[Outcome | Breakdown]]
    limits: TimeLimits
    startup_seconds: float
    """What the scanner took over an empty file just now, which tells how busy the machine is."""
    culprits: list[Omission] = field(factory=list, init=False)
    completed_any: bool = field(default=False, init=False)
    _deadline: float = field(default=math.inf, init=False)

    async def run(self, files: Sequence[TargetFile]) -> None:
        self._deadline = anyio.current_time() + self.limits.for_search
        await self._split(sorted(files, key=lambda file: -file.size))

    async def _split(self, files: Sequence[TargetFile]) -> None:
        """The largest file is the likeliest, so it goes first and alone."""
        rest = files[1:]
        for group in (files[:1], *(rest[start::_GROUPS] for start in range(min(_GROUPS, len(rest))))):
            await self._try(group)

    async def _try(self, group: Sequence[TargetFile]) -> None:
        if anyio.current_time() > self._deadline:
            self._blame(group, OmissionReason.OVER_LIMIT, "slow files used up the time; exclude them")
            return
        seconds = min(self.limits.timeout, self.limits.for_files(group) + 2 * math.floor(self.startup_seconds))
        result = await self.probe(group, seconds)
        if isinstance(result, Outcome):
            self.completed_any |= result.status is Status.COMPLETED
        elif len(group) == 1:
            self._blame(group, result.reason, result.cause)
        else:
            await self._split(group)

    def _blame(self, files: Sequence[TargetFile], reason: OmissionReason, cause: str) -> None:
        self.culprits += [Omission(file=file.path, reason=reason, detail=cause) for file in files]
