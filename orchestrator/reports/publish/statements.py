"""Whether the statement that a flow's comment was put on is still in the pull request.

The base never had a flow that the pull request brought, so no report tells its fix from the loss of its trace. What
is compared is an outline: the calls, members and string operators, in order. Renaming a variable, reformatting, and
wrapping the value in a helper all keep it.
"""

import re
from collections.abc import Container, Iterable, Mapping

from orchestrator.reports.publish.diff import Diff, Line
from sandbox.redaction import redact
from workers.citations.anchors import WIDTH, statement_at

_PART = re.compile(r"\b\w+(?=\()|(?<=\.)\w+|[+%{$]")
_LITERAL = re.compile(r"""(["'`])(?:\\.|(?!\1)[^\\])*\1""")
_ADDED, _OLD = "added", "old"


def outline_of(line: Line) -> str:
    """It begins by saying whether the change added the line."""
    return ",".join([_ADDED if line.old_number is None else _OLD, *_parts(redact(line.text))])


def may_stand(outline: str, path: str, diff: Diff, taken: Container[tuple[str, int]]) -> bool:
    """`taken` has the places that are known to be another issue's."""
    age, *parts = outline.split(",")
    own = diff.get(path)
    # The server leaves out a large diff.
    if own and not (own.lines or own.removed):
        return True
    # The diff shows every added line, but an old one only while it is near an edit.
    if age == _OLD and not (own and _holds(parts, own.removed, own.removed, path)):
        return True
    for name, file in diff.items():
        free = (at for at, line in file.lines.items() if line.old_number is None and (name, at) not in taken)
        if _holds(parts, {at: line.text for at, line in file.lines.items()}, free, name):
            return True
    return False


def _holds(parts: list[str], shown: Mapping[int, str], numbers: Iterable[int], path: str) -> bool:
    lines = [shown.get(at, "") for at in range(1, max(shown, default=0) + 1)]
    for number in numbers:
        if not parts or parts[0] in shown[number]:
            first, last = statement_at(lines, number, python=path.endswith(".py"))
            found = (part for text in lines[first : last + 1] for part in _parts(text))
            if all(part in found for part in parts):
                return True
    return False


def _parts(text: str) -> list[str]:
    """The words of a literal are left out, since they may be a secret and the outline is posted."""
    code = _LITERAL.sub(lambda literal: re.sub(r"[^%{$]", " ", literal[0]), text[:WIDTH])
    return _PART.findall(re.sub(r"\s(?:#|//).*", "", code))
