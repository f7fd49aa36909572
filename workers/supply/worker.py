"""Takes a `Request` on stdin and prints the CycloneDX document of the working folder."""

import json
import sys
import warnings
from pathlib import Path

from attrs import evolve

from workers.contract.records import converter
from workers.supply.bill import read_bill
from workers.supply.cyclonedx_out import to_cyclonedx
from workers.supply.request import Request


def main() -> None:
    # Python's warnings about the syntax of a setup.py would be taken for ours.
    warnings.simplefilter("ignore")
    request, root = converter.structure(json.load(sys.stdin), Request), Path.cwd()
    bill = read_bill(root, request.paths, request.from_syft)
    bill = evolve(bill, project=evolve(bill.project, name=bill.project.name or root.name))
    bill = evolve(bill, omitted=(*bill.omitted, *request.left_out))
    if request.installed:
        from workers.supply.installed import with_installed_licences

        packages = with_installed_licences(bill.packages, root / request.checkout, request.installed)
        bill = evolve(bill, packages=tuple(packages))
    tools = ["orchestrate"] if request.from_syft is None else ["orchestrate", "syft"]
    print(json.dumps(to_cyclonedx(bill, tools)))


if __name__ == "__main__":
    main()
