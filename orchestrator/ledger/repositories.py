"""Several repositories in one report. Each path begins with its repository, and each id ends with a mark of it.

Ids, suppressions and baselines work on one repository at a time. So marking comes last, and a saved report is taken
apart again before it is read.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from orchestrator.ledger.baseline import Baseline
from orchestrator.ledger.folding import is_folded
from orchestrator.ledger.inputs import findings_of
from orchestrator.ledger.issue import Issue
from orchestrator.ledger.ledger import baseline_of
from orchestrator.ledger.saved import is_report
from workers.contract.attachments import ExaminedBy, Links
from workers.contract.outcome import Outcome
from workers.contract.records import text_digest
from workers.formats.json_node import Node

_MARK_LENGTH = 8


@frozen(order=True)
class Repository:
    name: str = ""
    """A folder or a URL. It is empty for an input that does not say what it is about, and then nothing is marked."""

    @property
    def mark(self) -> str:
        return f"-{text_digest(self.name, _MARK_LENGTH)}" if self.name else ""

    @property
    def folder(self) -> str:
        return re.sub(r"^\w+://", "", self.name).strip("/")

    def path(self, file: str) -> str:
        return f"{self.folder}/{file}" if self.folder else file

    def own_path(self, path: str) -> str:
        return path.removeprefix(f"{self.folder}/")

    def marked(self, issue: Issue) -> Issue:
        if is_folded(issue):
            issue = evolve(issue, findings=tuple(evolve(each, ref=f"{each.ref}{self.mark}") for each in issue.findings))
        return evolve(_with_paths(issue, self.path), id=issue.id + self.mark)

    def unmarked(self, issue: Issue) -> Issue:
        return evolve(_with_paths(issue, self.own_path), id=issue.id.removesuffix(self.mark))


UNNAMED = Repository()


@frozen
class Part:
    """What a file of findings says of one repository."""

    repository: Repository
    document: Any
    is_marked: bool = False
    is_foreign: bool = False
    """Whether another tool named it, which uses a URL where we may use a folder."""

    def outcome(self, root: Path) -> Outcome:
        outcome = findings_of(self.document, root=root)
        if not self.is_marked:
            return outcome
        rename = self.repository.own_path
        findings = tuple(finding.with_paths(rename) for finding in outcome.findings)
        keys = {old.key: new.key for old, new in zip(outcome.findings, findings, strict=True)}
        links = Links(tuple((keys[one], keys[other]) for one, other in outcome.attached(Links).links))
        examined = {tool: list(map(rename, files)) for tool, files in outcome.attached(ExaminedBy).examined_by.items()}
        return evolve(outcome, findings=findings).attach(links, ExaminedBy(examined))

    def baseline(self) -> Baseline:
        baseline = baseline_of(self.document)
        return Baseline(issues=tuple(map(self.repository.unmarked, baseline.issues))) if self.is_marked else baseline


def parts_of(document: Any) -> list[Part]:
    """What is not readable is passed on whole, for the reader to refuse."""
    node = Node(document)
    if is_report(document):
        if node["repositories"] and node["issues"].is_array_of_objects:
            return list(_parts_of_merge(document))
        return [Part(Repository(node["target"].text), document)]
    if not node["runs"] or not node["runs"].is_array_of_objects:
        return [Part(UNNAMED, document)]
    runs = defaultdict(list)
    for run in node["runs"]:
        ours, url = run["properties"]["target"].text, run["versionControlProvenance"][0]["repositoryUri"].text
        # The first release named a batch's targets only here.
        released = re.fullmatch("orchestrate/(.+)/", run["automationDetails"]["id"].text)
        other = released[1] if released else url.rstrip("/").removesuffix(".git")
        runs[ours or other, not ours].append(run.value)
    return [
        Part(Repository(name), document | {"runs": own}, is_foreign=is_foreign)
        for (name, is_foreign), own in runs.items()
    ]


def _parts_of_merge(document: dict[str, Any]) -> Iterator[Part]:
    """Its coverage and its gaps stay with the issues that have no mark."""
    node = Node(document)
    by_mark = {each.mark: each for each in (Repository(name.text) for name in node["repositories"])}
    lists: dict[Repository, dict[str, list[Any]]] = {
        repository: {"issues": [], "vanished": []} for repository in (UNNAMED, *by_mark.values())
    }
    for key in ("issues", "vanished"):
        for entry in node[key]:
            lists[by_mark.get(entry["id"].text[-_MARK_LENGTH - 1 :], UNNAMED)][key].append(entry.value)
    yield Part(UNNAMED, document | lists.pop(UNNAMED))
    for repository, own in lists.items():
        yield Part(repository, {"verdict": None, **own}, is_marked=True)


def _with_paths(issue: Issue, rename: Callable[[str], str]) -> Issue:
    findings = tuple(finding.with_paths(rename) for finding in issue.findings)
    return evolve(issue, file=issue.file and rename(issue.file), findings=findings)
