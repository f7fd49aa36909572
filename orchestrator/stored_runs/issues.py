"""Finding the issues that a person names, by their ids or the beginnings of them."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path

from attrs import evolve, frozen

from orchestrator.engine.events import RunStarted
from orchestrator.engine.journal import read_events
from orchestrator.engine.store import RunFolder, Store
from orchestrator.ledger.folding import folded_id, places_of
from orchestrator.ledger.issue import Issue
from orchestrator.reports.report import Report
from orchestrator.stored_runs import kinds
from sandbox.base.errors import UsageError
from sandbox.base.text import some

SHORTEST_ID = 4
_RUNS_SEARCHED = 10
_KINDS = ("audit", "panel", "batch")


class UnknownIssueError(UsageError):
    pass


@frozen(kw_only=True)
class Listing:
    """A report, and the folder that its paths are relative to."""

    report: Report
    root: Path

    @property
    def places(self) -> list[Issue]:
        """Its issues, with the folded ones taken apart."""
        return [place for issue in self.report.issues for place in places_of(issue)]

    def named(self, names: Sequence[str]) -> list[Issue]:
        known = _folds(self.places) | {issue.id: issue for issue in (*self.places, *self.report.issues)}
        ids = (full_id(name, list(known), self.report.run_id) for name in names)
        return [known[issue_id] for issue_id in dict.fromkeys(ids)]


@frozen(kw_only=True)
class RunListing(Listing):
    run: RunFolder


def full_id(name: str, ids: Sequence[str], where: str) -> str:
    wanted = name.strip().lower()
    if len(wanted) < SHORTEST_ID:
        raise UsageError(f"{name!r} is too short for an issue's id; give at least {SHORTEST_ID} characters of it")
    matches = [each for each in ids if each == wanted] or [each for each in ids if each.startswith(wanted)]
    if len(matches) > 1:
        raise UsageError(f"{name!r} begins the ids of several issues: {some(matches, 5)}; give more of it")
    if not matches:
        raise UnknownIssueError(f"{where} has no issue {name!r:.80}; check the id, or name another run with --run")
    return matches[0]


def find_issues(store: Store, names: Sequence[str], run_id: str | None = None) -> tuple[RunListing, list[Issue]]:
    """In the newest run that has them all. If none has, the error is about the first that was searched."""
    unknown = []
    for batch, listings in groupby(_listings(store, run_id), key=lambda each: each.run.batch or each.run):
        found = []
        for listing in listings:
            try:
                found.append((listing, listing.named(names)))
            except UnknownIssueError as error:
                unknown.append(error)
        # The same fault has the same id in every repository.
        if found[1:]:
            runs = some([f"--run {each.run.run_id} for {each.report.target}" for each, _ in found], 5)
            raise UsageError(f"several targets of {batch.run_id} have such an issue; choose one: {runs}")
        if found:
            return found[0]
    raise unknown[0]


def listing_for(store: Store, names: Sequence[str], run_id: str | None = None) -> RunListing:
    """The run that has these issues. With no names, or those of issues that are gone, the latest."""
    if names:
        with contextlib.suppress(UnknownIssueError):
            return find_issues(store, names, run_id)[0]
    return latest_listing(store, run_id)


def latest_listing(store: Store, run_id: str | None = None) -> RunListing:
    listing = next(_listings(store, run_id))
    if (batch := listing.run.batch) and not (run_id and listing.run == store.find(run_id)):
        raise UsageError(f"{batch.run_id} is a batch; name one of its targets, as in --run {listing.run.run_id}")
    return listing


def _listings(store: Store, run_id: str | None) -> Iterator[RunListing]:
    """At least one."""
    found = False
    for run in [store.find(run_id)] if run_id else _likely_runs(store):
        report = kinds.report_of(run)
        parts = (run.part(number) for number in range(1, len(report.targets) + 1))
        for part in (each for each in parts if each.path.is_dir()) if report.kind == "batch" else [run]:
            own = report if part is run else kinds.report_of(part)
            found = True
            yield RunListing(run=part, report=own, root=Path(own.target or ""))
    if not found:
        raise UnknownIssueError(f"there is no audit or panel in {store.root}; start one with `orchestrate run`")


def _likely_runs(store: Store) -> list[RunFolder]:
    """Those of the repository that the person is working in, and then the latest of any."""
    here = Path.cwd()
    started = [(run, start) for run in store.runs() if (start := _start_of(run)) and start.kind in _KINDS]
    near = (run for run, start in started if here.is_relative_to(start.target) or here in Path(start.target).parents)
    return list(dict.fromkeys([*islice(near, _RUNS_SEARCHED), *(run for run, _ in started[:1])]))


def _start_of(run: RunFolder) -> RunStarted | None:
    with contextlib.suppress(OSError):
        if isinstance(first := next(read_events(run.journal), None), RunStarted):
            return first
    return None


def _folds(places: Sequence[Issue]) -> dict[str, Issue]:
    """Closed places are not folded, but the id under which they were closed must still name them."""
    groups = defaultdict(list)
    for place in places:
        if name := folded_id(place):
            groups[name].append(place)
    return {
        name: evolve(
            own[0], id=name, findings=tuple(evolve(each, ref=place.id) for place in own for each in place.findings)
        )
        for name, own in groups.items()
    }
