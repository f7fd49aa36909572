"""From issues to decisions: a patch is written, checked, ruled on if no scanner can tell, and sent back once."""

from collections.abc import Mapping, Sequence

from attrs import define, frozen

from orchestrator.audit.scanners import scanners_for
from orchestrator.engine.plan import Step
from orchestrator.engine.scheduler import Engine
from orchestrator.engine.state import Stop
from orchestrator.fix.checks import Checker, CheckFailedError
from orchestrator.fix.edits import changes_from
from orchestrator.fix.notes import Decision, decision_topic
from orchestrator.fix.patch import Changes, PatchError, change_to, read, shown_diff, text_of
from orchestrator.fix.prompts import patch_request, ruling_request
from orchestrator.ledger.issue import Issue
from orchestrator.ledger.report_labels import is_imported
from orchestrator.reports.model import FixResult, FixStatus
from orchestrator.review.prompts import keys_by_id
from orchestrator.review.reviewer import Reviewer
from sandbox.base.text import one_line, some
from workers.agents.contract import Agent
from workers.citations.secrecy import secret_lines
from workers.contract.finding import Finding, Judgement, Severity
from workers.contract.job import Job
from workers.contract.outcome import Outcome, Status
from workers.contract.records import digest
from workers.supply.upgrades import NoUpgradeError, manifest_to_change, upgraded

_ROUNDS = 2
_REASON_CHARACTERS = 600


@frozen(kw_only=True)
class _Checked:
    passed: tuple[str, ...] = ()
    rejection: str = ""


@define(kw_only=True)
class _Case:
    issue: Issue
    gone: tuple[str, ...]
    """The ids under which a scan finds it today."""
    needs_ruling: bool
    reply: str = ""
    changes: Changes = ()
    passed: tuple[str, ...] = ()
    rejection: str = ""


@frozen
class Rounds:
    engine: Engine
    checker: Checker
    agent: Agent | None

    async def decide(self, issues: Sequence[Issue]) -> None:
        try:
            scanned = await self.checker.issues()
        except CheckFailedError as error:
            for issue in issues:
                self._record(issue, FixStatus.PENDING, str(error))
            return
        cases = []
        for case in filter(None, (self._open(issue, scanned) for issue in issues)):
            if manifest := manifest_to_change(case.issue.findings):
                await self._upgrade(case, manifest)
            else:
                cases.append(case)
        for number in range(1, _ROUNDS + 1):
            cases = await self._round(number, cases)
            for case in cases:
                self.engine.run.tell(f"Patch {number} for {case.issue.id} is rejected: {case.rejection}", lasting=False)
        for case in cases:
            self._record(case.issue, FixStatus.REJECTED, f"The second patch was rejected too: {case.rejection}")

    def _open(self, issue: Issue, scanned: Sequence[Issue]) -> _Case | None:
        """Nothing is paid for an issue that the code has lost since the audit."""
        wanted = set(map(_identity, issue.findings))
        twins = [each for each in scanned if each.id == issue.id or wanted & set(map(_identity, each.findings))]
        scanners = {scanner.name for scanner in scanners_for(self.checker.without_tests.settings)}
        others = set(issue.sources) - {source for twin in twins for source in twin.sources}
        if not twins and all(each.source in scanners and not is_imported(each) for each in issue.findings):
            self._record(issue, FixStatus.REJECTED, "A scan of the files as they are now does not find it; audit again")
            return None
        gone = tuple(twin.id for twin in twins if twin.is_open)
        return _Case(issue=issue, gone=gone, needs_ruling=bool(others) or not gone)

    async def _upgrade(self, case: _Case, manifest: str) -> None:
        """A lock file keeps the issue until the user refreshes it, which would run the package manager."""
        base, issue = self.checker.base, case.issue
        try:
            text = text_of(read(base, manifest))
            upgrade = upgraded(issue.findings, text)
            command = f"run `{upgrade.command}` in {upgrade.folder}" if upgrade.command else ""
            if upgrade.text == text:
                self._record(issue, FixStatus.REJECTED, f"No manifest names its version; {command}")
                return
            case.changes = (change_to(base, manifest, upgrade.text),)
            case.gone = case.gone if issue.file == manifest else ()
            # The installed version is the old one, so the tests would say nothing about the new.
            case.passed = await self.checker.without_tests.check(case.changes, case.gone)
        except (NoUpgradeError, PatchError) as error:
            self._record(issue, FixStatus.REJECTED, f"No upgrade was written: {error}")
        except CheckFailedError as error:
            self._record(issue, FixStatus.PENDING, str(error))
        else:
            is_proved = case.gone and not self.checker.settings.allow_local_test_execution
            steps = ["Apply it", command, "" if is_proved else "audit again with the new version installed"]
            detail = ", then ".join(filter(None, steps)) if any(steps[1:]) else ""
            self._accept(case, FixStatus.VERIFIED if is_proved else FixStatus.UNVERIFIED, detail)

    async def _round(self, number: int, cases: Sequence[_Case]) -> list[_Case]:
        """Returns those whose patch was rejected."""
        to_rule, rejected = [], []
        jobs = {case.issue.id: self._patch_job(f"patch{number}.{case.issue.id}", case) for case in cases}
        for case, outcome in await self._ask(f"patch{number}", cases, jobs):
            try:
                await self._check(case, outcome)
            except PatchError as error:
                case.rejection = str(error)
                rejected.append(case)
            except CheckFailedError as error:
                self._record(case.issue, FixStatus.PENDING, str(error))
            else:
                if case.needs_ruling:
                    to_rule.append(case)
                else:
                    self._accept(case)
        jobs = {case.issue.id: await self._ruling_job(f"ruling{number}.{case.issue.id}", case) for case in to_rule}
        for case, outcome in await self._ask(f"ruling{number}", to_rule, jobs):
            case.rejection = _objection(case.issue, outcome)
            if case.rejection:
                rejected.append(case)
            else:
                case.passed = ("another reviewer rules it resolved", *case.passed)
                self._accept(case)
        return rejected

    async def _ask(self, step: str, cases: Sequence[_Case], jobs: Mapping[str, Job]) -> list[tuple[_Case, Outcome]]:
        """The replies that have come. Those that a spent budget has paid for are still checked."""
        state = self.engine.run.state
        if not jobs or state.stop:
            return []
        await self.engine.execute([Step(id=step, plan=lambda _: list(jobs.values()))])
        outcomes = {result.job: result.outcome for result in state.finished(step)}
        replies = []
        for case in cases:
            outcome = outcomes.get(jobs[case.issue.id].id)
            if outcome and outcome.status is not Status.COMPLETED:
                self._record(case.issue, FixStatus.PENDING, f"the agent failed: {outcome.detail or outcome.reason}")
            elif outcome and state.stop is not Stop.WAITING:
                replies.append((case, outcome))
        return replies

    def _patch_job(self, job_id: str, case: _Case) -> Job:
        assert self.agent
        base, wants_test = self.checker.base, self.checker.settings.allow_local_test_execution
        request = patch_request(base, case.issue, wants_test=wants_test, rejected=case.reply, reason=case.rejection)
        reviewer = Reviewer(agent=self.agent, target=base, content_key=base.name)
        return reviewer.job(job_id, request, issues=keys_by_id([case.issue]))

    async def _ruling_job(self, job_id: str, case: _Case) -> Job:
        assert self.agent
        base = self.checker.base
        if not (tree := base.with_name(digest(base.name, case.changes))).exists():
            await self.checker.copy(case.changes, tree)
        reviewer = Reviewer(agent=self.agent, target=tree, content_key=tree.name)
        return reviewer.job(job_id, ruling_request(case.issue, self._diff(case)), issues=keys_by_id([case.issue]))

    async def _check(self, case: _Case, outcome: Outcome) -> None:
        """The result is journalled: tests are not run twice, and a resumed run asks again in the very same words."""
        run, base = self.engine.run, self.checker.base
        case.reply = next(iter(outcome.fixes.values()), "")
        if not case.reply:
            raise PatchError(f"the reply held no patch. {one_line(outcome.summary, _REASON_CHARACTERS)}".strip())
        case.changes = changes_from(case.reply, base)
        topic = f"checked.{digest(base.name, case.changes, case.gone)}"
        if (checked := run.state.note(topic, _Checked)) is None:
            try:
                checked = _Checked(passed=await self.checker.check(case.changes, case.gone, wants_test=True))
            except PatchError as error:
                checked = _Checked(rejection=str(error))
            run.note(topic, checked)
        if checked.rejection:
            raise PatchError(checked.rejection)
        case.passed = checked.passed

    def _diff(self, case: _Case) -> str:
        secrets = [(finding.file, line) for finding in case.issue.findings for line in secret_lines(finding)]
        return shown_diff(self.checker.base, case.changes, secrets)

    def _accept(self, case: _Case, status: FixStatus = FixStatus.VERIFIED, detail: str = "") -> None:
        result = FixResult(issue=case.issue.id, status=status, detail=detail, diff=self._diff(case), checks=case.passed)
        decision = Decision(result=result, changes=case.changes, tree=self.checker.base.name, gone=case.gone)
        self.engine.run.note(decision_topic(case.issue.id), decision)

    def _record(self, issue: Issue, status: FixStatus, detail: str) -> None:
        result = FixResult(issue=issue.id, status=status, detail=detail)
        self.engine.run.note(decision_topic(issue.id), Decision(result=result))


def _identity(finding: Finding) -> object:
    return finding.source, finding.claim_class, finding.file, finding.anchor or finding.line


def _objection(issue: Issue, outcome: Outcome) -> str:
    if brought := [finding.title for finding in outcome.findings if finding.severity > Severity.NOTE]:
        return f"another reviewer finds that it brings something new: {some(brought)}"
    if outcome.omitted:
        return f"the other reviewer did not read {some([omission.file for omission in outcome.omitted])}"
    if (ruling := outcome.rulings.get(issue.findings[0].key)) is None:
        return "the other reviewer gave no ruling"
    if ruling.ruling is Judgement.RESOLVED:
        return ""
    return f"another reviewer's ruling is `{ruling.ruling}`: {one_line(ruling.reason, _REASON_CHARACTERS)}"
