"""The work of one scanner job: preparing its files, calling the scanner, and completing the outcome."""

from collections.abc import Sequence
from pathlib import Path

import anyio.to_thread
from attrs import evolve

from workers.citations.checking import ground
from workers.contract.finding import Finding, Severity
from workers.contract.outcome import Omission, OmissionReason, Outcome, Status
from workers.contract.paths import is_test_or_example
from workers.contract.target import Target, TargetFile
from workers.contract.workspace import PreviousResult, Workspace
from workers.scanners.aliases import Aliases, make_aliases
from workers.scanners.contract import Scan, ScanError, Scanner


async def run_scanner(
    workspace: Workspace,
    *,
    scanner: Scanner,
    target: Target,
    files: Sequence[TargetFile],
    program: Path,
    inputs: Sequence[Path],
) -> Outcome:
    is_sharded = scanner.shard_files is not None
    unchanged = _unchanged(files, workspace.previous) if is_sharded else frozenset()
    changed = tuple(file for file in files if file.path not in unchanged)
    copies = workspace.stage.work / "copies" if is_sharded else None
    aliases = await anyio.to_thread.run_sync(make_aliases, target, changed, copies, scanner.off_switch)
    scan = Scan(
        workspace=workspace,
        target=target,
        files=changed,
        paths=aliases.paths,
        program=program,
        inputs=tuple(inputs),
        unchanged=unchanged,
    )
    try:
        outcome = await scanner.scan(scan)
    except ScanError as error:
        return Outcome.failed(str(error))
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        return Outcome.failed(f"its output has an unexpected shape ({type(error).__name__}: {error})")
    return await anyio.to_thread.run_sync(_finish, scanner, scan, aliases, outcome)


def _unchanged(files: Sequence[TargetFile], previous: PreviousResult | None) -> frozenset[str]:
    """The files whose earlier result stands. A finding that names no file may be about any of them."""
    if previous is None or any(finding.file is None for finding in previous.outcome.findings):
        return frozenset()
    unread = {omission.file for omission in previous.outcome.omitted if omission.reason is OmissionReason.UNREADABLE}
    settled = previous.unchanged - unread
    # A program that is given no file scans its working folder.
    return settled - {files[0].path} if files and len(settled) == len(files) else settled


def _finish(scanner: Scanner, scan: Scan, aliases: Aliases, outcome: Outcome) -> Outcome:
    """Restore the files' names, and add what the unchanged files had in the earlier job."""
    earlier = scan.workspace.previous.outcome if scan.workspace.previous else Outcome()
    findings = [_ranked(scanner, finding, aliases) for finding in outcome.findings]
    findings.sort(key=lambda finding: (finding.file or "", finding.line or 0, finding.key))
    findings += [finding for finding in earlier.findings if finding.file in scan.unchanged]
    findings.sort(key=lambda finding: finding.file or "")

    omitted: dict[str, Omission] = {each.file: each for each in earlier.omitted if each.file in scan.unchanged}
    for omission in outcome.omitted:
        file, detail = aliases.original(omission.file), scan.workspace.redacted(omission.detail)
        omitted.setdefault(file, evolve(omission, file=file, source=scanner.name, detail=detail))

    looked_at = sorted([*scan.unchanged, *(file.path for file in scan.files)]) if scanner.examines else outcome.examined
    examined = tuple(path for path in looked_at if path not in omitted)
    return evolve(
        outcome,
        findings=ground(findings, scan.target.root, verify=False, unchanged=scan.unchanged),
        omitted=tuple(omitted[file] for file in sorted(omitted)),
        examined=examined if outcome.status is Status.COMPLETED else (),
        summary=scan.workspace.redacted(outcome.summary),
    )


def _ranked(scanner: Scanner, finding: Finding, aliases: Aliases) -> Finding:
    file = aliases.original(finding.file) if finding.file else None
    demoted = scanner.demotes_tests and file and is_test_or_example(file)
    severity = min(finding.severity, Severity.NOTE if demoted else Severity.BLOCKER)
    return evolve(finding, file=file, severity=severity, source=scanner.name)
