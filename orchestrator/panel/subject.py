"""What a panel is asked to review, and what it is told about it."""

import enum
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import frozen

from orchestrator.settings import values
from sandbox.errors import UsageError

_CONTEXT = ("why", "what", "in_scope", "out_of_scope")
KEYWORDS = ("base", "head", "staged", "working_tree", "paths", *_CONTEXT)
"""These describe one review, so unlike settings they never come from a file or the environment."""

_MODES = "--base REF, --staged, --working-tree or --paths PATH..."


class Mode(enum.StrEnum):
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
    modes = [mode for mode in Mode if mode.replace("-", "_") in given]
    if "head" in given and Mode.COMMITS not in modes:
        raise UsageError("--head needs --base; name the branch that the change will be merged into")
    if len(modes) != 1:
        cause = f"{' and '.join(f'--{mode}' for mode in modes)} exclude each other" if modes else "nothing to review"
        raise UsageError(f"{cause}; give exactly one of {_MODES}")
    refs = {name: _texts(name, given.get(name, "HEAD"))[0] for name in ("base", "head") if modes == [Mode.COMMITS]}
    context = {name: _texts(name, given[name]) for name in _CONTEXT if given.get(name) not in (None, "", ("",))}
    paths = tuple(_within(folder, path) for path in _texts("paths", given.get("paths", ())))
    return Subject(mode=modes[0], paths=paths, **refs, **context)  # type: ignore[arg-type]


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
    real = Path(os.path.realpath(found))
    if not real.is_relative_to(folder):
        raise UsageError(f"--paths {path} lies outside {folder}; give --repo a folder that holds it")
    return "/".join(real.relative_to(folder).parts)
