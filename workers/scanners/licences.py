"""The licence audit, from the bill of materials."""

import json
from collections.abc import Sequence

from workers.contract.outcome import Outcome
from workers.contract.records import converter, to_json
from workers.contract.target import Target, TargetFile
from workers.scanners.contract import Scan, json_output, own_file
from workers.scanners.sbom import Sbom, find_syft, make_sbom
from workers.supply.names import is_project_licence, manifests_among
from workers.supply.request import LicenceRequest

_TABLE = "licences.csv"


class Licences(Sbom):
    """Makes its own bill when phase 57 is left out, and so inherits the inputs of that phase's cache key."""

    name = "licences"
    phase = 58
    after = Sbom.name
    needs_files = False

    def select(self, target: Target) -> Sequence[TargetFile]:
        return [*manifests_among(target.files), *(file for file in target.files if is_project_licence(file.path))]

    async def scan(self, scan: Scan) -> Outcome:
        manifests, folder = manifests_among(scan.files), scan.workspace.stage.work
        bills = list(scan.inputs[:1])
        if manifests and not bills:
            document = await make_sbom(scan, syft=find_syft(scan.target))
            bills.append(own_file(scan, "bill.json", json.dumps(document)))
        request = LicenceRequest(
            bill=str(bills[0]) if bills else None,
            manifests=len(manifests),
            licence_files=tuple(file.path for file in scan.files if is_project_licence(file.path)),
            table=str(folder / _TABLE),
        )
        stdin = to_json(request).encode()
        done = await scan.workspace.run_python("workers.supply.licence_worker", stdin=stdin, readable=scan.inputs)
        outcome = converter.structure(json_output(done), Outcome)
        if (folder / _TABLE).exists():
            scan.workspace.keep(_TABLE, scan.workspace.collect(folder / _TABLE))
        return outcome
