"""Runs the surveys that its arguments name on the working folder, and prints a `Surveyed` for each name.

Stdin has the inventory's files and omissions, the history, and for each survey that has run before, the files that it
must search again.
"""

import json
import sys
from pathlib import Path

from sandbox.base.text import printable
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
from workers.surveys.survey import Surveyed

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
    files, omitted, history, to_search = json.load(sys.stdin)
    target = Target(
        root=Path.cwd(),
        files=tuple(TargetFile(*row) for row in files),
        omitted=converter.structure(omitted, tuple[Omission, ...]),
    )
    results = {}
    for name in sys.argv[1:]:
        clean = {file.path for file in target.files}.difference(to_search[name]) if name in to_search else ()
        survey = BY_NAME[name](History(*history), clean)
        lines, findings = survey.survey(target)
        outcome = Outcome(summary="\n".join(map(printable, lines)), findings=tuple(findings))
        results[name] = Surveyed(outcome, sorted(survey.matched), sorted(survey.opened), survey.places)
    print(to_json(results))


if __name__ == "__main__":
    main()
