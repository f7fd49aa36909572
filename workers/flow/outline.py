"""Where functions begin and end, by the look of the text, for the languages that have no front end."""

import bisect
import re
from collections.abc import Iterable, Sequence

_WIDTH = 300
_DEFINITIONS = (
    # After a keyword; assigned to a name; after its type; before a brace; at the margin, below its type.
    re.compile(r"\s*+(?:[\w()]++ ++){0,5}?(?:defp?|function\*?|func|fn|fun|sub) +(?:\([^()]*\) *)?&?(?:\w+\.)?(\w+)"),
    re.compile(r"\s*+(?:export +)?(?:const|let|var) +(\w+) *= *(?:async +)?(?:function\b|(?:\([^()]*\)[^=]*|\w+ *)=>)"),
    re.compile(
        r"\s*+(?!(?:return|else|new|throw|await|yield|if|not|echo|print|raise|assert|class|go|defer|match)\b)"
        r"(?:[\w:<>,\[\]?]++[ *&]++){1,8}(?:\w+::)?(\w+) ?\([^;=]*$"
    ),
    re.compile(r"\s*+(\w+) ?\([^;()]*\) *\{\s*$"),
    re.compile(r"(\w+)\((?:void|\w+[ *]+\w[^;=]*)[,)]\s*$"),
)
_STATEMENTS = frozenset({"if", "for", "foreach", "while", "switch", "catch", "with", "using", "lock", "function"})
_COMMENTS = ("#", "//", "/*", "* ", "--")
_CONTINUATION = re.compile(r"[)\]{]|where\b|rescue\b|ensure\b|\w+:\s*$")
_CLOSER = re.compile(r"\}|end\b")


def is_comment(line: str) -> bool:
    return line.lstrip().startswith(_COMMENTS)


def name_defined(line: str) -> str | None:
    matches = (pattern.match(line[:_WIDTH]) for pattern in _DEFINITIONS)
    return next((match[1] for match in matches if match and match[1] not in _STATEMENTS), None)


def definitions(lines: Sequence[str]) -> dict[int, str]:
    """The name of the function that begins on each line."""
    return {number: name for number, line in enumerate(lines, 1) if (name := name_defined(line))}


def enclosing(lines: Sequence[str], starts: Iterable[int], touched: Sequence[int]) -> dict[int, range]:
    """The lines of each outermost function that holds one of the sorted `touched` lines, by its start."""
    spans: dict[int, range] = {}
    reached = 0
    for start in sorted(starts):
        if reached <= start <= len(lines):
            span = range(_first_line(lines, start), _last_line(lines, start) + 1)
            if bisect.bisect_left(touched, span.start) < bisect.bisect_left(touched, span.stop):
                spans[start] = span
            reached = span.stop
    return spans


def _first_line(lines: Sequence[str], start: int) -> int:
    """Decorators and attributes belong to it."""
    while start > 1 and lines[start - 2].lstrip().startswith(("@", "#[")):
        start -= 1
    return start


def _last_line(lines: Sequence[str], start: int) -> int:
    depth, last = _indent(lines[start - 1]), start
    for number in range(start + 1, len(lines) + 1):
        line = lines[number - 1]
        if not (code := line.strip()) or is_comment(code):
            continue
        follows_decorator = lines[last - 1].lstrip().startswith("@") and _indent(lines[last - 1]) == depth
        if _indent(line) <= depth and not follows_decorator and not _CONTINUATION.match(code):
            return number if _CLOSER.match(code) and _indent(line) == depth else last
        last = number
    return last


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
