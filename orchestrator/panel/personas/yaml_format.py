"""Personas in panel.yaml: `personas: [{name, grounding, tools, model}]`."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import yaml

from orchestrator.panel.personas.persona import Persona
from workers.formats.yaml_limits import LOADER, LOADING_ERRORS, check_size

_MODEL = re.compile(r"\w[\w.:/@\[\]-]{0,199}")
_KEYS = ("name", "role", "grounding", "mandate", "tools", "model")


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
        check_size(text, most_levels=20, most_values=20_000, most_mebibytes=1)
        return yaml.load(text, LOADER)
    except RecursionError as error:
        raise ValueError("it is nested too deeply; flatten it") from error
    except yaml.MarkedYAMLError as error:
        place = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ValueError(f"it is not valid YAML ({error.problem}{place}); correct it") from error
    except LOADING_ERRORS as error:
        raise ValueError(f"it is not valid YAML ({' '.join(str(error).split())}); correct it") from error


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
