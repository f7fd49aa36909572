"""The bill of materials: our own readers, and syft for the ecosystems that they do not know."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from attrs import evolve

from sandbox.base.text import counted
from sandbox.programs import find_program
from workers.contract.outcome import Outcome
from workers.contract.records import to_json
from workers.contract.target import Target, TargetFile
from workers.scanners.contract import Scan, ScanError, Scanner, json_output, own_file
from workers.scanners.mirror import make_mirror
from workers.supply.cyclonedx_in import from_cyclonedx
from workers.supply.model import Package, unless_nothing_was_read
from workers.supply.names import manifests_among
from workers.supply.request import Request, install_folders

SYFT = "syft"
SYFT_INSTALL = "`brew install syft`, or `conda install -c conda-forge syft` (PyPI's syft is another project)"
_ARTIFACT = "sbom.cdx.json"
_SYFT_SETTINGS = {
    "check-for-app-update": False,
    # Both of these would ask the go program, which may fetch a toolchain that go.mod names.
    "golang": {"use-packages-lib": False, "search-local-mod-cache-licenses": False},
}


class Sbom(Scanner):
    name = "sbom"
    phase = 57
    shard_files = None
    separable = True

    def __init__(self, checkout: Path | None = None) -> None:
        """A commit that is written out has no installed packages, so those of the user's `checkout` stand in."""
        self._checkout = checkout

    def select(self, target: Target) -> Sequence[TargetFile]:
        return manifests_among(target.files)

    def identity(self, target: Target) -> object:
        return target.root.name

    def outside_files(self, target: Target, tool_cache: Path) -> Sequence[Path]:
        target = evolve(target, root=self._checkout or target.root)
        folders = install_folders(target, (file.path for file in manifests_among(target.files)))
        syft = find_syft(target)
        return [*(target.root / folder for folder in folders), *([syft] if syft else [])]

    async def scan(self, scan: Scan) -> Outcome:
        document = await make_sbom(scan, syft=find_syft(scan.target), checkout=self._checkout)
        scan.workspace.keep(_ARTIFACT, json.dumps(document, indent=2).encode() + b"\n")
        bill, components = from_cyclonedx(document), document["components"]
        ranges = sum("version" not in component for component in components)
        summary = f"{counted(len(components), 'component')} from {counted(len(scan.files), 'file')}"
        summary += f", {ranges:,} of them with no exact version." if ranges else "."
        return unless_nothing_was_read(Outcome(summary=summary, omitted=bill.omitted), bill, len(scan.files))


def find_syft(target: Target) -> Path | None:
    return find_program(SYFT, avoid=target.root)


async def make_sbom(scan: Scan, *, syft: Path | None = None, checkout: Path | None = None) -> Any:
    """The CycloneDX document for the manifests among the job's files."""
    manifests = manifests_among(scan.files)
    paths = tuple(file.path for file in manifests)
    installed = install_folders(evolve(scan.target, root=checkout or scan.target.root), paths)
    request = Request(
        paths=paths,
        left_out=scan.left_out,
        installed=tuple(installed),
        checkout=str(checkout or ""),
        from_syft=await _ask_syft(scan, syft, manifests) if syft else None,
    )
    stdin, readable = to_json(request).encode(), [checkout] if checkout and installed else []
    return json_output(await scan.workspace.run_python("workers.supply.worker", stdin=stdin, readable=readable))


async def _ask_syft(scan: Scan, syft: Path, manifests: Sequence[TargetFile]) -> tuple[Package, ...]:
    mirror = await make_mirror(scan, files=manifests)
    settings = own_file(scan, "syft.yaml", json.dumps(_SYFT_SETTINGS))
    done = await scan.workspace.run(
        [syft, "scan", f"dir:{mirror.folder}", "-c", settings, "-o", "cyclonedx-json"], cwd=settings.parent
    )
    try:
        packages = from_cyclonedx(json_output(done)).packages
    except ScanError as error:
        raise ScanError(f"syft {error}") from error
    return tuple(evolve(package, file=package.file and mirror.original(package.file)) for package in packages)
