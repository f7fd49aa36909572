"""Parses a SKILL.md as people really save it: any usual encoding, with front matter that is valid, sloppy or absent.

Only `name` is needed from the front matter, and it is read line by line. A YAML parser would reject the commonest front
matter there is (an unquoted description with a colon in it) and take longer to import than all the skills take to load.
"""

import re

import attrs

from sandbox.base.text import decode, with_unix_line_ends

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_KEY = re.compile(r"""["']?([\w-]+)["']?[ \t]*:(.*)""")
_BLOCK_SCALAR_MARK = re.compile(r"^[|>][-+\d]{0,2}(?:\s|$)")


@attrs.frozen
class Document:
    name: str
    """As the front matter declares it, or empty."""
    body: str


def parse(data: bytes) -> Document:
    return parse_text(decode(data))


def parse_text(text: str) -> Document:
    text = with_unix_line_ends(text).lstrip("\ufeff \t\n").rstrip("\x1a")
    match = _FRONT_MATTER.match(text)
    fields = _fields(match[1]) if match else {}
    # Prose between two horizontal rules is part of the body, not front matter.
    if match and (fields or not match[1].strip()):
        text = text[match.end() :]
    return Document(name=_bare_value(fields.get("name", [])), body=text.strip())


def _fields(front_matter: str) -> dict[str, list[str]]:
    """The lines of each top-level value."""
    lines = [line for line in front_matter.split("\n") if line.strip() and not line.startswith("#")]
    margin = len(lines[0]) - len(lines[0].lstrip()) if lines else 0
    fields: dict[str, list[str]] = {}
    value: list[str] = []
    for line in lines:
        if match := _KEY.match(line, margin):
            value = fields[match[1].lower()] = [match[2]]
        else:
            value.append(line)
    return fields


def _bare_value(lines: list[str]) -> str:
    """The value on one line, without YAML's block mark, comment or quotes."""
    value = " ".join(" ".join(lines).split())
    return _BLOCK_SCALAR_MARK.sub("", value).partition(" #")[0].strip("\"'")
