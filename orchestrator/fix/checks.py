"""The checks that need no model. Each is an audit of a throwaway copy, of which only the cached results remain."""

import contextlib
import shutil
import tempfile
from collections.abc import AsyncIterator, Collection, Sequence
from pathlib import Path

import anyio.from_thread
import anyio.to_thread
from attrs import evolve, frozen

from orchestrator.audit import attempt as audit
from orchestrator.audit.report import audit_report
from orchestrator.audit.scope import SCOPE, Scope
from orchestrator.engine.run import create_run, hold_run
from orchestrator.engine.store import Store
from orchestrator.fix import guards
from orchestrator.fix.patch import Changes, PatchError
from orchestrator.ledger.folding import places_of
from orchestrator.ledger.issue import BaselineState, Issue
from orchestrator.reports import wording
from orchestrator.reports.report import Report
from orchestrator.runs.session import Session
from orchestrator.settings.table import Settings
from orchestrator.target.inventory import take_inventory
from sandbox.base.errors import UsageError
from sandbox.base.text import one_line, some
from sandbox.tree_copy import copy_tree
from workers.contract.finding import Severity
from workers.contract.outcome import OmissionReason, Reason, Status
from workers.contract.paths import is_test_or_example
from workers.execution.shared_suite import ACCEPTANCE, GATE, QA

_SUITES = (GATE, QA, ACCEPTANCE)
_EVIDENCE_CHARACTERS = 600


class CheckFailedError(Exception):
    """A check could not be made, which is no fault of the patch."""


@frozen(kw_only=True)
class Checker:
    session: Session
    settings: Settings
    root: Path
    """The user's folder."""
    base: Path
    """A copy of it, named after its content. It is what agents read, and what patched copies are compared with."""

    @property
    def without_tests(self) -> "Checker":
        return evolve(self, settings=evolve(self.settings, allow_local_test_execution=False))

    async def issues(self) -> list[Issue]:
        """What the scanners find before any patch."""
        return _places(_whole(await self._audit(self.base, Scope(), self.settings)).issues)

    async def check(self, changes: Changes, gone: Collection[str], *, wants_test: bool = False) -> tuple[str, ...]:
        """Returns the checks passed, in words. The issues with the ids `gone` must be proved fixed."""
        guards.check(self.base, changes)
        async with self.patched(changes) as tree:
            report = await self._audit(tree, Scope(base_folder=str(self.base)), self.settings)
            _require_read(report, changes)
            _require_gone(_whole(report), gone)
            new = (each for each in report.issues if each.is_open and each.baseline is BaselineState.NEW)
            if serious := [_described(issue) for issue in new if issue.severity > Severity.NOTE]:
                raise PatchError(f"it brings something new: {some(serious)}")
            unread = sorted({each.file for each in report.coverage.unread} & {change.path for change in changes})
            limit = f" (no scanner has rules for {some(unread)})" if unread else ""
            passed = [*(["gone on a new scan"] if gone else []), f"nothing new above NOTE{limit}", *guards.PASSED]
            if self.settings.allow_local_test_execution:
                if failures := await self._test_failures(tree):
                    raise PatchError(f"the tests fail with it: {some(list(failures.values()))}")
                passed += ["the tests pass", *(await self._regression_test(changes) if wants_test else ())]
        return tuple(passed)

    @contextlib.asynccontextmanager
    async def patched(self, changes: Changes) -> AsyncIterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.session.pool.scratch.root) as parent:
            yield await self.copy(changes, Path(parent) / self.root.name)

    async def copy(self, changes: Changes, tree: Path) -> Path:
        await _copy(self.base, tree)
        for change in changes:
            content = change.contents(tree)[1]
            (tree / change.path).parent.mkdir(parents=True, exist_ok=True)
            (tree / change.path).write_bytes(content)
        return tree

    async def _regression_test(self, changes: Changes) -> Sequence[str]:
        tests = tuple(change for change in changes if is_test_or_example(change.path))
        if not tests or tests == changes:
            return ()
        async with self.patched(tests) as tree:
            failures = await self._test_failures(tree)
        if not failures or not failures.keys() - (await self._test_failures(self.base)).keys():
            raise PatchError(f"its test in {tests[0].path} passes without the fix too, so it proves nothing")
        return ["its regression test fails before and passes after"]

    async def _test_failures(self, tree: Path) -> dict[str, str]:
        """By title. A suite that cannot start has failed, unless its runner is missing."""
        settings = evolve(self.settings, only=tuple(map(str, _SUITES)), skip=())
        report = await self._audit(tree, Scope(copy_of=str(self.root)), settings, with_tests=True)
        suites = [phase for phase in report.phases if phase.ordinal in _SUITES]
        broken = [phase for phase in suites if phase.status is Status.FAILED]
        has_run = broken or any(phase.status in (Status.COMPLETED, Status.DEGRADED) for phase in suites)
        if not has_run or any(phase.reason == Reason.TOOL_ABSENT for phase in broken):
            raise CheckFailedError(f"the tests cannot run: {(broken or suites)[0].detail}")
        failed = {issue.title: _described(issue) for issue in report.issues if issue.severity > Severity.NOTE}
        return failed or {phase.detail: phase.detail for phase in broken}

    async def _audit(self, tree: Path, scope: Scope, settings: Settings, *, with_tests: bool = False) -> Report:
        # The fix's own time budget encloses this.
        free = evolve(settings, agent=None, semantic_dedup=False, time_budget=None, keep_going=True)
        settings = evolve(free, allow_local_test_execution=with_tests)
        session = evolve(self.session, extensions=evolve(self.session.extensions, agent=None, outputs=()))
        store = Store(session.pool.scratch.root / "checks")
        store.prepare()
        notes = {**audit.opening_notes(tree, settings, session.extensions), SCOPE: scope}
        with hold_run(create_run(store, kind="audit", target=str(tree), notes=notes)) as run:
            await audit.advance(session, run)
            return audit_report(run.folder, run.state)


async def open_checker(session: Session, settings: Settings, root: Path) -> Checker:
    """Both sides of a comparison are copies, so that nothing seems fixed only because a copy lacks git's history."""
    parent = Path(tempfile.mkdtemp(dir=session.pool.scratch.root))
    await _copy(root, draft := parent / "draft")
    inventory = await take_inventory(draft, session.pool, memo_folder=parent)
    base = Path(shutil.move(draft, parent / inventory.target.digest))
    return Checker(session=session, settings=settings, root=root, base=base)


async def _copy(original: Path, copy: Path) -> None:
    if failed := await anyio.to_thread.run_sync(copy_tree, original, copy, anyio.from_thread.check_cancelled):
        raise UsageError(f"cannot copy {some(failed)} of the target; check its permissions and the free space")


def _whole(report: Report) -> Report:
    if undone := [phase for phase in report.phases if phase.status in (Status.FAILED, Status.PENDING)]:
        raise CheckFailedError(f"phase {undone[0].ordinal} {undone[0].skill} failed: {undone[0].detail}")
    return report


def _require_read(report: Report, changes: Changes) -> None:
    """Breaking a file, or moving the fault to one that is out of scope, silences a scanner too."""
    for omission in report.coverage.omitted:
        for path in (change.path for change in changes):
            is_harmless = omission.reason is OmissionReason.EXCLUDED and is_test_or_example(path)
            if f"{path}/".startswith(f"{omission.file.rstrip('/')}/") and not is_harmless:
                why = ": ".join(filter(None, (omission.reason, omission.detail)))
                raise PatchError(f"the scanners do not read all of {path} as it leaves it ({why})")


def _require_gone(report: Report, ids: Collection[str]) -> None:
    left = {issue.id: issue for issue in _places(report.issues)}
    resolved = {issue.id for issue in report.vanished if issue.baseline is BaselineState.RESOLVED}
    for issue_id in sorted(set(ids) - resolved):
        if issue_id in left:
            raise PatchError(f"a new scan still finds the issue: {_described(left[issue_id])}")
        raise PatchError("a new scan cannot prove that the issue is gone: the dangerous call remains, or was not read")


def _places(issues: Sequence[Issue]) -> list[Issue]:
    return [place for issue in issues for place in places_of(issue)]


def _described(issue: Issue) -> str:
    evidence = one_line(issue.findings[0].evidence or "", _EVIDENCE_CHARACTERS)
    return f"{wording.place(issue)} {issue.title}" + (f" ({evidence})" if evidence else "")
