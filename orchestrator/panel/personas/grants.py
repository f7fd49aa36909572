"""Which tools a persona has. Only the user grants them; a persona's own list can only narrow that."""

from attrs import evolve

from orchestrator.panel.personas.persona import Persona
from orchestrator.settings.table import Settings
from sandbox.base.errors import UsageError
from sandbox.base.text import clipped
from workers.agents.tool_grants import ToolGrants, tool_of

_CAUSE_CHARACTERS = 300


def user_grants(settings: Settings) -> ToolGrants:
    """Raises UsageError for a grant that is refused."""
    return ToolGrants(settings.allow_tools, settings.disallow_tools, settings.permission_mode).checked()


def grants_of(settings: Settings, persona: Persona) -> ToolGrants:
    """The user's grants, less whatever the persona's own list leaves out."""
    granted = user_grants(settings)
    if persona.tools is None:
        return granted
    listed = _listed_rules(persona)
    kept = evolve(granted, allow=tuple(rule for rule in granted.allow if rule in listed or tool_of(rule) in listed))
    dropped = [tool for tool in kept.tools if tool not in map(tool_of, listed)]
    return evolve(kept, disallow=(*granted.disallow, *dropped))


def refused_rules(settings: Settings, persona: Persona) -> list[str]:
    """Those that the persona lists and the user did not grant."""
    granted = user_grants(settings)
    return [rule for rule in _listed_rules(persona) if rule not in (*granted.allow, *granted.tools)]


def _listed_rules(persona: Persona) -> tuple[str, ...]:
    # They are parsed as rules to disallow, since those are checked for their form alone: a list may name bare `Bash`.
    try:
        return ToolGrants(disallow=persona.tools or ()).checked().disallow
    except UsageError as error:
        cause = clipped(str(error).removeprefix("--disallow-tools "), _CAUSE_CHARACTERS)
        raise UsageError(f"{persona.origin}, in the tools of {persona.name}: {cause}") from error
