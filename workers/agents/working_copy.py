"""The copy of the target in which a reviewer that may write, or run commands, does so."""

import anyio.from_thread
import anyio.to_thread
from attrs import evolve

from sandbox.base.text import counted
from sandbox.footprint import footprint
from sandbox.isolation import Isolation
from sandbox.tree_copy import copy_tree
from workers.agents.tool_grants import ToolGrants
from workers.contract.command_line import find_user_program
from workers.contract.workspace import Workspace


async def move_to_a_copy(workspace: Workspace, grants: ToolGrants) -> tuple[str, ...]:
    """Make a copy the workspace's target, and let the granted programs in. Returns a notice if the copy lacks files."""
    original, copy = workspace.target, workspace.stage.work / "tree"
    failed = await anyio.to_thread.run_sync(copy_tree, original, copy, anyio.from_thread.check_cancelled)
    # The real `.git` is linked in only where the sandbox keeps it from being written through the link.
    if workspace.isolation is not Isolation.ADVISORY and (original / ".git").is_dir():
        (copy / ".git").symlink_to(original / ".git")
    programs = map(find_user_program, grants.programs)
    needed = [path for program in programs if program for path in footprint(program)]
    given = workspace.grants
    workspace.target = copy
    workspace.grants = evolve(given, readable=(*given.readable, original, *needed), writable=(*given.writable, copy))
    if not failed:
        return ()
    return (f"{counted(len(failed), 'path')} could not be copied for the reviewer, such as {failed[0]}",)
