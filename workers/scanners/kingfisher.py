"""Kingfisher: tokens, keys and credentials in URLs. Values are redacted, and none is tried against its provider."""

import os
import re
import shutil
from collections.abc import Container, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import anyio.to_thread
from attrs import evolve

from sandbox.base.files import read_regular
from sandbox.footprint import library_folders, python_footprint
from workers.contract.finding import Finding, Severity
from workers.contract.outcome import Omission, OmissionReason, Outcome
from workers.contract.target import MAX_FILE_BYTES, Target, TargetFile
from workers.scanners.contract import Scan, ScanError, Scanner, json_output
from workers.scanners.leaks import illustrating_lines, secret_finding

_FLAGS = ("--no-validate", "--no-update-check", "--git-history", "none", "--no-dedup", "--no-ignore", "--redact", "-q")
_EXIT_WITH_FINDINGS = 200
# A file's UTF-8 copy may be this much larger than its Windows-1252 original.
_LARGEST_COPY = 3 * MAX_FILE_BYTES
# Some rules apply to one kind of file only. Other endings are dropped, since kingfisher skips several of them.
_TELLING_SUFFIX = re.compile(r"\.(?:env|tf|hcl|ya?ml|json|toml|ini|config|properties|xml|npmrc|netrc|php|py|js|ts)$")


class Kingfisher(Scanner):
    name = "kingfisher"
    phase = 23
    program = "kingfisher"
    # Each job loads the rules anew, which costs as much as scanning several thousand files.
    shard_files = 8000
    incremental = True
    demotes_tests = False

    def select(self, target: Target) -> Sequence[TargetFile]:
        return target.files

    async def scan(self, scan: Scan) -> Outcome:
        folder, rule_cache = scan.workspace.stage.work / "files", scan.workspace.tool_cache / self.name
        rule_cache.mkdir(parents=True, exist_ok=True)
        originals = await anyio.to_thread.run_sync(_copy_under_numbers, scan, folder)
        done = await scan.workspace.run(
            [scan.program, "scan", ".", *_FLAGS, "--rule-cache-dir", rule_cache, "--format", "json"],
            cwd=folder,
            # The program on PATH is a Python launcher, which must find its package although HOME has moved.
            env={"PYTHONPATH": os.pathsep.join(library_folders())},
            readable=python_footprint(),
            writable=[rule_cache],
        )
        if not done.problem and done.exit_code not in (0, _EXIT_WITH_FINDINGS):
            # A damaged rule cache must not fail every later run too.
            shutil.rmtree(rule_cache, ignore_errors=True)
        result = json_output(done, exit_codes=(0, _EXIT_WITH_FINDINGS))
        if result["audit"]["summary"]["scan_succeeded"] != 1:
            raise ScanError(f"did not finish its scan ({done.explain()})")
        unread = {file.path for file in scan.files} - set(originals.values())
        return Outcome(
            findings=await anyio.to_thread.run_sync(_findings, result["findings"], folder, originals),
            omitted=tuple(Omission(file=path, reason=OmissionReason.UNREADABLE) for path in unread),
        )


def _copy_under_numbers(scan: Scan, folder: Path) -> dict[str, str]:
    """Copy the files into one flat folder, and return the inventory's name for each copy.

    Kingfisher takes 10 ms for each path that it is given, and silently passes over vendor/, *.svg and more.
    """
    folder.mkdir()
    originals = {}
    for number, (file, path) in enumerate(zip(scan.files, scan.paths, strict=True)):
        suffix = _TELLING_SUFFIX.search(file.name)
        name = f"{number}{suffix[0]}" if suffix else f"{number}.txt"
        try:
            content = read_regular(os.path.join(scan.target.root, path), _LARGEST_COPY)  # noqa: PTH118
        except OSError:
            continue
        with open(f"{folder}/{name}", "wb") as copy:  # noqa: PTH123 - thousands of times
            copy.write(content)
        originals[name] = file.path
    return originals


def _findings(matches: list[dict[str, Any]], folder: Path, originals: dict[str, str]) -> tuple[Finding, ...]:
    """A JWT that a comment or an API description shows is there to be read, and is only a NOTE."""

    @lru_cache(maxsize=1)
    def illustrations_in(name: str) -> Container[int]:
        return illustrating_lines(read_regular(folder / name, _LARGEST_COPY).decode(errors="replace"))

    findings = []
    for match in matches:
        finding, name = _finding(match, originals), Path(match["finding"]["path"]).name
        is_shown = "jwt" in match["rule"]["id"] and finding.line in illustrations_in(name)
        findings.append(evolve(finding, severity=Severity.NOTE) if is_shown else finding)
    return tuple(findings)


def _finding(match: dict[str, Any], originals: dict[str, str]) -> Finding:
    rule, place = match["rule"], match["finding"]
    return secret_finding(
        rule=rule["id"],
        name=rule["name"],
        confidence=place["confidence"],
        file=originals[Path(place["path"]).name],
        line=place["line"],
        description=rule.get("description"),
    )
