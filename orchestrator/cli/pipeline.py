"""`orchestrate pipeline`: prints the table of phases."""

from typing import Any

import click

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
    # --state-dir has no effect here. It is taken so that a script can pass it to every command.
    skills = skills_for(load_settings(flags))
    show_rows([_row(phase, skills.get(phase.skill)) for phase in PHASES], output_format, _COLUMNS)
    return 0


def _row(phase: Phase, skill: Skill | None) -> dict[str, Any]:
    return {
        "ordinal": phase.ordinal,
        "skill": phase.skill,
        "group": phase.group,
        "plane": phase.plane,
        "runs_target_code": phase.runs_target_code,
        "signal": phase.signal,
        "licence_gated": phase.licence_gated,
        "needs": phase.needs,
        "applies": _condition(phase),
        "skill_from": _source(skill),
        "skill_origin": skill and skill.origin,
        "skill_path": skill and str(skill.path),
    }


def _condition(phase: Phase) -> str:
    conditions = []
    if phase.licence_gated:
        conditions.append("--enable-codeql")
    if phase.runs_target_code:
        conditions.append("--allow-local-test-execution")
    if phase.signal:
        conditions.append(f"signal {phase.signal}")
    return " and ".join(conditions) or "always"


def _source(skill: Skill | None) -> str:
    if skill is None:
        return "missing"
    return "bundled" if skill.origin == "bundled" else str(skill.path)
