"""Which files an audit looked at: in all, for the report, and by source, for the comparison with a baseline."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from orchestrator.audit.phase_results import Part
from orchestrator.audit.step_ids import IMPORTS_STEP, part_of
from orchestrator.audit.survey import Survey
from orchestrator.ledger.baseline import Baseline, looked_at_by_tools
from orchestrator.reports.model import Coverage
from sandbox.base.text import counted, some
from skills_index.catalogue import PHASES, PhaseRole, Plane, ordinals_with
from workers.contract.outcome import Omission, OmissionReason, Outcome, Status
from workers.contract.paths import PROGRAM_SUFFIXES

_REVIEWS = frozenset(phase.skill for phase in PHASES if phase.plane is Plane.MODEL)


def coverage_of(parts: Sequence[Part], survey: Survey) -> Coverage:
    """What another tool says that it read does not count, and neither does a file that any of ours could not read."""
    omitted = dict.fromkeys([*survey.omitted, *(omission for part in parts for omission in part.outcome.omitted)])
    examined = {file for part in parts if part.source != part_of(IMPORTS_STEP) for file in part.outcome.examined}
    return Coverage(
        files=tuple(sorted(examined - {omission.file for omission in omitted})),
        omitted=tuple(sorted(omitted, key=lambda omission: (omission.file, omission.source or ""))),
    )


def languages_without_rules(parts: Mapping[int, Sequence[Part]], coverage: Coverage) -> Iterator[str]:
    """The secret scanner reads every file, so "looked at" alone would pass off a Rust project as checked."""
    code_scans = (part for ordinal in ordinals_with(PhaseRole.CODE_SCAN) for part in parts[ordinal])
    if not any(part.outcome.status is Status.COMPLETED for part in code_scans):
        return
    secret_scans = ordinals_with(PhaseRole.SECRET_SCAN)
    others = (part for ordinal, own in parts.items() if ordinal not in secret_scans for part in own)
    checked = {file for part in others for file in part.outcome.examined}
    unchecked = (file for file in coverage.files if file not in checked and file.lower().endswith(PROGRAM_SUFFIXES))
    if by_suffix := Counter(file.rpartition(".")[2].lower() for file in unchecked):
        kinds = some([f"{count:,} .{suffix}" for suffix, count in by_suffix.most_common()])
        yield (
            f"No scanner here has code rules for {counted(by_suffix.total(), 'file')} ({kinds}); the scan of those "
            "was for secrets only. `orchestrate tools` lists the scanners that can be added."
        )


class SourceCoverage:
    """A baseline's issue is resolved only if the source that found it has looked at its file again."""

    def __init__(self, parts: Sequence[Part], coverage: Coverage, baseline: Baseline) -> None:
        self._coverage = coverage
        self._imported_before = baseline.imported()
        self._outcomes: dict[str | None, list[Outcome]] = defaultdict(list)
        self._looked_at_by_tool = looked_at_by_tools(part.outcome for part in parts)
        for part in parts:
            self._outcomes[part.source].append(part.outcome)

    def looked_at(self, source: str | None, file: str | None) -> bool:
        if (source, file) in self._imported_before:
            # Our own scanner of that name runs other rules, so its silence proves nothing.
            return self._looked_at_by_tool(source, file)
        outcomes = self._outcomes.get(source, ())
        if any(file in outcome.examined for outcome in outcomes):
            return True
        if not outcomes or any(outcome.status not in (Status.COMPLETED, Status.NOT_APPLICABLE) for outcome in outcomes):
            return False
        if file is None:
            return True
        if any(_hides(omission, file) for omission in self._coverage.omitted):
            return False
        sees_whole_tree = all(outcome.status is Status.COMPLETED and not outcome.examined for outcome in outcomes)
        # A scanner that ran to its end has seen every file of its kind, so one that nobody lists is gone.
        return source in _REVIEWS or sees_whole_tree or file not in self._coverage.files


def _hides(omission: Omission, file: str) -> bool:
    within = omission.file.endswith("/") and file.startswith(omission.file)
    return omission.reason is not OmissionReason.DELETED and (within or file == omission.file)
