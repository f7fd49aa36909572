"""Phase 62: who knows the sensitive code, going by git's history. No e-mail address leaves this module."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import anyio.to_thread
from attrs import frozen

from sandbox.base.text import counted
from workers.contract.finding import Finding
from workers.contract.outcome import Outcome
from workers.contract.records import digest
from workers.contract.target import Target, TargetFile
from workers.git.repository import GitError, locate, open_git
from workers.scanners.contract import Scan, ScanError, Scanner
from workers.surveys.layout import layout_of
from workers.surveys.survey import SURVEY_RULES, listed, outcome_of, read_checks

_MOST_COMMITS = 2000
# No path is empty, so two NULs in a row can only be the start of a commit.
_LOG = ("log", "-z", "--no-merges", "--no-renames", "--name-only", "--relative", "--format=%x00%at %aE%x00%aN")
_BOT = re.compile(r"(?i)\[bot\]|\bbot$|^dependabot|^renovate")
_AREAS = {
    "Authentication and access": r"auth(?!or(?!i[sz]))|login|session|passw|permission|\bacl\b|rbac|jwt|csrf|security",
    "Cryptography and secrets": r"crypt|cipher|signing|secret|\btls\b|\bssl\b|hasher",
    "Payments": r"payment|billing|invoice|stripe",
}


@frozen
class Commit:
    author: str
    time: int
    paths: frozenset[str]


class Ownership(Scanner):
    name = "ownership"
    phase = 62
    program = "git"
    optional = True
    install = "install git"
    shard_files = None
    examines = False

    def select(self, target: Target) -> Sequence[TargetFile]:
        """Only `.mailmap` is read, but a job needs a file; an edit to any other must not repeat the walk."""
        if not target.head:
            return []
        return [file for file in target.files if file.path == ".mailmap"] or target.files[:1]

    def identity(self, target: Target) -> object:
        return target.head, _is_shallow(target), digest("\0".join(file.path for file in target.files))

    async def scan(self, scan: Scan) -> Outcome:
        with open_git(scan.workspace.supervisor, scan.target.root, scan.workspace.stage.tmp) as git:
            try:
                log = await git.output(*_LOG, f"--max-count={_MOST_COMMITS}", "HEAD", "--", ".") if git else b""
            except GitError as error:
                raise ScanError(str(error)) from error
        return await anyio.to_thread.run_sync(_survey, scan.target, log)


def _is_shallow(target: Target) -> bool:
    location = locate(target.root)
    return bool(location and location.is_shallow)


def _commits(log: bytes) -> Iterator[Commit]:
    names: dict[str, str] = {}
    for record in filter(None, f"\0{os.fsdecode(log)}".split("\0\0")):
        stamp, name, *paths = record.strip("\0").split("\0")
        time, _, address = stamp.partition(" ")
        # Some people give their address as their name.
        shown = re.sub(r"@\S*", "", name).strip()[:60] or "unnamed"
        # A person keeps either their address or their name from one machine to the next.
        author = names.get(address.lower()) or names.get(shown.lower()) or shown
        names |= dict.fromkeys(filter(None, (address.lower(), shown.lower())), author)
        if not _BOT.search(name):
            yield Commit(author, int(time or 0), frozenset(path.removeprefix("\n") for path in paths))


def _survey(target: Target, log: bytes) -> Outcome:
    commits, layout, shallow = list(_commits(log)), layout_of(target), _is_shallow(target)
    scope = "a shallow clone, so shares mean little" if shallow else f"the latest {_MOST_COMMITS:,} at most"
    lines = [
        f"{counted(len(commits), 'commit')} by people ({scope}): {_shares(commits)}.",
        f"CODEOWNERS: {listed(layout.landmarks('owners'))}.",
    ]
    findings: list[Finding] = []
    source = [(file.path, file.path.lower()) for file in layout.source]
    areas = {area: [path for path, lower in source if re.search(words, lower)] for area, words in _AREAS.items()}
    deployment = {"Build and deployment": layout.landmarks("ci") + layout.landmarks("deployment")}
    for area, paths in (areas | deployment).items():
        members = set(paths)
        if touching := [commit for commit in commits if not members.isdisjoint(commit.paths)]:
            lines.append(f"{area} ({listed(paths, 4)}): {_shares(touching)}.")
            if not shallow and area in areas and len({commit.author for commit in touching}) == 1:
                rule = read_checks(SURVEY_RULES / "ownership.yml")["single-owner"]
                findings.append(rule.finding(paths[0], evidence=f"{area}: {listed(paths)}."))
    return outcome_of(lines, findings)


def _shares(commits: Sequence[Commit]) -> str:
    latest = {commit.author: commit.time for commit in sorted(commits, key=lambda commit: commit.time)}
    authors = Counter(commit.author for commit in commits).most_common()
    return listed((f"{name} {number / len(commits):.0%} (last {_month(latest[name])})" for name, number in authors), 5)


def _month(time: int) -> str:
    """A commit may claim any date."""
    return f"{datetime.fromtimestamp(min(max(time, 0), 2**33), UTC):%Y-%m}"
