"""trivy's checks of infrastructure definitions, as they are built into the program."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from sandbox.supervisor import Completed
from workers.contract.finding import Finding, Severity
from workers.contract.outcome import Omission, OmissionReason, Outcome
from workers.contract.target import Target, TargetFile
from workers.scanners.contract import NO_SUPPORTED_FILES, Scan, ScanError, Scanner, json_output, own_file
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

_FLAGS = ("--skip-check-update", "--skip-version-check", "--disable-telemetry", "--include-non-failures")
_NOT_PARSED = re.compile(r'ERROR\t.*?file_path="([^"]+)"')
_NO_MODULE = re.compile(r'Failed to load module.*?loc="([^":]+)')
_BAD_VARIABLES = re.compile(r"failed to load tfvars from (\S+?): ")
# Each costs about two seconds, for loading the checks.
_MOST_VARIABLE_SETS = 40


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
        done = await _run(scan, mirror.folder)
        results, log = _results(done), done.stderr.decode(errors="replace")
        findings = dict(_findings(results, mirror, "."))
        named = set(_NOT_PARSED.findall(log))
        broken = {copy for copy in mirror.originals if copy in named or chart_of(copy, mirror) in named}
        unused = {copy for copy in mirror.originals if copy.endswith(VARIABLE_FILES)}
        # `--tf-vars` holds for every module of a call, so each set of values gets a call of its own.
        for module, files in _variable_sets(mirror)[:_MOST_VARIABLE_SETS]:
            flags = [f"--tf-vars={mirror.folder / copy}" for copy in files]
            done = await _run(scan, mirror.folder / module, "--misconfig-scanners=terraform", *flags)
            if not done.ok and (bad := _BAD_VARIABLES.search(done.stderr.decode(errors="replace"))):
                broken.add(bad[1].removeprefix(f"{mirror.folder}/"))
            else:
                findings = dict(_findings(_results(done), mirror, module)) | findings
                unused.difference_update(files)
        checked = {posixpath.normpath(result["Target"]) for result in results}
        omitted = [*mirror.omitted, *await unchecked(scan, mirror, self.name, checked=checked, broken=broken)]
        for copies, detail in (
            (set(_NO_MODULE.findall(log)), "a module that it uses is not in the target; the rest was checked"),
            (unused, "no module was checked with these values"),
        ):
            partly = (file for copy, file in mirror.originals.items() if copy in copies)
            omitted += [Omission(file=file, reason=OmissionReason.UNREVIEWED, detail=detail) for file in partly]
        examined = tuple(mirror.originals.values())
        return Outcome(findings=tuple(findings.values()), examined=examined, omitted=tuple(omitted))


async def _run(scan: Scan, folder: Path, *flags: str) -> Completed:
    work = scan.workspace.stage.work
    settings = ("--config", own_file(scan, "trivy.yaml", "{}"), "--ignorefile", own_file(scan, "ignore-nothing"))
    argv: list[str | Path] = [scan.program, "config", *settings, *_FLAGS, *flags, "--cache-dir", work / "cache"]
    return await scan.workspace.run([*argv, "--format", "json", folder], cwd=work)


def _results(done: Completed) -> list[Any]:
    if "SchemaVersion" not in (report := json_output(done)):
        raise ScanError("printed JSON that is not its report")
    return report.get("Results") or []


def _variable_sets(mirror: Mirror) -> list[tuple[str, list[str]]]:
    """Each module with the files that Terraform loads unasked, in its order, and then with each other file on top.

    A file belongs to the nearest module at or above it.
    """
    modules = {PurePosixPath(copy).parent for copy in mirror.originals if copy.endswith((".tf", ".tf.json"))}
    unasked, named = defaultdict(list), []
    for copy in sorted(mirror.originals, key=lambda copy: (".auto.tfvars" in copy, copy)):
        folders = PurePosixPath(copy).parents
        if copy.endswith(VARIABLE_FILES) and (module := next((each for each in folders if each in modules), None)):
            if is_loaded_unasked(copy) and module == folders[0]:
                unasked[str(module)].append(copy)
            else:
                named.append((str(module), copy))
    return [*unasked.items(), *((module, [*unasked.get(module, ()), copy]) for module, copy in named)]


def _findings(results: list[Any], mirror: Mirror, module: str) -> Iterator[tuple[str, Finding]]:
    for result in results:
        file = mirror.original(posixpath.join(module, result["Target"]))
        for check in result.get("Misconfigurations") or ():
            if check["Status"] == "FAIL":
                finding = _finding(check, file)
                yield finding.key, finding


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
