"""Finds the file in which a repository declares its personas, and reads them from it."""

from collections.abc import Callable, Mapping

from orchestrator.panel.personas.markdown_format import RESIDENT_EXPERTS, personas_in_markdown
from orchestrator.panel.personas.persona import Persona
from sandbox.base.errors import UsageError
from sandbox.base.files import MEBIBYTE
from sandbox.base.text import decode, with_unix_line_ends, without_padding

CLAUDE_MD = "CLAUDE.md"
PANEL_FILES = ("panel.yaml", "panel.yml", "panel.md")
"""Unlike CLAUDE.md, these have no other purpose."""
PERSONA_FILES = (CLAUDE_MD, *PANEL_FILES)
"""In order of precedence."""

_MAX_BYTES = MEBIBYTE
_MAX_LINES = 20_000


def declared_personas(files: Mapping[str, bytes], notify: Callable[[str], None]) -> list[Persona]:
    """Those of the first persona file. A CLAUDE.md without a Resident Experts heading is not one."""
    for name in PERSONA_FILES:
        try:
            if name in files and (personas := _parse(name, files[name], notify)):
                return personas
        except ValueError as error:
            raise UsageError(f"no personas in {name}: {error}") from error
    return []


def _parse(name: str, content: bytes, notify: Callable[[str], None]) -> list[Persona]:
    text = with_unix_line_ends(without_padding(decode(content)))
    if name == CLAUDE_MD and not RESIDENT_EXPERTS.search(text):
        return []
    if len(content) > _MAX_BYTES or text.count("\n") > _MAX_LINES:
        raise ValueError(f"it is over {_MAX_BYTES // MEBIBYTE} MiB or {_MAX_LINES:,} lines; shorten it")
    if name.endswith(".md"):
        return personas_in_markdown(text, name, notify, needs_section=name == CLAUDE_MD)
    # PyYAML is slow to import.
    from orchestrator.panel.personas.yaml_format import personas_in_yaml

    return personas_in_yaml(text, name, notify)
