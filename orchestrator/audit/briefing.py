"""What every guided phase is told of the target and of the phases before it."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

from orchestrator.audit.context import AuditContext
from orchestrator.audit.signals import LatestDiff, files_showing
from orchestrator.audit.step_ids import CLOSING, LATE_CHECK, ordinal_of, part_of, steps_before, steps_of
from orchestrator.engine.state import RunState
from orchestrator.review import prompts
from orchestrator.review.decisions import false_positives
from skills_index.catalogue import PHASES, SWEEP, Phase, PhaseRole, ordinals_with
from workers.contract.outcome import Outcome

_SUMMARY_CHARACTERS = 6000
_COMPUTED_CHARACTERS = 24_000
_COMPUTED_FINDINGS = 60
_DIFF_CHARACTERS = 200_000
_FILES_SHOWN = 200


class MapText(NamedTuple):
    text: str
    gist: str
    """A hash of its files and entry points, which an edit inside a function leaves as it is."""
    file: Path | None = None
    """Where it is, if it is too large for a prompt."""


def ground_rules(context: AuditContext) -> str:
    left_out = prompts.section("Paths that the user left out of scope", _fenced(context.settings.exclude))
    return prompts.joined(prompts.GROUND_RULES, left_out)


def opening(context: AuditContext, phase: Phase, state: RunState, code_map: MapText | None = None) -> str:
    """What many phases have in common, the most widely shared first."""
    return prompts.joined(
        ground_rules(context),
        false_positives(context.settings.suppress, _day_of(state)),
        prompts.section("The map of the code", code_map.text if code_map else ""),
        _scoping(phase, state, _SUMMARY_CHARACTERS),
    )


def sweep_opening(context: AuditContext, state: RunState, method: str, room: int) -> tuple[str, str]:
    """With and without what the scoping phases learnt and the false positives, each within `room` characters."""
    essentials = prompts.joined(ground_rules(context), method)
    decided = false_positives(context.settings.suppress, _day_of(state), room)
    return prompts.joined(essentials, decided, _scoping(SWEEP, state, room // len(SWEEP.needs))), essentials


def briefing(context: AuditContext, phase: Phase, state: RunState) -> str:
    """What follows the phase's skill."""
    own = state.outcomes(
        step for step in steps_of(state, [phase.ordinal]) if part_of(step) not in (CLOSING, LATE_CHECK)
    )
    return prompts.joined(
        f"# Your task: phase {phase.ordinal} of {len(PHASES)}, {phase.skill}",
        "Apply your instructions to this repository. Spend your effort on their subject, since other phases cover "
        "others, but report any fault that you come across.",
        prompts.section("What the phases that you build on learnt", _summaries(phase, state, phase.briefed_by)),
        prompts.section("What was computed for this phase", prompts.untrusted(_computed(list(own)))),
        prompts.section("Start with these files", _fenced(_signal_files(context, phase))),
        _diff(context.change) if context.change and phase.role is PhaseRole.DIFF_REVIEW else "",
    )


def _day_of(state: RunState) -> date:
    return date.fromisoformat(state.start.started_at[:10])


def _scoping(phase: Phase, state: RunState, each: int) -> str:
    return prompts.section(
        "What earlier phases learnt", _summaries(phase, state, ordinals_with(PhaseRole.SCOPING), each)
    )


def _fenced(lines: Sequence[str]) -> str:
    return prompts.untrusted(prompts.listed(lines, _FILES_SHOWN))


def _signal_files(context: AuditContext, phase: Phase) -> list[str]:
    return [f"{path} ({how})" for path, how in files_showing(context.inventory, phase.signal or "")]


def _summaries(phase: Phase, state: RunState, wanted: Sequence[int], each: int = _SUMMARY_CHARACTERS) -> str:
    learnt = prompts.joined(
        *(
            f"[{PHASES[ordinal_of(step) - 1].skill}]\n{prompts.clipped(outcome.summary, each)}"
            for step in steps_before(state, phase)
            if ordinal_of(step) in wanted
            for outcome in state.outcomes([step])
            if outcome.summary
        )
    )
    return prompts.untrusted(learnt)


def _computed(outcomes: Sequence[Outcome]) -> str:
    findings = (f"{f.file or '-'}:{f.line or ''} {f.title}" for outcome in outcomes for f in outcome.findings)
    summaries = (prompts.clipped(outcome.summary, _COMPUTED_CHARACTERS) for outcome in outcomes)
    return prompts.joined(*summaries, prompts.listed(findings, _COMPUTED_FINDINGS))


def _diff(change: LatestDiff) -> str:
    diff = prompts.clipped(change.diff, _DIFF_CHARACTERS)
    return prompts.section(f"The change: {change.name}", prompts.untrusted(diff))
