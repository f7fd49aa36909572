"""Our text rules. They run in a subprocess, where a time limit can stop a search of hostile text."""

import json
from collections.abc import Sequence

from attrs import evolve

from workers.contract.outcome import Outcome
from workers.contract.records import converter
from workers.contract.released import ranked_for_package
from workers.contract.target import Target, TargetFile
from workers.patterns.text import main_pack
from workers.scanners.contract import Scan, Scanner, json_output


class TextRules(Scanner):
    name = "text-rules"
    phase = 21
    # Starting the worker costs more than searching a thousand files.
    shard_files = 2000
    quick = True
    incremental = True

    def select(self, target: Target) -> Sequence[TargetFile]:
        return main_pack().select(target.files)

    def analyses(self, language: str) -> bool:
        return False

    def identity(self, target: Target) -> object:
        return target.is_package

    async def scan(self, scan: Scan) -> Outcome:
        request = {"paths": [file.path for file in scan.files], "utf8": [file.path for file in scan.files if file.utf8]}
        done = await scan.workspace.run_python("workers.patterns.text_worker", stdin=json.dumps(request).encode())
        outcome = converter.structure(json_output(done), Outcome)
        if scan.target.is_package:
            return evolve(outcome, findings=ranked_for_package(outcome.findings, main_pack().rules))
        return outcome
