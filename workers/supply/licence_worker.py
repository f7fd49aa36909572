"""Takes a `LicenceRequest` on stdin, and prints the outcome of the working folder's licence audit."""

import contextlib
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from workers.contract.outcome import Outcome
from workers.contract.records import converter, to_json
from workers.contract.target import Target
from workers.supply.cyclonedx_in import from_cyclonedx
from workers.supply.licence_audit import licence_findings, licence_of_text, licence_table, licence_totals
from workers.supply.model import Bill, ProjectMetadata, unless_nothing_was_read
from workers.supply.request import LicenceRequest


def audit(request: LicenceRequest) -> Outcome:
    bill = Bill(project=ProjectMetadata(), packages=(), omitted=())
    if request.bill:
        bill = from_cyclonedx(json.loads(Path(request.bill).read_bytes()))
    own, about_own = _own_licence(bill, request.licence_files)
    if bill.packages:
        Path(request.table).write_bytes(licence_table(bill.packages).encode(errors="backslashreplace"))
        totals = licence_totals(bill.packages)
    elif request.manifests:
        totals = "No dependency was found in the manifests, so no third-party licence was checked."
    else:
        totals = "There is no dependency manifest, so no third-party licence was checked."
    findings = tuple(licence_findings(bill.packages, own))
    outcome = Outcome(findings=findings, omitted=bill.omitted, summary=f"{totals} {about_own}")
    return unless_nothing_was_read(outcome, bill, request.manifests)


def _own_licence(bill: Bill, paths: Sequence[str]) -> tuple[str | None, str]:
    """The project's own licence if it is known, and a sentence about it for the summary."""
    if bill.project.licence:
        return bill.project.licence, f"The project declares {bill.project.licence}."
    target = Target(root=Path.cwd(), files=())
    for path in paths:
        with contextlib.suppress(OSError):
            if name := licence_of_text(target.read(path)):
                return name, f"The project's {path} reads as {name}."
    return None, f"The terms in {paths[0]} are unknown." if paths else "The project states no licence of its own."


if __name__ == "__main__":
    print(to_json(audit(converter.structure(json.load(sys.stdin), LicenceRequest))))
