"""checkov's own checks of infrastructure definitions. It would run Python that a `.checkov.yaml` names."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sandbox.programs import find_program
from workers.contract.finding import Finding
from workers.contract.outcome import Omission, OmissionReason, Outcome, Reason, Status
from workers.contract.target import Target, TargetFile
from workers.scanners.contract import NO_SUPPORTED_FILES, Scan, ScanError, Scanner, json_output
from workers.scanners.infrastructure import (
    VARIABLE_FILES,
    chart_of,
    disarmed,
    infrastructure_files,
    is_loaded_unasked,
    mapping_of,
    unchecked,
)
from workers.scanners.mirror import Mirror, make_mirror

# Not helm or kustomize, for which it starts those programs on the target's files.
_FRAMEWORKS = ("terraform", "terraform_json", "cloudformation", "kubernetes", "dockerfile", "arm", "bicep")
_FLAGS = ("--skip-download", "--compact", "--soft-fail", "--output", "json", "--framework", *_FRAMEWORKS)
_ENVIRONMENT = {
    "CKV_SKIP_PACKAGE_UPDATE_CHECK": "true",
    "CKV_IGNORE_HIDDEN_DIRECTORIES": "false",
    "CKV_IGNORED_DIRECTORIES": ".git",
    "CHECKOV_PARALLELIZATION_TYPE": "none",
}
# These check a module's `source`, which is overwritten in the copies.
_MODULE_CHECKS = ("CKV_TF_1", "CKV_TF_2")


class Checkov(Scanner):
    name = "checkov"
    phase = 59
    program = "checkov"
    optional = True
    install = "`pipx install checkov`"
    shard_files = None
    separable = True
    examines = False

    def select(self, target: Target) -> Sequence[TargetFile]:
        return infrastructure_files(target)

    def unavailable(self, tool_cache: Path) -> Outcome | None:
        """The two check the same things, and trivy takes a fraction of the time."""
        replaced = Outcome(status=Status.NOT_APPLICABLE, reason=Reason.DESELECTED, detail="trivy is used instead")
        return replaced if find_program("trivy") else None

    async def scan(self, scan: Scan) -> Outcome:
        mirror = await make_mirror(scan, disarmed)
        if not mirror.originals:
            return NO_SUPPORTED_FILES
        argv = [str(scan.program), f"--directory={mirror.folder}", *_FLAGS]
        printed = json_output(await scan.workspace.run(argv, cwd=scan.workspace.stage.work, env=_ENVIRONMENT))
        reports = _reports(printed)
        failed = [check for report in reports for check in report["failed_checks"]]
        return Outcome(
            findings=tuple(_finding(check, mirror) for check in failed if check["check_id"] not in _MODULE_CHECKS),
            examined=tuple(mirror.originals.values()),
            omitted=(*mirror.omitted, *await _omissions(scan, reports, mirror)),
        )


def _reports(printed: Any) -> list[Any]:
    """It prints a list with a report for each framework, one report alone, or with none just a summary."""
    if isinstance(printed, list):
        return [report["results"] for report in printed if "results" in report]
    if "results" in printed:
        return [printed["results"]]
    if "checkov_version" in printed:
        return []
    raise ScanError("printed JSON that is not its report")


async def _omissions(scan: Scan, reports: list[Any], mirror: Mirror) -> list[Omission]:
    copy_of = {file: copy for copy, file in mirror.originals.items()}
    checks = (check for report in reports for check in (*report["passed_checks"], *report["failed_checks"]))
    checked = {copy_of.get(mirror.original(check["file_abs_path"]), "") for check in checks}
    broken = {copy_of.get(mirror.original(path), "") for report in reports for path in report["parsing_errors"]}
    unread = {
        copy: Omission(file=file, reason=OmissionReason.UNREVIEWED, detail="checkov does not read it; install trivy")
        for copy, file in mirror.originals.items()
        if (copy.endswith(VARIABLE_FILES) and not is_loaded_unasked(copy))
        or (chart_of(copy, mirror) and copy not in checked and not copy.endswith(".tpl"))
    }
    gaps = await unchecked(scan, mirror, "checkov", checked={*checked, *unread}, broken=broken - unread.keys())
    return [*unread.values(), *gaps]


def _finding(check: dict[str, Any], mirror: Mirror) -> Finding:
    mapping = mapping_of(check["check_name"])
    first, last = check["file_line_range"]
    return Finding(
        title=check["check_name"].rstrip("."),
        severity=mapping.severity,
        claim_class=check["check_id"],
        cwe=mapping.cwe,
        file=mirror.original(check["file_abs_path"]),
        line=first or None,
        end_line=last or None,
        evidence=f"{check['resource'].replace(str(mirror.folder), '')} fails this check.",
    )
