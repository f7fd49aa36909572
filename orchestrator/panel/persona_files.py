"""Reads the personas that a repository declares in CLAUDE.md, panel.yaml or panel.md."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from attrs import frozen

from sandbox.errors import UsageError
from sandbox.files import MEBIBYTE
from sandbox.text import decode

if TYPE_CHECKING:
    import yaml

PERSONA_FILES = ("CLAUDE.md", "panel.yaml", "panel.yml", "panel.md")
"""In order of precedence."""
MAX_FILE_BYTES, MAX_FILE_LINES = MEBIBYTE, 20_000
MAX_YAML_DEPTH, MAX_YAML_VALUES = 20, 20_000

_SECTION = re.compile(r"(?i)\bresident[\s_-]+experts?\b")
_DASH = re.compile("[\u2014\u2013]|\\s--?\\s")
_LEADING_DECORATION = re.compile("^(?::[\\w+-]+:|[#*\\d]\ufe0f?\u20e3|\u2139|[\\W_])+")
_MODEL = re.compile(r"\w[\w.:/@\[\]-]{0,199}")
_KEYS = ("name", "role", "grounding", "mandate", "tools", "model")


@frozen(kw_only=True)
class Persona:
    name: str
    mandate: str
    role: str = ""
    origin: str = "default"
    model: str | None = None
    tools: tuple[str, ...] | None = None
    """All that it may keep of what the user granted. None keeps everything."""


class _Heading(NamedTuple):
    level: int
    text: str
    start: int
    end: int


def declared_personas(files: Mapping[str, bytes], notify: Callable[[str], None]) -> list[Persona]:
    """Those of the first persona file. A CLAUDE.md without the heading is not one."""
    for name in filter(files.__contains__, PERSONA_FILES):
        text = decode(files[name]).lstrip("\ufeff").rstrip("\x1a\0").replace("\r\n", "\n").replace("\r", "\n")
        if name == "CLAUDE.md" and not _SECTION.search(text):
            continue
        try:
            if len(files[name]) > MAX_FILE_BYTES or text.count("\n") > MAX_FILE_LINES:
                raise ValueError(f"it is over {MAX_FILE_BYTES // MEBIBYTE} MiB or {MAX_FILE_LINES:,} lines; shorten it")
            if personas := _from_markdown(text, name) if name.endswith(".md") else _from_yaml(text, name, notify):
                return personas
        except ValueError as error:
            raise UsageError(f"no personas in {name}: {error}") from error
    return []


def _from_markdown(text: str, origin: str) -> list[Persona]:
    headings, lines = _headings(text), text.split("\n")
    opening = next((number for number, heading in enumerate(headings) if _SECTION.search(heading.text)), None)
    if opening is None and origin == "CLAUDE.md":
        return []
    last = _Heading(1, "", len(lines), len(lines))
    if opening is not None:
        headings = headings[opening + 1 :]
        last = next((heading for heading in headings if heading.level == 1), last)
    section = [*(heading for heading in headings if heading.start < last.start), last]
    personas = []
    for number, heading in enumerate(section):
        if heading.level > 1 and (title := _name_and_role(heading.text)):
            following = (section[later] for later in range(number + 1, len(section)))
            end = next(each for each in following if each.level <= heading.level or _name_and_role(each.text))
            mandate = "\n".join(lines[heading.end : end.start]).strip()
            personas.append(Persona(name=title[0], role=title[1], mandate=mandate, origin=origin))
    if not personas:
        where = "it" if opening is None else "its Resident Experts section"
        raise ValueError(f"{where} has no subheading with a dash; write each persona as `## Name - Role`")
    return personas


def _headings(text: str) -> list[_Heading]:
    from markdown_it import MarkdownIt

    # Without this, the last line of a mandate would become a heading wherever a `---` rule follows it.
    tokens = MarkdownIt().disable(["inline", "lheading"]).parse(_with_plain_headings(text))
    return [
        _Heading(int(token.tag[1]), tokens[number + 1].content, *token.map)
        for number, token in enumerate(tokens)
        if token.type == "heading_open" and token.map and not token.level
    ]


def _with_plain_headings(text: str) -> str:
    """The same lines, with headings as CommonMark wants them: word processors put other spaces, or none."""
    text = re.sub(r"(?m)^(\w[^\n]{0,200})\n=+[ \t]*$", "# \\1\n", text)
    text = re.sub(r"(?mi)^(resident experts)[ \t]*\n-+[ \t]*$", "## \\1\n", text)
    return re.sub("(?m)^(#{2,6}(?=[^#\\s])|#{1,6}(?=[\u00a0\u202f\u3000]))", r"\1 ", text)


def _name_and_role(heading: str) -> tuple[str, str] | None:
    name, *role = _DASH.split(_LEADING_DECORATION.sub("", heading[:500]), maxsplit=1)
    return (" ".join(name.split()).strip("*_` "), role[0].strip().strip("*_` ")) if role else None


def _from_yaml(text: str, origin: str, notify: Callable[[str], None]) -> list[Persona]:
    document = _yaml(text)
    entries = _by_plain_key(document).get("personas") if isinstance(document, dict) else document
    if isinstance(entries, dict):
        described = {name: each if isinstance(each, dict) else {"grounding": each} for name, each in entries.items()}
        entries = [entries] if "name" in entries else [{"name": name, **each} for name, each in described.items()]
    if not isinstance(entries, list) or not entries:
        raise ValueError("it has no `personas:` list with an entry; give each a `name` and a `grounding`")
    return [_entry(entry, number, origin, notify) for number, entry in enumerate(entries, 1)]


def _yaml(text: str) -> Any:
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        _check_extent(yaml.parse(text, loader))
        return yaml.load(text, loader)
    except RecursionError as error:
        raise ValueError(f"it is nested more than {MAX_YAML_DEPTH} deep; flatten it") from error
    except yaml.MarkedYAMLError as error:
        place = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ValueError(f"it is not valid YAML ({error.problem}{place}); correct it") from error
    except (yaml.YAMLError, LookupError, AttributeError, TypeError, OverflowError) as error:
        raise ValueError(f"it is not valid YAML ({' '.join(str(error).split())}); correct it") from error


def _check_extent(events: Iterable["yaml.Event"]) -> None:
    """Stops at the first event past a limit. An alias counts as all that it stands for, each time that it is used."""
    import yaml

    values = characters = 0
    unclosed: list[tuple[str | None, int, int]] = []
    anchored: dict[str | None, tuple[int, int]] = {}
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, values, characters))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, characters_before = unclosed.pop()
            anchored[anchor] = values - values_before, characters - characters_before
        elif isinstance(event, yaml.ScalarEvent):
            anchored[event.anchor] = 1, len(event.value)
            values, characters = values + 1, characters + len(event.value)
        elif isinstance(event, yaml.AliasEvent):
            if any(event.anchor == anchor for anchor, _, _ in unclosed):
                raise RecursionError
            more_values, more_characters = anchored.get(event.anchor, (1, 0))
            values, characters = values + more_values, characters + more_characters
        if len(unclosed) > MAX_YAML_DEPTH:
            raise RecursionError
        if values > MAX_YAML_VALUES or characters > MAX_FILE_BYTES:
            raise ValueError(f"with its aliases it holds over {MAX_YAML_VALUES:,} values or 1 MiB; shorten it")


def _entry(entry: object, number: int, origin: str, notify: Callable[[str], None]) -> Persona:
    given = _by_plain_key(entry) if isinstance(entry, dict) else {}
    if not isinstance(given.get("name"), str | int) or not (name := " ".join(str(given["name"]).split())):
        raise ValueError(f"entry {number} has no `name`; give each a `name` and a `grounding`")
    if unknown := [key for key in given if key not in _KEYS]:
        notify(f"Ignored in {origin}, persona {name}: {', '.join(unknown)}.")
    model = str(given.get("model") or "").strip()
    if model and not _MODEL.fullmatch(model):
        raise ValueError(f"the `model` of {name} is no model's name; correct or remove it")
    return Persona(
        name=name,
        role=" ".join(_texts(given, "role", name)),
        mandate="\n".join([*_texts(given, "grounding", name), *_texts(given, "mandate", name)]),
        origin=origin,
        model=model or None,
        tools=None if given.get("tools") is None else tuple(_texts(given, "tools", name)),
    )


def _by_plain_key(table: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in table.items()}


def _texts(given: Mapping[str, Any], key: str, name: str) -> Sequence[str]:
    value = given.get(key)
    items = [] if value is None else value if isinstance(value, list) else [value]
    if any(isinstance(item, dict | list) for item in items):
        raise ValueError(f"the `{key}` of {name} is not text; put it in quotes")
    return [str(item).strip() for item in items]
