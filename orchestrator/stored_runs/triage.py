"""Records what a person decides about issues, as `[[suppress]]` entries in the repository's own file."""

import contextlib
import fcntl
import os
import re
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from attrs import evolve, field, frozen

from orchestrator.engine.run import Run, hold_run
from orchestrator.ledger.folding import is_folded, places_of
from orchestrator.ledger.identity import fingerprint, naming_member
from orchestrator.ledger.issue import Issue
from orchestrator.ledger.suppressions import Decision, Suppression
from orchestrator.ledger.twins import shape_of
from orchestrator.reports import wording
from orchestrator.runs.notes import SETTINGS, settings_of
from orchestrator.settings.editing import Changes, Entry, with_entries
from orchestrator.settings.files import MAX_FILE_BYTES, PYPROJECT, from_target_file, from_user_file
from orchestrator.settings.layers import TARGET_FILES
from orchestrator.settings.parsing import Layer
from orchestrator.stored_runs.issues import Listing, RunListing, full_id
from sandbox.base.errors import UsageError
from sandbox.base.files import exists, is_folder, read_regular, read_within, real_path, write_atomically
from sandbox.base.text import decode, one_line, with_unix_line_ends
from workers.contract.finding import Severity

OPEN = "open"
"""Not a decision, but the taking back of one."""
DAYS_FOR_LATER = 30
_TITLE_CHARACTERS = 160
_NOT_PLAIN_IN_A_PATTERN = re.compile(r"[][*\\]|\s$|[\x00-\x1f\ud800-\udfff]")


def today() -> date:
    return datetime.now(UTC).date()


def still_to_come(day: date | None) -> date | None:
    if day and day < today():
        raise UsageError(f"{day} has passed, so the decision would not hold; give a later day")
    return day


@frozen(kw_only=True)
class Choice:
    decision: Decision
    reason: str
    owner: str | None = None
    ticket: str | None = None
    until: date | None = field(default=None, converter=still_to_come)

    def __attrs_post_init__(self) -> None:
        if not self.reason.strip():
            raise UsageError("a decision needs a reason, which the team and later reviewers will read; give --reason")

    @property
    def expires(self) -> date | None:
        """What is put off must come back."""
        return self.until or (today() + timedelta(DAYS_FOR_LATER) if self.decision is Decision.LATER else None)


@frozen
class Triage:
    listing: Listing
    config: Path | None = None
    """A file of the user's own, to write to instead of the repository's."""

    @property
    def file(self) -> Path:
        if self.config:
            return self.config
        root = self.listing.root
        if not (root.is_absolute() and is_folder(root)):
            raise UsageError(f"the target {root} is no folder on this machine; audit a checkout, or give --config")
        first, pyproject = (root / name for name in TARGET_FILES)
        if not exists(first) and _pyproject_has_settings(root):
            first = pyproject
        # The repository is untrusted, and a link of its making must not choose what is overwritten.
        if not (real_path(first).is_relative_to(real_path(root)) and real_path(first).suffix == ".toml"):
            raise UsageError(f"{first} is a link to {real_path(first)}; if you mean that file, name it with --config")
        return first

    def entries(self) -> tuple[Suppression, ...]:
        """As the file has them now, which may differ from when the run began."""
        if not exists(file := self.file):
            return ()
        layer = from_user_file(file) if self.config else _layer(file.name, _read(file))
        return tuple((layer or {}).get("suppress", ()))

    def undecided(self) -> list[Issue]:
        """The open issues, worst first, without those that the file has closed since."""
        live = [entry for entry in self.entries() if entry.holds_on(today())]

        def is_decided(place: Issue) -> bool:
            return all(any(entry.matches(each, place) for entry in live) for each in place.findings)

        still_open = (issue for issue in wording.worst_first(self.listing.report.listed) if issue.is_open)
        return [each for each in still_open if not self.can_close(each) or not all(map(is_decided, places_of(each)))]

    def can_close(self, issue: Issue) -> bool:
        return bool(self.config) or issue.severity is not Severity.UGLY

    def decide(self, issues: Sequence[Issue], choice: Choice) -> None:
        """For all of them, or for none."""
        for issue in issues:
            if not self.can_close(issue):
                raise UsageError(
                    f"{issue.id} is UGLY, which no entry in the repository's own file can silence; fix it, "
                    "or record the decision in a file of your own with --config"
                )
        self._change({issue.id: self._entry(issue, choice) for issue in issues})

    def reopen(self, names: Sequence[str]) -> list[str]:
        """Remove the entries with these ids, whether or not their issues still exist. Returns the whole ids."""
        written = {entry.id for entry in self.entries() if entry.id}
        places = {place.id: place for place in self.listing.places}
        known = sorted({*written, *places, *(issue.id for issue in self.listing.report.issues)})
        ids = list(dict.fromkeys(full_id(name, known, self.listing.report.run_id) for name in names))
        for issue_id in (each for each in ids if each not in written):
            if (place := places.get(issue_id)) and not place.is_open:
                raise UsageError(
                    f"{self.file} has no entry with the id {issue_id}, which is {place.state} otherwise: "
                    f"{wording.closure(place)}; change that, or run again if you have"
                )
        if removed := [each for each in ids if each in written]:
            self._change(dict.fromkeys(removed))
        return ids

    def account(self, issues: Sequence[Issue], choice: Choice) -> Iterator[str]:
        """What was decided, in lines for the person who asked."""
        until = f" until {choice.expires}" if choice.expires else ""
        for issue in issues:
            where = "every place, also those to come" if is_folded(issue) else wording.place(issue)
            yield f"{issue.id} {choice.decision}{until}: {one_line(issue.title, _TITLE_CHARACTERS)} ({where or '-'})"
        yield f"Saved in {self.file}. {self.when_it_counts()}"

    def when_it_counts(self) -> str:
        if not isinstance(self.listing, RunListing):
            return "It counts from the next run."
        settings = settings_of(self.listing.run.load())
        if self.config:
            return f"It counts in runs that are given --config {self.config}."
        if settings.no_target_config:
            return "That run had --no-target-config; it counts in runs without that."
        if settings.trusted_ref or self.listing.report.kind == "panel":
            return "A change cannot excuse itself, so in the review of a change it counts once the base has it."
        return "Commit the file to share it."

    def _entry(self, issue: Issue, choice: Choice) -> Entry:
        """An owner or a ticket of an earlier decision stays, unless another is given."""
        people = {"owner": choice.owner, "ticket": choice.ticket}
        return {
            "id": issue.id,
            "title": one_line(issue.title, _TITLE_CHARACTERS),
            **({} if is_folded(issue) else self._whereabouts(issue)),
            "as": str(choice.decision),
            "reason": choice.reason.strip(),
            **{key: text.strip() or None for key, text in people.items() if text is not None},
            "expires": choice.expires,
        }

    def _whereabouts(self, issue: Issue) -> Entry:
        others = [place for place in self.listing.places if place.id != issue.id]
        own, shape = fingerprint(naming_member(issue)), shape_of(issue)
        keys = {"at": one_line(wording.place(issue), _TITLE_CHARACTERS) or None}
        # Twins are numbered by place, so fixing one would hand its id to the next. A `path` prevents that, but would
        # not follow a renamed file, so it is written only where it is needed.
        has_twins = any(each.file != issue.file and fingerprint(naming_member(each)) == own for each in others)
        may_lack_twins = self.listing.report.file or self.listing.report.kind != "audit"
        if issue.file and (has_twins or may_lack_twins):
            keys["path"] = "/" + _NOT_PLAIN_IN_A_PATTERN.sub("?", issue.file)
        keys["shape"] = None if any(shape_of(each) == shape for each in others if each.file == issue.file) else shape
        keys["value_hash"] = naming_member(issue).value_hash
        return keys

    def _change(self, changes: Changes) -> None:
        file = self.file
        try:
            with _turn(file.parent), self._held_run() as run:
                before, content = self.entries(), self._rewritten(file, changes)
                if run:
                    # First, so that after a kill the report never closes an issue for an entry that has gone.
                    self._tell(run, before, (), [name for name, entry in changes.items() if entry is None])
                if is_spent := not content.strip() and self._can_go(file):
                    file.unlink()
                else:
                    write_atomically(real_path(file), content)
                if run:
                    self._tell(run, before, self.entries(), changes)
                    # A run that waits for tasks notices an edit by its being newer than the journal.
                    (file.parent if is_spent else file).touch()
        except OSError as error:
            raise UsageError(f"cannot write {file}: {error.strerror}; check the folder and its permissions") from error

    def _can_go(self, file: Path) -> bool:
        """Even when empty, a file is needed if --config or a link names it, or if it overrides pyproject.toml."""
        if self.config or file.is_symlink():
            return False
        try:
            return file.name != PYPROJECT and not _pyproject_has_settings(file.parent)
        except UsageError:
            return False

    def _rewritten(self, file: Path, changes: Changes) -> bytes:
        text = decode(_read(file)) if exists(file) else ""
        try:
            edited = with_entries(with_unix_line_ends(text), file.name, changes)
            content = (edited.replace("\n", "\r\n") if "\r\n" in text else edited).encode()
        except UnicodeEncodeError as error:
            raise UsageError("the decision holds bytes that are not text; check the terminal's encoding") from error
        except ValueError as error:
            raise UsageError(
                f"cannot edit {file} as it is laid out ({error}); give our settings a table with a [header]"
            ) from error
        if len(content) > MAX_FILE_BYTES:
            raise UsageError(f"{file} would grow too large to be read; replace some entries with one by rule or path")
        if not self.config:
            _layer(file.name, content)
        return content

    def _held_run(self) -> contextlib.AbstractContextManager[Run | None]:
        """Refuses a run that is under way, for which the edit would be a change of the code under audit."""
        return hold_run(self.listing.run) if isinstance(self.listing, RunListing) else contextlib.nullcontext()

    def _tell(self, run: Run, before: Sequence[Suppression], now: Sequence[Suppression], ids: Collection[str]) -> None:
        """Have the stored report show the decision, unless the run distrusts the file that it is in."""
        settings = settings_of(run.state)
        is_counted = self.config or not (settings.trusted_ref or settings.no_target_config)
        if is_counted and run.state.start.kind == "audit" and not run.folder.batch:
            origins = {entry.origin for entry in (*before, *now)}
            kept = (entry for entry in settings.suppress if not (entry.id in ids and entry.origin in origins))
            run.note(SETTINGS, evolve(settings, suppress=(*kept, *(entry for entry in now if entry.id in ids))))


def _pyproject_has_settings(root: Path) -> bool:
    try:
        return bool(_layer(PYPROJECT, read_within(root, PYPROJECT, MAX_FILE_BYTES)))
    except OSError:
        return False


def _layer(name: str, content: bytes) -> Layer | None:
    try:
        return from_target_file(name, content)
    except UsageError as error:
        # Without the advice to ignore the file, which is no way out here.
        raise UsageError(str(error.__cause__ or error)) from error


def _read(file: Path) -> bytes:
    try:
        return read_regular(file, MAX_FILE_BYTES)
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}; check the file") from error


@contextlib.contextmanager
def _turn(folder: Path) -> Iterator[None]:
    """Commands that run at once must not overwrite each other's entries."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
