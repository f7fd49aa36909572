"""Changes the `[[suppress]]` entries in the text of a configuration file, and leaves every other line as it is.

tomlkit is given one table at a time. Given the whole file, it would gather entries that stand apart, and would delete
with an entry the comments that introduce the next table.
"""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import tomlkit
from tomlkit.items import AoT

from orchestrator.ledger.suppressions import key_name
from orchestrator.settings.files import PYPROJECT
from orchestrator.settings.parsing import setting_name
from sandbox.base.nesting import parse_toml

Entry = Mapping[str, Any]
Changes = Mapping[str, Entry | None]
"""By id, the keys to set in its entry, or None to remove the entry. A key whose value is None is removed."""

_BEFORE_A_HEADER = re.compile(r"(?m)^(?=[ \t]*\[)")


def with_entries(text: str, file_name: str, changes: Changes) -> str:
    """`text` is valid and has `\\n` line ends. A layout that cannot be edited raises ValueError."""
    document = parse_toml(text)
    path = _path_of_entries(document, file_name)
    edited = ""
    for section in _sections(text):
        edited = _followed_by(edited, section, path, changes)
    sections = list(_sections(edited))
    present = {_id_of(entry) for entry in _at(document, path) or ()}
    if new := [_given(entry) for name, entry in changes.items() if entry and name not in present]:
        _add(sections, path, new)
    result = "".join(sections)
    if _others(parse_toml(result), path, changes) != _others(document, path, changes):
        raise ValueError("other settings would change")
    return result


def _path_of_entries(document: Entry, file_name: str) -> tuple[str, ...]:
    table: tuple[str, ...] = ()
    if file_name == PYPROJECT or isinstance(_at(document, ("tool", "orchestrate")), dict):
        table = ("tool", "orchestrate")
    elif list(document) == ["orchestrate"]:
        table = ("orchestrate",)
    return (*table, next((key for key in _at(document, table) or () if setting_name(key) == "suppress"), "suppress"))


def _sections(text: str) -> Iterator[str]:
    """Each table with its header. A `[` that begins a line inside a value leaves the text before it invalid."""
    start = 0
    for match in _BEFORE_A_HEADER.finditer(text):
        with contextlib.suppress(ValueError):
            parse_toml(text[start : match.start()])
            yield text[start : match.start()]
            start = match.start()
    yield text[start:]


def _split(section: str) -> tuple[str, str]:
    """The table, and the comments and empty lines after it, which belong to what follows."""
    lines = re.findall(r".*\n|.+", section)
    end = len(lines)
    while end and lines[end - 1].strip()[:1] in ("", "#"):
        end -= 1
    return "".join(lines[:end]), "".join(lines[end:])


def _followed_by(before: str, section: str, path: Sequence[str], changes: Changes) -> str:
    """The text so far, and then the section with its entries changed."""
    if not any(_id_of(entry) in changes for entry in _at(parse_toml(section), path) or ()):
        return before + section
    body, after = _split(section)
    document = tomlkit.parse(body if body.endswith("\n") else body + "\n")
    entries = _at(document, path)
    for position in reversed(range(len(entries))):
        if (name := _id_of(entries[position])) not in changes:
            continue
        if (change := changes[name]) is not None:
            _update(entries[position], change)
        elif isinstance(entries, AoT):
            # One of the empty lines around the entry goes with it.
            return before[:-1] + after if before.endswith("\n\n") else before + after.removeprefix("\n")
        else:
            del entries[position]
    return before + document.as_string() + after


def _update(entry: Any, change: Entry) -> None:
    spelled = {key_name(key): key for key in entry}
    for key, value in change.items():
        if value is None:
            entry.pop(spelled.get(key, key), None)
        elif entry.get(spelled.get(key, key)) != value:
            entry[spelled.get(key, key)] = value


def _add(sections: list[str], path: Sequence[str], new: Sequence[Entry]) -> None:
    """After the last entry, or else after the last of our tables."""
    parsed = list(map(parse_toml, sections))
    ours = (
        n for wanted in (path, path[:-1]) for n in reversed(range(len(parsed))) if _at(parsed[n], wanted) is not None
    )
    position = next(ours, len(sections) - 1)
    body, after = _split(sections[position])
    document = tomlkit.parse(body)
    if (entries := _at(document, path)) is not None and not isinstance(entries, AoT):
        entries.extend(new)
        sections[position] = document.as_string() + after
        return
    if position == len(sections) - 1:
        body, after = sections[position], ""
    for entry in new:
        gap = "" if not body or body.endswith("\n\n") else "\n" if body.endswith("\n") else "\n\n"
        body += f"{gap}[[{'.'.join(path)}]]\n{tomlkit.dumps(entry)}"
    sections[position] = body + after


def _others(document: Entry, path: Sequence[str], changes: Changes) -> dict[str, Any]:
    """All that is not to change."""
    key, *rest = path
    if rest:
        return {**document, key: _others(document.get(key, {}), rest, changes)}
    return {**document, key: [entry for entry in document.get(key, ()) if _id_of(entry) not in changes]}


def _at(document: Any, path: Sequence[str]) -> Any:
    for key in path:
        document = document.get(key) if isinstance(document, Mapping) else None
    return document


def _id_of(entry: Entry) -> str:
    return next((str(value).strip() for key, value in entry.items() if key_name(key) == "id"), "")


def _given(entry: Entry) -> Entry:
    return {key: value for key, value in entry.items() if value is not None}
