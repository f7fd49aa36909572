"""The topics of the journal's notes that every kind of run may have. Each kind adds its own."""

from orchestrator.engine.state import RunState
from orchestrator.settings.table import Settings
from workers.contract.finding import Severity
from workers.contract.records import converter

SETTINGS = "settings"
BASELINE = "baseline"
ALLOW_COMMENTS = "allow_comments"
"""The file and line of each one in the target."""
NEWCOMERS = "newcomers"
"""For each suppressed id, the findings that are newer than its suppression."""
FORMER_ANCHORS = "former_anchors"
"""By key, the anchor that a finding had when its id was suppressed, if a local variable has been renamed since."""
PATCHES = "patches"
"""By issue id, the verified patches that later fixes have made."""
UNTRACED = "untraced"
"""The ids of the baseline's flows that may only have been lost sight of."""
TRUSTED_COMMENTS = "trusted_comments"
"""The allow-comments that `--trusted-ref` or the base already had."""

# Release 0.1.0 left out of the journal whatever had its default, so these must not follow the settings table.
_UNSET = """jobs time_budget token_budget cost_budget memory_limit baseline isolation trusted_ref test_env agent
    agent_command model base_url input_price output_price cluster_model target_token_budget target_cost_budget
    target_time_budget report_dir scheduler quorum permission_mode gate"""
_OFF = """keep_going strict no_cache no_target_config as_application enable_codeql allow_local_test_execution
    no_bundled_skills prefer_installed_skills confirm_ugly semantic_dedup scanners no_parallel no_input"""
_EMPTY = """suppress mount pass_env exclude only skip imports semgrep_rules tool skill_root allow_host report_format
    personas prior_findings allow_tools disallow_tools notices"""
_RELEASED_DEFAULTS: dict[str, object] = {
    "timeout": 1200.0,
    "fail_on": converter.unstructure(Severity.BLOCKER),
    "max_turns": 40,
    "max_epochs": 3,
    "stall_patience": 1,
    "max_surface_bytes": 200_000,
    **dict.fromkeys(_UNSET.split()),
    **dict.fromkeys(_OFF.split(), False),
    **dict.fromkeys(_EMPTY.split(), ()),
}


def settings_of(state: RunState) -> Settings:
    """A setting that is newer than the run takes its default, which must therefore be the behaviour before it."""
    return converter.structure(_RELEASED_DEFAULTS | (state.notes.get(SETTINGS) or {}), Settings)
