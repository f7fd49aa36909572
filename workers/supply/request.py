"""What the workers for the bill of materials and for the licence audit are asked to do."""

from collections.abc import Iterable

from attrs import frozen

from workers.contract.outcome import Omission, OmissionReason
from workers.contract.target import Target
from workers.supply.model import Package
from workers.supply.names import ecosystem_of

_INSTALL_FOLDERS = {"npm": "node_modules", "cargo": "vendor"}


@frozen(kw_only=True)
class Request:
    paths: tuple[str, ...]
    installed: tuple[str, ...]
    """Folders of the target that hold installed packages."""
    checkout: str = ""
    """Where those folders are, if not in the working folder."""
    left_out: tuple[Omission, ...] = ()
    from_syft: tuple[Package, ...] | None = None


@frozen(kw_only=True)
class LicenceRequest:
    bill: str | None
    """The path of a CycloneDX document."""
    manifests: int
    licence_files: tuple[str, ...]
    """The project's own."""
    table: str
    """Where to write the CSV, if there are packages."""


def install_folders(target: Target, manifests: Iterable[str]) -> list[str]:
    left_out = (OmissionReason.VENDORED, OmissionReason.IGNORED)
    unread = (each.file for each in target.omitted if each.reason in left_out and each.file.endswith("/"))
    environments = {".venv", "venv", *unread}
    found = {folder for name in environments for folder in (target.root / name).glob("lib/python*/site-packages")}
    for path in manifests:
        if name := _INSTALL_FOLDERS.get(ecosystem_of(path)):
            found.add((target.root / path).with_name(name))
    return sorted(folder.relative_to(target.root).as_posix() for folder in found if folder.is_dir())
