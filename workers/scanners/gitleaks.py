"""Gitleaks, with its default rules, on the files as they are now."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from attrs import evolve

from workers.contract.finding import Finding, Severity
from workers.contract.outcome import Outcome
from workers.contract.target import Target, TargetFile
from workers.scanners.contract import Scan, ScanError, Scanner, json_report, own_file
from workers.scanners.leaks import secret_finding
from workers.scanners.mirror import make_mirror, overwriting

# Every release of version 8 has these; `dir` and `--ignore-gitleaks-allow` came late in the series.
_FLAGS = ("detect", "--no-git", "--source", ".", "--redact", "--exit-code", "0", "--report-format", "json")


class Gitleaks(Scanner):
    name = "gitleaks"
    phase = 23
    program = "gitleaks"
    optional = True
    install = "`brew install gitleaks`, or `apt install gitleaks` from Debian 13 on"
    shard_files = 4000
    quick = True
    incremental = True
    demotes_tests = False

    def select(self, target: Target) -> Sequence[TargetFile]:
        return target.files

    async def scan(self, scan: Scan) -> Outcome:
        mirror = await make_mirror(scan, overwriting(r"gitleaks(?=:allow)"))
        rules = own_file(scan, "gitleaks.toml", "[extend]\nuseDefault = true\n")
        report = rules.with_name("gitleaks.json")
        argv: list[str | Path] = [scan.program, *_FLAGS, "--config", rules, "--report-path", report]
        if not (done := await scan.workspace.run(argv, cwd=mirror.folder)).ok:
            raise ScanError(done.explain())
        findings = (_finding(leak, mirror.original(leak["File"])) for leak in json_report(scan, report))
        return Outcome(findings=tuple(findings), omitted=tuple(mirror.omitted))


def _finding(leak: dict[str, Any], file: str) -> Finding:
    rule = leak["RuleID"]
    finding = secret_finding(
        rule=rule,
        name=rule,
        confidence="medium",
        file=file,
        line=leak["StartLine"],
        description=leak.get("Description"),
    )
    # The generic rule takes any random-looking value near the word "key".
    severity = Severity.NOTE if rule.startswith("generic") else finding.severity
    return evolve(finding, severity=severity, end_line=leak.get("EndLine") or None)
