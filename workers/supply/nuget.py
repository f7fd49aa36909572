"""NuGet's project files, central versions, `packages.config` and `packages.lock.json`."""

import re
from xml.etree.ElementTree import Element

from workers.supply.model import LineFinder, Package, ParsedManifest, parse_lock
from workers.supply.xml_lines import line_of, parse_xml

_REFERENCES = ("PackageReference", "PackageVersion", "GlobalPackageReference", "package")
_PROPERTY = re.compile(r"\$\((\w+)\)")
# A bare version is a minimum, but NuGet takes the lowest that it may.
_EXACT = re.compile(r"(\d[\w.+-]*)|\[(\d[\w.+-]*)\]")


def read_project(text: str) -> ParsedManifest:
    root = parse_xml(text)
    properties = {element.tag: element for element in root.iterfind("PropertyGroup/*")}
    reading = ParsedManifest(is_workspace=root.find(".//PackageVersion") is not None)
    for element in root.iter():
        name = element.get("Include") or element.get("Update") or element.get("id")
        if element.tag not in _REFERENCES or not name:
            continue
        spelled, line = _setting(element, "versionoverride", "version")
        if (named := _PROPERTY.fullmatch(spelled)) and named[1] in properties:
            spelled, line = (properties[named[1]].text or "").strip(), line_of(properties[named[1]])
        exact = None if "$(" in name else _EXACT.fullmatch(spelled)
        package = Package(
            ecosystem="nuget",
            name=name,
            version=exact and (exact[1] or exact[2]),
            wanted="" if exact else spelled,
            dev=_setting(element, "developmentdependency")[0] == "true",
            line=line_of(element),
            declared_at=("", line),
        )
        reading.packages.append(package)
    return reading


def _setting(element: Element, *names: str) -> tuple[str, int]:
    """MSBuild takes an attribute or a child, in any case."""
    given = {key.lower(): (value.strip(), line_of(element)) for key, value in element.attrib.items()}
    given |= {child.tag.lower(): ((child.text or "").strip(), line_of(child)) for child in element}
    return next((given[name] for name in names if name in given), ("", line_of(element)))


def read_packages_lock(text: str) -> ParsedManifest:
    lines = LineFinder(text)
    packages = [
        Package(
            ecosystem="nuget",
            name=name,
            version=entry["resolved"],
            line=lines.find(f'"{name}": {{', f'"{name}"'),
            needs=tuple(entry.get("dependencies", ())),
            direct=entry.get("type") == "Direct",
        )
        for framework in parse_lock(text)["dependencies"].values()
        for name, entry in framework.items()
        if entry.get("type") != "Project"
    ]
    return ParsedManifest(packages=packages, is_lock=True)
