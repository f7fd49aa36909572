"""Gradle's lock files and version catalogues, and the coordinates that a build script spells out. It is never run."""

import re
from typing import Any

from attrs import evolve

from sandbox.base.nesting import parse_toml
from workers.supply.maven import exact_version
from workers.supply.model import LineFinder, Package, ParsedManifest

_LOCKED = re.compile(r"([\w.-]+:[\w.-]+):([^=\s]+)(?:=(.*))?")
_TEST_CONFIGURATION = re.compile(r"test(?![a-z])|\w*Test(?![a-z])")
_CONFIGURATION = r"(\w*(?:[iI]mplementation|[aA]pi|[cC]ompile|[rR]untime|Only|Processor)|classpath|kapt|ksp)"
_DECLARATION = re.compile(rf"(?:^|[{{;])\s*+{_CONFIGURATION}(?:\s*+\(\s*+|\s++)(?![{{=.])(\S.*)")
_COORDINATES = re.compile(r"""(?:\w*[pP]latform[ (]+)?["']([\w.-]+):([\w.-]+)(?::([^"':@]*))?[^"']*["'](\s*\+)?""")
_NAMED = re.compile(r"""\b(group|name|version)\s*[:=]\s*["']([^"']*)""")
_VARIABLE = re.compile(r"""\s*+(?:(?:def|val|var)\s++|ext\.)?(\w++)\s*+=\s*+["']([\w.+-]++)["']""")
_ELSEWHERE = re.compile(
    r"(?:\w*[pP]latform[ (]+|testFixtures\()?(?:project|files?\b|fileTree|\w*[lL]ibs\.|gradle|local)"
)
_COMMENT = re.compile(r"(?ms)^[ \t]*+/\*.*?(?:\*/|\Z)")


def _package(name: str, spelled: str, line: int | None, *, dev: bool = False) -> Package:
    version = exact_version(spelled)
    return Package(ecosystem="maven", name=name, version=version, wanted="" if version else spelled, dev=dev, line=line)


def read_lockfile(text: str) -> ParsedManifest:
    reading = ParsedManifest(is_lock=True)
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if locked := _LOCKED.fullmatch(line):
            dev = all(_TEST_CONFIGURATION.match(each) for each in (locked[3] or "").split(","))
            reading.packages.append(_package(locked[1], locked[2], number, dev=dev))
        elif line and not line.startswith(("#", "empty=")):
            reading.gap = reading.gap or f"line {number} does not name a package"
    return reading


def read_catalogue(text: str) -> ParsedManifest:
    document, lines, reading = parse_toml(text), LineFinder(text), ParsedManifest(is_workspace=True)
    lines.find("[versions]")
    versions = {
        key: (_spelled(entry), lines.find(f"\n{key} ", f"\n{key}=", key))
        for key, entry in document.get("versions", {}).items()
    }
    lines.find("[libraries]")
    for key, entry in document.get("libraries", {}).items():
        line = lines.find(f"\n{key} ", f"\n{key}=", key)
        version: Any
        if isinstance(entry, str):
            group, artifact, *rest = entry.split(":")
            name, version = f"{group}:{artifact}", next(iter(rest), "")
        else:
            name, version = entry.get("module") or f"{entry['group']}:{entry['name']}", entry.get("version", "")
        is_shared = isinstance(version, dict) and "ref" in version
        spelled, place = versions.get(version["ref"], ("", line)) if is_shared else (_spelled(version), line)
        reading.packages.append(evolve(_package(name, spelled, line), declared_at=("", place or 1)))
    return reading


def _spelled(version: Any) -> str:
    if isinstance(version, str):
        return version.removesuffix("!!")
    return str(version.get("prefer") or version.get("strictly") or version.get("require") or "")


def read_build_script(text: str) -> ParsedManifest:
    reading = ParsedManifest()
    lines = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text).split("\n")
    variables = {found[1]: (found[2], n) for n, line in enumerate(lines, 1) if (found := _VARIABLE.match(line))}
    for number, line in enumerate(lines, 1):
        opened = line.rstrip().endswith("(") and number < len(lines)
        declaration = _DECLARATION.search((line + lines[number] if opened else line).partition("//")[0])
        if not declaration or _ELSEWHERE.match(declaration[2]):
            continue
        named = dict(_NAMED.findall(declaration[2]))
        if found := _COORDINATES.match(declaration[2]):
            name, spelled = f"{found[1]}:{found[2]}", "" if found[4] else found[3] or ""
        elif {"group", "name"} <= named.keys():
            name, spelled = f"{named['group']}:{named['name']}", named.get("version", "")
        else:
            reading.gap = reading.gap or f"line {number} computes a dependency, and the script is never run"
            continue
        place = number + opened
        if spelled.startswith("$"):
            spelled, place = variables.get(spelled.strip("${}"), (spelled, place))
        package = _package(name, spelled, number, dev=bool(_TEST_CONFIGURATION.match(declaration[1])))
        reading.packages.append(evolve(package, declared_at=("", place)))
    return reading
