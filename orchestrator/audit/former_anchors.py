"""Keeps a suppression by id with its issue after a local variable is renamed.

An id is made from the statement's anchor, which holds its names. So where a suppressed id names no finding any more,
a finding that has the shape of an earlier statement with that id is given that statement's anchor. Earlier statements
come from the commit that wrote the suppression, and from what earlier audits of the folder have seen.
"""

import contextlib
import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path

from attrs import evolve

from orchestrator.audit.newcomers import commit_that_wrote
from orchestrator.audit.trust import files_before
from orchestrator.engine.state import RunState
from orchestrator.ledger.identity import fingerprint, ids_for
from orchestrator.ledger.suppressions import Suppression
from orchestrator.runs.notes import settings_of
from orchestrator.runs.session import Session
from orchestrator.target.inventory import Inventory
from orchestrator.target.listing import stalling_file
from orchestrator.target.revisions import old_names
from sandbox.base.errors import UsageError
from sandbox.base.files import write_atomically
from sandbox.base.text import decode, source_lines
from workers.citations.anchors import anchor_at
from workers.citations.shapes import shape_at
from workers.contract.finding import Finding
from workers.contract.records import digest
from workers.git.command import fields
from workers.git.repository import Git, GitError, open_git

_MOST_TWINS = 8
_MOST_EDITED_LINES = 2000

_Anchors = dict[str, set[str]]
"""By shape."""


async def find_former_anchors(session: Session, state: RunState, inventory: Inventory) -> dict[str, str] | None:
    """By the key of each finding that needs one."""
    findings = [each for outcome in state.outcomes(state.steps) for each in outcome.findings]
    shaped = [each for each in findings if each.shape and each.anchor and each.file]
    former = _remembered(session.store.cache.folder, inventory.copy_of or inventory.target.root, shaped)
    entries = {entry.id: entry for entry in settings_of(state).suppress if entry.id}
    if not (entries and shaped):
        return None
    for name in {name for finding in findings for name in _possible_ids(finding)}:
        entries.pop(name, None)
    if entries and not stalling_file(inventory.fingerprint):
        scratch = session.pool.scratch.root
        # Where the history cannot be read, the issue is open again, and the suppression is listed as unused.
        unreadable = contextlib.suppress(OSError, GitError, UsageError)
        with unreadable, open_git(session.pool.supervisor, inventory.target.root, scratch) as git:
            if git:
                await _add_from_history(former, git, inventory, entries.values(), shaped)
    return {
        finding.key: anchor
        for finding in shaped
        for anchor in sorted(former[str(finding.shape)])
        if not entries.keys().isdisjoint(_possible_ids(evolve(finding, anchor=anchor)))
    } or None


def _possible_ids(finding: Finding) -> Iterator[str]:
    return islice(ids_for(fingerprint(finding)), _MOST_TWINS)


def _remembered(folder: Path, root: Path, findings: Sequence[Finding]) -> _Anchors:
    """This serves outside git, and before the first commit of a file."""
    file, known = folder / f"shapes-1-{digest(str(root))}", set[tuple[str, str]]()
    with contextlib.suppress(OSError, ValueError, TypeError):
        known = {(str(shape), str(anchor)) for shape, anchor in json.loads(file.read_bytes())}
        # `prune` goes by the time of last use.
        file.touch()
    if new := {(str(finding.shape), str(finding.anchor)) for finding in findings} - known:
        with contextlib.suppress(OSError):
            write_atomically(file, json.dumps(sorted(known | new)).encode(), durable=False)
    anchors: _Anchors = defaultdict(set)
    for shape, anchor in known:
        anchors[shape].add(anchor)
    return anchors


async def _add_from_history(
    anchors: _Anchors, git: Git, inventory: Inventory, entries: Collection[Suppression], findings: Sequence[Finding]
) -> None:
    root, commits = inventory.target.root, set()
    for entry in entries:
        config = (root / entry.origin if entry.from_target else Path(entry.origin)).resolve()
        commits.add(await commit_that_wrote(git, config, str(entry.id)) or "HEAD")
    cited = {str(finding.file) for finding in findings}
    for commit in commits:
        # A commit that is written out has no index to compare through.
        ends = (commit, "HEAD") if inventory.copy_of and not (git.location.git_dir / "index").exists() else (commit,)
        edited = cited.intersection(fields(await git.output("diff", "-z", "--name-only", "--relative", *ends, "--")))
        if not edited:
            continue
        renamed = await old_names(git, *ends)
        texts = await files_before(git, commit, [renamed.get(file, file) for file in sorted(edited)])
        await inventory.write_out(edited)
        for file in edited:
            before = source_lines(decode(texts.get(renamed.get(file, file), b"")))
            now, python = set(source_lines(inventory.target.read(file))), file.endswith(".py")
            gone = (number for number, line in enumerate(before, 1) if line not in now)
            for line in islice(gone, _MOST_EDITED_LINES):
                anchors[shape_at(before, line, python=python)].add(anchor_at(before, line, python=python, secret=False))
