"""What a panel is asked to review, and what it is told about it."""

import enum
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from orchestrator.settings import values
from sandbox.base.errors import UsageError
from sandbox.base.files import real_path

KEYWORDS = ("base", "head", "staged", "working_tree", "paths", "why", "what", "in_scope", "out_of_scope")
"""These describe one review, so unlike settings they never come from a file or the environment."""

_CHOOSE_A_MODE = "give exactly one of --base REF, --staged, --working-tree or --paths PATH..."


class Mode(enum.StrEnum):
    """Each value is the name of the flag that selects it."""

    COMMITS = "base"
    STAGED = "staged"
    WORKING_TREE = "working-tree"
    PATHS = "paths"


@frozen(kw_only=True)
class Subject:
    mode: Mode
    base: str = ""
    head: str = ""
    paths: tuple[str, ...] = ()
    """Relative to the target, which is itself the empty path."""
    why: tuple[str, ...] = ()
    what: tuple[str, ...] = ()
    in_scope: tuple[str, ...] = ()
    out_of_scope: tuple[str, ...] = ()


def subject_of(flags: Mapping[str, Any], folder: Path) -> Subject:
    given = {name: flags[name] for name in KEYWORDS if flags.get(name) not in (None, False, (), [])}
    subject = Subject(
        mode=_mode_of(given),
        paths=tuple(_within(folder, path) for path in _texts("paths", given.get("paths", ()))),
        why=_context(given, "why"),
        what=_context(given, "what"),
        in_scope=_context(given, "in_scope"),
        out_of_scope=_context(given, "out_of_scope"),
    )
    if subject.mode is Mode.COMMITS:
        return evolve(subject, base=_ref("base", given["base"]), head=_ref("head", given.get("head", "HEAD")))
    return subject


def _mode_of(given: Mapping[str, Any]) -> Mode:
    modes = [mode for mode in Mode if mode.replace("-", "_") in given]
    if "head" in given and Mode.COMMITS not in modes:
        raise UsageError("--head needs --base; name the branch that the change will be merged into")
    if not modes:
        raise UsageError(f"nothing to review; {_CHOOSE_A_MODE}")
    if len(modes) > 1:
        flags = " and ".join(f"--{mode}" for mode in modes)
        raise UsageError(f"{flags} exclude each other; {_CHOOSE_A_MODE}")
    return modes[0]


def _ref(name: str, value: object) -> str:
    ref, *others = _texts(name, value)
    if others:
        raise UsageError(f"--{name} takes one ref, not {value!r:.80}")
    return ref


def _context(given: Mapping[str, Any], name: str) -> tuple[str, ...]:
    """A blank text counts as none, since scripts pass on a pull request's description whether or not it has one."""
    value = given.get(name, ())
    items = value if isinstance(value, list | tuple) else [value]
    return _texts(name, [item for item in items if not isinstance(item, str) or item.strip()])


def _texts(name: str, value: object) -> tuple[str, ...]:
    try:
        return values.several(values.text)(value)
    except ValueError as error:
        raise UsageError(f"--{name.replace('_', '-')} takes {error}, not {value!r:.80}") from error


def _within(folder: Path, path: str) -> str:
    """A path is looked for in the repository first, and then from the working folder."""
    found = next((place for place in (folder / path, Path(path)) if os.path.lexists(place)), None)
    if found is None:
        raise UsageError(f"--paths {path} does not exist in {folder}; check the path, or --repo")
    real = real_path(found)
    if not real.is_relative_to(folder):
        raise UsageError(f"--paths {path} lies outside {folder}; give --repo a folder that holds it")
    return "/".join(real.relative_to(folder).parts)
