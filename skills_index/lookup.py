"""Finding the SKILL.md for each phase: the user's roots first, then ours, then those installed for an agent."""

import errno
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

import attrs

from skills_index.document import parse, parse_text

BUNDLED = Path(__file__).with_name("skills")
MAX_FILE_BYTES = 1 << 20
MAX_SUPPORTING_BYTES = 8 << 20
MAX_SUPPORTING_FILES = 200

_INSTALLED = (".claude/skills", ".claude/plugins/cache")
_CLUTTER = frozenset({".git", ".hg", ".svn", ".venv", "__MACOSX", "__pycache__", "node_modules"})
_VERSION = re.compile(r"v?(\d+(?:\.\d+)+)")


class SkillError(Exception):
    """A skill or a root that cannot be used. The message names the cause and the fix."""


Origin = Literal["root", "bundled", "installed"]


@attrs.frozen(kw_only=True)
class Skill:
    name: str
    path: Path
    origin: Origin
    body: str
    supporting_files: tuple[Path, ...]


def find_skills(
    names: Iterable[str], *, roots: Sequence[Path], home: Path, bundled: bool = True, prefer_installed: bool = False
) -> dict[str, Skill]:
    """The winning skill for each name, in the order asked. A name that no place has is left out."""
    wanted = list(names)
    places: list[tuple[Origin, Path]] = [("root", _checked_root(root)) for root in roots]
    ours: list[tuple[Origin, Path]] = [("bundled", BUNDLED)] if bundled else []
    installed: list[tuple[Origin, Path]] = [("installed", home.absolute() / folder) for folder in _INSTALLED]
    places += [*installed, *ours] if prefer_installed else [*ours, *installed]

    found: dict[str, Skill] = {}
    for origin, place in places:
        if missing := [name for name in wanted if name not in found]:
            paths = _bundled_paths() if origin == "bundled" else _paths_under(place)
            found |= {name: _load(name, paths[name], origin) for name in missing if name in paths}
    return {name: found[name] for name in wanted if name in found}


def _checked_root(root: Path) -> Path:
    # A root from an environment variable or a config file has not been through a shell.
    folder = Path(os.path.expanduser(root)).absolute()  # noqa: PTH111 (Path.expanduser raises on an unknown user)
    try:
        os.scandir(folder).close()
    except OSError as error:
        raise SkillError(
            f"cannot read the skill root {root}: {error.strerror}; name a folder that holds <skill>/SKILL.md"
        ) from error
    return folder


def _bundled_paths() -> dict[str, Path]:
    """Our own layout is known, which saves reading every file for the name that it declares."""
    return {path.parent.name: path for path in BUNDLED.glob("*/SKILL.md")}


def _paths_under(root: Path) -> dict[str, Path]:
    """A folder's name beats a declared name; after that the shallower skill wins."""
    by_folder: dict[str, Path] = {}
    by_declaration: dict[str, Path] = {}
    for path in _skill_files(root):
        by_folder.setdefault(_slug(path.parent.name), path)
        by_declaration.setdefault(_slug(_declared_name(path)), path)
    return by_declaration | by_folder


def _skill_files(root: Path) -> Iterator[Path]:
    """Breadth first. Links are followed, since that is how people install skills, but no folder is entered twice."""
    queue = deque([root])
    entered: set[str] = set()
    while queue:
        folder = queue.popleft()
        entries = _entries(folder)
        yield from (Path(entry.path) for entry in entries if _is_skill_file(entry))
        if (real := os.path.realpath(folder)) not in entered:
            entered.add(real)
            queue.extend(Path(entry.path) for entry in entries if os.path.isdir(entry))  # noqa: PTH112 (never raises)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted((entry for entry in entries if entry.name not in _CLUTTER), key=_newest_version_first)
    except OSError:
        return []


def _newest_version_first(entry: os.DirEntry[str]) -> tuple[list[int], str]:
    """A plugin cache keeps the old versions of a plugin beside the current one."""
    if not (version := _VERSION.match(entry.name)):
        return [], entry.name
    # The final 0 puts 1.2.1 before 1.2, which as the shorter list would otherwise come first.
    return [*(-int(part) for part in version[1].split(".")), 0], entry.name


def _is_skill_file(entry: os.DirEntry[str]) -> bool:
    return entry.name.lower() == "skill.md"


def _slug(name: str) -> str:
    """`Code Review`, `code_review` and `plugin:code-review` all mean `code-review`."""
    return "-".join(name.rpartition(":")[2].lower().replace("_", " ").split())


def _declared_name(path: Path) -> str:
    try:
        return parse(_read(path)).name
    except OSError:
        return ""


def _read(path: Path) -> bytes:
    size = path.stat().st_size
    if not path.is_file():
        raise OSError(errno.EINVAL, "not a regular file", str(path))
    if size > MAX_FILE_BYTES:
        raise OSError(errno.EFBIG, f"larger than {MAX_FILE_BYTES >> 20} MiB", str(path))
    return path.read_bytes()


def _load(name: str, path: Path, origin: Origin) -> Skill:
    try:
        # Ours are UTF-8, and finding that out for each would slow every audit.
        document = parse_text(_read(path).decode()) if origin == "bundled" else parse(_read(path))
        supporting = _supporting_files(path.parent)
        for file in supporting:
            # Better an error now than a failed job when the file is copied into a stage.
            file.open("rb").close()
    except OSError as error:
        raise SkillError(
            f"cannot read the skill {name} at {error.filename or path}: {error.strerror}; repair or remove that file"
        ) from error
    if "\0" in document.body:
        raise SkillError(f"the skill {name} at {path} is not text; save it as plain Markdown")
    if not document.body:
        raise SkillError(f"the skill {name} at {path} has no body; write its instructions or remove that file")
    return Skill(name=name, path=path, origin=origin, body=document.body, supporting_files=supporting)


def _supporting_files(folder: Path) -> tuple[Path, ...]:
    kept: list[Path] = []
    room = MAX_SUPPORTING_BYTES
    for path in _files_within(folder):
        if (size := path.stat().st_size) <= min(room, MAX_FILE_BYTES):
            kept.append(path)
            room -= size
        if len(kept) == MAX_SUPPORTING_FILES:
            break
    return tuple(sorted(kept))


def _files_within(top: Path) -> Iterator[Path]:
    """Shallow files first. Hidden files (`.env`) stay behind, and so does any folder that is another skill."""
    queue = deque([top])
    while queue:
        folder = queue.popleft()
        entries = _entries(folder)
        if folder != top and any(map(_is_skill_file, entries)):
            continue
        for entry in entries:
            if entry.name.startswith(".") or _is_skill_file(entry):
                continue
            if entry.is_dir(follow_symlinks=False):
                queue.append(Path(entry.path))
            elif entry.is_file(follow_symlinks=False) or _links_to_a_file_within(entry, top):
                yield Path(entry.path)


def _links_to_a_file_within(entry: os.DirEntry[str], top: Path) -> bool:
    real = Path(os.path.realpath(entry))
    return real.is_relative_to(os.path.realpath(top)) and real.is_file()
