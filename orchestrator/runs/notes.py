"""The topics of the journal's notes that every kind of run may have. Each kind adds its own."""

from orchestrator.engine.state import RunState
from orchestrator.settings.table import Settings

SETTINGS = "settings"
BASELINE = "baseline"
ALLOW_COMMENTS = "allow_comments"
"""The file and line of each one in the target."""
TRUSTED_COMMENTS = "trusted_comments"
"""Those of them that `--trusted-ref` already had."""


def settings_of(state: RunState) -> Settings:
    return state.note(SETTINGS, Settings) or Settings()
