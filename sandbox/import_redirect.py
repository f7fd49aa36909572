"""Makes an editable install import a copy of the project instead of the original.

`tree_copy.redirect_imports` puts this file on PYTHONPATH as `sitecustomize`. It runs in the user's interpreter, which
may be older than ours and has none of our packages.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from pathlib import Path
from typing import Any


class _Redirect:
    """An editable install is either an entry of `sys.path` or a finder that names the file; this covers both."""

    def __init__(self, original: Path, worktree: Path) -> None:
        self._original, self._worktree = original, worktree
        prefixes = {Path(prefix).resolve() for prefix in (sys.prefix, sys.base_prefix)}
        self._kept = [worktree, *(prefix for prefix in prefixes if original in prefix.parents)]

    def counterpart(self, path: str) -> Path | None:
        real = Path(path).resolve()
        lineage = (real, *real.parents)
        installed = "site-packages" in real.parts or any(kept in lineage for kept in self._kept)
        return (
            self._worktree / real.relative_to(self._original) if self._original in lineage and not installed else None
        )

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        # Only later finders are asked: an earlier one that delegates to the others would call this one again.
        finders = [finder for finder in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        moved = self.counterpart(spec.origin) if spec and spec.has_location and spec.origin else None
        if moved is None:
            return spec
        if not moved.exists():
            raise ModuleNotFoundError(f"No module named {name!r} in the copy being tested", name=name)
        return importlib.util.spec_from_file_location(name, moved)


def _install() -> None:
    redirect = _Redirect(Path(os.environ["ORCHESTRATE_ORIGINAL_TREE"]), Path(os.environ["ORCHESTRATE_WORKTREE"]))
    for position, entry in enumerate(sys.path):
        moved = redirect.counterpart(entry) if entry else None
        if moved and moved.exists():
            sys.path[position] = str(moved)
    sys.meta_path.insert(0, redirect)


def _run_the_shadowed_one() -> None:
    position = [Path(entry) for entry in sys.path].index(Path(__file__).parent)
    spec = importlib.machinery.PathFinder.find_spec(__name__, sys.path[position + 1 :])
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if __name__ == "sitecustomize":
    if "ORCHESTRATE_WORKTREE" in os.environ:
        _install()
    _run_the_shadowed_one()
