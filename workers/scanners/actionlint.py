"""actionlint: mistakes in GitHub Actions workflows."""

import re
from collections.abc import Sequence
from typing import Any

from sandbox.base.text import clipped
from workers.contract.finding import Finding, Severity
from workers.contract.outcome import Omission, OmissionReason, Outcome
from workers.contract.target import Target, TargetFile
from workers.scanners.contract import RuleMapping, Scan, ScanError, Scanner, json_output, own_file
from workers.scanners.mirror import make_mirror

_WORKFLOW = re.compile(r"(?:^|/)\.github/workflows/[^/]+$")
_FLAGS = ("-shellcheck=", "-pyflakes=", "-no-color", "-format", "{{json .}}")
# By words of the message. The rest are NOTE, since it also complains of syntax and actions newer than itself.
_MAPPINGS = {
    "is potentially untrusted": RuleMapping(Severity.NON_BLOCKING, "CWE-94"),
    '"password" section': RuleMapping(Severity.NON_BLOCKING, "CWE-798"),
    "is always evaluated to true": RuleMapping(Severity.NON_BLOCKING, "CWE-571"),
}
# Dropped: a project lists its own runners in a configuration file that we do not read.
_UNKNOWN_RUNNER = "runner-label"


class Actionlint(Scanner):
    name = "actionlint"
    phase = 60
    program = "actionlint"
    optional = True
    quick = True
    install = "`brew install actionlint`, or `conda install -c conda-forge actionlint`"

    def select(self, target: Target) -> Sequence[TargetFile]:
        return [file for file in target.ending_in(".yml", ".yaml") if _WORKFLOW.search(file.path)]

    async def scan(self, scan: Scan) -> Outcome:
        mirror = await make_mirror(scan)
        if not mirror.originals:
            return Outcome(omitted=tuple(mirror.omitted))
        config, paths = own_file(scan, "actionlint.yaml", "{}"), [f"./{path}" for path in mirror.originals]
        done = await scan.workspace.run([scan.program, "-config-file", config, *_FLAGS, *paths], cwd=mirror.folder)
        if not isinstance(errors := json_output(done, exit_codes=(0, 1)), list):
            raise ScanError("printed JSON that is not its report")
        findings, omitted = [], list(mirror.omitted)
        for error in errors:
            file = mirror.original(error["filepath"])
            if error["message"].startswith("could not parse as YAML"):
                omitted.append(Omission(file=file, reason=OmissionReason.UNPARSABLE, detail=error["message"]))
            elif error["kind"] != _UNKNOWN_RUNNER:
                findings.append(_finding(error, file))
        return Outcome(findings=tuple(findings), omitted=tuple(omitted))


def _finding(error: dict[str, Any], file: str) -> Finding:
    mappings = (mapping for words, mapping in _MAPPINGS.items() if words in error["message"])
    mapping = next(mappings, RuleMapping())
    title, _, rest = error["message"].partition(". ")
    return Finding(
        title=clipped(title[:1].upper() + title[1:], 200),
        severity=mapping.severity,
        claim_class=error["kind"],
        cwe=mapping.cwe,
        file=file,
        line=error["line"] or None,
        evidence=clipped(rest, 500) or None,
    )
