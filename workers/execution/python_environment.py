"""Which Python the target's tests run with, and what of it the sandbox must let in."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import frozen

from sandbox.base.files import MEBIBYTE, read_regular, real_path
from sandbox.footprint import footprint
from sandbox.programs import find_program, search_path
from sandbox.tree_copy import is_python_environment

_USUAL_NAMES = (".venv", "venv")
_INTERPRETER = re.compile(r"(?i)(?:python|pypy)[\d.]*[dtm]?")
_LIBRARIES = ("site-packages", "dist-packages")


@frozen(kw_only=True)
class PythonEnvironment:
    python: Path
    readable: tuple[Path, ...]
    elsewhere: tuple[Path, ...] = ()
    """Folders outside the target that its editable installs name. Only the user can let these in."""


def _interpreter_in(folder: Path) -> Path | None:
    return find_program("python", search=[f"{folder}/bin"]) or find_program("python3", search=[f"{folder}/bin"])


def find_environment(target: Path, named: Path | None, mounts: Sequence[Path]) -> PythonEnvironment | None:
    """The one that the user named, the target's own, a mounted one, the activated one, or the one on PATH."""
    inside = sorted(target.iterdir(), key=lambda folder: (folder.name not in _USUAL_NAMES, folder.name))
    mounted = sorted(mounts, key=lambda folder: not os.access(folder / "bin/pytest", os.X_OK))
    active = [Path(os.environ[name]).absolute() for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if os.environ.get(name)]
    for folder in [named] if named else filter(is_python_environment, [*inside, *mounted, *active]):
        if python := _interpreter_in(folder):
            return _described(python, target)
    folders = search_path(target)
    if pytest := find_program("pytest", search=folders) or find_program("pytest", avoid=target):
        folders = [os.fspath(pytest.parent), *folders]
    python = find_program("python3", search=folders)
    return _described(python, target) if python else None


def _described(python: Path, target: Path) -> PythonEnvironment:
    """The target may have written this environment, so only interpreters and library folders are followed out of it."""
    prefix = python.parent.parent
    if not is_python_environment(prefix) or Path.home().is_relative_to(prefix.resolve()):
        return PythonEnvironment(python=python, readable=footprint(python))
    installations: list[Path] = []
    for candidate in (python, *_base_interpreter(prefix)):
        real = real_path(candidate)
        if _INTERPRETER.fullmatch(real.name) and not real.is_relative_to(target):
            installations += [candidate, *footprint(real)]
    added = [folder for folder in _added_folders(prefix) if not folder.is_relative_to(target)]
    return PythonEnvironment(
        python=python,
        readable=(prefix, *installations, *(folder for folder in added if folder.name in _LIBRARIES)),
        elsewhere=tuple(folder for folder in added if set(_LIBRARIES).isdisjoint(folder.parts)),
    )


def _base_interpreter(prefix: Path) -> list[Path]:
    """An environment made with `--copies` has no link to the installation that holds its standard library."""
    home = re.search(r"(?m)^home\s*=\s*(/[^\0\n]*?)\s*$", _text(prefix / "pyvenv.cfg"))
    return [found] if home and (found := find_program("python3", search=[home[1]])) else []


def _added_folders(prefix: Path) -> Iterator[Path]:
    """The absolute paths that the environment's .pth files put on `sys.path`."""
    for file in sorted(prefix.glob("lib/*/site-packages/*.pth")):
        for plain, quoted in re.findall(r"""(?m)^(/[^\0\r\n]*)|addsitedir\(r?["'](/[^\0"']*)""", _text(file)):
            if os.access(folder := real_path(plain.strip() or quoted), os.F_OK):
                yield folder


def _text(file: Path) -> str:
    try:
        return os.fsdecode(read_regular(file, MEBIBYTE))
    except OSError:
        return ""
