"""The text that reviewers are shown of each file.

Git compares decoded copies under numbered names, away from the repository. So no attribute can hide a file, a UTF-16
file has a readable diff, and no file name ever has to be parsed.
"""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from attrs import evolve, frozen

from orchestrator.panel.surface import lock_files
from orchestrator.panel.surface.versions import FileChange
from orchestrator.review.lenses import signals_in
from sandbox.base.text import printable
from workers.git.repository import Git, GitError

_SECTION = re.compile(r"^diff --git (?:old|new)/(\d+) (?:old|new)/(\d+)\n", re.MULTILINE)
_FIRST_HUNK = re.compile(r"^@@ ", re.MULTILINE)
_HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)")
_DIFF = ("diff", "--no-index", "--no-prefix", "--text", "--find-renames", "--unified=5", "old", "new")


class Section(NamedTuple):
    """The part of git's output that is about one file."""

    old_number: int
    """Another file's number, if git found a rename."""
    hunks: str = ""


@frozen(kw_only=True)
class Patch:
    path: str
    body: str
    """Unified hunks or, if `whole`, the file's text."""
    whole: bool = False
    remarks: tuple[str, ...] = ()
    renamed_from: str | None = None
    summary: str = ""
    """What is shown in place of the body of a lock file."""
    signals: frozenset[str] = frozenset()

    def heading(self, *more: str) -> str:
        remarks = "; ".join([*self.remarks, *more])
        name = f"{self.path} ({remarks})" if remarks else self.path
        return f"=== {printable(name)} ===\n"

    def numbered(self) -> Iterator[tuple[int, str]]:
        """Each line of the body, with the line of the new file at which it stands."""
        if not self.body:
            return
        number = 1
        for line in self.body.removesuffix("\n").split("\n"):
            if not self.whole and (hunk := _HUNK.match(line)):
                number = int(hunk[1])
            yield number, line
            if self.whole or line.startswith(("+", " ")):
                number += 1

    def changed_lines(self) -> frozenset[int]:
        return frozenset(number for number, line in self.numbered() if self.whole or line.startswith("+"))


async def patches_of(git: Git, changes: Sequence[FileChange], scratch: Path) -> list[Patch]:
    """One for each change, except that the two halves of a rename make one."""
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        _lay_out(Path(name), changes)
        outside = {"GIT_DIR": os.devnull, "GIT_WORK_TREE": name}
        done = await evolve(git, cwd=Path(name)).attempt(*_DIFF, env=outside)
    # Git exits 1 when there are differences, and also for some errors, after which it has printed none.
    if done.problem or done.exit_code not in (0, 1) or (done.exit_code and not done.stdout):
        raise GitError(f"git diff {done.explain()}")
    sections = parse_sections(done.stdout.decode(errors="replace"))
    renamed_away = {section.old_number for number, section in sections.items() if section.old_number != number}
    patches = []
    for number, change in enumerate(changes):
        if number not in renamed_away:
            section = sections.get(number, Section(number))
            patches.append(_patch(changes[section.old_number], change, section.hunks))
    return patches


def parse_sections(diff: str) -> dict[int, Section]:
    """By the number of each file. Every line of content has a prefix, so none can pass for a header."""
    parts = _SECTION.split(diff)
    sections = {}
    for old, new, text in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        first_hunk = _FIRST_HUNK.search(text)
        sections[int(new)] = Section(int(old), text[first_hunk.start() :] if first_hunk else "")
    return sections


def _lay_out(folder: Path, changes: Sequence[FileChange]) -> None:
    for side in ("old", "new"):
        (folder / side).mkdir()
    for number, change in enumerate(changes):
        for side, version in (("old", change.old), ("new", change.new)):
            if version:
                (folder / side / str(number)).write_bytes(version.text.encode(errors="replace"))


def _patch(before: FileChange, after: FileChange, hunks: str) -> Patch:
    old, new, renamed = before.old, after.new, before.path != after.path
    remarks = [f"renamed from {before.path}"] if renamed else []
    if old is None or new is None:
        remarks.append("deleted" if old else "new file")
    elif old.obstacle:
        remarks.append(f"was {old.obstacle}")
    elif old.digest != new.digest and not hunks:
        remarks.append("only its encoding or line ends changed")
    if old and new and old.mode != new.mode:
        remarks.append(f"mode {old.mode} -> {new.mode}")
    old_text, new_text = old.text if old else "", new.text if new else ""
    return Patch(
        path=after.path,
        body=hunks,
        remarks=tuple(remarks),
        renamed_from=before.path if renamed else None,
        summary=lock_files.summary_of(after.path, old_text, new_text, hunks),
        signals=frozenset(signals_in(after.path, new_text or old_text, hunks)),
    )


def whole_file(path: str, text: str, *, is_named: bool) -> Patch:
    """Even a lock file is shown in full if the user named it."""
    summary = "" if is_named else lock_files.summary_of(path, "", text, text)
    return Patch(path=path, body=text, whole=True, summary=summary, signals=frozenset(signals_in(path, text)))
