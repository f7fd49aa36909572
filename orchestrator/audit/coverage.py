"""Which files an audit looked at: in all, for the report, and by source, for the comparison with a baseline."""

from collections import defaultdict
from collections.abc import Sequence

from orchestrator.audit.phase_results import Assignments, Part
from orchestrator.audit.step_ids import IMPORTS_STEP, UNITS, part_of
from orchestrator.audit.target_summary import TargetSummary
from orchestrator.audit.unread import Parts, SourceAccount
from orchestrator.ledger.baseline import Baseline, looked_at_by_tools
from orchestrator.reports.model import Coverage
from skills_index.catalogue import PHASES, SWEEP, Plane
from workers.contract.outcome import Omission, OmissionReason, Outcome, Status

_REVIEWS = frozenset(phase.skill for phase in PHASES if phase.plane is Plane.MODEL)


def coverage_of(parts_by_phase: Parts, target: TargetSummary) -> Coverage:
    """What another tool says that it read does not count, and neither does a file that any of ours could not read."""
    parts = [part for own in parts_by_phase.values() for part in own]
    listed = [*target.omitted, *(omission for part in parts for omission in part.outcome.omitted)]
    source = SourceAccount(parts_by_phase, target, listed)
    omitted = dict.fromkeys([*listed, *source.vendored])
    examined = {file for part in parts if part.source != part_of(IMPORTS_STEP) for file in part.outcome.examined}
    # What a scanner opened is no less opened because the sweep passed it over.
    lost = {each.file for each in omitted if each.costs_file and each.source not in _REVIEWS}
    return Coverage(
        files=tuple(sorted(examined - lost)),
        omitted=tuple(sorted(omitted, key=lambda omission: (omission.file, omission.source or ""))),
        unread=source.unread(),
        languages=source.languages(),
    )


class BaselineCoverage:
    """A baseline's issue is resolved only if the source that found it has looked at its file again."""

    def __init__(self, parts: Sequence[Part], coverage: Coverage, baseline: Baseline) -> None:
        self._coverage = coverage
        self._imported_before = baseline.imported()
        self._outcomes: dict[str | None, list[Outcome]] = defaultdict(list)
        self._looked_at_by_tool = looked_at_by_tools(part.outcome for part in parts)
        self._is_partly_swept = any(
            part.outcome.attached(Assignments).is_partial for part in parts if part.source == UNITS
        )
        for part in parts:
            self._outcomes[part.source].append(part.outcome)

    def looked_at(self, source: str | None, file: str | None) -> bool:
        if (source, file) in self._imported_before:
            # Our own scanner of that name runs other rules, so its silence proves nothing.
            return self._looked_at_by_tool(source, file)
        outcomes = self._outcomes.get(source, ())
        if source == SWEEP.skill and any(each.file == file for outcome in outcomes for each in outcome.omitted):
            # A large file is in several units.
            return False
        if any(file in outcome.examined for outcome in outcomes):
            return True
        if not outcomes or any(outcome.status not in (Status.COMPLETED, Status.NOT_APPLICABLE) for outcome in outcomes):
            return False
        if file is None:
            return True
        if any(_hides(omission, file) for omission in self._coverage.omitted):
            return False
        if source == SWEEP.skill and self._is_partly_swept:
            return False
        sees_whole_tree = all(outcome.status is Status.COMPLETED and not outcome.examined for outcome in outcomes)
        # A scanner that ran to its end has seen every file of its kind, so one that nobody lists is gone.
        return source in _REVIEWS or sees_whole_tree or file not in self._coverage.files


def _hides(omission: Omission, file: str) -> bool:
    within = omission.file.endswith("/") and file.startswith(omission.file)
    return omission.reason not in (OmissionReason.DELETED, OmissionReason.GENERATED) and (
        within or file == omission.file
    )
