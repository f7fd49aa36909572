"""`orchestrate pipeline`"""

from typing import Any

import click

from orchestrator.audit.needs import needs
from orchestrator.audit.selection import skills_for
from orchestrator.cli.options import config_option, setting_options, state_dir_option, table_format_option
from orchestrator.cli.tables import show_rows
from orchestrator.settings.layers import load_settings
from orchestrator.settings.table import Topic
from skills_index.catalogue import PHASES, Phase
from skills_index.lookup import Skill

_COLUMNS = ("ordinal", "skill", "group", "plane", "applies", "skill_from")


@click.command(epilog="\b\nExample:\n  orchestrate pipeline --skill-root ~/my-skills")
@table_format_option
@setting_options(Topic.SKILLS)
@config_option
@state_dir_option
def command(output_format: str, state_dir: object, **flags: Any) -> int:
    """Show the 71 phases, when each applies, and where its skill comes from."""
    skills = skills_for(load_settings(flags))
    show_rows([_row(phase, skills.get(phase.skill)) for phase in PHASES], output_format, _COLUMNS)
    return 0


def _row(phase: Phase, skill: Skill | None) -> dict[str, Any]:
    conditions = [
        *["--enable-codeql"] * phase.licence_gated,
        *["--allow-local-test-execution"] * phase.runs_target_code,
        *[f"signal {phase.signal}"] * bool(phase.signal),
    ]
    return {
        "ordinal": phase.ordinal,
        "skill": phase.skill,
        "group": phase.group,
        "plane": phase.plane,
        "runs_target_code": phase.runs_target_code,
        "signal": phase.signal,
        "licence_gated": phase.licence_gated,
        "needs": needs(phase.ordinal),
        "applies": " and ".join(conditions) or "always",
        "skill_from": "missing" if skill is None else "bundled" if skill.origin == "bundled" else str(skill.path),
        "skill_origin": skill and skill.origin,
        "skill_path": skill and str(skill.path),
    }
