"""`go.mod`, which since Go 1.17 lists every module of the build. `go.sum` also holds versions that are not used."""

import re
from collections.abc import Iterator

from attrs import evolve

from workers.supply.model import Package, ParsedManifest, ProjectMetadata
from workers.supply.names import GO_STANDARD_LIBRARY

_GO_VERSION = re.compile(r"(?:go)?(\d+\.\d+)(\.\d+)?(?:(rc|beta)(\d+))?(?:-.*)?")


def read_go_mod(text: str) -> ParsedManifest:
    reading = ParsedManifest(is_lock=True)
    required: list[tuple[int, list[str]]] = []
    replaced: dict[tuple[str, ...], tuple[int, list[str]]] = {}
    for number, verb, words in _directives(text):
        if verb == "module":
            reading.project = ProjectMetadata(name=words[0])
        elif verb == "toolchain" or (verb == "go" and reading.toolchain is None):
            reading.toolchain = _standard_library(words, number, is_minimum=verb == "go") or reading.toolchain
        elif verb == "require" and len(words) == 2:
            required.append((number, words))
        elif verb == "replace" and "=>" in words:
            arrow = words.index("=>")
            replaced[tuple(words[:arrow])] = (number, words[arrow + 1 :])
        elif verb in ("require", "replace") or not verb.isalpha():
            reading.gap = reading.gap or f"line {number} does not name a module and its version"
    lines = text.split("\n")
    for number, words in required:
        line, module = replaced.get(tuple(words)) or replaced.get((words[0],)) or (number, words)
        # A replacement without a version is a folder.
        if len(module) == 2:
            direct = re.search(r"//\s*indirect", lines[number - 1]) is None
            package = Package(ecosystem="golang", name=module[0], version=module[1], line=line, direct=direct)
            # The code imports a replacement under another name, so its use cannot be judged.
            reading.packages.append(package if module[0] == words[0] else evolve(package, direct=False))
    if reading.project.name is None and not required:
        reading.gap = "it has no module line"
    return reading


def _standard_library(words: list[str], line: int, *, is_minimum: bool) -> Package | None:
    if not (parts := _GO_VERSION.fullmatch("".join(words))):
        return None
    version = parts[1] + (parts[2] or ".0") + (f"-{parts[3]}.{parts[4]}" if parts[3] else "")
    wanted = f">={version}" if is_minimum else ""
    return Package(ecosystem="golang", name=GO_STANDARD_LIBRARY, version=version, wanted=wanted, line=line, direct=True)


def _directives(text: str) -> Iterator[tuple[int, str, list[str]]]:
    block = None
    for number, line in enumerate(text.split("\n"), 1):
        words = [word.strip('"`') for word in line.partition("//")[0].replace("(", " ( ").split()]
        if words[-1:] == ["("]:
            block = words[0]
        elif words[-1:] == [")"]:
            block = None
        elif words:
            yield (number, block, words) if block else (number, words[0], words[1:])
