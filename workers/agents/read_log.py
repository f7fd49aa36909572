"""Which lines of the target an agent was shown by its tool for reading files."""

import re
from collections import defaultdict
from pathlib import Path

from attrs import define, field

from sandbox.base.files import read_within, real_path
from sandbox.base.text import decode, source_lines
from workers.agents.toolbox import LINE_CUT
from workers.contract.attachments import FilesRead
from workers.contract.target import MAX_FILE_BYTES

# Claude Code's Read and our own `read` both put a line's number and a tab before it.
_NUMBERED = re.compile(r"(?m)^ *(\d{1,9})\t(.*)")


def lines_shown(result: str) -> list[int]:
    return [int(number) for number, text in _NUMBERED.findall(result) if not text.endswith(LINE_CUT)]


@define
class ReadLog:
    _lines: defaultdict[str, set[int]] = field(factory=lambda: defaultdict(set), init=False)

    def add(self, path: str, lines: list[int]) -> None:
        """`path` is as the model wrote it."""
        if lines:
            self._lines[path].update(lines)

    def files(self, root: Path) -> FilesRead:
        """Compares the log with the files under `root`, so it blocks."""
        root = real_path(root)
        shown: defaultdict[str, set[int]] = defaultdict(set)
        for path, lines in self._lines.items():
            if (real := real_path(root / path)).is_relative_to(root):
                shown[real.relative_to(root).as_posix()] |= lines
        whole = {path for path, lines in shown.items() if _is_every_line(root, path, lines)}
        return FilesRead(tuple(sorted(whole)), tuple(sorted(shown.keys() - whole)))


def _is_every_line(root: Path, path: str, lines: set[int]) -> bool:
    try:
        text = decode(read_within(root, path, MAX_FILE_BYTES))
    except OSError:
        return False
    return all(number in lines for number, line in enumerate(source_lines(text), 1) if line.strip())
