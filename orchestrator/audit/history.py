"""`--history`: the secrets in every version of every file, each with the commit that brought it in."""

import json
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import anyio.to_thread
from attrs import evolve

from orchestrator.target.file_facts import is_binary
from orchestrator.target.revisions import HOW_TO_DEEPEN, read_blobs
from orchestrator.target.trees import ABSENT, GITLINK, SYMLINK, commit_entries
from sandbox.base.text import counted, decode, source_lines, with_unix_line_ends
from workers.citations.secrecy import random_values, secret_values, value_hash
from workers.contract.finding import Finding, Severity
from workers.contract.outcome import Omission, OmissionReason, Outcome
from workers.contract.paths import is_test_or_example
from workers.contract.records import converter, text_digest
from workers.contract.rule import RULES, read_rule_file
from workers.contract.target import MAX_FILE_BYTES, Target, TargetFile
from workers.git.command import fields
from workers.git.repository import Git, GitError, open_git
from workers.scanners.contract import Scan, ScanError, Scanner, json_output
from workers.scanners.kingfisher import Kingfisher, numbered
from workers.scanners.mirror import Mirror

# `-c` lists what a merge has that none of its parents had. Git does not apply `--relative` to that.
_LOG = ("log", "-z", "--raw", "-c", "--root", "--no-abbrev", "--no-renames", "--format=%H")
_OLDEST_FIRST = ("--date-order", "--reverse")
_VERSIONS_AT_ONCE = 4000
# Old versions get no flow analysis, so here the text rules for source also take the languages that it reads.
_RULES_FOR_SOURCE = ("source-credential", "connection-string-credential")
_ANALYSED_SOURCE = r"\.(py|[cm]?[jt]sx?|go|java|php|rb|rs|cs)$"
_FIX = "Revoke it, since every clone has it. Then suppress this issue, or rewrite the history."


class _Version(NamedTuple):
    path: str
    blob: str
    commit: str
    """The first that has it. Empty for the base's."""


class _Leak(NamedTuple):
    version: _Version
    finding: Finding
    now: Finding | None = None
    """The same where a file still has it."""


class SecretHistory(Scanner):
    name = "history"
    phase = 23
    program = Kingfisher.program
    shard_files = None
    demotes_tests = False
    examines = False
    needs_files = False
    # Any branch or tag may have moved.
    cacheable = False

    def __init__(self, base: str, is_excluded: Callable[[str], bool]) -> None:
        self._base, self._is_excluded = base, is_excluded

    def select(self, target: Target) -> Sequence[TargetFile]:
        return target.files

    def identity(self, target: Target) -> object:
        return target.head, self._base

    async def scan(self, scan: Scan) -> Outcome:
        with open_git(scan.workspace.supervisor, scan.target.root, scan.workspace.stage.tmp) as git:
            if git is None:
                raise ScanError("the target is in no git repository; drop --history")
            try:
                return await self._scan_commits(scan, git)
            except GitError as error:
                raise ScanError(str(error)) from error

    async def _scan_commits(self, scan: Scan, git: Git) -> Outcome:
        revisions = f"{self._base}..HEAD" if self._base else "--all"
        folder = "".join(f"{name}/" for name in git.cwd.relative_to(git.location.work_tree).parts)
        changes = list(_changes(fields(await git.output(*_LOG, *_OLDEST_FIRST, revisions, "--")), folder))
        versions = self._versions(changes, await _at_base(git, self._base, changes))
        search = _Search(scan)
        for start in range(0, len(versions), _VERSIONS_AT_ONCE):
            await search.add(git, versions[start : start + _VERSIONS_AT_ONCE])
        commits = counted(int(await git.output("rev-list", "--count", revisions, "--")), "commit")
        summary = f"{commits}{' since the base' if self._base else ''} scanned for secrets"
        is_cut = git.location.is_shallow and not self._base
        outcome = Outcome.failed(f"only {commits} could be read: {HOW_TO_DEEPEN}") if is_cut else Outcome()
        return evolve(outcome, findings=search.findings(), omitted=tuple(search.omitted), summary=summary)

    def _versions(self, changes: Sequence[_Version], at_base: Sequence[_Version]) -> list[_Version]:
        first: dict[tuple[str, str], _Version] = {}
        for version in (*at_base, *changes):
            if version.blob and not self._is_excluded(version.path):
                first.setdefault((version.path, version.blob), version)
        return list(first.values())


def _changes(log: Sequence[str], folder: str) -> Iterator[_Version]:
    """A commit's id, then for each file `:MODES BLOBS STATUS` and its path. A merge has a colon for each parent."""
    commit, words = "", iter(log)
    for word in filter(None, map(str.strip, words)):
        if not word.startswith(":"):
            commit = word
            continue
        parts = word.split()
        is_file = parts[len(parts) // 2 - 1] not in (ABSENT, GITLINK, SYMLINK)
        if (path := next(words)).startswith(folder):
            yield _Version(path.removeprefix(folder), parts[-2] if is_file else "", commit)


async def _at_base(git: Git, base: str, changes: Sequence[_Version]) -> list[_Version]:
    """What the changed files held before. A change does not answer for the secrets in that."""
    entries, changed = await commit_entries(git, base) if base else {}, {version.path for version in changes}
    return [_Version(path, each.blob, "") for path, each in entries.items() if path in changed and each.mode != GITLINK]


class _Search:
    """Keeps each secret once, in its first version. The values themselves never leave it."""

    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        self._leaks: dict[tuple[tuple[str, ...], bool], _Leak] = {}
        self._present = {file.path for file in scan.files}
        self.omitted: list[Omission] = []

    async def add(self, git: Git, versions: Sequence[_Version]) -> None:
        mirror = Mirror(self._scan.workspace.stage.work / "versions", numbered)
        await self._write(git, versions, mirror)
        if mirror.originals:
            copies = {name: mirror.folder / copy for copy, name in mirror.originals.items()}
            tokens = (await Kingfisher().scan_copies(self._scan, mirror, path_of=_path_in)).findings
            named = await self._named_credentials(copies)
            await anyio.to_thread.run_sync(self._keep, [*tokens, *named], versions, copies)
        shutil.rmtree(mirror.folder)

    async def _write(self, git: Git, versions: Sequence[_Version], mirror: Mirror) -> None:
        """Each goes by `<its index>/<path>`."""
        unread: dict[str, list[int]] = {}
        for index, version in enumerate(versions):
            unread.setdefault(version.blob, []).append(index)

        def write(blob: str, content: bytes) -> None:
            is_text = not all(is_binary(versions[index].path, content) for index in unread[blob])
            if is_text and len(content) > MAX_FILE_BYTES:
                return
            for index in unread.pop(blob):
                if is_text:
                    mirror.write(f"{index}/{versions[index].path}", with_unix_line_ends(decode(content)))

        await read_blobs(git, list(unread), write)
        detail = "this version is too large, or the clone lacks it"
        self.omitted += [
            Omission(file=f"{version.path}@{version.commit[:12]}", reason=OmissionReason.UNREVIEWED, detail=detail)
            for version in (versions[index] for indexes in unread.values() for index in indexes)
            if version.commit
        ]

    async def _named_credentials(self, copies: Mapping[str, Path]) -> list[Finding]:
        request = {"copies": {name: str(copy) for name, copy in copies.items()}, "documents": [_credential_rules()]}
        done = await self._scan.workspace.run_python("workers.patterns.versions", stdin=json.dumps(request).encode())
        return [
            evolve(finding, severity=Severity.NOTE) if is_test_or_example(_path_in(finding.file or "")) else finding
            for finding in converter.structure(json_output(done), Outcome).findings
        ]

    def _keep(self, findings: Sequence[Finding], versions: Sequence[_Version], copies: Mapping[str, Path]) -> None:
        lines_of = lru_cache(maxsize=1)(lambda name: source_lines(copies[name].read_text(encoding="utf-8")))
        for finding in sorted(findings, key=lambda finding: (_index_in(finding), finding.severity < "BLOCKER")):
            version, lines = versions[_index_in(finding)], lines_of(finding.file)
            # A value that was harmless in a test is a new leak when it turns up elsewhere.
            key = (_values(finding, lines), finding.severity is Severity.NOTE)
            found = evolve(finding, file=version.path, value_hash=value_hash(finding, lines))
            leak = self._leaks.setdefault(key, _Leak(version, found))
            if not leak.now and (line := self._line_now(version.path, found, lines)):
                self._leaks[key] = leak._replace(now=evolve(found, line=line))

    def _line_now(self, path: str, finding: Finding, lines: Sequence[str]) -> int | None:
        if not (path in self._present and finding.line):
            return None
        now, code = source_lines(self._scan.target.read(path)), lines[finding.line - 1].strip()
        same = (number for number, line in enumerate(now, 1) if line.strip() == code)
        values = _values(finding, lines)
        return next((number for number in same if _values(evolve(finding, line=number), now) == values), None)

    def findings(self) -> tuple[Finding, ...]:
        return tuple(_reported(leak) for leak in self._leaks.values() if leak.version.commit)


def _path_in(name: str) -> str:
    return name.partition("/")[2]


def _index_in(finding: Finding) -> int:
    return int((finding.file or "").partition("/")[0])


def _values(finding: Finding, lines: Sequence[str]) -> tuple[str, ...]:
    line = lines[(finding.line or 1) - 1]
    return tuple(random_values(finding, lines) or secret_values(line) or [line])


def _credential_rules() -> dict[str, Any]:
    document = read_rule_file(RULES / "text" / "credentials.yml")
    rules = [
        {**rule, "files": f"{rule['files']}|{_ANALYSED_SOURCE}"} if rule["id"] in _RULES_FOR_SOURCE else rule
        for rule in document["rules"]
    ]
    return {**document, "rules": rules}


def _reported(leak: _Leak) -> Finding:
    """One that the file no longer has gets no line, since that would cite other code, and its allow-comments."""
    finding, commit = leak.finding, leak.version.commit
    added = f"added in commit {commit[:12]}, on line {finding.line} of {finding.file}"
    if leak.now:
        return evolve(leak.now, notes=(added,))
    return evolve(
        finding,
        title=f"{finding.title} (commit {commit[:12]}, line {finding.line})",
        line=None,
        anchor=text_digest(f"{commit}\n{finding.file}\n{finding.line}", 16),
        evidence=f"It was {added}. That line has since changed or gone, but the history keeps it.",
        fix=_FIX,
    )
