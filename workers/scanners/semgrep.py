"""Semgrep, with rules from the user's own disk. A path is always absolute, so it can never name a registry pack."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sandbox.base.text import clipped
from sandbox.isolation import CERTIFICATES
from workers.contract.finding import Finding, Severity
from workers.contract.outcome import Omission, OmissionReason, Outcome, Reason, Status
from workers.contract.target import Target, TargetFile
from workers.formats.loose import parse_cwe
from workers.scanners.contract import Scan, ScanError, Scanner, json_output
from workers.scanners.mirror import Mirror, make_mirror

_NO_RULES = Outcome(
    status=Status.SKIPPED_OFFLINE,
    reason=Reason.DATABASE_ABSENT,
    detail="no local rules; name them with --semgrep-rules or PHASES_SEMGREP_RULES",
)
_FLAGS = ("--metrics=off", "--disable-version-check", "--disable-nosem", "--no-git-ignore", "--no-rewrite-rule-ids")
_SEVERITIES = {
    **dict.fromkeys(("CRITICAL", "HIGH", "ERROR"), Severity.BLOCKER),
    **dict.fromkeys(("MEDIUM", "WARNING"), Severity.NON_BLOCKING),
}


class Semgrep(Scanner):
    name = "semgrep"
    phase = 21
    program = "semgrep"
    install = "`pipx install semgrep`; then name local rules with --semgrep-rules"
    # It takes seconds to start.
    shard_files = 4000
    examines = False

    def __init__(self, rules: Sequence[Path] = ()) -> None:
        self._rules = tuple(rules)
        self.optional = not rules

    def select(self, target: Target) -> Sequence[TargetFile]:
        return target.files

    def outside_files(self, target: Target, tool_cache: Path) -> Sequence[Path]:
        return [path for rules in self._rules for path in (rules, *sorted(rules.glob("**/*.y*ml")))]

    def unavailable(self, tool_cache: Path) -> Outcome | None:
        return None if self._rules else _NO_RULES

    async def scan(self, scan: Scan) -> Outcome:
        mirror = await make_mirror(scan)
        # Without one of its own, it leaves out tests/, vendor/, build/ and more.
        (mirror.folder / ".semgrepignore").touch()
        configs = [f"--config={rules}" for rules in self._rules]
        done = await scan.workspace.run(
            [scan.program, "scan", *configs, *_FLAGS, "--max-target-bytes=0", "--jobs=1", "--json", "."],
            cwd=mirror.folder,
            # Its runtime would choose io_uring, which the Landlock sandbox forbids.
            env={"EIO_BACKEND": "posix"},
            # It will not start without the system's certificates, even offline.
            readable=(*self._rules, *CERTIFICATES),
        )
        # When it fails it may still print a report, which names the rule at fault.
        report = json_output(done, exit_codes=(done.exit_code,) if done.stdout.startswith(b"{") else (0,))
        fatal = [error for error in report["errors"] if error["level"] == "error" and not _is_about_code(error, mirror)]
        if fatal:
            raise ScanError(f"{_message(fatal[0])}; check the rules")
        if not done.ok:
            raise ScanError(done.explain())
        unread = [
            Omission(file=mirror.original(error["path"]), reason=OmissionReason.UNPARSABLE, detail=_message(error))
            for error in report["errors"]
            if _is_about_code(error, mirror)
        ]
        return Outcome(
            findings=tuple(_finding(result, mirror) for result in report["results"]),
            examined=tuple(mirror.originals[path] for path in report["paths"]["scanned"] if path in mirror.originals),
            omitted=(*mirror.omitted, *unread),
        )


def _is_about_code(error: dict[str, Any], mirror: Mirror) -> bool:
    return error.get("path") in mirror.originals


def _message(error: dict[str, Any]) -> str:
    text = str(error.get("message") or error.get("long_msg") or error["type"])
    return clipped(text.strip().partition("\n")[0].rstrip(":"), 300)


def _finding(result: dict[str, Any], mirror: Mirror) -> Finding:
    extra = result["extra"]
    metadata = extra.get("metadata") or {}
    title, _, rest = " ".join(extra["message"].split()).partition(". ")
    # The published rule packs mark the rules that only point out a place to read.
    only_a_pointer = str(metadata.get("confidence")).upper() == "LOW" or "audit" in str(metadata.get("subcategory"))
    return Finding(
        title=clipped(title.rstrip("."), 200) or result["check_id"],
        severity=Severity.NOTE if only_a_pointer else _SEVERITIES.get(extra["severity"], Severity.NOTE),
        claim_class=result["check_id"],
        cwe=parse_cwe(metadata.get("cwe")),
        file=mirror.original(result["path"]),
        line=result["start"]["line"],
        end_line=result["end"]["line"],
        evidence=rest or None,
    )
