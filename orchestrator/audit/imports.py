"""Results from outside, added to an audit by `--import`."""

from collections.abc import Sequence
from pathlib import Path

from orchestrator.ledger.baseline import examined_by_tool
from workers.citations.checking import ground
from workers.contract.attachments import ExaminedBy, Links
from workers.contract.outcome import Outcome, Status


def read_imports(paths: Sequence[str], root: Path) -> Outcome:
    """All the files as one outcome, which has failed if the tool behind any of them had."""
    if not paths:
        return Outcome()
    from orchestrator.ledger.inputs import read_findings

    outcomes = {path: read_findings(Path(path), root=root) for path in paths}
    failures = [f"{path}: {each.detail}" for path, each in outcomes.items() if each.status is Status.FAILED]
    return Outcome(
        status=Status.FAILED if failures else Status.COMPLETED,
        detail=f"An imported result is incomplete: {'; '.join(failures)}" if failures else "",
        findings=ground((finding for each in outcomes.values() for finding in each.findings), root, verify=False),
        omitted=tuple(omission for each in outcomes.values() for omission in each.omitted),
    ).attach(
        Links(tuple(link for each in outcomes.values() for link in each.attached(Links).links)),
        ExaminedBy({tool: sorted(files) for tool, files in examined_by_tool(outcomes.values()).items()}),
    )
