"""The copy of the target in which a reviewer that may write, or run commands, does so."""

import anyio.from_thread
import anyio.to_thread
from attrs import evolve

from sandbox.isolation import Isolation
from sandbox.programs import find_program, footprint, own_script_folders, search_path
from sandbox.text import counted
from sandbox.tree_copy import copy_tree
from workers.agents.tool_grants import ToolGrants
from workers.workspace import Workspace


async def move_to_a_copy(workspace: Workspace, grants: ToolGrants) -> str | None:
    """Make a copy the workspace's target, and let the granted programs in. Returns what the copy lacks, if anything."""
    original, copy = workspace.target, workspace.stage.work / "tree"
    failed = await anyio.to_thread.run_sync(copy_tree, original, copy, anyio.from_thread.check_cancelled)
    # History is lent only where the sandbox keeps it from being written through the link.
    if workspace.isolation is not Isolation.ADVISORY and (original / ".git").is_dir():
        (copy / ".git").symlink_to(original / ".git")
    programs = (find_program(name, search=[*search_path(), *own_script_folders()]) for name in grants.programs)
    needed = [path for program in programs if program for path in footprint(program)]
    lent = workspace.grants
    workspace.target = copy
    workspace.grants = evolve(lent, readable=(*lent.readable, original, *needed), writable=(*lent.writable, copy))
    return (
        f"{counted(len(failed), 'path')} could not be copied for the reviewer, such as {failed[0]}" if failed else None
    )
