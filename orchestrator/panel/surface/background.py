"""What the project and the change's author say: the base's conventions, and the commit messages."""

import contextlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path, PurePosixPath

from attrs import field, frozen

from orchestrator.panel.personas.markdown_format import without_personas
from orchestrator.target.revisions import answer, files_at
from sandbox.base.errors import UsageError
from sandbox.base.files import MEBIBYTE, read_within
from sandbox.base.text import decode, with_unix_line_ends
from workers.git.repository import Git

_FOR_AGENTS = ("AGENTS.md", "CLAUDE.md")
_FOR_CONTRIBUTORS = ("CONTRIBUTING.md", ".github/CONTRIBUTING.md", "docs/CONTRIBUTING.md")
_MOST_FOLDERS = 200
_MOST_COMMITS = 50

_PathFilter = Callable[[str], bool]


@frozen(kw_only=True)
class Background:
    messages: str = ""
    conventions: Mapping[str, str] = field(factory=dict)
    """The text of each file, by path."""


async def commit_messages(git: Git, base: str, head: str) -> str:
    """Of the latest commits, oldest first. They have no ids, so that a rebase alone does not change the prompts."""
    asked = ("--reverse", "--no-merges", f"--max-count={_MOST_COMMITS}", "--format=* %B")
    return await answer(git, "log", *asked, f"{base}..{head}", "--")


async def conventions_at(git: Git, base: str, changed: Iterable[str], is_excluded: _PathFilter) -> dict[str, str]:
    """The base's, so that a change does not write the rules that it is held to."""
    found: dict[str, bytes | None] = {}
    names = _names(changed, is_excluded)
    # A partial clone may lack them, and the review can do without.
    with contextlib.suppress(UsageError):
        found = await files_at(git, base, names) if names else {}
    return _texts({name: content for name in names if (content := found.get(name))})


def conventions_in(root: Path, reviewed: Iterable[str], is_excluded: _PathFilter) -> dict[str, str]:
    found = {}
    for name in _names(reviewed, is_excluded):
        with contextlib.suppress(OSError):
            found[name] = read_within(root, name, MEBIBYTE)
    return _texts(found)


def _names(paths: Iterable[str], is_excluded: _PathFilter) -> list[str]:
    """A file for agents also holds for the folder that it is in."""
    folders = sorted({folder for path in paths for folder in PurePosixPath(path).parents[:-1]})[:_MOST_FOLDERS]
    # Git would take these for a pattern, or for the end of a name.
    plain = (folder for folder in folders if str(folder).isprintable() and not str(folder).startswith(":"))
    nested = (str(folder / name) for folder in plain for name in _FOR_AGENTS)
    return [name for name in (*_FOR_AGENTS, *_FOR_CONTRIBUTORS, *nested) if not is_excluded(name)]


def _texts(files: Mapping[str, bytes]) -> dict[str, str]:
    """One is often a link to another, or a copy of it."""
    names: dict[str, str] = {}
    for name, content in files.items():
        names.setdefault(without_personas(with_unix_line_ends(decode(content[:MEBIBYTE]))).strip(), name)
    return {name: text for text, name in names.items() if text}
