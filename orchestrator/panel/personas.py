"""Who sits on the panel, and which tools each of them keeps."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from attrs import evolve

from orchestrator.panel.mandates import ALWAYS_SEATED, MANDATES
from orchestrator.panel.persona_files import Persona, declared_personas
from orchestrator.review.reviewer import ADJUDICATOR
from orchestrator.settings.table import Settings
from sandbox.errors import UsageError
from sandbox.text import clipped, printable
from workers.agents.tool_grants import ToolGrants

MAX_PERSONAS, MAX_NAME = 50, 100
_DEFAULTS = tuple(Persona(name=name, mandate=mandate) for name, mandate in MANDATES.items())


def seat(files: Mapping[str, bytes], settings: Settings, notify: Callable[[str], None]) -> list[Persona]:
    declared = _checked(declared_personas(files, notify))
    seated = _picked(declared, settings.personas) if settings.personas else list(declared or _DEFAULTS)
    for word in ALWAYS_SEATED:
        if not any(word in _slug(persona.name) for persona in seated):
            seated.append(next(persona for persona in (*declared, *_DEFAULTS) if word in _slug(persona.name)))
    if settings.quorum and settings.quorum > len(seated):
        raise UsageError(f"--quorum {settings.quorum} is more than the {len(seated)} personas of this panel; lower it")
    granted = grants_of(settings)
    for persona in seated:
        if refused := [rule for rule in _listed(persona) if rule not in (*granted.allow, *granted.tools)]:
            notify(f"{persona.origin} cannot grant {persona.name} {', '.join(refused)}; only --allow-tools can.")
    return seated


def grants_of(settings: Settings, persona: Persona | None = None) -> ToolGrants:
    """The user's grants, less whatever the persona's own list leaves out."""
    granted = ToolGrants(settings.allow_tools, settings.disallow_tools, settings.permission_mode).checked()
    if persona is None or persona.tools is None:
        return granted
    listed = _listed(persona)
    allow = tuple(rule for rule in granted.allow if rule in listed or rule.partition("(")[0] in listed)
    dropped = [tool for tool in evolve(granted, allow=allow).tools if not _names(listed, tool)]
    return evolve(granted, allow=allow, disallow=(*granted.disallow, *dropped))


def _names(rules: Sequence[str], tool: str) -> bool:
    return any(rule.partition("(")[0] == tool for rule in rules)


def _listed(persona: Persona) -> tuple[str, ...]:
    try:
        return ToolGrants(disallow=persona.tools or ()).checked().disallow
    except UsageError as error:
        cause = clipped(str(error).removeprefix("--disallow-tools "), 300)
        raise UsageError(f"{persona.origin}, in the tools of {persona.name}: {cause}") from error


def _checked(personas: list[Persona]) -> list[Persona]:
    if len(personas) > MAX_PERSONAS:
        raise UsageError(f"{personas[0].origin} has {len(personas):,} personas; keep at most {MAX_PERSONAS}")
    uses = Counter(_slug(persona.name) for persona in personas)
    for persona in personas:
        name = persona.name
        if uses[_slug(name)] > 1:
            raise UsageError(f"{persona.origin} has two personas named {name:.100}; rename one")
        if _slug(name) in ("", ADJUDICATOR) or len(name) > MAX_NAME or printable(name) != name:
            raise UsageError(f"{persona.origin} cannot name a persona {name!r:.100}; rename it")
    return [evolve(each, mandate=each.mandate or MANDATES.get(_slug(each.name), "")) for each in personas]


def _picked(declared: Sequence[Persona], names: Sequence[str]) -> list[Persona]:
    known = {_slug(persona.name): persona for persona in (*_DEFAULTS, *declared)}
    if unknown := [name for name in names if _slug(name) not in known]:
        choices = ", ".join(persona.name for persona in known.values())
        raise UsageError(f"--personas: there is no persona {unknown[0]!r}; choose from {choices}")
    return [known[slug] for slug in dict.fromkeys(map(_slug, names))]


def _slug(name: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", name.casefold()))
