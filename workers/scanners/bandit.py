"""Bandit. Ruff's S rules are ports of its checks, so each is weighed by ruff's table and merges with its twin."""

from collections.abc import Sequence
from typing import Any

from attrs import evolve

from workers.contract.finding import Finding, Severity
from workers.contract.outcome import Omission, OmissionReason, Outcome
from workers.contract.target import Target, TargetFile
from workers.formats.notebook import is_notebook
from workers.scanners.contract import LARGEST_PYTHON_BYTES, Scan, Scanner, json_output, own_file
from workers.scanners.ruff_rules import RULES

# Noise: every assert, every import of a risky module, and every process started without a shell.
_SKIPPED = ("B101", *(f"B{number}" for number in (*range(401, 410), *range(411, 416))), "B603", "B606", "B607")
# Bandit's Bnnn is ruff's Snnn, except for these.
_TWINS = {"B703": "S308", "B613": "PLE2502"}
_QUOTES_THE_PASSWORD = ("B105", "B106", "B107")


class Bandit(Scanner):
    name = "bandit"
    phase = 21
    program = "bandit"
    optional = True
    install = "`pipx install bandit`"
    shard_files = 200
    largest_bytes = LARGEST_PYTHON_BYTES
    incremental = True

    def select(self, target: Target) -> Sequence[TargetFile]:
        return [file for file in target.written_in("python") if not is_notebook(file.path)]

    async def scan(self, scan: Scan) -> Outcome:
        # Its default excludes match any part of a path, so that myCVS.py would be passed over.
        settings = ("--ini", own_file(scan, "bandit.ini", "[bandit]\n"), "--exclude", "//", "--ignore-nosec")
        output = ("--skip", ",".join(_SKIPPED), "--quiet", "--format", "json")
        report = json_output(
            await scan.workspace.run([scan.program, *settings, *output, *scan.paths]), exit_codes=(0, 1)
        )
        read = {_plain(path) for path in report["metrics"]}
        causes = {_plain(path): "bandit passed over it" for path in scan.paths if _plain(path) not in read}
        causes |= {_plain(error["filename"]): error["reason"] for error in report["errors"]}
        return Outcome(
            findings=tuple(map(_finding, report["results"])),
            omitted=tuple(
                Omission(file=path, reason=OmissionReason.UNPARSABLE, detail=cause) for path, cause in causes.items()
            ),
        )


def _plain(path: str) -> str:
    """Bandit puts one more `./` before a relative path."""
    return path.removeprefix("./").removeprefix("./")


def _finding(result: dict[str, Any]) -> Finding:
    code, cwe = result["test_id"], result.get("issue_cwe", {}).get("id")
    message = "Possible hard-coded password" if code in _QUOTES_THE_PASSWORD else result["issue_text"]
    title, _, rest = message.partition(". ")
    finding = Finding(
        title=title.rstrip("."),
        severity=Severity.NOTE,
        claim_class=code,
        cwe=f"CWE-{cwe}" if cwe else None,
        file=result["filename"],
        line=result["line_number"] or None,
        end_line=max(result["line_range"], default=None) or None,
        evidence=rest or None,
        fix=f"See {result['more_info']}",
    )
    if (twin := RULES.get(_TWINS.get(code, f"S{code[1:]}"))) is None:
        return finding
    # Lowering a doubtful one loses nothing: if ruff reports it too, the merged issue has ruff's severity.
    is_doubtful = "LOW" in (result["issue_severity"], result["issue_confidence"])
    severity = Severity.NOTE if is_doubtful else twin.severity
    return evolve(finding, severity=severity, cwe=twin.cwe, evidence=twin.why, fix=twin.fix)
