"""A persona: one reviewer's name and way of looking."""

from attrs import frozen


@frozen(kw_only=True)
class Persona:
    name: str
    mandate: str
    role: str = ""
    origin: str = "default"
    """The file that declares it."""
    model: str | None = None
    tools: tuple[str, ...] | None = None
    """All that it may keep of what the user granted. None keeps everything."""
