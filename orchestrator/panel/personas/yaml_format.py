"""Personas in panel.yaml: `personas: [{name, grounding, tools, model}]`."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import yaml

from orchestrator.panel.personas.persona import Persona
from sandbox.base.files import MEBIBYTE

_MAX_DEPTH = 20
_MAX_VALUES = 20_000
_MAX_CHARACTERS = MEBIBYTE
_TOO_DEEP = f"it is nested more than {_MAX_DEPTH} deep; flatten it"

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_MODEL = re.compile(r"\w[\w.:/@\[\]-]{0,199}")
_KEYS = ("name", "role", "grounding", "mandate", "tools", "model")


class _Size(NamedTuple):
    values: int
    characters: int


def personas_in_yaml(text: str, origin: str, notify: Callable[[str], None]) -> list[Persona]:
    """Raises ValueError, with the cause and the fix, if there are none."""
    entries = _entries(_load(text))
    if not isinstance(entries, list) or not entries:
        raise ValueError("it has no `personas:` list with an entry; give each a `name` and a `grounding`")
    return [_persona(entry, number, origin, notify) for number, entry in enumerate(entries, 1)]


def _entries(document: object) -> object:
    """Beside the documented form, people write a bare list, a single persona, or a table of them by name."""
    entries = _by_plain_key(document).get("personas") if isinstance(document, dict) else document
    if not isinstance(entries, dict):
        return entries
    if "name" in entries:
        return [entries]
    return [
        {"name": name} | (body if isinstance(body, dict) else {"grounding": body}) for name, body in entries.items()
    ]


def _load(text: str) -> object:
    try:
        _check_size(yaml.parse(text, _LOADER))
        return yaml.load(text, _LOADER)
    except RecursionError as error:
        raise ValueError(_TOO_DEEP) from error
    except yaml.MarkedYAMLError as error:
        place = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ValueError(f"it is not valid YAML ({error.problem}{place}); correct it") from error
    # PyYAML lets the built-in errors through for a value that does not fit its tag, such as `!!bool x`.
    except (yaml.YAMLError, LookupError, AttributeError, TypeError, OverflowError) as error:
        raise ValueError(f"it is not valid YAML ({' '.join(str(error).split())}); correct it") from error


def _check_size(events: Iterable[yaml.Event]) -> None:
    """Stops at the first event past a limit. An alias counts as all that it stands for, each time that it is used."""
    values = characters = 0
    # The collections that are open, each with its anchor and the size of the document before it.
    unclosed: list[tuple[str | None, _Size]] = []
    anchored: dict[str | None, _Size] = {}
    for event in events:
        added = _Size(0, 0)
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, _Size(values, characters)))
            added = _Size(1, 0)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = unclosed.pop()
            anchored[anchor] = _Size(values - before.values, characters - before.characters)
        elif isinstance(event, yaml.ScalarEvent):
            added = anchored[event.anchor] = _Size(1, len(event.value))
        elif isinstance(event, yaml.AliasEvent):
            if any(event.anchor == anchor for anchor, _ in unclosed):
                raise ValueError(_TOO_DEEP)
            added = anchored.get(event.anchor, _Size(1, 0))
        values += added.values
        characters += added.characters
        if len(unclosed) > _MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
        if values > _MAX_VALUES or characters > _MAX_CHARACTERS:
            raise ValueError(f"with its aliases it holds over {_MAX_VALUES:,} values or 1 MiB; shorten it")


def _persona(entry: object, number: int, origin: str, notify: Callable[[str], None]) -> Persona:
    given = _by_plain_key(entry) if isinstance(entry, dict) else {}
    # YAML reads `no` as False and `1.10` as 1.1.
    if not isinstance(written := given.get("name"), str | int | None) or isinstance(written, bool):
        raise ValueError(f"the `name` of entry {number} is not text; put it in quotes")
    if written is None or not (name := " ".join(str(written).split())):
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


def _texts(given: Mapping[str, Any], key: str, name: str) -> list[str]:
    """A key may hold one text or a list of them."""
    if (value := given.get(key)) is None:
        return []
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, dict | list) for item in items):
        raise ValueError(f"the `{key}` of {name} is not text; put it in quotes")
    return [str(item).strip() for item in items]
