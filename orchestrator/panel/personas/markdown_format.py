"""Personas in CLAUDE.md or panel.md: a subheading `Name - Role` for each, with its mandate as the body."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from orchestrator.panel.personas.persona import Persona

RESIDENT_EXPERTS = re.compile(r"(?i)\bresident[\s_-]+experts?\b")

_DASH = re.compile("[\N{EM DASH}\N{EN DASH}]|\\s--?\\s")
# An emoji shortcode, a keycap, the one emoji that counts as a letter, or any other symbol.
_LEADING_DECORATION = re.compile("^(?::[\\w+-]+:|[#*\\d]\ufe0f?\u20e3|\N{INFORMATION SOURCE}|[\\W_])+")
# As in `Name: Role` and `Name (Role)`.
_OTHER_SEPARATOR = re.compile(r"\w[*_]{0,2}(?:[:,] | [(|/] ?)\w")
_EMPHASIS = "*_` "
_HEADING_CHARACTERS_READ = 500

_UNDERLINED_TITLE = re.compile(r"(?m)^(\w[^\n]{0,200})\n=+[ \t]*$")
_UNDERLINED_SECTION = re.compile(r"(?mi)^(resident experts)[ \t]*\n-+[ \t]*$")
_HASHES_WITHOUT_SPACE = re.compile("(?m)^(#{2,6}(?=[^#\\s])|#{1,6}(?=[\u00a0\u202f\u3000]))")


class _Heading(NamedTuple):
    level: int
    text: str
    start: int
    end: int
    """Both are line numbers, as in a slice."""


class _Title(NamedTuple):
    name: str
    role: str


def personas_in_markdown(
    text: str, origin: str, notify: Callable[[str], None], *, needs_section: bool
) -> list[Persona]:
    """Those under the Resident Experts heading. Without that heading there are none if `needs_section`, or else all.

    Raises ValueError where there should be personas and are none.
    """
    headings, lines = _headings(text), text.split("\n")
    opening = next((number for number, heading in enumerate(headings) if RESIDENT_EXPERTS.search(heading.text)), None)
    if opening is not None:
        headings = headings[opening + 1 :]
        end = next((heading.start for heading in headings if heading.level == 1), len(lines))
        headings, lines = [heading for heading in headings if heading.start < end], lines[:end]
    elif needs_section:
        return []
    personas = []
    for number, heading in enumerate(headings):
        if heading.level > 1 and (title := _title(heading.text)):
            mandate = "\n".join(lines[heading.end : _end_of_body(headings, number)]).strip()
            personas.append(Persona(name=title.name, role=title.role, mandate=mandate, origin=origin))
        elif heading.level > 1 and _OTHER_SEPARATOR.search(heading.text[:_HEADING_CHARACTERS_READ]):
            notify(f"{origin}: line {heading.start + 1} is no persona; if it should be, write `## Name - Role`.")
    if not personas:
        where = "it" if opening is None else "its Resident Experts section"
        raise ValueError(f"{where} has no subheading with a dash; write each persona as `## Name - Role`")
    return personas


def without_personas(text: str) -> str:
    """The text less its Resident Experts section, since no persona is told another's mandate."""
    headings = _headings(text) if RESIDENT_EXPERTS.search(text) else []
    opening = next((heading for heading in headings if RESIDENT_EXPERTS.search(heading.text)), None)
    if opening is None:
        return text
    lines = text.split("\n")
    end = next((each.start for each in headings if each.level == 1 and each.start > opening.start), len(lines))
    return "\n".join([*lines[: opening.start], *lines[end:]])


def _end_of_body(headings: Sequence[_Heading], number: int) -> int | None:
    """A deeper heading is part of a mandate, unless it names another persona. None is the end of the section."""
    for later in range(number + 1, len(headings)):
        if headings[later].level <= headings[number].level or _title(headings[later].text):
            return headings[later].start
    return None


def _headings(text: str) -> list[_Heading]:
    # Slow to import, and most CLAUDE.md files never get this far.
    from markdown_it import MarkdownIt

    # With `lheading`, the last line of a mandate would become a heading wherever a `---` rule follows it.
    tokens = MarkdownIt().disable(["inline", "lheading"]).parse(_with_plain_headings(text))
    return [
        _Heading(int(token.tag.removeprefix("h")), tokens[number + 1].content, *token.map)
        for number, token in enumerate(tokens)
        if token.type == "heading_open" and token.map and not token.level
    ]


def _with_plain_headings(text: str) -> str:
    """As many lines, with `# ` before each heading: word processors underline them, or put other spaces or none."""
    text = _UNDERLINED_TITLE.sub("# \\1\n", text)
    text = _UNDERLINED_SECTION.sub("## \\1\n", text)
    return _HASHES_WITHOUT_SPACE.sub(r"\1 ", text)


def _title(heading: str) -> _Title | None:
    """None for a heading without a dash, which is no persona."""
    parts = _DASH.split(_LEADING_DECORATION.sub("", heading[:_HEADING_CHARACTERS_READ]), maxsplit=1)
    if len(parts) == 1:
        return None
    name, role = parts
    return _Title(" ".join(name.split()).strip(_EMPHASIS), role.strip().strip(_EMPHASIS))
