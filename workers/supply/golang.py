"""`go.mod`, which since Go 1.17 lists every module of the build. `go.sum` also holds versions that are not used."""

from collections.abc import Iterator

from workers.supply.model import Package, ParsedManifest, ProjectMetadata


def read_go_mod(text: str) -> ParsedManifest:
    reading = ParsedManifest(is_lock=True)
    required: list[tuple[int, list[str]]] = []
    replaced: dict[tuple[str, ...], tuple[int, list[str]]] = {}
    for number, verb, words in _directives(text):
        if verb == "module":
            reading.project = ProjectMetadata(name=words[0])
        elif verb == "require" and len(words) == 2:
            required.append((number, words))
        elif verb == "replace" and "=>" in words:
            arrow = words.index("=>")
            replaced[tuple(words[:arrow])] = (number, words[arrow + 1 :])
        elif verb in ("require", "replace") or not verb.isalpha():
            reading.gap = reading.gap or f"line {number} does not name a module and its version"
    for number, words in required:
        line, module = replaced.get(tuple(words)) or replaced.get((words[0],)) or (number, words)
        # A replacement without a version is a folder.
        if len(module) == 2:
            reading.packages.append(Package(ecosystem="golang", name=module[0], version=module[1], line=line))
    if reading.project.name is None and not required:
        reading.gap = "it has no module line"
    return reading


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
