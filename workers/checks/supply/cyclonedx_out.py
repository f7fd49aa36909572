"""Writes a bill as CycloneDX 1.6."""

import json
import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from cyclonedx.model import Property
from cyclonedx.model.component import Component, ComponentScope, ComponentType
from cyclonedx.model.component_evidence import ComponentEvidence, Occurrence
from cyclonedx.model.license import DisjunctiveLicense, License, LicenseExpression
from cyclonedx.schema.schema import SchemaVersion1Dot6
from cyclonedx.spdx import fixup_id, is_expression
from packageurl import PackageURL

from workers.checks.supply.cyclonedx_in import OMITTED, WANTED
from workers.checks.supply.model import Bill, Package
from workers.records import to_json

_LONGEST_LICENCE = 300


def to_cyclonedx(bill: Bill, tools: Sequence[str]) -> dict[str, Any]:
    mentions = defaultdict(list)
    for package in bill.packages:
        mentions[_purl(package)].append(package)
    project = Component(
        type=ComponentType.APPLICATION,
        bom_ref="project",
        name=bill.project.name or "project",
        version=bill.project.version,
        licenses=_licences(bill.project.licence),
    )
    # The library's `Bom` would add a dependency graph which claims that no component needs another.
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": uuid.uuid4().urn,
        "version": 1,
        "metadata": {
            "timestamp": datetime.now(UTC).isoformat(timespec="seconds"),
            "tools": {"components": [{"type": "application", "name": name} for name in tools]},
            "component": _as_json(project),
            "properties": [{"name": OMITTED, "value": to_json(omission)} for omission in bill.omitted],
        },
        "components": [_as_json(_component(purl, mentions[purl])) for purl in sorted(mentions, key=str)],
    }


def _purl(package: Package) -> PackageURL:
    namespace, _, name = package.name.strip("/ ").rpartition("/")
    return PackageURL(package.ecosystem, namespace or None, name, package.version)


def _component(purl: PackageURL, mentions: Sequence[Package]) -> Component:
    places = {(package.file, package.line) for package in mentions}
    return Component(
        bom_ref=purl.to_string(),
        name=mentions[0].name,
        version=mentions[0].version,
        purl=purl,
        scope=ComponentScope.EXCLUDED if all(package.dev for package in mentions) else ComponentScope.REQUIRED,
        licenses=_licences(next((package.licence for package in mentions if package.licence), None)),
        properties=[Property(name=WANTED, value=package.wanted) for package in mentions if package.wanted],
        evidence=ComponentEvidence(occurrences=[Occurrence(location=file, line=line) for file, line in places]),
    )


def _licences(stated: str | None) -> Iterable[License]:
    if not stated:
        return ()
    stated = " ".join(stated[:_LONGEST_LICENCE].split())
    if identifier := fixup_id(stated):
        return [DisjunctiveLicense(id=identifier)]
    return [LicenseExpression(stated) if is_expression(stated) else DisjunctiveLicense(name=stated)]


def _as_json(component: Any) -> Any:
    return json.loads(component.as_json(view_=SchemaVersion1Dot6))
