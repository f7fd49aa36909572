"""What manifests and lock files say."""

import json
import re
from typing import Any

from attrs import define, evolve, field, frozen

from sandbox.base.text import counted
from workers.contract.outcome import Omission, Outcome, Reason, Status

LONGEST_NAME = 250
_FROM_GIT = re.compile(r"^(?:git[+@:]|github:|gitlab:|bitbucket:|https://codeload\.)|\.git(?:#|$)")


@frozen(kw_only=True)
class Package:
    """One file's mention of one dependency."""

    ecosystem: str
    name: str
    version: str | None = None
    """Only an exact one."""
    wanted: str = ""
    """The range that is asked for, where there is no exact version."""
    licence: str | None = None
    dev: bool = False
    """Known to be needed for development only."""
    file: str = ""
    line: int | None = None
    git_url: str = ""
    """Where it comes from, if not from the registry."""
    needs: tuple[str, ...] | None = None
    """The packages of its file that it depends on, as `str` spells them; a reader may give names alone. None if the
    file does not say."""
    direct: bool = False
    """Known to be asked for by the project itself."""
    via: tuple[str, ...] = ()
    """The direct dependencies that bring it in."""
    declared_at: tuple[str, int] | None = None
    """The file and line on which the project asks for a version of it."""

    def __str__(self) -> str:
        return f"{self.name} {self.version}" if self.version else self.name


@frozen(kw_only=True)
class ProjectMetadata:
    name: str | None = None
    version: str | None = None
    licence: str | None = None


@define(kw_only=True)
class ParsedManifest:
    """What one file says."""

    packages: list[Package] = field(factory=list)
    project: ProjectMetadata = ProjectMetadata()
    is_lock: bool = False
    is_workspace: bool = False
    """Whether the lock file of this folder also serves the projects below it."""
    resolutions: dict[str, str] = field(factory=dict)
    """For `name@range`, the package that a lock file chose."""
    provided: set[str] = field(factory=set)
    """Names that a lock file satisfies with other packages."""
    toolchain: Package | None = None
    includes: list[str] = field(factory=list)
    gap: str = ""
    """Why the file may have more dependencies than were read."""


@frozen(kw_only=True)
class Bill:
    project: ProjectMetadata
    packages: tuple[Package, ...]
    omitted: tuple[Omission, ...]
    toolchains: tuple[Package, ...] = ()
    """Standard libraries. They have advisories, but are no components. One that has `wanted` is only a minimum."""


class LineFinder:
    """Parsers forget positions. This finds them again, at no cost if it is asked in the order of the file."""

    def __init__(self, text: str) -> None:
        self._text, self._position, self._line = text, 0, 1

    def find(self, *spellings: str) -> int | None:
        """The next line with the first spelling that the file has. One that begins with `\\n` starts that line."""
        for spelling in spellings:
            if (found := self._text.find(spelling, self._position + 1)) < 0:
                if (found := self._text.find(spelling)) < 0:
                    continue
                self._position, self._line = 0, 1
            if spelling.startswith("\n"):
                found += 1
            self._position, self._line = found, self._line + self._text.count("\n", self._position, found)
            return self._line
        return None


def checked(package: Package) -> Package:
    texts = (package.name, package.wanted, "" if package.version is None else package.version, *(package.needs or ()))
    if not all(isinstance(text, str) for text in texts):
        raise ValueError(f"the package on line {package.line or '?'} has a name or a version that is not a text")
    for value in (package.name.strip("/@: "), package.version or "0"):
        if not (value.isprintable() and value.strip()) or len(value) > LONGEST_NAME:
            raise ValueError(f"line {package.line or '?'} has no usable package name or version")
    return package


def parse_lock(text: str) -> Any:
    """JSON in which no key is repeated. A merge can repeat one, and what the first held would go unseen."""
    return json.loads(text, object_pairs_hook=_without_repeats)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table = dict(pairs)
    if len(table) < len(pairs) and (key := next((key for key, value in pairs if value != table[key]), None)):
        raise ValueError(f"it has two different entries for {key[:80]!r}; let your package manager write it again")
    return table


def check_has_no_packages(document: object) -> None:
    """For a lock file with none in the usual place. It may be damaged, or of a newer format, and not really empty."""
    if not document:
        raise ValueError("it is empty; let your package manager write it again")
    waiting = _members(document)
    while waiting:
        item = waiting.pop()
        if isinstance(item, dict) and (re.match(r"v?\d", str(item.get("version"))) or "lockfileVersion" in item):
            raise ValueError("it lists versions, but not where its format has packages")
        waiting += _members(item)


def _members(item: object) -> list[object]:
    return list(item.values()) if isinstance(item, dict) else list(item) if isinstance(item, list) else []


def text_or_none(value: object) -> str | None:
    return (value.strip() or None) if isinstance(value, str) else None


def git_url_in(source: object) -> str:
    """The repository and revision that a lock file's source names, without what could be a credential."""
    if not (isinstance(source, str) and _FROM_GIT.search(source)):
        return ""
    address, mark, revision = source.partition("#")
    address = re.sub(r"(?s)\A((?>.*?//)).*@(?=[^/:@]*[/:])", r"\1", address.partition("?")[0])
    return address + (mark + revision if re.fullmatch(r"[\w.=/-]+", revision) else "")


def without_usable_manifest(outcome: Outcome, detail: str) -> Outcome:
    """For a job that ran, but had nothing to check because of what the target's manifests hold."""
    return evolve(outcome, status=Status.DEGRADED, reason=Reason.NO_USABLE_MANIFEST, detail=detail)


def unless_nothing_was_read(outcome: Outcome, bill: Bill, manifests: int) -> Outcome:
    """An empty bill is a result only if every manifest was read."""
    if bill.packages or not bill.omitted:
        return outcome
    first = bill.omitted[0]
    unread = f"{len(bill.omitted):,} of {counted(manifests, 'manifest')}"
    detail = f"no dependency was found, but {unread} could not be read ({first.file}: {first.detail})"
    return without_usable_manifest(outcome, detail)
