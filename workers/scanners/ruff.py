"""Ruff: its security and bug rules, with our own severities."""

from collections.abc import Sequence
from typing import Any

from workers.contract.finding import Finding, Severity
from workers.contract.outcome import Omission, OmissionReason, Outcome
from workers.contract.paths import is_translation
from workers.contract.target import Target, TargetFile
from workers.formats.notebook import is_notebook
from workers.scanners.contract import CrashError, Scan, Scanner, json_output
from workers.scanners.culprits import DEEP_STACK
from workers.scanners.ruff_rules import RULES

_FLAGS = ("--isolated", "--no-cache", "--no-fix", "--ignore-noqa", "--no-respect-gitignore", "--no-force-exclude")
_SETTINGS = ("--config", "exclude=[]", "--target-version", "py314", "--output-format", "json")
# E902 is how ruff says that it could not read a file, which it otherwise only logs.
_UNREADABLE = "E902"
_FAILURES = {
    _UNREADABLE: OmissionReason.UNREADABLE,
    "invalid-syntax": OmissionReason.UNPARSABLE,
    None: OmissionReason.UNPARSABLE,
}
_SELECTED = ",".join([*RULES, _UNREADABLE])


class Ruff(Scanner):
    name = "ruff"
    phase = 21
    program = "ruff"
    shard_files = 1000
    quick = True
    incremental = True

    def select(self, target: Target) -> Sequence[TargetFile]:
        return [file for file in target.written_in("python") if not is_notebook(file.path)]

    async def scan(self, scan: Scan) -> Outcome:
        argv = [str(scan.program), "check", *_FLAGS, *_SETTINGS, "--select", _SELECTED, *scan.paths]
        done = await scan.workspace.run(argv, env=DEEP_STACK)
        if b"panicked" in done.stderr:
            raise CrashError(done.explain())
        results = json_output(done, exit_codes=(0, 1))
        if any(result["code"] == "panic" for result in results):
            raise CrashError(done.explain())
        return Outcome(
            findings=tuple(_finding(result) for result in results if result["code"] in RULES),
            omitted=tuple(_omission(result) for result in results if result["code"] in _FAILURES),
        )


def _finding(result: dict[str, Any]) -> Finding:
    rule = RULES[result["code"]]
    return Finding(
        title=result["message"],
        severity=Severity.NOTE if _is_ordinary(result) else rule.severity,
        claim_class=result["code"],
        cwe=rule.cwe,
        file=result["filename"],
        line=result["location"]["row"],
        end_line=result["end_location"]["row"],
        evidence=rule.why,
        fix=rule.fix,
    )


def _is_ordinary(result: dict[str, Any]) -> bool:
    """Harmless matches: the mere import of a debugger, and the direction marks of a right-to-left translation."""
    if result["code"] == "T100":
        return bool(result["message"].startswith("Import"))
    return bool(result["code"] == "PLE2502" and is_translation(result["filename"]))


def _omission(result: dict[str, Any]) -> Omission:
    detail = f"line {result['location']['row']}: {result['message']}"
    return Omission(file=result["filename"], reason=_FAILURES[result["code"]], detail=detail)
