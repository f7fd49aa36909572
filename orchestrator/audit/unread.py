"""Which source an audit analysed or reviewed, which it left unread, and when that makes the audit INCOMPLETE."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from orchestrator.audit.phase_results import UNFINISHED, Assignments, Part
from orchestrator.audit.selection import selected_ordinals
from orchestrator.audit.step_ids import UNITS
from orchestrator.audit.target_summary import TargetSummary
from orchestrator.reports.model import NO_CODE_RULES, NOT_SCANNED, Coverage, LanguageCoverage, UnreadFile
from orchestrator.reports.scope import describe_unread
from orchestrator.review.unreviewed import opened_nothing
from orchestrator.settings.table import Settings
from orchestrator.target.inventory import SourceFile
from sandbox.base.text import counted, some
from skills_index.catalogue import PHASES, SWEEP, PhaseRole, Plane, ordinals_with
from workers.contract.attachments import FilesRead
from workers.contract.languages import language_of
from workers.contract.outcome import Omission, OmissionReason, Outcome, Reason, Status
from workers.patterns.foreign import is_third_party
from workers.scanners.contract import CODE_PHASES

_SWITCHED_OFF = (Reason.MODEL_PLANE_UNAVAILABLE, Reason.LICENSE_NOT_CONFIRMED)
_ANSWERED = (Status.COMPLETED, Status.DEGRADED)
_GAVE_UP = (OmissionReason.TOO_LARGE, OmissionReason.OVER_LIMIT)
_RELEASED_ANALYSERS = ("python-summaries", "ruff", "ast-grep", "bandit", "shellcheck", "semgrep", "codeql")

Parts = Mapping[int, Sequence[Part]]
_Analysers = Mapping[str, Sequence[str]]


class SourceAccount:
    """Every source file is somebody else's, or was analysed by a scanner or reviewed by a model, or is unread."""

    def __init__(self, parts: Parts, target: TargetSummary, omitted: Sequence[Omission]) -> None:
        source, analysers = _source_and_analysers(parts, target)
        self._analysed = _analysed(parts, source, analysers)
        self._gaps = _gaps_by_file(omitted, analysers)
        self._knows_lines = target.source is not None
        self._is_scanned = _is_scanned(parts)
        known = {omission.file for omission in omitted if omission.reason is OmissionReason.VENDORED}
        known |= {each.file for each in omitted if each.reason is OmissionReason.GENERATED} - self._analysed
        copied = {file.path for file in source if is_third_party(file.path)} - known
        self._own = [file for file in source if file.path not in known and file.path not in copied]
        self._reviewed = _reviewed(parts, {file.path for file in source} - {each.file for each in target.omitted})
        self.vendored = [
            Omission(file=path, reason=OmissionReason.VENDORED, detail="in a folder of third-party code")
            for path in copied - self._analysed
        ]
        """The third-party source that no scanner has listed."""

    def unread(self) -> tuple[UnreadFile, ...]:
        otherwise = NO_CODE_RULES if self._is_scanned else NOT_SCANNED
        return tuple(
            UnreadFile(file=path, reason=self._gaps.get(path, otherwise), language=language, lines=lines)
            for path, language, lines in self._own
            if not self._is_read(path) and (lines or not self._knows_lines)
        )

    def languages(self) -> tuple[LanguageCoverage, ...]:
        by_language = defaultdict(list)
        for file in self._own:
            by_language[file.language].append(file)
        rows = (
            LanguageCoverage(
                language=language,
                files=len(files),
                lines=sum(file.lines for file in files),
                analysed_lines=sum(file.lines for file in files if file.path in self._analysed),
                reviewed_lines=sum(file.lines for file in files if file.path in self._reviewed),
            )
            for language, files in by_language.items()
        )
        return tuple(sorted(rows, key=lambda row: (-row.lines, row.language)))

    def _is_read(self, path: str) -> bool:
        return path in self._analysed or path in self._reviewed


def unread_gaps(coverage: Coverage, parts: Parts, settings: Settings) -> Iterator[str]:
    """A phase that is unfinished has a line of its own, and may yet read the rest."""
    phases = _phases_that_read_code(parts, settings)
    if not phases and _all_need_a_model(parts, settings):
        yield "Every selected phase needs a model, so nothing was looked at; give one (--agent claude) or select more."
    if not phases or any(part.outcome.status in UNFINISHED for ordinal in phases for part in parts[ordinal]):
        return
    if settings.sweep_only and any(part.source == UNITS for part in parts[SWEEP.ordinal]):
        return
    unread, total = sum(file.lines for file in coverage.unread), coverage.source_lines
    unit = "source line" if total else "source file"
    if not total:
        unread, total = len(coverage.unread), sum(row.files for row in coverage.languages)
    # Searches are not recorded, so a reviewer that chooses its own files may have seen more than it opened.
    chose = not _has_units(parts) and any(
        role is PhaseRole.CODE_REVIEW and not opened_nothing(outcome) for role, outcome in _reviews(parts)
    )
    is_most = unread * 2 > total and not chose
    if is_most or (settings.strict and coverage.unread):
        share = f"{unread:,} of {counted(total, unit)}"
        yield (
            f"{'' if is_most else '--strict: '}{share} not analysed: {_by_cause(coverage.unread)}. Have a model "
            "review the code (--agent claude), add a scanner (`orchestrate tools`, or a [[tool]]), leave files out "
            "(--exclude), or ask for less (--only 23 looks for secrets alone)."
        )


def unreviewed_gaps(coverage: Coverage, parts: Parts) -> Iterator[str]:
    unreviewed = {omission for omission in coverage.omitted if omission.reason is OmissionReason.UNREVIEWED}
    left = sorted({omission.file for omission in unreviewed - _beyond_scanners(parts)})
    if left:
        can_resume = any(part.outcome.status in UNFINISHED for part in parts[SWEEP.ordinal])
        fix = "" if can_resume else " Run again to ask for those reviews alone, or leave the files out with --exclude."
        yield f"{counted(len(left), 'file')} went unreviewed: {some(left)}.{fix}"
    # One review of a subject may rightly find by a search that there is nothing to open, but not every one of them.
    reviews = [(role, outcome) for role, outcome in _reviews(parts) if outcome.status in _ANSWERED]
    own_choice = [outcome for role, outcome in reviews if role not in (PhaseRole.REMEDIATION, PhaseRole.JUDGE)]
    was_shown_code = _has_units(parts) or any(role is PhaseRole.DIFF_REVIEW for role, _ in reviews)
    if own_choice and not was_shown_code and all(map(opened_nothing, own_choice)):
        yield (
            "No reviewer opened a file. Check that the agent can read the target and run again with --no-cache, "
            f"or add phase {SWEEP.ordinal}, which shows it all the source."
        )


def _beyond_scanners(parts: Parts) -> set[Omission]:
    """Such as a version range, which no second run would check. These count only with --strict.

    Old versions that --history could not read always count, as a shallow clone does.
    """
    return {
        omission
        for phase in PHASES
        for source, outcome in parts[phase.ordinal]
        if phase.plane is not Plane.MODEL and source != "history"
        for omission in outcome.omitted
    }


def _all_need_a_model(parts: Parts, settings: Settings) -> bool:
    reasons = {part.outcome.reason for ordinal in selected_ordinals(settings) for part in parts[ordinal]}
    return reasons - {Reason.SIGNAL_ABSENT} == {Reason.MODEL_PLANE_UNAVAILABLE}


def _by_cause(unread: Iterable[UnreadFile]) -> str:
    lines: dict[str, Counter[str]] = defaultdict(Counter)
    for file in unread:
        lines[file.reason][file.language] += file.lines
    return "; ".join(
        some([f"{counted(count, 'line')} of {name}" if count else name for name, count in counts.most_common()], 4)
        + f" ({describe_unread(reason)})"
        for reason, counts in lines.items()
    )


def _phases_that_read_code(parts: Parts, settings: Settings) -> list[int]:
    """One that is switched off counts only if it was asked for, so that `--skip 21` is a way to ask for less."""

    def counts(outcomes: Sequence[Outcome]) -> bool:
        if not any(outcome.reason in _SWITCHED_OFF for outcome in outcomes):
            return True
        # The user's own tool may have been what was asked for.
        return bool(settings.only) and not any(outcome.status is Status.COMPLETED for outcome in outcomes)

    return [
        ordinal
        for ordinal in selected_ordinals(settings) & {*CODE_PHASES, *ordinals_with(PhaseRole.CODE_REVIEW)}
        if counts([part.outcome for part in parts[ordinal]])
    ]


def _source_and_analysers(parts: Parts, target: TargetSummary) -> tuple[Sequence[SourceFile], _Analysers]:
    """The first release journalled neither, so the files of its runs are known by name only, and have no lines."""
    if target.source is not None:
        return target.source, target.analysers
    paths = sorted({path for own in parts.values() for part in own for path in part.outcome.examined})
    source = [SourceFile(path, language, 0) for path in paths if (language := language_of(path))]
    return source, dict.fromkeys(_RELEASED_ANALYSERS, sorted({file.language for file in source}))


def _analysed(parts: Parts, source: Sequence[SourceFile], analysers: _Analysers) -> set[str]:
    """One scanner that parses a file is enough, as with Python 2. One that gave up on its size leaves a real gap."""
    languages = {file.path: file.language for file in source}
    analysed, given_up = set[str](), set[str]()
    for scanner, outcome in (part for own in parts.values() for part in own):
        if known := analysers.get(scanner):
            analysed.update(path for path in _read_whole(outcome) if languages.get(path) in known)
            too_much = (omission.file for omission in outcome.omitted if omission.reason in _GAVE_UP)
            given_up.update(path for path in too_much if languages.get(path) in known)
    return analysed - given_up


def _reviewed(parts: Parts, readable: set[str]) -> set[str]:
    """What the sweep showed, and what reviewers were seen to read whole.

    Without a sweep, a review of all the code by an agent that cannot tell what it read counts for all of it.
    """
    reviews = _reviews(parts)
    opened = {path for _, outcome in reviews for path in outcome.attached(FilesRead).files_read or ()}
    disowned = {omission.file for _, outcome in reviews for omission in outcome.omitted}
    if _has_units(parts):
        sweep = [part.outcome for part in parts[SWEEP.ordinal]]
        shown = {path for outcome in sweep for path in outcome.examined}
        return (shown | opened - disowned) - {omission.file for outcome in sweep for omission in outcome.omitted}
    whole = [outcome for role, outcome in reviews if role is PhaseRole.CODE_REVIEW and not _is_vague(outcome, readable)]
    return (readable if any(each.attached(FilesRead).files_read is None for each in whole) else opened) - disowned


def _reviews(parts: Parts) -> list[tuple[PhaseRole | None, Outcome]]:
    return [
        (phase.role, outcome)
        for phase in PHASES
        for source, outcome in parts[phase.ordinal]
        if phase.plane is Plane.MODEL and source == phase.skill and outcome.status not in UNFINISHED
    ]


def _has_units(parts: Parts) -> bool:
    return any(part.outcome.attached(Assignments).assigned for part in parts[SWEEP.ordinal] if part.source == UNITS)


def _is_vague(outcome: Outcome, readable: set[str]) -> bool:
    """Whether it left something out, and which files is not known."""
    return any(omission.file not in readable for omission in outcome.omitted)


def _read_whole(outcome: Outcome) -> set[str]:
    return set(outcome.examined) - {omission.file for omission in outcome.omitted if omission.costs_file}


def _gaps_by_file(omitted: Iterable[Omission], analysers: _Analysers) -> dict[str, str]:
    """What kept a file from the secret scanner, say, does not explain why its code was not analysed."""
    return {
        omission.file: omission.reason.value
        for omission in omitted
        if omission.reason.is_gap
        and (omission.source is None or omission.source in analysers or omission.reason is OmissionReason.UNREVIEWED)
    }


def _is_scanned(parts: Parts) -> bool:
    outcomes = [part.outcome for ordinal in ordinals_with(PhaseRole.CODE_SCAN) for part in parts[ordinal]]
    never_began = (Reason.DESELECTED, Reason.SKILL_BODY_ABSENT)
    return not any(outcome.status in UNFINISHED or outcome.reason in never_began for outcome in outcomes)
