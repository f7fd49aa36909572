"""Why a run stopped early, in the terms of a report."""

from orchestrator.engine.state import RunState, Stop
from orchestrator.reports.model import HaltReason
from workers.contract.outcome import Reason

_HALTS = {Stop.UGLY: HaltReason.ESCALATE_UGLY, Stop.BUDGET: HaltReason.BUDGET}
_PENDING_REASONS: dict[Stop | None, Reason] = {
    Stop.BUDGET: Reason.BUDGET_EXHAUSTED,
    Stop.AGENT_UNAVAILABLE: Reason.AGENT_UNAVAILABLE,
}
_NEXT_STEPS = {
    Stop.BUDGET: "resume with a larger --token-budget, --cost-budget or --time-budget",
    Stop.AGENT_UNAVAILABLE: "then resume",
    Stop.TARGET_UNAVAILABLE: "then resume",
    Stop.INTERRUPTED: "resume it",
}


def halt_reason(state: RunState) -> HaltReason | None:
    return None if state.stop is None else _HALTS.get(state.stop, HaltReason.ABORTED)


def pending_reason(state: RunState) -> Reason:
    return _PENDING_REASONS.get(state.stop, Reason.RUN_STOPPED)


def why_stopped(state: RunState) -> str:
    """The cause and the way on, for a run with pending work."""
    if state.stop is None:
        return "the run has not finished" if state.is_intact else "a line of the journal is damaged; resume it"
    if state.stop is Stop.UGLY:
        return "an UGLY issue stopped the run; resume with --acknowledge ID or --keep-going"
    return f"{state.stop_detail}; {_NEXT_STEPS[state.stop]}"
