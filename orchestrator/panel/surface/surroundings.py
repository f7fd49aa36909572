"""The code that a diff leaves out and a reviewer needs first: the functions that it touches, and their callers."""

import json
from collections.abc import Callable, Sequence
from functools import partial

from attrs import frozen

from orchestrator.panel.surface.patches import Patch
from orchestrator.panel.surface.tree import Tree
from workers.contract.job import Job
from workers.contract.languages import language_of
from workers.contract.outcome import Outcome
from workers.contract.pool import Pool
from workers.contract.workspace import Workspace
from workers.flow.changed_functions import ChangedFunction, Edit

_SECONDS = 120


@frozen(kw_only=True)
class Surroundings:
    functions: tuple[ChangedFunction, ...] = ()
    problem: str = ""
    """Why they could not be found."""


async def find_surroundings(
    pool: Pool, tree: Tree, patches: Sequence[Patch], is_excluded: Callable[[str], bool]
) -> Surroundings:
    """The target is parsed in the sandbox. Nothing is stored, since its text may hold secrets."""
    edits = [_edit(patch) for patch in patches if language_of(patch.path) and patch.body and not patch.whole]
    if not edits:
        return Surroundings()
    found: list[ChangedFunction] = []
    request = {"edits": edits, "paths": [path for path in tree.paths if not is_excluded(path)]}
    job = Job(id="surroundings", source="flows", key="", work=partial(_find, request, found), target=tree.root)
    outcome = await pool.execute(job, job_folder=pool.scratch.root / job.id, timeout=_SECONDS)
    return Surroundings(functions=tuple(found), problem=outcome.detail)


def _edit(patch: Patch) -> Edit:
    lines = list(patch.numbered())
    # What is removed at the end of a function stands at the line after it.
    touched = {number - line.startswith("-") for number, line in lines if line.startswith(("+", "-"))}
    return Edit(patch.path, sorted(touched), [line[1:] for _, line in lines if line.startswith("-")])


async def _find(request: dict[str, object], found: list[ChangedFunction], workspace: Workspace) -> Outcome:
    stdin = json.dumps(request).encode()
    done = await workspace.run_python("workers.flow.changed_functions", workspace.target, stdin=stdin)
    if not done.ok:
        return Outcome.failed(done.explain())
    found += (ChangedFunction(*json.loads(line)) for line in done.stdout.splitlines())
    return Outcome()
