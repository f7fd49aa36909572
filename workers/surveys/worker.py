"""Runs the surveys that its arguments name on the working folder, and prints their outcomes by name.

Stdin has the inventory's files and omissions, the history, and the paths of the flow engine's map.
"""

import json
import sys
from pathlib import Path

from sandbox.base.text import printable
from workers.contract.code_map import read_map
from workers.contract.outcome import Omission, Outcome
from workers.contract.records import converter, to_json
from workers.contract.target import Target, TargetFile
from workers.surveys.defaults import InsecureDefaults
from workers.surveys.entry_points import EntryPoints
from workers.surveys.history import History
from workers.surveys.inventory import Inventory
from workers.surveys.maturity import Maturity
from workers.surveys.ownership import Ownership
from workers.surveys.readiness import OpenSourceReadiness, ReleaseReadiness
from workers.surveys.supply_chain import SupplyChain

_KINDS = (
    Inventory,
    EntryPoints,
    Maturity,
    InsecureDefaults,
    SupplyChain,
    Ownership,
    OpenSourceReadiness,
    ReleaseReadiness,
)
BY_NAME = {kind.name: kind for kind in _KINDS}


def main() -> None:
    files, omitted, history, maps = json.load(sys.stdin)
    target = Target(
        root=Path.cwd(),
        files=tuple(TargetFile(*row) for row in files),
        omitted=converter.structure(omitted, tuple[Omission, ...]),
    )
    code_map, outcomes = read_map(map(Path, maps)), {}
    for name in sys.argv[1:]:
        lines, findings = BY_NAME[name](History(*history), code_map).survey(target)
        outcomes[name] = Outcome(summary="\n".join(map(printable, lines)), findings=tuple(findings))
    print(to_json(outcomes))


if __name__ == "__main__":
    main()
