"""Finding programs, where a target cannot supply them."""

import os
import shutil
import site
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path


def search_path(avoid: Path | None = None) -> list[str]:
    """PATH without the entries that a target could fill: relative ones, and those inside `avoid`."""
    entries = filter(os.path.isabs, os.environ.get("PATH", os.defpath).split(os.pathsep))
    return [entry for entry in entries if not (avoid and Path(entry).resolve().is_relative_to(avoid))]


def own_script_folders() -> list[str]:
    """Where our dependencies put their programs, whether or not it is on PATH."""
    folders = [sysconfig.get_path("scripts"), os.fspath(Path(sys.executable).parent)]
    if site.ENABLE_USER_SITE:
        folders.append(sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user")))
    return folders


def find_program(name: str, *, avoid: Path | None = None, search: Sequence[str] | None = None) -> Path | None:
    """Look in `search`, or beside our own interpreter and then on PATH."""
    folders = [*own_script_folders(), *search_path(avoid)] if search is None else search
    found = shutil.which(name, path=os.pathsep.join(folders))
    return Path(found).absolute() if found else None
