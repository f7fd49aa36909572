"""ShellCheck: its errors and warnings, of which few are more than a NOTE."""

import re
from collections.abc import Sequence
from typing import Any

from workers.contract.finding import Finding, Severity
from workers.contract.outcome import Omission, OmissionReason, Outcome
from workers.contract.target import Target, TargetFile
from workers.scanners.contract import RuleMapping, Scan, Scanner, json_output

_SHEBANG = re.compile(r"#!.{0,80}[/ ](?:ba|da|k|a)?sh\b")
_LARGEST_BARE_SCRIPT = 200_000
# Sourced files are not followed, and a file that is sourced has no first line to name its shell.
_EXCLUDED = "SC1090,SC1091,SC2034,SC2148,SC2154"
_COULD_NOT_PARSE = ("SC1071", "SC1072")
_CARRIAGE_RETURN = "SC1017"
_MAPPINGS = {
    # rm can reach / or a system folder.
    **dict.fromkeys(("SC2114", "SC2115"), RuleMapping(Severity.NON_BLOCKING, "CWE-73")),
    # find splices a file name into `sh -c`.
    "SC2156": RuleMapping(Severity.NON_BLOCKING, "CWE-78"),
    # An unquoted expansion is split into words.
    **dict.fromkeys(("SC2046", "SC2048", "SC2068"), RuleMapping(Severity.NOTE, "CWE-88")),
    # An exit code is lost.
    **dict.fromkeys(("SC2155", "SC2164"), RuleMapping(Severity.NOTE, "CWE-252")),
}


class ShellCheck(Scanner):
    name = "shellcheck"
    phase = 21
    program = "shellcheck"
    optional = True
    install = "`apt install shellcheck`, or `brew install shellcheck`"
    off_switch = b"shellcheck"
    shard_files = 100
    quick = True

    def select(self, target: Target) -> Sequence[TargetFile]:
        bare = (file for file in target.files if "." not in file.name and file.size < _LARGEST_BARE_SCRIPT)
        return [*target.ending_in(".sh", ".bash", ".ksh"), *(file for file in bare if _is_script(target, file))]

    async def scan(self, scan: Scan) -> Outcome:
        flags = ("--norc", "--severity=warning", f"--exclude={_EXCLUDED}", "--format=json1")
        done = await scan.workspace.run([scan.program, *flags, *scan.paths])
        findings = [_finding(comment) for comment in json_output(done, exit_codes=(0, 1))["comments"]]
        causes = {
            finding.file: f"line {finding.line}: {finding.title}"
            for finding in findings
            if finding.file and finding.claim_class in _COULD_NOT_PARSE
        }
        return Outcome(
            findings=tuple(finding for finding in _one_for_line_ends(findings) if finding.file not in causes),
            omitted=tuple(
                Omission(file=path, reason=OmissionReason.UNPARSABLE, detail=cause) for path, cause in causes.items()
            ),
        )


def _one_for_line_ends(findings: Sequence[Finding]) -> list[Finding]:
    """ShellCheck reports every line of a file that has Windows line ends."""
    firsts = {finding.file: finding for finding in reversed(findings) if finding.claim_class == _CARRIAGE_RETURN}
    return [*firsts.values(), *(finding for finding in findings if finding.claim_class != _CARRIAGE_RETURN)]


def _is_script(target: Target, file: TargetFile) -> bool:
    try:
        return _SHEBANG.match(target.read(file.path)) is not None
    except OSError:
        return False


def _finding(comment: dict[str, Any]) -> Finding:
    code = f"SC{comment['code']}"
    mapping = _MAPPINGS.get(code, RuleMapping())
    return Finding(
        title=comment["message"].rstrip(". "),
        severity=mapping.severity,
        claim_class=code,
        cwe=mapping.cwe,
        file=comment["file"],
        line=comment["line"],
        fix=f"See https://www.shellcheck.net/wiki/{code}",
    )
