"""Finds the files that crash a program, so that each costs only its own result and not the whole job."""

import signal
from collections.abc import Awaitable, Callable, Sequence

from attrs import evolve

from sandbox.base.files import MEBIBYTE
from sandbox.supervisor import Completed
from workers.contract.outcome import Omission, OmissionReason, Outcome
from workers.scanners.contract import ScanError

DEEP_STACK = {"RUST_MIN_STACK": str(64 * MEBIBYTE)}
"""For programs written in Rust. A concatenation of a few thousand parts overflows a thread's default stack."""

_CRASH_SIGNALS = (signal.SIGABRT, signal.SIGSEGV, signal.SIGBUS, signal.SIGILL)
# Under bubblewrap, as in a shell, death by a signal shows as 128 plus its number.
_CRASH_EXIT_CODES = {code for number in _CRASH_SIGNALS for code in (-number, 128 + number)}

Attempt = Callable[[Sequence[str]], Awaitable[Outcome]]
"""Scans the given paths, and a harmless file of our own, so that it is a real run even with no path."""


class CrashError(ScanError):
    """The program died in a way that one of its input files could have caused."""


def raise_if_crashed(done: Completed) -> None:
    if not done.problem and done.exit_code in _CRASH_EXIT_CODES:
        raise CrashError(done.explain())


async def omitting_crashes(attempt: Attempt, paths: Sequence[str]) -> Outcome:
    """The findings and omissions of `attempt`, with each path that crashes it listed as unparsable."""
    try:
        return await attempt(paths)
    except CrashError as crash:
        # If it crashes on the harmless file too, the program is at fault, and that fails the job.
        await attempt(())
        return await _bisect(attempt, paths, crash)


async def _bisect(attempt: Attempt, paths: Sequence[str], crash: CrashError) -> Outcome:
    if len(paths) <= 1:
        cause = "it is nested too deeply" if "stack overflow" in str(crash) else "the scanner crashed on it"
        return Outcome(
            omitted=tuple(Omission(file=path, reason=OmissionReason.UNPARSABLE, detail=cause) for path in paths)
        )
    total, middle = Outcome(), len(paths) // 2
    for half in (paths[:middle], paths[middle:]):
        try:
            part = await attempt(half)
        except CrashError as error:
            part = await _bisect(attempt, half, error)
        total = evolve(total, findings=total.findings + part.findings, omitted=total.omitted + part.omitted)
    return total
