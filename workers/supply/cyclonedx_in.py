"""Reads a bill back from CycloneDX, ours or syft's."""

import json
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from workers.contract.outcome import Omission
from workers.contract.records import converter
from workers.supply.model import Bill, Package, ProjectMetadata

OMITTED = "orchestrate:omitted"
WANTED = "orchestrate:version-range"

_Node = Mapping[str, Any]


def from_cyclonedx(document: _Node) -> Bill:
    if document["bomFormat"] != "CycloneDX":
        raise ValueError("not CycloneDX")
    metadata = document.get("metadata", {})
    project = metadata.get("component", {})
    omitted = (json.loads(entry["value"]) for entry in metadata.get("properties", ()) if entry["name"] == OMITTED)
    return Bill(
        project=ProjectMetadata(name=project.get("name"), version=project.get("version"), licence=_licence(project)),
        packages=tuple(package for component in document.get("components", ()) for package in _mentions(component)),
        omitted=tuple(converter.structure(omission, Omission) for omission in omitted),
    )


def _mentions(component: _Node) -> Iterator[Package]:
    if not (purl := component.get("purl")):
        return
    ecosystem, _, path = purl.removeprefix("pkg:").partition("?")[0].partition("/")
    properties = {entry["name"]: entry.get("value", "") for entry in component.get("properties", ())}
    by_syft = [{"location": properties.get("syft:location:0:path", "").lstrip("/")}]
    version = component.get("version")
    for place in component.get("evidence", {}).get("occurrences", by_syft):
        yield Package(
            ecosystem=ecosystem,
            name=_name(ecosystem, unquote(path.partition("@")[0]), component),
            version=None if version in ("", "UNKNOWN") else version,
            wanted=properties.get(WANTED, ""),
            licence=_licence(component),
            dev=component.get("scope") == "excluded",
            file=place["location"],
            line=place.get("line"),
        )


def _name(ecosystem: str, in_purl: str, component: _Node) -> str:
    # A package URL folds the case of npm's names, which advisories do not.
    if ecosystem == "npm":
        return str(component["name"])
    return in_purl.replace("/", ":") if ecosystem == "maven" else in_purl


def _licence(component: _Node) -> str | None:
    stated = [
        entry.get("expression") or entry["license"].get("id") or entry["license"]["name"]
        for entry in component.get("licenses", ())
    ]
    return " AND ".join(f"({each})" for each in stated) if len(stated) > 1 else next(iter(stated), None)
