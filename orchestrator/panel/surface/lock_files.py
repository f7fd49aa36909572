"""A lock file's change in a few lines: the versions that come and go, and whatever could hide among the checksums."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from orchestrator.review import prompts
from sandbox.base.text import counted, some

_SHORTEST_SUMMARISED = 2000
"""A smaller change is as quickly read as its summary."""
_PACKAGES_LISTED = 40
_HOSTS_LISTED = 20
_URL = re.compile(r"\b(?:https?|git|ssh)://(?:[^/\s@\"']{1,200}@)?([\w.-]{1,200})")

# Each pattern gives the name and the version at the start of one package's entry.
_TOML = r'^name = "(.{1,200})"\nversion = "(.{1,100})"'
_JSON = r'^ {1,40}"(?:.{0,400}node_modules/)?([^"\n]{1,200})": \{[^{}]{0,9000}?"(?:version|resolved)": "([^"]{1,100})"'
_PATTERNS = {
    "go.sum go.work.sum": r"^(\S{1,300}) (v[^ /]{1,100})",
    "Cargo.lock poetry.lock pdm.lock uv.lock pylock.toml": _TOML,
    "package-lock.json npm-shrinkwrap.json Pipfile.lock packages.lock.json": _JSON,
    "composer.lock": r'^ {1,40}"name": "(.{1,200})",\n +"version": "(.{1,100})"',
    "yarn.lock": r'^"?(@?[^@\s]{1,200})@.{0,2000}:\n +version:? "?([^"\n]{1,100})',
    "pnpm-lock.yaml": r"^  '?/?(@?[^@\s']{1,200})@(\d[^:('\s]{0,100})",
    "bun.lock": r'^    "[^"\n]{1,400}": \["(@?[^@"\n]{1,200})@([^"\n]{1,100})"',
    "Gemfile.lock Podfile.lock": r"^(?:    |  - )(\S{1,200}) \((\d[^)\n]{0,100})\)",
    "gradle.lockfile": r"^([\w.-]{1,200}:[\w.-]{1,200}):([^=\n]{1,100})=",
    "mix.lock": r'^  "(\w{1,200})": \{:\w+, [^,\n]{1,300}, "([^"\n]{1,100})"',
    "pubspec.lock": r'^  (\w{1,200}):\n(?:    .*\n){0,12}?    version: "(.{1,100})"',
}
_PATTERN_OF = {name: pattern for names, pattern in _PATTERNS.items() for name in names.split()}


class _Release(NamedTuple):
    name: str
    version: str


def summary_of(path: str, old: str, new: str, shown: str) -> str:
    """What stands in for the text that would be `shown`. Empty for any other file, or one that is not understood."""
    pattern = _PATTERN_OF.get(path.rpartition("/")[2])
    if pattern is None or len(shown) < _SHORTEST_SUMMARISED:
        return ""
    before, after = _entries(pattern, old), _entries(pattern, new)
    if not (after if new else before):
        return ""
    moved = list(_moved(before, after))
    edited = [" ".join(each) for each, lines in sorted(after.items()) if before.get(each, lines) != lines]
    hosts = sorted(set(_URL.findall(new)) - set(_URL.findall(old)))
    if not (moved or edited):
        return ""
    lines = [f"{counted(len(moved), 'package')} added, removed or moved to another version."]
    if hosts:
        lines.append(f"Hosts that it did not name before: {some(hosts, _HOSTS_LISTED)}")
    if edited:
        lines.append(f"Same version, but another checksum, source or the like: {some(edited, _PACKAGES_LISTED)}")
    return "\n".join([*lines, prompts.listed(moved, _PACKAGES_LISTED)])


def _entries(pattern: str, text: str) -> dict[_Release, set[str]]:
    """The lines of each, without the punctuation that changes when a neighbour does."""
    starts = list(re.finditer(pattern, text, re.MULTILINE))
    entries: dict[_Release, set[str]] = defaultdict(set)
    for start, end in zip(starts, [*(each.start() for each in starts[1:]), len(text)], strict=False):
        lines = (line.strip(" ,{}[]") for line in text[start.start() : end].split("\n"))
        entries[_Release(start[1], start[2])].update(line for line in lines if line not in ("", "package"))
    return dict(entries)


def _moved(before: dict[_Release, set[str]], after: dict[_Release, set[str]]) -> Iterator[str]:
    """New packages first: they are the likeliest to be hostile."""
    gone, come = defaultdict(list), defaultdict(list)
    for name, version in sorted(before.keys() - after.keys()):
        gone[name].append(version)
    for name, version in sorted(after.keys() - before.keys()):
        come[name].append(version)
    yield from (f"added {name} {some(versions)}" for name, versions in come.items() if name not in gone)
    yield from (f"{name} {some(gone[name])} -> {some(versions)}" for name, versions in come.items() if name in gone)
    yield from (f"removed {name} {some(versions)}" for name, versions in gone.items() if name not in come)
