"""A panel's personas: the declared or the default ones, those that were picked, and the two that are always there."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from attrs import evolve

from orchestrator.panel.personas.files import declared_personas
from orchestrator.panel.personas.grants import refused_rules
from orchestrator.panel.personas.persona import ALWAYS_INCLUDED, MANDATES, Persona
from orchestrator.review.reviewer import ADJUDICATOR
from orchestrator.settings.table import Settings
from sandbox.base.errors import UsageError
from sandbox.base.text import printable

_MAX_PERSONAS = 50
_MAX_NAME_LENGTH = 100
_DEFAULTS = tuple(Persona(name=name, mandate=mandate) for name, mandate in MANDATES.items())


def select_personas(files: Mapping[str, bytes], settings: Settings, notify: Callable[[str], None]) -> list[Persona]:
    declared = _checked(declared_personas(files, notify))
    selected = _picked(declared, settings.personas) if settings.personas else list(declared or _DEFAULTS)
    for word in ALWAYS_INCLUDED:
        if not any(word in _slug(persona.name) for persona in selected):
            selected.append(next(each for each in (*declared, *_DEFAULTS) if word in _slug(each.name)))
    if settings.quorum and settings.quorum > len(selected):
        raise UsageError(
            f"--quorum {settings.quorum} is more than the {len(selected)} personas of this panel; lower it"
        )
    for persona in selected:
        if refused := refused_rules(settings, persona):
            notify(f"{persona.origin} cannot grant {persona.name} {', '.join(refused)}; only --allow-tools can.")
    return selected


def _checked(personas: list[Persona]) -> list[Persona]:
    """A persona that has a default one's name and no mandate gets the default mandate."""
    if len(personas) > _MAX_PERSONAS:
        raise UsageError(f"{personas[0].origin} has {len(personas):,} personas; keep at most {_MAX_PERSONAS}")
    uses = Counter(_slug(persona.name) for persona in personas)
    for persona in personas:
        name = persona.name
        if uses[_slug(name)] > 1:
            raise UsageError(f"{persona.origin} has two personas named {name:.100}; rename one")
        if _slug(name) in ("", ADJUDICATOR) or len(name) > _MAX_NAME_LENGTH or printable(name) != name:
            raise UsageError(f"{persona.origin} cannot name a persona {name!r:.100}; rename it")
    return [evolve(each, mandate=each.mandate or MANDATES.get(_slug(each.name), "")) for each in personas]


def _picked(declared: Sequence[Persona], names: Sequence[str]) -> list[Persona]:
    known = {_slug(persona.name): persona for persona in (*_DEFAULTS, *declared)}
    if unknown := [name for name in names if _slug(name) not in known]:
        choices = ", ".join(persona.name for persona in known.values())
        raise UsageError(f"--personas: there is no persona {unknown[0]!r}; choose from {choices}")
    return [known[slug] for slug in dict.fromkeys(map(_slug, names))]


def _slug(name: str) -> str:
    """Names are compared without case or punctuation."""
    return "-".join(re.findall(r"[^\W_]+", name.casefold()))
