"""Kingfisher: tokens, keys and credentials in URLs. Values are redacted, and none is tried against its provider."""

import contextlib
import json
import os
import re
import shutil
from collections.abc import Callable, Container, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import anyio.to_thread
from attrs import evolve

from sandbox.base.files import read_regular, write_atomically
from sandbox.footprint import library_folders, python_footprint
from sandbox.supervisor import Completed
from workers.contract.finding import Finding, Severity
from workers.contract.outcome import Outcome
from workers.contract.records import digest
from workers.contract.target import MAX_FILE_BYTES, Target, TargetFile
from workers.scanners.contract import Scan, ScanError, Scanner, json_output
from workers.scanners.leaks import holds_key, illustrating_lines, logs_in_locally, secret_finding
from workers.scanners.mirror import Mirror, make_mirror

_FLAGS = ("--no-validate", "--no-update-check", "--git-history", "none", "--no-dedup", "--no-ignore", "--redact", "-q")
_EXIT_WITH_FINDINGS = 200
_MOST_SCREENED = 100
"""Among more files than this, some pattern is likely to match, and the full scan would follow anyway."""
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
    quick = True
    incremental = True
    demotes_tests = False

    def select(self, target: Target) -> Sequence[TargetFile]:
        return target.files

    def preparation(self, tool_cache: Path) -> str:
        if any((tool_cache / self.name).glob("*.vscdb")):
            return ""
        return "The secret scanner is compiling its rules. That takes several seconds, once on each machine."

    async def scan(self, scan: Scan) -> Outcome:
        mirror = await make_mirror(scan, naming=numbered)
        if scan.unchanged and len(scan.files) <= _MOST_SCREENED and not self.preparation(scan.workspace.tool_cache):
            with contextlib.suppress(ScanError, OSError):
                if not await self.bare_matches(scan, mirror):
                    return Outcome(omitted=tuple(mirror.omitted))
        return await self.scan_copies(scan, mirror)

    async def bare_matches(self, scan: Scan, mirror: Mirror) -> list[dict[str, Any]]:
        """What the rules' patterns match, without the conditions that then clear most matches.

        Loading those conditions takes six times as long as all the rest. They only ever drop a match, so where this
        finds nothing, so would the full scan. The same engine decodes and searches, with the same compiled patterns.
        """
        installed = scan.program.stat()
        name = digest(str(scan.program), installed.st_size, installed.st_mtime_ns)
        # Not in the rule cache, which a scan of a hostile target may write to.
        rules = scan.workspace.tool_cache / f"{self.name}-patterns-1" / f"{name}.yml"
        if not rules.exists():
            listed = json_output(await _run(scan, "rules", "list", "--no-update-check", "-q", cwd=mirror.folder))
            rules.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(rules, json.dumps({"rules": list(map(_bare_rule, listed))}).encode())
        try:
            return await self._matches(scan, mirror, rules)
        except ScanError:
            rules.unlink(missing_ok=True)
            raise

    async def scan_copies(self, scan: Scan, mirror: Mirror, path_of: Callable[[str], str] = str) -> Outcome:
        """`path_of` gives the path to rank a finding by, if the mirror's names for the originals hold more."""
        matches = await self._matches(scan, mirror)
        findings = await anyio.to_thread.run_sync(_findings, matches, mirror, path_of)
        return Outcome(findings=findings, omitted=tuple(mirror.omitted))

    async def _matches(self, scan: Scan, mirror: Mirror, rules: Path | None = None) -> list[dict[str, Any]]:
        """Of these `rules`, or else of its own."""
        rule_cache = scan.workspace.tool_cache / self.name
        rule_cache.mkdir(parents=True, exist_ok=True)
        chosen = ("--load-builtins=false", "--rules-path", rules) if rules else ()
        arguments = ("scan", ".", *_FLAGS, *chosen, "--rule-cache-dir", rule_cache)
        done = await _run(scan, *arguments, cwd=mirror.folder, readable=[rules] if rules else [], writable=[rule_cache])
        if not rules and not done.problem and done.exit_code not in (0, _EXIT_WITH_FINDINGS):
            # A damaged rule cache must not fail every later run too.
            shutil.rmtree(rule_cache, ignore_errors=True)
        result = json_output(done, exit_codes=(0, _EXIT_WITH_FINDINGS))
        if result["audit"]["summary"]["scan_succeeded"] != 1:
            raise ScanError(f"did not finish its scan ({done.explain()})")
        return list(result["findings"])


async def _run(
    scan: Scan, *arguments: str | Path, cwd: Path, readable: Sequence[Path] = (), writable: Sequence[Path] = ()
) -> Completed:
    return await scan.workspace.run(
        [scan.program, *arguments, "--format", "json"],
        cwd=cwd,
        # The program on PATH is a Python launcher, which must find its package although HOME has moved.
        env={"PYTHONPATH": os.pathsep.join(library_folders())},
        readable=[*python_footprint(), *readable],
        writable=writable,
    )


def _bare_rule(rule: dict[str, Any]) -> dict[str, Any]:
    """One that is not `visible` only completes another, and is never reported by itself."""
    return {key: rule[key] for key in ("id", "name", "pattern", "confidence", "visible")} | {"min_entropy": 0}


def numbered(number: int, path: str) -> str:
    """For one flat folder. Kingfisher takes 10 ms for each path that it is given, and passes over vendor/ and more."""
    suffix = _TELLING_SUFFIX.search(path)
    return f"{number}{suffix[0]}" if suffix else f"{number}.txt"


def _findings(matches: list[dict[str, Any]], mirror: Mirror, path_of: Callable[[str], str]) -> tuple[Finding, ...]:
    """A JWT that a comment or an API description shows is there to be read, and is only a NOTE. So is a local login."""

    @lru_cache(maxsize=1)
    def text_of(name: str) -> str:
        return read_regular(mirror.folder / name, _LARGEST_COPY).decode(errors="replace")

    @lru_cache(maxsize=1)
    def illustrations_in(name: str) -> Container[int]:
        return illustrating_lines(text_of(name))

    findings = []
    for match in matches:
        original = mirror.originals[name := Path(match["finding"]["path"]).name]
        finding = evolve(_finding(match, path_of(original)), file=original)
        if match["rule"]["id"].endswith(".private-key") and not holds_key(text_of(name), finding.line or 1):
            continue
        is_shown = "jwt" in match["rule"]["id"] and finding.line in illustrations_in(name)
        is_local = "credential-uri" in match["rule"]["id"] and logs_in_locally(text_of(name), finding.line or 1)
        findings.append(evolve(finding, severity=Severity.NOTE) if is_shown or is_local else finding)
    return tuple(findings)


def _finding(match: dict[str, Any], file: str) -> Finding:
    rule, place = match["rule"], match["finding"]
    return secret_finding(
        rule=rule["id"],
        name=rule["name"],
        confidence=place["confidence"],
        file=file,
        line=place["line"],
        description=rule.get("description"),
    )
