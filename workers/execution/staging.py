"""Makes a testbed: copies the target, and works out what else its tests must be able to read."""

import os
from pathlib import Path

import anyio.from_thread
import anyio.to_thread

from sandbox.base.text import counted
from sandbox.footprint import footprint
from sandbox.isolation import CERTIFICATES
from sandbox.programs import find_program
from sandbox.tree_copy import copy_tree, is_modules_folder, redirect_imports
from workers.execution.python_environment import find_environment
from workers.execution.testbed import Testbed
from workers.scanners.contract import Scan, ScanError

# Libraries read these if they exist, and under Landlock a file that cannot be read still exists.
_SYSTEM_TABLES = ("mime.types", "os-release", "timezone", "group", "services", "protocols", "nsswitch.conf", "fonts")


async def open_testbed(scan: Scan, named_environment: Path | None) -> Testbed:
    try:
        return await anyio.to_thread.run_sync(_prepare, scan, named_environment)
    except OSError as error:
        raise ScanError(f"could not copy the target ({error}); check the space under --state-dir") from error


def _prepare(scan: Scan, named_environment: Path | None) -> Testbed:
    workspace, original = scan.workspace, scan.target.root
    parent = workspace.stage.work.resolve() / "copy"
    root = parent / (original.name or "target")
    uncopied = copy_tree(original, root, anyio.from_thread.check_cancelled)
    # pytest climbs until it finds settings, and must not find those of whoever owns the state folder.
    (parent / "pytest.ini").write_text("[pytest]\n")
    mounts = (*workspace.grants.readable, *workspace.grants.writable)
    environment = find_environment(original, named_environment, mounts)
    node = find_program("node", avoid=original)
    notices = []
    if uncopied:
        notices.append(f"{counted(len(uncopied), 'path')} could not be copied for the tests, such as {uncopied[0]}.")
    return Testbed(
        workspace=workspace,
        target=scan.target,
        root=root,
        environment=environment,
        variables={
            **redirect_imports(original, root, workspace.stage.work / "site"),
            "ORCHESTRATE_TARGET": os.fspath(root),
            "CI": "true",
        },
        readable=[
            *(environment.readable if environment else ()),
            *(Path("/etc", name) for name in _SYSTEM_TABLES),
            *CERTIFICATES,
            *(footprint(node) if node else ()),
            *_outside_modules(original, parent),
        ],
        notices=notices,
    )


def _outside_modules(original: Path, parent: Path) -> list[Path]:
    """A `node_modules` that is a link, and the one that a member of a workspace shares with its siblings."""
    linked = [original / "node_modules"] if is_modules_folder(original / "node_modules") else []
    workspaces = (folder for folder in original.parents if os.access(folder / "package.json", os.F_OK))
    shared = next(filter(is_modules_folder, (folder / "node_modules" for folder in workspaces)), None)
    if shared is None:
        return linked
    (parent / "node_modules").symlink_to(shared)
    return [*linked, shared]
