"""Allow-comments, such as `# orchestrate: allow`, in the comment syntax of any language."""

import re
from collections.abc import Sequence

from attrs import evolve

from sandbox.base.text import source_lines
from workers.contract.finding import Finding

ALLOW_COMMENT = "allow-comment"
"""What reports call one. The description of each begins with this."""

_ALLOW = re.compile(r"(?i)(?:orchestrate|phases-oss)[ \t]?:[ \t]{0,4}allow(?![\w-])")
_COMMENT_OPENER = re.compile(
    r"""#|//|/\*|--|;|%|\(\*|\{-|[<{]!|@\*|\s['!]\s|&\s*(?i:rem)\b|^\s*(?:\*|!|'|::|\.\.|"(?!.*")|(?i:rem)\b)"""
)
# An apostrophe inside a word opens no string, unless the word is a prefix such as `r` or `f`.
_CLOSED_STRING = re.compile(r""""(?:\\.|[^"\\])*"|(?<![^\W_bfruBFRU])'(?:\\.|[^'\\])*'|`[^`]*`""")
# These bound the work on a minified line.
_FARTHEST_COLUMN, _READ_BEYOND = 2000, 500


def allow_comment_lines(text: str) -> tuple[int, ...]:
    """The numbers of the lines that hold an allow-comment. The same words inside a string are not one."""
    lowered = text.lower()
    if "orchestrate" not in lowered and "phases-oss" not in lowered:
        return ()
    return tuple(number for number, line in enumerate(source_lines(text), 1) if _code_before_allow(line) is not None)


def allowances(text: str) -> dict[int, str]:
    """By line, each allow-comment together with the code that it covers."""
    lines = source_lines(text)
    found = {}
    for number in allow_comment_lines(text):
        last = number + 1 if _stands_alone(lines[number - 1]) else number
        found[number] = "\n".join(line.strip() for line in lines[number - 1 : last])
    return found


def covering_comment(lines: Sequence[str], first: int, last: int) -> int | None:
    """A comment covers its own line and, if it stands alone, the next. It may also close a cited range."""
    if _code_before_allow(lines[first - 1]) is not None:
        return first
    if (_code_before_allow(lines[last - 1]) or "").strip():
        return last
    return first - 1 if first > 1 and _stands_alone(lines[first - 2]) else None


def describe_comment(file: str | None, line: int) -> str:
    return f"{ALLOW_COMMENT} at {file}:{line}"


def without_allow_comment(finding: Finding) -> Finding:
    return evolve(finding, allowed_at=None, suppression=None) if finding.allowed_at else finding


def _stands_alone(line: str) -> bool:
    """Templates and JSX open a comment with a bracket."""
    code = _code_before_allow(line)
    return code is not None and not code.strip(" \t{<")


def _code_before_allow(line: str) -> str | None:
    """None if the line has no allow-comment."""
    match = _ALLOW.search(line)
    if not match or match.start() > _FARTHEST_COLUMN:
        return None
    is_basic_comment = line.lstrip().startswith("'") and line.count("'") % 2
    code = line if is_basic_comment else _CLOSED_STRING.sub("_", line[: match.end() + _READ_BEYOND])
    marker = _ALLOW.search(code)
    opener = _COMMENT_OPENER.search(code, 0, marker.start()) if marker else None
    return code[: opener.start()] if opener else None
