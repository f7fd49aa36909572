"""The signals that make a phase apply, with their evidence."""

from typing import NamedTuple

from orchestrator.reports.model import SignalResult
from orchestrator.target.inventory import Inventory
from orchestrator.target.outputs import is_output
from sandbox.base.text import decode
from skills_index.catalogue import PHASES
from workers.contract.paths import is_test_or_example
from workers.contract.pool import Pool
from workers.git.repository import open_git

ANY_FINDING, CONFIRMED_FINDING = "findings", "confirmed_finding"
FROM_FINDINGS = (ANY_FINDING, CONFIRMED_FINDING)
"""These two are known only once earlier phases have run."""

_EVIDENCE_SHOWN = 5
_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--relative")


class LatestDiff(NamedTuple):
    name: str
    diff: str


async def latest_change(inventory: Inventory, pool: Pool) -> LatestDiff | None:
    """The uncommitted work if there is any, or else the last commit."""
    with open_git(pool.supervisor, inventory.target.root, pool.scratch.root) as git:
        if git is None or inventory.target.head is None:
            return None
        # A report that was once committed would otherwise be a change after every run.
        ours = [f":(exclude,literal){each.file}" for each in inventory.target.omitted if is_output(each)]
        for name, revisions in (("uncommitted changes", ["HEAD"]), ("the last commit", ["HEAD^", "HEAD"])):
            done = await git.attempt(*_DIFF, *revisions, "--", *ours)
            if done.ok and done.stdout:
                return LatestDiff(name, decode(done.stdout))
    return None


def files_showing(inventory: Inventory, signal: str) -> list[tuple[str, str]]:
    """Product code before tests and examples."""
    return sorted(inventory.clues.get(signal, ()), key=lambda clue: is_test_or_example(clue[0]))


def signal_results(inventory: Inventory, change: LatestDiff | None) -> list[SignalResult]:
    head = inventory.target.head
    evidence = {"git": [f"HEAD is {head[:12]}"] if head else [], "git_diff": [change.name] if change else []}
    for name in {phase.signal for phase in PHASES if phase.signal} - {*FROM_FINDINGS, *evidence}:
        clues = files_showing(inventory, name)
        more = [f"and {len(clues) - _EVIDENCE_SHOWN:,} more"] if len(clues) > _EVIDENCE_SHOWN else []
        evidence[name] = [f"{path}: {how}" for path, how in clues[:_EVIDENCE_SHOWN]] + more
    return [SignalResult(name=name, evidence=tuple(evidence[name])) for name in sorted(evidence)]
