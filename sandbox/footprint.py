"""The paths that a program needs in order to start inside a sandbox."""

import os
import site
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from sandbox.programs import find_program, search_path

_MAX_INTERPRETERS = 4
_CODE_PARTS = ("bin", "lib", "lib64", "libexec")
_DATA_PARTS = ("share", "ssl", "conf")
# Marks of a virtualenv, and of Yarn as its makers pack it.
_SELF_CONTAINED = ("pyvenv.cfg", "bin/yarn.js")
_VERSION_MANAGER_PARTS = ("shims", "versions", "version", "installs", "plugins", "pyenv.d", "rbenv.d")


@cache
def footprint(program: Path, depth: int = 0) -> tuple[Path, ...]:
    """The program, the installation that it belongs to, and the same for the interpreter that its first line names."""
    real = program.resolve()
    paths = [program, *_installation(program), *_installation(real)]
    if depth < _MAX_INTERPRETERS and (interpreter := _interpreter(real)):
        paths += footprint(interpreter, depth + 1)
    return tuple(dict.fromkeys(paths))


def _installation(program: Path) -> Iterator[Path]:
    prefix = program.parent.parent
    if modules := [folder for folder in program.parents if folder.name == "node_modules"]:
        yield modules[-1]
    elif (prefix / "pyvenv.cfg").is_file():
        yield from _without_home(prefix)
        if (python := prefix / "bin" / "python").is_symlink():
            yield from _installation(python.resolve())
    elif program.parent.name == "pnpm":
        # The folder of pnpm's own installer, in which the program is a script that starts a release kept beside it.
        yield program.parent
    elif program.parent.name == "shims" or (program.parent.name == "bin" and (prefix / "lib").is_dir()):
        yield from _without_home(prefix)


def _without_home(prefix: Path) -> list[Path]:
    """A prefix such as `~` or `~/.local` holds a person's data too, so only its code is let in."""
    home = Path.home()
    is_personal = home.is_relative_to(prefix) or prefix == home / ".local"
    if not is_personal and any((prefix / mark).exists() for mark in _SELF_CONTAINED):
        return [prefix]
    parts = list(_CODE_PARTS)
    if (prefix / "shims").is_dir():
        parts += _VERSION_MANAGER_PARTS
    elif not is_personal:
        parts += _DATA_PARTS
    return [prefix / part for part in parts]


def _interpreter(script: Path) -> Path | None:
    try:
        with script.open("rb") as file:
            first = file.readline(512)
    except OSError:
        return None
    words = os.fsdecode(first[2:]).split() if first.startswith(b"#!") else []
    if words and Path(words[0]).name == "env":
        named = [word for word in words[1:] if not word.startswith("-") and "=" not in word]
        return find_program(named[0], search=search_path()) if named else None
    return Path(words[0]) if words else None


@cache
def python_footprint() -> tuple[Path, ...]:
    """What our own Python workers need: the interpreter, its libraries and our packages, wherever they are."""
    packages = [Path(__file__).parents[1] / name for name in ("sandbox", "workers")]
    return (*footprint(Path(sys.executable)), *map(Path, library_folders()), *packages)


def library_folders() -> list[str]:
    """Where this process found its libraries. `-I` alone would lose a `--user` or PYTHONPATH install."""
    import attrs

    return list(dict.fromkeys([*site.getsitepackages(), os.fspath(Path(attrs.__file__).parents[1])]))
