"""Advisories in the OSV format: which of them affect a version, and which upgrade clears them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

from attrs import frozen

from workers.supply.model import Package
from workers.supply.names import OSV_NAMES
from workers.supply.versions import parse_version

Record = Mapping[str, Any]
_LOWEST_SCORES = {"critical": 9.0, "high": 7.0, "medium": 4.0, "low": 0.0}
# Of two events at one version, the end of one range comes before the start of the next.
_EVENT_ORDER = ("fixed", "introduced", "last_affected")


@frozen(kw_only=True)
class Advisory:
    """One fault, under all its names."""

    ids: Sequence[str]
    summary: str
    rating: str
    """Low, medium, high or critical, or empty."""
    fixed_in: Sequence[str]
    modules: Sequence[str] = ()
    """The import paths that have the fault."""
    symbols: Sequence[str] = ()
    """The functions that have it, by their full names."""


@frozen(kw_only=True)
class Match:
    """A release, and what is known against it."""

    package: Package
    advisories: Sequence[Advisory]
    upgrade: str | None = None
    unfixed: frozenset[str] = frozenset()
    """The ids of the records that the upgrade does not clear."""
    undecided: Sequence[str] = ()
    """The ids of the records whose versions cannot be compared with this one."""


def name_key(ecosystem: str, name: str) -> str:
    """Equal for the spellings that a registry takes for one package."""
    if ecosystem == "pypi":
        return re.sub(r"[-_.]+", "-", name).lower()
    return name.lower() if ecosystem in ("nuget", "composer") else name


class Affected:
    """What one record says of one package."""

    def __init__(self, record: Record, package: Package) -> None:
        self.record, self._ecosystem = record, package.ecosystem
        wanted = (OSV_NAMES[package.ecosystem], name_key(package.ecosystem, package.name))
        self.entries = [
            entry
            for entry in record.get("affected") or ()
            if (named := entry.get("package"))
            and (named["ecosystem"].partition(":")[0], name_key(package.ecosystem, named["name"])) == wanted
        ]
        self._listed = {version for entry in self.entries for version in entry.get("versions") or ()}
        self._events = [
            [(kind, str(at)) for event in each["events"] for kind, at in event.items() if kind in _EVENT_ORDER]
            for entry in self.entries
            for each in entry.get("ranges") or ()
            if each["type"] != "GIT"
        ]
        self.fixes = [at for events in self._events for kind, at in events if kind == "fixed"]

    def covers(self, spelled: str) -> bool | None:
        """None if that cannot be told."""
        if spelled in self._listed:
            return True
        if (version := parse_version(self._ecosystem, spelled)) is None:
            # Nothing is needed of a version to see that a range has neither a start nor an end.
            return True if [("introduced", "0")] in self._events else None
        if any(_within(version, *bounds) for bounds in self._ranges):
            return True
        if not self._events:
            return any(version == other for other in self._parsed_list)
        return False if self._listed or len(self._ranges) == len(self._events) else None

    @cached_property
    def _parsed_list(self) -> list[Any]:
        return [version for each in self._listed if (version := parse_version(self._ecosystem, each)) is not None]

    @cached_property
    def _ranges(self) -> list[tuple[bool, list[tuple[Any, str]]]]:
        """For each that can be read: whether it starts before every version, and its other events in order."""
        ranges = []
        for events in self._events:
            bounds = [(parse_version(self._ecosystem, at), kind) for kind, at in events if at != "0"]
            # RustSec writes a range that is fixed where it starts. Sorted with the others, it would never end.
            for start, end in pairwise(list(bounds)):
                if (start[1], end[1]) == ("introduced", "fixed") and start[0] is not None and start[0] == end[0]:
                    bounds.remove(start)
                    bounds.remove(end)
            if all(version is not None for version, _ in bounds):
                bounds.sort(key=lambda bound: _EVENT_ORDER.index(bound[1]))
                bounds.sort(key=lambda bound: bound[0])
                ranges.append((("introduced", "0") in events, bounds))
        return ranges


def _within(version: Any, from_the_start: bool, bounds: Iterable[tuple[Any, str]]) -> bool:
    inside = from_the_start
    for bound, kind in bounds:
        if version < bound or (kind == "last_affected" and version == bound):
            break
        inside = kind == "introduced"
    return inside


def compare(package: Package, records: Iterable[Record]) -> Match:
    """`records` are all that name the package, since an upgrade must not land in the range of another."""
    known = [Affected(record, package) for record in records]
    verdicts = [(each, each.covers(package.version or "")) for each in known]
    hits = [each for each, verdict in verdicts if verdict]
    upgrade = _least_upgrade(package, hits, known) if hits else None
    return Match(
        package=package,
        advisories=[advisory_of(group) for group in _by_alias(hits)],
        upgrade=upgrade and ("v" if package.ecosystem == "golang" and str(package.version)[0] == "v" else "") + upgrade,
        unfixed=frozenset(each.record["id"] for each in hits if not upgrade or each.covers(upgrade)),
        undecided=[each.record["id"] for each, verdict in verdicts if verdict is None],
    )


def _least_upgrade(package: Package, hits: Sequence[Affected], known: Sequence[Affected]) -> str | None:
    """The lowest of the fixed versions that leave the fewest of these records, and then bring the fewest others."""
    if (current := parse_version(package.ecosystem, package.version or "")) is None:
        return None
    fixes = {fix.removeprefix("v"): parse_version(package.ecosystem, fix) for each in known for fix in each.fixes}
    later = [fix for fix, version in fixes.items() if version is not None and version > current]
    later.sort(key=fixes.__getitem__)
    left = {fix: sum(bool(each.covers(fix)) for each in hits) for fix in later}
    fewest = min(left.values(), default=len(hits))
    best = [fix for fix in later if left[fix] == fewest < len(hits)]
    return min(best, key=lambda fix: sum(bool(each.covers(fix)) for each in known), default=None)


def _by_alias(hits: Iterable[Affected]) -> list[list[Affected]]:
    groups: list[tuple[set[str], list[Affected]]] = []
    for hit in hits:
        names, members = _names(hit.record), [hit]
        for other in [group for group in groups if not names.isdisjoint(group[0])]:
            groups.remove(other)
            names, members = names | other[0], members + other[1]
        groups.append((names, members))
    return [members for _, members in groups]


def _names(record: Record) -> set[str]:
    return {record["id"], *(record.get("aliases") or ())}


def advisory_of(group: Iterable[Affected]) -> Advisory:
    group = sorted(group, key=lambda each: each.record["id"])
    details = [entry.get("ecosystem_specific") or {} for each in group for entry in each.entries]
    imports = [module for detail in details for module in detail.get("imports") or () if "path" in module]
    return Advisory(
        ids=sorted({name for each in group for name in _names(each.record)}),
        summary=next((each.record["summary"] for each in group if each.record.get("summary")), ""),
        rating=_rating(group),
        fixed_in=[fix for each in group for fix in each.fixes],
        modules=[module["path"] for module in imports],
        symbols=[
            *(f"{module['path']}.{name}" for module in imports for name in module.get("symbols") or ()),
            *(name for detail in details for name in (detail.get("affects") or {}).get("functions") or ()),
        ],
    )


def _rating(group: Sequence[Affected]) -> str:
    parts = [part for each in group for part in (each.record, *each.entries)]
    if scores := list(_scores(parts)):
        return next(rating for rating, lowest in _LOWEST_SCORES.items() if max(scores) >= lowest)
    for stated in (part.get("database_specific") or {} for part in parts):
        if isinstance(stated.get("severity"), str):
            return str(stated["severity"])
        if stated.get("informational") in ("unmaintained", "notice"):
            return "low"
    return ""


def _scores(parts: Iterable[Record]) -> Iterator[float]:
    import cvss

    kinds = {"CVSS_V2": cvss.CVSS2, "CVSS_V3": cvss.CVSS3, "CVSS_V4": cvss.CVSS4}
    for severity in (severity for part in parts for severity in part.get("severity") or ()):
        try:
            yield float(kinds[severity["type"]](severity["score"]).base_score)
        except (cvss.CVSSError, KeyError):
            continue
