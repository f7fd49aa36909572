"""trivy's checks of infrastructure definitions, as they are built into the program."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from workers.contract.finding import Finding, Severity
from workers.contract.outcome import Omission, OmissionReason, Outcome
from workers.contract.target import Target, TargetFile
from workers.scanners.contract import NO_SUPPORTED_FILES, Scan, ScanError, Scanner, json_output, own_file
from workers.scanners.infrastructure import SUPPORTING, disarmed, infrastructure_files, mapping_of
from workers.scanners.mirror import Mirror, make_mirror

_FLAGS = ("--skip-check-update", "--skip-version-check", "--disable-telemetry", "--include-non-failures")
_NOT_PARSED = re.compile(r'ERROR\t.*?file_path="([^"]+)"')
_NO_MODULE = re.compile(r'Failed to load module.*?loc="([^":]+)')


class Trivy(Scanner):
    name = "trivy"
    phase = 59
    program = "trivy"
    optional = True
    install = "`brew install trivy`, or `conda install -c conda-forge trivy`"
    shard_files = None
    separable = True
    examines = False

    def select(self, target: Target) -> Sequence[TargetFile]:
        return infrastructure_files(target)

    async def scan(self, scan: Scan) -> Outcome:
        mirror = await make_mirror(scan, disarmed)
        if not mirror.originals:
            return NO_SUPPORTED_FILES
        work = scan.workspace.stage.work
        settings = ("--config", own_file(scan, "trivy.yaml", "{}"), "--ignorefile", own_file(scan, "ignore-nothing"))
        argv: list[str | Path] = [scan.program, "config", *settings, *_FLAGS, "--cache-dir", work / "cache"]
        done = await scan.workspace.run([*argv, "--format", "json", mirror.folder], cwd=work)
        if "SchemaVersion" not in (report := json_output(done)):
            raise ScanError("printed JSON that is not its report")
        results = report.get("Results") or []
        findings = [
            _finding(check, mirror.original(result["Target"]))
            for result in results
            for check in result.get("Misconfigurations") or ()
            if check["Status"] == "FAIL"
        ]
        reported = {posixpath.normpath(result["Target"]) for result in results}
        omitted = _omissions(mirror, reported, done.stderr.decode(errors="replace"))
        return Outcome(findings=tuple(findings), examined=tuple(mirror.originals.values()), omitted=tuple(omitted))


def _omissions(mirror: Mirror, reported: set[str], log: str) -> Iterator[Omission]:
    yield from mirror.omitted
    broken, partial = set(_NOT_PARSED.findall(log)), set(_NO_MODULE.findall(log))
    for copy, file in mirror.originals.items():
        if copy in broken or not (copy in reported or copy.endswith(SUPPORTING)):
            yield Omission(file=file, reason=OmissionReason.UNPARSABLE, detail="trivy could not make sense of it")
        elif copy in partial:
            detail = "a module that it uses is not in the target; the rest was checked"
            yield Omission(file=file, reason=OmissionReason.UNREVIEWED, detail=detail)


def _finding(check: dict[str, Any], file: str) -> Finding:
    mapping = mapping_of(check["Title"])
    place = check.get("CauseMetadata") or {}
    return Finding(
        title=check["Title"].rstrip("."),
        severity=mapping.severity if check["Severity"] in ("HIGH", "CRITICAL") else Severity.NOTE,
        claim_class=check["ID"],
        cwe=mapping.cwe,
        file=file,
        line=place.get("StartLine") or None,
        end_line=place.get("EndLine") or None,
        evidence=check.get("Message"),
        fix=check.get("Resolution"),
    )
