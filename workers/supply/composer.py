"""`composer.json` and `composer.lock`."""

import json
import re

from workers.supply.model import LineFinder, Package, ParsedManifest, ProjectMetadata, parse_lock, text_or_none
from workers.supply.npm import licence_in

_EXACT = re.compile(r"=?(v?\d+\.\d+\.\d+(?:\.\d+)?(?:-[\w.]+)?)")


def read_composer_json(text: str) -> ParsedManifest:
    document, lines = json.loads(text), LineFinder(text)
    name, version = text_or_none(document.get("name")), text_or_none(document.get("version"))
    reading = ParsedManifest(project=ProjectMetadata(name=name, version=version, licence=licence_in(document)))
    for section in ("require", "require-dev"):
        lines.find(f'"{section}"')
        for name, wanted in (document.get(section) or {}).items():
            # The others are PHP itself and its extensions.
            if "/" in name:
                exact = _EXACT.fullmatch(wanted)
                package = Package(
                    ecosystem="composer",
                    name=name.lower(),
                    version=exact and exact[1],
                    wanted="" if exact else wanted,
                    dev=section == "require-dev",
                    line=lines.find(f'"{name}"'),
                )
                reading.packages.append(package)
    return reading


def read_composer_lock(text: str) -> ParsedManifest:
    document, lines = parse_lock(text), LineFinder(text)
    packages = [
        Package(
            ecosystem="composer",
            name=entry["name"],
            version=entry["version"],
            licence=licence_in(entry),
            dev=dev,
            line=lines.find(f'"name": "{entry["name"]}"', f'"{entry["name"]}"'),
            needs=tuple(entry.get("require") or ()),
        )
        for dev, entries in ((False, document["packages"]), (True, document.get("packages-dev") or ()))
        for entry in entries
        if (entry.get("dist") or {}).get("type") != "path"
    ]
    # A package that stands in for others settles them, as `symfony/symfony` does its components.
    entries = (*document["packages"], *(document.get("packages-dev") or ()))
    provided = {str(name) for entry in entries for key in ("replace", "provide") for name in entry.get(key) or ()}
    return ParsedManifest(packages=packages, is_lock=True, provided=provided)
