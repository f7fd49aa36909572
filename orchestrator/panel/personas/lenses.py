"""Which default persona looks through which lens, where the change calls for it."""

from collections.abc import Collection

from orchestrator.panel.personas.persona import Persona
from orchestrator.review.lenses import Lens, lenses_for

LENS_NAMES = {
    "correctness": ("memory safety", "parsing and limits", "concurrency", "money"),
    "adversary": ("memory safety", "access control", "injection", "files and paths", "browser", "language models"),
    "constraints": ("cryptography", "exposure", "dependencies"),
    "engineer": ("outgoing requests", "concurrency"),
    "empiricist": ("cryptography", "tests"),
    "completeness-critic": ("access control", "identity"),
    "survivability": ("money", "stored data", "deployment"),
}


def lenses_of(persona: Persona, signals: Collection[str]) -> list[Lens]:
    """A persona of the repository's own has its mandate alone."""
    names = LENS_NAMES.get(persona.name, ()) if persona.origin == "default" else ()
    return [lens for lens in lenses_for(signals) if lens.name in names]
