"""Finds the file and line at which a test failed, from its stack trace in any language."""

import re
from typing import NamedTuple

from workers.execution.testbed import Testbed
from workers.formats.junit import Case, Result

_FRAME = re.compile(
    # File "app/a.py", line 3
    r'File "(?P<quoted>[^"\n]{1,400})", line (?P<number>\d{1,9})'
    # app/my file.py:3: at the start of a line
    r"|(?:^(?P<first>[^\s:][^:\n]{0,400}?\.\w{1,6})(?=:\d+: )"
    # (app/my file.js:3:14)
    r"|\((?P<enclosed>[^():\n]{1,400}\.\w{1,6})(?=:\d+[:\d]*\))"
    # app/a.go:3 anywhere
    r"|(?<![^\s(\[])(?P<bare>[^\s:(\[]{1,400}\.\w{1,6})):(?P<line>\d{1,9})",
    re.MULTILINE,
)


class Place(NamedTuple):
    file: str
    line: int


def place_of(testbed: Testbed, case: Case) -> Place | None:
    """Where the test's own file stopped; failing that, where any file of the project did."""
    frames = _frames(testbed, case)
    # Python alone prints the innermost frame last.
    if frames and frames[0].file.endswith(".py"):
        frames.reverse()
        if case.result is Result.ERROR:
            return frames[0]
    own = _file_of(testbed, case)
    if in_own_file := [frame for frame in frames if frame.file == own]:
        return in_own_file[0]
    if own and case.line:
        return Place(own, case.line)
    if frames:
        return frames[0]
    return Place(own, 1) if own else None


def _frames(testbed: Testbed, case: Case) -> list[Place]:
    """The frames that lie in the target's files, in the order printed."""
    return [
        Place(file, int(frame["number"] or frame["line"]))
        for frame in _FRAME.finditer(f"{case.trace}\n{case.message}")
        if (file := testbed.file_ending_in(frame["quoted"] or frame["first"] or frame["enclosed"] or frame["bare"]))
    ]


def _file_of(testbed: Testbed, case: Case) -> str | None:
    """Many reports name no file, but the test's class or name is often one, or a module path."""
    module = case.group.replace(".", "/")
    guesses = (case.group, case.name, *(module + suffix for suffix in (".py", ".java", ".kt")))
    return testbed.own_file(case.file) or next(filter(None, map(testbed.file_ending_in, guesses)), None)
