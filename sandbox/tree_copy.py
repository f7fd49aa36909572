"""A writable copy of a project, in which its installed dependencies still serve."""

import os
import re
import shutil
import stat
from collections.abc import Callable
from pathlib import Path

from sandbox.base.files import real_path

_NOT_COPIED = frozenset({".git", ".hg", ".svn", "__pycache__", ".tox", ".nox"})
# Tools write these inside node_modules, so the copy must be free to make its own.
_MODULE_CACHES = frozenset({".cache", ".tmp", ".vite", ".vite-temp", ".vitest"})


def is_python_environment(folder: Path) -> bool:
    return any(os.access(folder / mark, os.F_OK) for mark in ("pyvenv.cfg", "conda-meta"))


def is_modules_folder(folder: Path) -> bool:
    """A link counts only if it leads to a `node_modules` too: a project may not borrow just any folder by that name."""
    return folder.name == real_path(folder).name == "node_modules" and folder.is_dir()


def holds_dependencies(folder: Path) -> bool:
    return folder.name == "node_modules" or is_python_environment(folder)


def copy_tree(original: Path, copy: Path, checkpoint: Callable[[], None] = lambda: None) -> list[str]:
    """Copy all but history and caches, and link the dependencies in. Returns the paths that could not be copied."""
    failed, pending = [], [Path()]
    while pending:
        checkpoint()
        path = pending.pop()
        try:
            pending += [path / name for name in _copy_entry(original, copy, path)]
        except OSError:
            failed.append(path.as_posix())
    return sorted(failed)


def _copy_entry(original: Path, copy: Path, path: Path) -> set[str]:
    """Returns the names inside it that remain to be copied."""
    source, twin = original / path, copy / path
    mode = source.lstat().st_mode
    if stat.S_ISLNK(mode) and not is_modules_folder(source):
        twin.symlink_to(_link_destination(source, original, copy))
    elif stat.S_ISREG(mode):
        shutil.copy2(source, twin, follow_symlinks=False)
        if not twin.is_symlink():
            twin.chmod(mode & 0o777 | stat.S_IWUSR)
    elif _is_linked(source, path):
        twin.symlink_to(source)
    elif source.is_dir() and not (path.name and (source / "CACHEDIR.TAG").exists()):
        twin.mkdir(parents=not path.name)
        left_out = _NOT_COPIED | _MODULE_CACHES if path.name == "node_modules" else _NOT_COPIED
        return {entry.name for entry in source.iterdir()} - left_out
    return set()


def _is_linked(source: Path, path: Path) -> bool:
    """`node_modules` is linked package by package, so that a workspace's links to its own packages lead to the copy."""
    if "node_modules" in path.parent.parts:
        return path.name != ".bin" and not path.name.startswith("@")
    return bool(path.name) and is_python_environment(source)


def _link_destination(link: Path, original: Path, copy: Path) -> Path:
    """Where the link's twin must lead, so that nothing is written through it into the original."""
    written = link.readlink()
    named = Path(os.path.normpath(link.parent / written))
    if named.is_relative_to(original):
        plain = os.path.relpath(named, link.parent) == os.fspath(written)
        return written if plain else copy / named.relative_to(original)
    real = real_path(link)
    return copy / real.relative_to(original) if real.is_relative_to(original) else named


def aimed_at_copy(command: str, original: Path, copy: Path) -> str:
    """A command that names the project by its absolute path would otherwise test the original."""
    return re.sub(rf"(?<![\w./-]){re.escape(str(original))}(?![\w.-])", lambda _: str(copy), command)


def redirect_imports(original: Path, copy: Path, site: Path, python_path: str | None = None) -> dict[str, str]:
    """The variables under which an editable install of `original` imports `copy`. The folder `site` is made."""
    site.mkdir()
    shutil.copyfile(Path(__file__).with_name("import_redirect.py"), site / "sitecustomize.py")
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(site), python_path])),
        "ORCHESTRATE_ORIGINAL_TREE": str(original),
        "ORCHESTRATE_WORKTREE": str(copy),
        # `uv run` would point the user's own virtualenv at a folder that is about to vanish.
        "UV_NO_SYNC": "1",
    }
