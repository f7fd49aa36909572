"""`Gemfile`, which is searched and never run, and `Gemfile.lock`."""

import re

from attrs import evolve

from workers.supply.model import Package, ParsedManifest, git_url_in

_GEM = re.compile(r"""\s*+gem[ (]++["']([\w.-]++)["']((?>(?:\s*+,\s*+["'][^"']*+["'])*))(.*)""")
_GROUP_BLOCK = re.compile(r"(\s*+)group[ (]++(.*)")
_GROUP_OPTION = re.compile(r"groups?(?::|\s*=>)\s*(%[iw]\S[^\])]*|\[[^\]]*|\S+)")
_LOCAL = re.compile(r"\bpath(?::|\s*=>)")
_EXACT = re.compile(r"=?\s*(\d[\w.]*)")
# What follows a dash in the brackets is the platform.
_ENTRY = re.compile(r"( +)([\w.-]+)!?(?: \(([^)-]*+)[^)]*\))?!?")
_SPEC = re.compile(r" {4}\S")
_SECTION = re.compile(r"[A-Z ]+")
_FOR_DEVELOPMENT = {"development", "test"}


def read_gemfile(text: str) -> ParsedManifest:
    reading, groups, end = ParsedManifest(), "", ""
    for number, whole in enumerate(text.split("\n"), 1):
        line = whole.partition(" #")[0].rstrip()
        if block := _GROUP_BLOCK.match(line):
            groups, end = (block[2], f"{block[1]}end") if line.endswith(" do") else ("", "")
        elif line == end or (line.strip() == "end" and len(line) < len(end)):
            groups, end = ("", "") if line else (groups, end)
        elif (gem := _GEM.match(line)) and not _LOCAL.search(gem[3]):
            wanted = ", ".join(re.findall(r"""["']([^"']*)["']""", gem[2]))
            option = _GROUP_OPTION.search(gem[3])
            names = set(re.findall(r"\w\w+", f"{groups.removesuffix(' do')} {option[1] if option else ''}"))
            exact = _EXACT.fullmatch(wanted)
            reading.packages.append(
                Package(
                    ecosystem="gem",
                    name=gem[1],
                    version=exact and exact[1],
                    wanted="" if exact else wanted,
                    dev=bool(names) and names <= _FOR_DEVELOPMENT,
                    line=number,
                )
            )
    return reading


def read_gemfile_lock(text: str) -> ParsedManifest:
    reading, section, remote = ParsedManifest(is_lock=True), "", ""
    specs: list[tuple[Package, list[str]]] = []
    direct: list[str] = []
    needs: list[str] = []
    for number, line in enumerate(map(str.rstrip, text.split("\n")), 1):
        entry = _ENTRY.fullmatch(line)
        if line[:1].strip():
            section, remote = line, ""
            reading.gap = reading.gap or f"line {number} does not begin a section" * (not _SECTION.fullmatch(line))
        elif section == "GIT" and line.startswith("  remote: "):
            remote = f"git+{line.split()[1]}"
        elif section == "GIT" and line.startswith("  revision: "):
            remote += f"#{line.split()[1]}"
        elif entry and section == "DEPENDENCIES":
            direct.append(entry[2])
        elif entry and section in ("GEM", "GIT", "PATH") and len(entry[1]) > 4:
            # What the project's own gems need is direct too.
            (direct if section == "PATH" else needs).append(entry[2])
        elif entry and section in ("GEM", "GIT"):
            needs = []
            package = Package(ecosystem="gem", name=entry[2], version=entry[3], line=number, git_url=git_url_in(remote))
            specs.append((package, needs))
        elif section not in ("PATH", "DEPENDENCIES", "PLUGIN SOURCE") and _SPEC.match(line):
            reading.gap = reading.gap or f"line {number} is no gem of a known source"
    if not re.search(r"(?m)^(?:  specs:|DEPENDENCIES)", text):
        reading.gap = reading.gap or "it lists no gems"
    reading.packages = [evolve(spec, needs=tuple(needs), direct=spec.name in direct) for spec, needs in specs]
    return reading
