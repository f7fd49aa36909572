"""The work of one scanner job: preparing its files, calling the scanner, and completing the outcome."""

import copy
import math
import os
import tempfile
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import anyio
import anyio.to_thread
from attrs import evolve, frozen

from sandbox.base.files import MEBIBYTE
from sandbox.stage import Stage
from workers.citations.checking import ground
from workers.contract.finding import Finding, Severity
from workers.contract.outcome import Omission, OmissionReason, Outcome, Status
from workers.contract.paths import is_test_or_example
from workers.contract.target import Target, TargetFile
from workers.contract.workspace import PreviousResult, Workspace
from workers.scanners.contract import CrashError, Scan, ScanError, Scanner
from workers.scanners.culprits import Breakdown, Search, TimeLimits
from workers.scanners.mirror import ODD_CHARACTER, Mirror, harmless_path


@frozen(kw_only=True)
class ScannerJob:
    scanner: Scanner
    target: Target
    files: Sequence[TargetFile]
    program: Path
    inputs: tuple[Path, ...]
    limits: TimeLimits
    left_out: tuple[Omission, ...] = ()

    async def run(self, workspace: Workspace) -> Outcome:
        if workspace.previous and self.scanner.shard_files and not workspace.previous.outcome.examined:
            # It may not have called the scanner at all, and then has none of its artifacts.
            workspace.previous = None
        omitted = _too_large(self.files, self.scanner.largest_bytes)
        files = _without(self.files, omitted)
        if omitted and not files:
            return self._naming(omitted, Outcome())
        if not self.scanner.is_separable:
            return self._naming(omitted, _settled(await self._attempt(workspace, files, math.inf)))
        changed = _changed(self.scanner, files, workspace.previous)
        seconds = self.limits.for_files(changed) if self.scanner.quick else self.limits.timeout
        result = await self._attempt(workspace, files, seconds)
        if isinstance(result, Breakdown) and self.scanner.uses_target_rules(self.target):
            advice = "it ran the target's own rules, so simplify those, or pass --no-target-config"
            return evolve(result.failure, detail=f"{result.failure.detail}; {advice}")
        if isinstance(result, Breakdown):
            result = await self._recover(workspace, files, result) if changed else result.failure
        return self._naming(omitted, result)

    async def _recover(self, workspace: Workspace, files: Sequence[TargetFile], breakdown: Breakdown) -> Outcome:
        """Find the files at fault, and scan the others."""

        async def probe(group: Sequence[TargetFile], seconds: float) -> Outcome | Breakdown:
            return await self._attempt(_on_new_stage(workspace), group, seconds)

        suspects, began = _changed(self.scanner, files, workspace.previous), anyio.current_time()
        control = await self._scan_empty_file(workspace, max(suspects, key=lambda file: file.size).path)
        if isinstance(control, Breakdown):
            return control.failure
        search = Search(probe=probe, limits=self.limits, startup_seconds=anyio.current_time() - began)
        await search.run(suspects)
        if control.status is not Status.COMPLETED and not search.completed_any:
            # Nothing shows that the scanner works at all.
            return breakdown.failure
        workspace.artifacts.clear()
        cleared = _without(files, search.culprits)
        job = evolve(self, left_out=tuple(search.culprits))
        result = (
            await job._attempt(_on_new_stage(workspace, workspace.previous), cleared, self.limits.timeout)
            if cleared
            else Outcome()
        )
        return self._naming(search.culprits, _settled(result))

    async def _scan_empty_file(self, workspace: Workspace, path: str) -> Outcome | Breakdown:
        """The control: a scanner that breaks down on this too is itself at fault."""
        root = _on_new_stage(workspace).stage.work
        Mirror(root).write(path, "\n")
        files = (TargetFile(harmless_path(0, path), digest="", size=1, lines=1),)
        control = evolve(self, target=Target(root=root, files=files))
        workspace = _on_new_stage(workspace)
        workspace.target = root
        return await control._attempt(workspace, files, self.limits.timeout)

    async def _attempt(self, workspace: Workspace, files: Sequence[TargetFile], seconds: float) -> Outcome | Breakdown:
        scan, copies = await anyio.to_thread.run_sync(self._prepare, workspace, files)
        with anyio.move_on_after(seconds) as limit:
            try:
                outcome = await self.scanner.scan(scan)
            except CrashError as error:
                return Breakdown.crash(Outcome.failed(str(error)))
            except ScanError as error:
                failure = Outcome.failed(str(error))
                return Breakdown.of(failure, workspace.last_run) or failure
            except (LookupError, TypeError, ValueError, AttributeError) as error:
                failure = Outcome.failed(f"its output has an unexpected shape ({type(error).__name__}: {error})")
                return Breakdown.of(failure, workspace.last_run) or failure
        if limit.cancelled_caught:
            return Breakdown.timeout(seconds)
        return await anyio.to_thread.run_sync(_finish, self.scanner, scan, copies, outcome)

    def _prepare(self, workspace: Workspace, files: Sequence[TargetFile]) -> tuple[Scan, Mirror]:
        """Copy the files that a program cannot be given as they are; see `Scan.paths`."""
        changed = _changed(self.scanner, files, workspace.previous)
        copies = Mirror(
            workspace.stage.work / "copies", lambda number, path: f"{number}/{ODD_CHARACTER.sub('_', path)}"
        )
        if self.scanner.shard_files is not None:
            odd = {file.path for file in changed if not file.utf8 or ODD_CHARACTER.search(file.path)}
            switch = (self.scanner.off_switch or b"").decode()

            def edit(path: str, text: str) -> str | None:
                return text.replace(switch, "x" * len(switch)) if path in odd or switch in text else None

            copies.copy(self.target, (file for file in changed if switch or file.path in odd), edit)
        # A file that has gone since the inventory is left for the scanner to report.
        copy_of = {path: os.fspath(copies.folder / name) for name, path in copies.originals.items()}
        scan = Scan(
            workspace=workspace,
            target=self.target,
            files=changed,
            paths=tuple(copy_of.get(file.path, f"./{file.path}") for file in changed),
            program=self.program,
            inputs=self.inputs,
            left_out=self.left_out,
            spared=frozenset(file.path for file in files) - {file.path for file in changed},
        )
        return scan, copies

    def _naming(self, omitted: Sequence[Omission], outcome: Outcome) -> Outcome:
        named = {each.file: evolve(each, source=self.scanner.name) for each in (*outcome.omitted, *omitted)}
        return evolve(outcome, omitted=tuple(named[file] for file in sorted(named)))


def _too_large(files: Sequence[TargetFile], largest: int | None) -> list[Omission]:
    return [
        Omission(file=file.path, reason=OmissionReason.TOO_LARGE, detail=f"more than {largest / MEBIBYTE:g} MiB")
        for file in files
        if largest and file.size > largest
    ]


def _without(files: Sequence[TargetFile], omitted: Sequence[Omission]) -> list[TargetFile]:
    left_out = {omission.file for omission in omitted}
    return [file for file in files if file.path not in left_out]


def _settled(result: Outcome | Breakdown) -> Outcome:
    return result.failure if isinstance(result, Breakdown) else result


def _on_new_stage(workspace: Workspace, previous: PreviousResult | None = None) -> Workspace:
    """A stage inside the job's, so that no attempt meets what an earlier one left. The log and artifacts are shared."""
    stage = Stage(Path(tempfile.mkdtemp(dir=workspace.stage.root)))
    for folder in (stage.home, stage.tmp, stage.work):
        folder.mkdir()
    inner = copy.copy(workspace)
    inner.stage, inner.previous, inner.last_run = stage, previous, None
    return inner


def _changed(scanner: Scanner, files: Sequence[TargetFile], previous: PreviousResult | None) -> tuple[TargetFile, ...]:
    """The files whose earlier result does not stand. A finding that names no file may be about any of them."""
    if scanner.shard_files is None or previous is None or any(each.file is None for each in previous.outcome.findings):
        return tuple(files)
    unread = {omission.file for omission in previous.outcome.omitted if omission.reason is OmissionReason.UNREADABLE}
    settled = previous.unchanged - unread
    # A program that is given no file scans its working folder.
    return tuple(file for file in files if file.path not in settled) or tuple(files[:1])


def _original(scan: Scan, copies: Mirror, reported: str) -> str:
    """The inventory's name for a path as a scanner reported it. Some programs drop the leading slash of a copy's."""
    absolute = os.path.normpath(scan.target.root / reported)
    for path in (absolute, f"/{reported}"):
        if path.startswith(f"{copies.folder}/"):
            return copies.original(path)
    return absolute.removeprefix(f"{scan.target.root}/")


def _finish(scanner: Scanner, scan: Scan, copies: Mirror, outcome: Outcome) -> Outcome:
    """Restore the files' names, and add what the unchanged files had in the earlier job."""
    original = cache(partial(_original, scan, copies))
    earlier = scan.workspace.previous.outcome if scan.workspace.previous else Outcome()
    findings = [_ranked(scanner, finding, original) for finding in outcome.findings]
    findings.sort(key=lambda finding: (finding.file or "", finding.line or 0, finding.key))
    findings += [finding for finding in earlier.findings if finding.file in scan.unchanged]
    findings.sort(key=lambda finding: finding.file or "")

    omitted: dict[str, Omission] = {each.file: each for each in earlier.omitted if each.file in scan.unchanged}
    for omission in outcome.omitted:
        file, detail = original(omission.file), scan.workspace.redacted(omission.detail)
        omitted.setdefault(file, evolve(omission, file=file, source=scanner.name, detail=detail))

    if scan.unchanged:
        scan.workspace.files_read = {file.path for file in scan.files}
    if scan.workspace.files_read is not None:
        scan.workspace.files_read = {*scan.workspace.files_read, *_cited(findings)}
    looked_at = sorted([*scan.unchanged, *(file.path for file in scan.files)]) if scanner.examines else outcome.examined
    examined = tuple(path for path in looked_at if path not in omitted or not omitted[path].costs_file)
    return evolve(
        outcome,
        findings=ground(findings, scan.target.root, verify=False, unchanged=scan.unchanged),
        omitted=tuple(omitted[file] for file in sorted(omitted)),
        examined=examined if outcome.status is Status.COMPLETED else (),
        summary=scan.workspace.redacted(outcome.summary),
    )


def _cited(findings: Sequence[Finding]) -> set[str]:
    """The files that `ground` may open."""
    steps = (step.file for each in findings for step in each.trace)
    sites = (site.file for each in findings for site in each.sites)
    return {*(each.file for each in findings if each.file), *steps, *sites}


def _ranked(scanner: Scanner, finding: Finding, original: Callable[[str], str]) -> Finding:
    finding = finding.with_paths(original)
    demoted = scanner.demotes_tests and finding.file and is_test_or_example(finding.file)
    severity = min(finding.severity, Severity.NOTE if demoted else Severity.BLOCKER)
    return evolve(finding, severity=severity, source=scanner.name)
