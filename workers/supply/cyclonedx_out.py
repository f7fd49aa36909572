"""Writes a bill as CycloneDX 1.6.

The CycloneDX library supplies the licence identifiers, and the schema that the tests hold this to. Its object model
is not used: that takes a millisecond for each component, and adds a graph which claims that none needs another.
"""

import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any

from packageurl import PackageURL

from workers.contract.records import to_json
from workers.supply.cyclonedx_in import OMITTED, WANTED
from workers.supply.model import Bill, Package

_LONGEST_LICENCE = 300
_PROJECT = "project"


def to_cyclonedx(bill: Bill, tools: Sequence[str]) -> dict[str, Any]:
    mentions = defaultdict(list)
    for package in bill.packages:
        mentions[_purl(package)].append(package)
    own = bill.project
    project = {"bom-ref": _PROJECT} | _stated(
        type="application", name=own.name or "project", version=own.version, licenses=_licences(own.licence)
    )
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": uuid.uuid4().urn,
        "version": 1,
        "metadata": {
            "timestamp": datetime.now(UTC).isoformat(timespec="seconds"),
            "tools": {"components": [{"type": "application", "name": name} for name in tools]},
            "component": project,
            "properties": [{"name": OMITTED, "value": to_json(omission)} for omission in bill.omitted],
        },
        "components": [_component(purl, mentions[purl]) for purl in sorted(mentions)],
    } | _stated(dependencies=_graph(mentions))


def _graph(mentions: Mapping[str, Sequence[Package]]) -> list[dict[str, Any]]:
    """A component whose lock file does not say what it needs has no entry; an empty one would claim that it is none."""
    purls = {(package.file, str(package)): purl for purl, packages in mentions.items() for package in packages}
    needs = {
        purl: {purls[package.file, need] for package in packages for need in package.needs or ()} - {purl}
        for purl, packages in mentions.items()
        if any(package.needs is not None for package in packages)
    }
    if direct := {purl for purl, packages in mentions.items() if any(package.direct for package in packages)}:
        needs[_PROJECT] = direct
    return [{"ref": ref, "dependsOn": sorted(needs[ref])} for ref in sorted(needs)]


def _purl(package: Package) -> str:
    namespace, _, name = package.name.strip("/: ").rpartition(":" if package.ecosystem == "maven" else "/")
    qualifiers = _stated(vcs_url=package.git_url)
    return PackageURL(package.ecosystem, namespace or None, name, package.version, qualifiers).to_string()


def _component(purl: str, mentions: Sequence[Package]) -> dict[str, Any]:
    places = dict.fromkeys((package.file, package.line) for package in mentions)
    ranges = dict.fromkeys(package.wanted for package in mentions if package.wanted)
    first = mentions[0]
    group, _, name = first.name.rpartition(":") if first.ecosystem == "maven" else ("", "", first.name)
    return {"bom-ref": purl} | _stated(
        type="library",
        group=group,
        name=name or first.name,
        version=mentions[0].version,
        purl=purl,
        scope="excluded" if all(package.dev for package in mentions) else "required",
        licenses=_licences(next((package.licence for package in mentions if package.licence), None)),
        properties=[{"name": WANTED, "value": wanted} for wanted in ranges],
        evidence={"occurrences": [{"location": file} | _stated(line=line) for file, line in places]},
    )


@cache
def _licences(stated: str | None) -> list[dict[str, Any]]:
    if not stated:
        return []
    from cyclonedx.spdx import fixup_id, is_expression

    stated = " ".join(stated[:_LONGEST_LICENCE].split())
    if identifier := fixup_id(stated):
        return [{"license": {"id": identifier}}]
    return [{"expression": stated} if is_expression(stated) else {"license": {"name": stated}}]


def _stated(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
