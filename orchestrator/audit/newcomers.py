"""Finds the copies and the secrets that are newer than a suppression by id, which therefore cannot have meant them.

The evidence is the commit that brought the id into its configuration file or, failing that, the time of that file.
Without such a commit, a secret is also held to the one that an earlier audit of the folder saw under that id.
"""

import contextlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import evolve, frozen

from orchestrator.audit.step_ids import all_steps
from orchestrator.engine.state import RunState
from orchestrator.ledger.issue import Issue
from orchestrator.ledger.suppressions import Suppression
from orchestrator.ledger.twins import Newcomers, twins_by_id
from orchestrator.runs.ledger import ledger_of
from orchestrator.runs.notes import settings_of
from orchestrator.target.inventory import Inventory
from orchestrator.target.listing import stalling_file
from sandbox.base.files import write_atomically
from sandbox.base.text import source_lines
from workers.citations.secrecy import holds_secret, random_values, secret_lines, secret_values
from workers.contract.pool import Pool
from workers.contract.records import digest
from workers.contract.target import Target
from workers.git.command import fields
from workers.git.repository import Git, GitError, open_git

_NO_MATCH = 1


async def find_newcomers(state: RunState, inventory: Inventory, pool: Pool, cache: Path) -> Newcomers:
    entries = [entry for entry in settings_of(state).suppress if entry.id]
    if not entries and not any(each.value_hash for outcome in state.outcomes(state.steps) for each in outcome.findings):
        return {}
    issues = ledger_of(state, all_steps(state)).issues
    memory = cache / f"secrets-1-{digest(str(inventory.copy_of or inventory.target.root))}"
    seen = _recalled(memory)
    newcomers = await _newcomers(entries, issues, seen, inventory, pool) if entries else {}
    now = {
        issue.id: member.value_hash
        for issue in issues
        for member in issue.findings
        if member.value_hash and member.key not in newcomers.get(issue.id, ())
    }
    # An id keeps its secret for as long as it is suppressed.
    now |= {entry.id: seen[entry.id] for entry in entries if entry.id is not None and entry.id in seen}
    with contextlib.suppress(OSError):
        write_atomically(memory, json.dumps(seen | now).encode(), durable=False)
    return newcomers


def _recalled(memory: Path) -> dict[str, str]:
    """The hash of the secret that each id last stood for."""
    try:
        return dict(json.loads(memory.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


async def _newcomers(
    entries: Sequence[Suppression], issues: Sequence[Issue], seen: Mapping[str, str], inventory: Inventory, pool: Pool
) -> Newcomers:
    twins, newcomers = twins_by_id(issues), {}
    with open_git(pool.supervisor, inventory.target.root, pool.scratch.root) as git:
        history = _History(inventory.target, None if stalling_file(inventory.fingerprint) else git)
        for entry in entries:
            # Where the history cannot be read, the ids stay in the order of their places.
            with contextlib.suppress(OSError, GitError):
                later = await history.newer_than(entry, twins.get(str(entry.id), ()), seen.get(str(entry.id)))
                if later:
                    newcomers[str(entry.id)] = [member.key for issue in later for member in issue.findings]
    return newcomers


@frozen
class _History:
    target: Target
    git: Git | None

    async def newer_than(self, entry: Suppression, twins: Sequence[Issue], seen: str | None) -> list[Issue]:
        files = {issue.file for issue in twins if issue.file}
        # Among copies, an entry with a path says itself which one it means.
        is_ambiguous = len(files) > 1 and not entry.path
        if not (is_ambiguous or any(holds_secret(member) for issue in twins for member in issue.findings)):
            return []
        config = (self.target.root / entry.origin if entry.from_target else Path(entry.origin)).resolve()
        written = config.stat().st_mtime
        touched = {file for file in files if (self.target.root / file).stat().st_mtime > written}
        added, secrets = self._copies(touched, of=files - touched), list[Issue]()
        git = self.git
        commit = await commit_that_wrote(git, config, str(entry.id)) if git else ""
        if not commit and not entry.value_hash:
            secrets += filter(evolve(entry, value_hash=seen).is_for_another_secret, twins)
        if git:
            if commit:
                touched = files
            else:
                commit = await _commit_before(git, written)
            changes = await _changes_since(git, commit)
            added |= {file for file in touched if changes.get(file) == "A"}
            changed = [issue for issue in twins if issue.file in touched and issue.file in changes]
            secrets += [issue for issue in changed if await self._is_new_secret(git, commit, issue)]
        return [issue for issue in twins if issue in secrets or (is_ambiguous and issue.file in added)]

    def _copies(self, files: set[str], *, of: set[str]) -> set[str]:
        originals = {file.digest for file in self.target.files if file.path in of}
        return {file.path for file in self.target.files if file.path in files and file.digest in originals}

    async def _is_new_secret(self, git: Git, commit: str, issue: Issue) -> bool:
        """Whether no file of the commit has its value. Git searches bytes, so it could not find one in UTF-16."""
        member = next((member for member in issue.findings if secret_lines(member)), None)
        file = next((file for file in self.target.files if member and file.path == member.file), None)
        if not (member and file and file.utf8):
            return False
        lines = source_lines(self.target.read(file.path))
        cited = "\n".join(lines[secret_lines(member)[0] - 1 : secret_lines(member)[-1]])
        if not (values := random_values(member, lines) or secret_values(cited)):
            return False
        done = await git.attempt("grep", "-qF", "--all-match", "-f", "-", commit, stdin="\n".join(values).encode())
        return done.exit_code == _NO_MATCH and not done.problem


async def commit_that_wrote(git: Git, config: Path, issue_id: str) -> str:
    if not config.is_relative_to(git.location.work_tree):
        return ""
    found = await git.output("log", "-1", "--format=%H", "--follow", f"-S{issue_id}", "--", f":(literal){config}")
    return found.decode().strip()


async def _commit_before(git: Git, moment: float) -> str:
    """The last one that is surely older, since git counts whole seconds; or else the first of all."""
    older = await git.output("rev-list", "-1", f"--min-age={int(moment) - 1}", "HEAD")
    return (older or await git.output("rev-list", "-1", "--max-parents=0", "HEAD")).decode().strip()


async def _changes_since(git: Git, commit: str) -> dict[str, str]:
    """For each file that differs from the commit, git's letter: `A` if it was added, `R` if renamed, `M` if edited."""
    changes = dict.fromkeys(fields(await git.output("ls-files", "-z", "--others", "--exclude-standard")), "A")
    listed = iter(fields(await git.output("diff", "-z", "--name-status", "--find-renames", "--relative", commit, "--")))
    for status in listed:
        if status.startswith("R"):
            next(listed)
        changes[next(listed)] = status[0]
    return changes
