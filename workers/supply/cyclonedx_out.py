"""Writes a bill as CycloneDX 1.6.

The CycloneDX library supplies the licence identifiers, and the schema that the tests hold this to. Its object model
is not used: that takes a millisecond for each component, and adds a graph which claims that none needs another.
"""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any

from packageurl import PackageURL

from workers.contract.records import to_json
from workers.supply.cyclonedx_in import OMITTED, WANTED
from workers.supply.model import Bill, Package

_LONGEST_LICENCE = 300


def to_cyclonedx(bill: Bill, tools: Sequence[str]) -> dict[str, Any]:
    mentions = defaultdict(list)
    for package in bill.packages:
        mentions[_purl(package)].append(package)
    own = bill.project
    project = _stated(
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
    }


def _purl(package: Package) -> str:
    namespace, _, name = package.name.strip("/ ").rpartition("/")
    return PackageURL(package.ecosystem, namespace or None, name, package.version).to_string()


def _component(purl: str, mentions: Sequence[Package]) -> dict[str, Any]:
    places = dict.fromkeys((package.file, package.line) for package in mentions)
    ranges = dict.fromkeys(package.wanted for package in mentions if package.wanted)
    return {"bom-ref": purl} | _stated(
        type="library",
        name=mentions[0].name,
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
