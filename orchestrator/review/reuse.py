"""When a review of an earlier tree stands for this one: it was told the same, and what it read has not changed."""

from collections.abc import Iterable, Mapping

from attrs import evolve, frozen

from workers.contract.attachments import FilesRead
from workers.contract.finding import Finding
from workers.contract.job import Job, Reuse
from workers.contract.outcome import Outcome


@frozen
class _Basis:
    read_hashes: Mapping[str, str] | None = None
    """The files that it opened or cited. None if it may have read anything."""


def cited_files(findings: Iterable[Finding]) -> set[str]:
    return {path for each in findings for path in (each.file, *(step.file for step in each.trace)) if path}


def reusable(
    job: Job, told: str, hashes: Mapping[str, str], *, may_read_nothing: bool, is_shown_its_code: bool = False
) -> Job:
    """`told` is a hash of the question that leaves the tree out. `hashes` are those of the tree's files.

    A review that is shown its code stands even if its agent cannot tell what else it read. One that chooses its code
    and opened none went by searches, which are not recorded, so it stands only if it `may_read_nothing`.
    """

    def with_basis(outcome: Outcome) -> Outcome:
        reads = outcome.attached(FilesRead)
        if reads.files_read is None and not is_shown_its_code:
            return outcome
        paths = {*(reads.files_read or ()), *reads.files_read_in_part, *cited_files(outcome.findings)}
        return outcome.attach(_Basis({path: hashes.get(path, "") for path in sorted(paths)}))

    def stands(outcome: Outcome) -> bool:
        basis = outcome.attached(_Basis).read_hashes
        if basis is None or not (basis or may_read_nothing):
            return False
        return all(hashes.get(path, "") == content for path, content in basis.items())

    return evolve(job.amended(with_basis), reuse=Reuse(key=told, stands=stands))
