"""Phase 62: who knows the sensitive code, going by git's history."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime

from sandbox.base.text import counted
from workers.contract.finding import Finding
from workers.contract.target import Target
from workers.surveys.history import MOST_COMMITS, Commit, commits_in
from workers.surveys.layout import layout_of
from workers.surveys.survey import Survey, listed

_AREAS = {
    "Authentication and access": r"auth(?!or(?!i[sz]))|login|session|passw|permission|\bacl\b|rbac|jwt|csrf|security",
    "Cryptography and secrets": r"crypt|cipher|signing|secret|\btls\b|\bssl\b|hasher",
    "Payments": r"payment|billing|invoice|stripe",
}


class Ownership(Survey):
    name = "ownership"

    def survey(self, target: Target) -> tuple[list[str], list[Finding]]:
        commits, layout, shallow = list(commits_in(self.history.log)), layout_of(target), self.history.is_shallow
        scope = "a shallow clone, so shares mean little" if shallow else f"the latest {MOST_COMMITS:,} at most"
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
                    findings.append(self.checks["single-owner"].finding(paths[0], evidence=f"{area}: {listed(paths)}."))
        return lines, findings


def _shares(commits: Sequence[Commit]) -> str:
    latest = {commit.author: commit.time for commit in sorted(commits, key=lambda commit: commit.time)}
    authors = Counter(commit.author for commit in commits).most_common()
    return listed((f"{name} {number / len(commits):.0%} (last {_month(latest[name])})" for name, number in authors), 5)


def _month(time: int) -> str:
    """A commit may claim any date."""
    return f"{datetime.fromtimestamp(min(max(time, 0), 2**33), UTC):%Y-%m}"
