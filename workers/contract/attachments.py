"""Records that a job attaches to its outcome, for whoever planned it: see `Outcome.attach`.

The field names are the keys of `Outcome.data` in journals and in the cache. So they never change, and no two records
that can meet on one outcome share one. A record that only one module uses is defined in that module.
"""

from collections.abc import Mapping

from attrs import field, frozen


@frozen
class AbsentSignal:
    """What the target would need for a phase to apply."""

    signal: str | None = None


@frozen
class SystemicFailure:
    """An invalid reply that reads like a login or quota error, which the next call would meet too."""

    systemic: bool = False


@frozen
class DuplicateGroups:
    """A model's answer to which findings describe one fault, by `Finding.key`."""

    groups: tuple[tuple[str, ...], ...] = ()


@frozen
class Links:
    """Pairs of `Finding.key` that the ledger puts in one issue."""

    links: tuple[tuple[str, str], ...] = ()


@frozen
class ExaminedBy:
    """For an outcome that speaks for other tools: the files that each is known to have looked at."""

    examined_by: Mapping[str, list[str]] = field(factory=dict)


@frozen
class FilesRead:
    """The files that a reviewer opened with its tools, beside whatever its prompt held."""

    files_read: tuple[str, ...] | None = None
    """Those of which it was shown every line. None if its agent cannot tell."""
    files_read_in_part: tuple[str, ...] = ()
