"""ShellCheck: its errors and warnings, of which few are more than a NOTE."""

import re
from collections.abc import Sequence
from typing import Any

from workers.finding import Finding, Severity
from workers.outcome import Omission, OmissionReason, Outcome
from workers.scanners.contract import Scan, Scanner, json_output
from workers.target import Target, TargetFile

_SHEBANG = re.compile(r"#!.{0,80}[/ ](?:ba|da|k|a)?sh\b")
_LARGEST_BARE_SCRIPT = 200_000
# Sourced files are not followed, and a file that is sourced has no first line to name its shell.
_EXCLUDED = "SC1090,SC1091,SC2034,SC2148,SC2154"
_GAVE_UP = (1071, 1072)
_MEANINGS = {
    **dict.fromkeys((2114, 2115), (Severity.NON_BLOCKING, "CWE-73")),
    2156: (Severity.NON_BLOCKING, "CWE-78"),
    **dict.fromkeys((2046, 2048, 2068), (Severity.NOTE, "CWE-88")),
    **dict.fromkeys((2155, 2164), (Severity.NOTE, "CWE-252")),
}


class ShellCheck(Scanner):
    name = "shellcheck"
    phase = 21
    program = "shellcheck"
    optional = True
    install = "`apt install shellcheck`, or `brew install shellcheck`"
    off_switch = b"shellcheck"
    shard_files = 100

    def select(self, target: Target) -> Sequence[TargetFile]:
        bare = (file for file in target.files if "." not in file.name and file.size < _LARGEST_BARE_SCRIPT)
        return [*target.ending_in(".sh", ".bash", ".ksh"), *(file for file in bare if _is_script(target, file))]

    async def scan(self, scan: Scan) -> Outcome:
        flags = ("--norc", "--severity=warning", f"--exclude={_EXCLUDED}", "--format=json1")
        done = await scan.workspace.run([scan.program, *flags, *scan.paths])
        comments = json_output(done, exit_codes=(0, 1))["comments"]
        causes = {
            each["file"]: f"line {each['line']}: {each['message']}" for each in comments if each["code"] in _GAVE_UP
        }
        return Outcome(
            findings=tuple(_finding(comment) for comment in comments if comment["file"] not in causes),
            omitted=tuple(
                Omission(file=path, reason=OmissionReason.UNPARSABLE, detail=causes[path]) for path in causes
            ),
        )


def _is_script(target: Target, file: TargetFile) -> bool:
    try:
        return _SHEBANG.match(target.read(file.path)) is not None
    except OSError:
        return False


def _finding(comment: dict[str, Any]) -> Finding:
    severity, cwe = _MEANINGS.get(comment["code"], (Severity.NOTE, None))
    return Finding(
        title=comment["message"].rstrip("."),
        severity=severity,
        claim_class=f"SC{comment['code']}",
        cwe=cwe,
        file=comment["file"],
        line=comment["line"],
        fix=f"See https://www.shellcheck.net/wiki/SC{comment['code']}",
    )
