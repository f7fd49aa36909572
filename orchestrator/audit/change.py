"""What differs between the target and its base."""

import contextlib
import difflib
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from attrs import frozen

from orchestrator.audit.scope import Scope
from orchestrator.runs.session import Session, existing_folder
from orchestrator.settings.table import Settings
from orchestrator.target.file_facts import FileFacts
from orchestrator.target.inventory import Inventory, exclusion, take_inventory
from orchestrator.target.listing import stalling_file
from orchestrator.target.revisions import old_names, repository
from orchestrator.target.snapshot import take_snapshot
from sandbox.base.text import source_lines
from workers.contract.outcome import Omission
from workers.flow import outline

Span = tuple[int, int]
"""A first and a last line."""

_AROUND_AN_EDIT = 3


@frozen(slots=False)
class Change:
    base: Inventory
    head: Inventory
    files: Mapping[str, str]
    """Each file that is new or edited, with the name that the base would have for it."""
    removed: Sequence[str]

    @cached_property
    def touched(self) -> dict[str, tuple[Span, ...]]:
        """The functions with an edit in them, since removing a check spoils lines that have not changed."""
        return {path: tuple(self._touched(path)) for path in self.files}

    @cached_property
    def edits(self) -> dict[str, list[Span]]:
        """Where lines were only removed, the two that now meet."""
        matchers = {path: difflib.SequenceMatcher(None, *self._versions(path)) for path in self.files}
        return {
            path: [
                (start + 1, end) if end > start else (max(start, 1), start + 1)
                for kind, _, _, start, end in matcher.get_opcodes()
                if kind != "equal"
            ]
            for path, matcher in matchers.items()
        }

    def diff(self) -> str:
        pairs = [*self.files.items(), *((path, path) for path in self.removed)]
        return "".join(
            f"{line}\n"
            for new, old in pairs
            for line in difflib.unified_diff(*self._versions(new), f"a/{old}", f"b/{new}", lineterm="")
        )

    def _versions(self, path: str) -> tuple[list[str], list[str]]:
        return _lines(self.base, self.files.get(path, path)), _lines(self.head, path)

    def _touched(self, path: str) -> Iterator[Span]:
        lines, edits = _lines(self.head, path), self.edits[path]
        edited = sorted({line for first, last in edits for line in range(first, last + 1)})
        functions = outline.enclosing(lines, outline.definitions(lines), edited).values()
        yield from ((span[0], span[-1]) for span in functions)
        for first, last in edits:
            if not any(first in span and last in span for span in functions):
                yield max(1, first - _AROUND_AN_EDIT), last + _AROUND_AN_EDIT


def _content(found: FileFacts | Omission | None) -> object:
    return (found.blob, found.size) if isinstance(found, FileFacts) else found and found.reason


def _files_of(inventory: Inventory) -> set[str]:
    return {path for path, found in inventory.found.items() if isinstance(found, FileFacts)}


def _lines(inventory: Inventory, path: str) -> list[str]:
    if isinstance(facts := inventory.found.get(path), FileFacts) and facts.digest:
        # A file that goes during the run is for the watch on the tree to report.
        with contextlib.suppress(OSError):
            return source_lines(inventory.target.read(path))
    return []


async def find_change(session: Session, scope: Scope, settings: Settings, folder: Inventory, head: Inventory) -> Change:
    """`head` is the user's `folder` itself, or its index."""
    pool, renamed = session.pool, {}
    if scope.base_folder:
        root = existing_folder(scope.base_folder, "the base")
        base = await take_inventory(root, pool, memo_folder=session.store.cache.folder, exclude=settings.exclude)
    else:
        base = await take_snapshot(pool, folder, scope.base, exclusion(settings.exclude))
    removed = _files_of(base) - _files_of(head)
    if removed and scope.base and not stalling_file(folder.fingerprint):
        with repository(pool, head.target.root, otherwise="it has been removed") as git:
            renamed = await old_names(git, scope.base)
    files = {
        path: renamed.get(path, path)
        for path, found in head.found.items()
        if _content(found) != _content(base.found.get(path))
        and not (isinstance(found, Omission) and not found.reason.is_gap)
    }
    await base.write_out([*files.values(), *removed])
    return Change(base, head, files, sorted(removed - set(files.values())))
