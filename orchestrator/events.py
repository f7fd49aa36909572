"""The events that `on_event` is given. Later releases may add kinds, so pass over those that you do not know."""

from orchestrator.engine.events import Event, JobCut, JobFinished, JobStarted, Notice, RunStarted, Spent, Stopping

__all__ = ["Event", "JobCut", "JobFinished", "JobStarted", "Notice", "RunStarted", "Spent", "Stopping"]
