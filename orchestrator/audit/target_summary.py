"""What the inventory found, as far as a report needs it. The journal keeps it, so a report never reads the target."""

from collections.abc import Mapping

from attrs import field, frozen

from orchestrator.audit.context import AuditContext
from orchestrator.engine import events
from orchestrator.engine.run import Run
from orchestrator.engine.state import RunState
from orchestrator.reports.model import SignalResult
from orchestrator.target.inventory import SourceFile
from workers.contract.outcome import Omission
from workers.contract.target import content_digest

_TOPIC = "survey"


@frozen(kw_only=True)
class TargetSummary:
    digest: str = ""
    omitted: tuple[Omission, ...] = ()
    signals: tuple[SignalResult, ...] = ()
    notices: tuple[str, ...] = ()
    source: tuple[SourceFile, ...] | None = None
    """Of a change or a file, only its own. None in a journal of the first release."""
    changed_files: int | None = None
    analysers: Mapping[str, tuple[str, ...]] = field(factory=dict)
    """Each scanner that analyses code, with those of the target's languages in which it does."""

    @property
    def is_empty(self) -> bool:
        return self.digest == content_digest(())


def summarise(context: AuditContext) -> TargetSummary:
    inventory = context.inventory
    in_scope = context.files_in_scope
    source = tuple(file for file in inventory.source if in_scope is None or file.path in in_scope)
    languages = sorted({file.language for file in source})
    analysers = {scanner.name: tuple(filter(scanner.analyses, languages)) for scanner in context.scanners}
    return TargetSummary(
        digest=inventory.target.digest,
        omitted=inventory.target.omitted,
        signals=tuple(context.signals),
        notices=inventory.notices,
        source=source,
        changed_files=len(context.since_base.files) + len(context.since_base.removed) if context.since_base else None,
        analysers={name: known for name, known in analysers.items() if known},
    )


def target_summary_of(state: RunState) -> TargetSummary:
    return state.note(_TOPIC, TargetSummary) or TargetSummary()


def record_target_summary(run: Run, summary: TargetSummary) -> None:
    """If the target has changed since the last attempt, every step must be planned again."""
    if target_summary_of(run.state).digest not in ("", summary.digest):
        run.record(events.StepsDropped(steps=tuple(run.state.steps)))
        run.tell("The target changed since this run stopped; the jobs that had gone stale were run again.")
    run.note(_TOPIC, summary)
