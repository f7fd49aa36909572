"""The commits behind a target. No e-mail address leaves this module."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from attrs import frozen

MOST_COMMITS = 2000
# No path is empty, so two NULs in a row can only be the start of a commit.
LOG_ARGUMENTS = (
    *("log", "-z", "--no-merges", "--no-renames", "--name-only", "--relative", "--format=%x00%at %aE%x00%aN"),
    *(f"--max-count={MOST_COMMITS}", "HEAD", "--", "."),
)
_BOT = re.compile(r"(?i)\[bot\]|\bbot$|^dependabot|^renovate")


class History(NamedTuple):
    log: str = ""
    """What git prints for `LOG_ARGUMENTS`."""
    is_shallow: bool = False


@frozen
class Commit:
    author: str
    time: int
    paths: frozenset[str]


def commits_in(log: str) -> Iterator[Commit]:
    names: dict[str, str] = {}
    for record in filter(None, f"\0{log}".split("\0\0")):
        stamp, name, *paths = record.strip("\0").split("\0")
        time, _, address = stamp.partition(" ")
        # Some people give their address as their name.
        shown = re.sub(r"@\S*", "", name).strip()[:60] or "unnamed"
        # A person keeps either their address or their name from one machine to the next.
        author = names.get(address.lower()) or names.get(shown.lower()) or shown
        names |= dict.fromkeys(filter(None, (address.lower(), shown.lower())), author)
        if not _BOT.search(name):
            yield Commit(author, int(time or 0), frozenset(path.removeprefix("\n") for path in paths))
