"""The licence audit, from the bill of materials."""

import contextlib
import json
from collections.abc import Sequence

import anyio.to_thread

from workers.contract.outcome import Outcome
from workers.contract.target import Target, TargetFile
from workers.scanners.contract import Scan
from workers.scanners.sbom import Sbom, find_syft, make_sbom, unless_nothing_was_read
from workers.supply.cyclonedx_in import from_cyclonedx
from workers.supply.model import Bill, Project
from workers.supply.names import is_project_licence, manifests_among


class Licences(Sbom):
    """Makes its own bill when phase 57 is left out, and so inherits the inputs of that phase's cache key."""

    name = "licences"
    phase = 58
    after = Sbom.name
    needs_files = False

    def select(self, target: Target) -> Sequence[TargetFile]:
        return [*manifests_among(target.files), *(file for file in target.files if is_project_licence(file.path))]

    async def scan(self, scan: Scan) -> Outcome:
        if scan.inputs:
            bill = from_cyclonedx(json.loads(scan.inputs[0].read_bytes()))
        elif manifests_among(scan.files):
            bill = from_cyclonedx(await make_sbom(scan, syft=find_syft(scan.target)))
        else:
            bill = Bill(project=Project(), packages=(), omitted=())
        return await anyio.to_thread.run_sync(_audit, scan, bill)


def _audit(scan: Scan, bill: Bill) -> Outcome:
    from workers.supply.licence_audit import licence_findings, licence_table, licence_totals

    manifests = manifests_among(scan.files)
    own, about_own = _own_licence(scan, bill)
    if bill.packages:
        scan.workspace.keep("licences.csv", licence_table(bill.packages).encode(errors="backslashreplace"))
        totals = licence_totals(bill.packages)
    elif manifests:
        totals = "No dependency was found in the manifests, so no third-party licence was checked."
    else:
        totals = "There is no dependency manifest, so no third-party licence was checked."
    findings = tuple(licence_findings(bill.packages, own))
    outcome = Outcome(findings=findings, omitted=bill.omitted, summary=f"{totals} {about_own}")
    return unless_nothing_was_read(outcome, bill, manifests)


def _own_licence(scan: Scan, bill: Bill) -> tuple[str | None, str]:
    """The project's own licence if it is known, and a sentence about it for the summary."""
    from workers.supply.licence_audit import licence_of_text

    if bill.project.licence:
        return bill.project.licence, f"The project declares {bill.project.licence}."
    paths = [file.path for file in scan.files if is_project_licence(file.path)]
    for path in paths:
        with contextlib.suppress(OSError):
            if name := licence_of_text(scan.target.read(path)):
                return name, f"The project's {path} reads as {name}."
    return None, f"The terms in {paths[0]} are unknown." if paths else "The project states no licence of its own."
