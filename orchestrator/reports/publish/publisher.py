"""Brings a pull request's comments into line with a report.

Each pass reads what is there and makes up the difference, so a pass that was cut off anywhere is simply run again.
"""

import contextlib
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from http import HTTPStatus

from attrs import define, field

from orchestrator.ledger.identity import naming_member, weakness_of
from orchestrator.ledger.issue import BaselineState, Issue
from orchestrator.reports import changes, wording
from orchestrator.reports.model import ReportData
from orchestrator.reports.publish import bodies, statements
from orchestrator.reports.publish.bodies import Marker
from orchestrator.reports.publish.client import ServerError, UnansweredError
from orchestrator.reports.publish.diff import Diff, Place, place_of, suggestion_for
from orchestrator.reports.publish.host import Comment, Draft, PullRequest
from sandbox.base.text import counted
from workers.contract.finding import Severity
from workers.contract.outcome import Status
from workers.contract.records import text_digest

_MOST_PASSES = 3
_SUMMARY = ""
"""Where the summary stands among the comments by issue id."""
_SHORT_COMMIT = 7

_Posted = dict[str, tuple[Comment, Marker]]


@define
class Publisher:
    pull: PullRequest
    report: ReportData
    commits: tuple[str, ...]
    """The report is current if the head is one of these. Empty if what it was made from is unknown."""
    category: str
    most_comments: int
    done: Counter[str] = field(factory=Counter, init=False)
    warnings: list[str] = field(factory=list, init=False)

    def publish(self) -> None:
        for attempt in range(1, _MOST_PASSES + 1):
            try:
                return self._pass()
            except UnansweredError:
                if attempt == _MOST_PASSES:
                    raise
                # A write that failed on its way back may take a moment to be listed.
                time.sleep(attempt)
        return None

    def _pass(self) -> None:
        head, prefix = self.pull.head(), self._prefix
        posted = self._posted()
        diff = {file.path.removeprefix(prefix): file for file in self.pull.files() if file.path.startswith(prefix)}
        is_ours = not self.commits or any(head.startswith(commit) for commit in self.commits)
        if not is_ours or self.pull.head() != head:
            self._overtaken(posted, head)
            return
        self._follow_renames(posted)
        unproved = self._update_threads(posted, diff, head)
        if drafts := list(self._drafts(posted, diff)):
            self.pull.post(drafts, head)
            before, posted = len(posted), self._posted()
            self.done["posted"] += len(posted) - before
        new = changes.new_issues(self.report)
        rest = [issue for issue in new if issue.id not in posted]
        remarks = [f"For commit {head[:_SHORT_COMMIT]}."]
        if on_lines := len(new) - len(rest):
            remarks.append(f"Commented on the changed lines, and not listed here: {counted(on_lines, 'issue')}.")
        if unproved:
            remarks.append(f"Left open, since this run cannot tell that they are fixed: {counted(unproved, 'thread')}.")
        self._summarise(posted, head, rest, [" ".join(remarks)])

    def _overtaken(self, posted: _Posted, head: str) -> None:
        """The threads are left to the run of the new head, and so is the summary once that run has written it."""
        ours = self.commits[0] if self.commits else head
        warning = f"The head has moved on from commit {ours[:_SHORT_COMMIT]}, which this report is for."
        self.warnings.append(f"{warning} No line was commented on; audit the new head and publish that.")
        if _SUMMARY not in posted or posted[_SUMMARY][1].subject != head:
            self._summarise(posted, ours, changes.new_issues(self.report), [warning])

    def _posted(self) -> _Posted:
        """Our comments, by issue. Where two jobs have posted at once, both keep the first and delete the second."""
        posted: _Posted = {}
        for comment in sorted(self.pull.own_comments(), key=lambda comment: (not comment.has_replies, comment.id)):
            marker = Marker.of(comment.body)
            if marker is None or marker.category != self.category:
                continue
            key = _SUMMARY if marker.kind == "summary" else marker.subject
            if key not in posted:
                posted[key] = comment, marker
            elif not comment.has_replies:
                with _unless_deleted():
                    self.pull.delete(comment)
        return posted

    def _follow_renames(self, posted: _Posted) -> None:
        """Hands a thread whose id has gone to the issue that differs from it only in the names of its variables."""
        known = {issue.id for issue in (*self.report.issues, *self.report.vanished)}
        orphans = defaultdict(list)
        for key, (_, marker) in posted.items():
            if marker.shape and key not in known:
                orphans["".join(marker.details[:1]), marker.weakness, marker.shape].append(key)
        for issue in changes.new_issues(self.report):
            if issue.id not in posted and (keys := orphans.get((issue.file or "-", _weakness(issue), _shape(issue)))):
                posted[issue.id] = posted.pop(keys.pop(0))

    def _update_threads(self, posted: _Posted, diff: Diff, head: str) -> int:
        """Returns how many stay open without their issue. A body is written last: it records that the rest is done."""
        issues = {issue.id: issue for issue in self.report.issues}
        unproved = 0
        for key, (comment, marker) in list(posted.items()):
            issue = issues.get(key)
            if key == _SUMMARY or (marker.kind == "closed" and not (issue and issue.is_open)):
                continue
            if issue and issue.is_open:
                if not self._refresh(comment, marker, issue, diff):
                    del posted[key]
            elif issue or self._is_gone(marker, diff):
                gone = f"no longer found at commit {head[:_SHORT_COMMIT]}."
                why = f"{issue.state}; {wording.closure(issue)}" if issue else gone
                self._set_resolved(comment, resolved=True)
                self._edit(comment, bodies.closed_body(marker, comment.body, why), "closed")
            else:
                unproved += 1
        return unproved

    def _refresh(self, comment: Comment, marker: Marker, issue: Issue, diff: Diff) -> bool:
        """False if the comment had to go. It cannot be moved, and a suggestion replaces the lines under it."""
        draft = self._with_suggestion(issue, diff, marker)
        if draft and marker.details[1:2] != self._marker(issue, diff, suggests=True).details[1:2]:
            fits = comment.lines == (draft.place.first.number, draft.place.last.number)
            if not fits and not comment.has_replies:
                with _unless_deleted():
                    self.pull.delete(comment)
                return False
            draft = draft if fits else None
        if marker.kind == "closed":
            self._set_resolved(comment, resolved=False)
        body = draft.body if draft else bodies.issue_body(self._marker(issue, diff, marker), issue)
        self._edit(comment, body, "updated")
        return True

    def _is_gone(self, marker: Marker, diff: Diff) -> bool:
        """Whether those who found the issue have looked at its file again, or the file has left the change.

        A flow may only have been lost sight of, so its statement must have gone too.
        """
        report = self.report
        for issue in report.vanished:
            if issue.id == marker.subject:
                return issue.baseline is BaselineState.RESOLVED
        file, sources = "".join(marker.details[:1]), marker.details[2:]
        if report.file not in (None, file):
            return False
        statuses = defaultdict(set)
        for job in report.jobs:
            statuses[job.source].add(job.status)
        if report.incomplete or not sources or any(statuses[source] != {Status.COMPLETED} for source in sources):
            return False
        if any(each.file == file and each.source in (None, *sources) for each in report.coverage.omitted):
            return False
        if marker.outline and statements.may_stand(
            marker.outline, marker.outline_file, diff, self._taken(marker, diff)
        ):
            return False
        return file in report.coverage.files or file not in diff

    def _taken(self, marker: Marker, diff: Diff) -> set[tuple[str, int]]:
        """The places of the flows of that weakness which are still reported."""
        flows = (each for each in self.report.issues if wording.trace(each) and _weakness(each) == marker.weakness)
        return {(self._path(place), place.last.number) for each in flows if (place := place_of(each, diff))}

    def _path(self, place: Place) -> str:
        return place.file.path.removeprefix(self._prefix)

    @cached_property
    def _prefix(self) -> str:
        return changes.path_prefix(self.report)

    def _drafts(self, posted: _Posted, diff: Diff) -> Iterator[Draft]:
        room = self.most_comments - sum(marker.kind == "open" for _, marker in posted.values())
        for issue in changes.new_issues(self.report):
            is_weighty = issue.severity > Severity.NOTE or self.report.fail_on is Severity.NOTE
            if room > 0 and is_weighty and issue.id not in posted and (place := place_of(issue, diff)):
                room -= 1
                draft = self._with_suggestion(issue, diff)
                yield draft or Draft(bodies.issue_body(self._marker(issue, diff), issue), place)

    def _with_suggestion(self, issue: Issue, diff: Diff, earlier: Marker | None = None) -> Draft | None:
        if not (suggestion := suggestion_for(issue, diff)):
            return None
        if not (block := bodies.suggestion_block(self.pull.suggestion_fence(suggestion.place), suggestion.lines)):
            return None
        marker = self._marker(issue, diff, earlier, suggests=True)
        return Draft(bodies.issue_body(marker, issue, block), suggestion.place)

    def _marker(self, issue: Issue, diff: Diff, earlier: Marker | None = None, *, suggests: bool = False) -> Marker:
        patch = text_digest(issue.patch.diff, 12) if issue.patch and suggests else "-"
        details = (issue.file or "-", patch, *issue.sources)
        marker = Marker(self.category, "open", issue.id, details, _weakness(issue), _shape(issue))
        if wording.trace(issue) and (place := place_of(issue, diff)):
            return marker._replace(outline=statements.outline_of(place.last), outline_file=self._path(place))
        return marker._replace(outline=earlier.outline, outline_file=earlier.outline_file) if earlier else marker

    def _summarise(self, posted: _Posted, commit: str, rest: list[Issue], remarks: list[str]) -> None:
        body = bodies.summary_body(Marker(self.category, "summary", commit), self.report, rest, remarks)
        self.done["in the summary"] = len(rest)
        if _SUMMARY in posted:
            if not _is_same(posted[_SUMMARY][0].body, body):
                self.pull.edit(posted[_SUMMARY][0], body)
        else:
            self.pull.post_summary(body)
            self._posted()

    def _edit(self, comment: Comment, body: str, deed: str) -> None:
        if not _is_same(comment.body, body):
            with _unless_deleted():
                self.pull.edit(comment, body)
                self.done[deed] += 1

    def _set_resolved(self, comment: Comment, *, resolved: bool) -> None:
        """A token that may comment may still not resolve. The comment's own text then has to say it."""
        try:
            self.pull.set_resolved(comment, resolved=resolved)
        except UnansweredError:
            raise
        except ServerError as error:
            self.warnings.append(f"Could not resolve or reopen a thread, so only its text was changed: {error}")


def _weakness(issue: Issue) -> str:
    return text_digest(weakness_of(naming_member(issue)), 8)


def _shape(issue: Issue) -> str:
    return naming_member(issue).shape or ""


def _is_same(stored: str, body: str) -> bool:
    return stored.replace("\r\n", "\n").strip() == body.strip()


@contextlib.contextmanager
def _unless_deleted() -> Iterator[None]:
    try:
        yield
    except ServerError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise
