"""A name for a place in the code that survives inserted lines, reformatting and a rename of the file."""

import re
from collections.abc import Sequence

from sandbox.redaction import MASK, mask_values, redact
from workers.contract.records import text_digest

_REACH = 25
"""How many lines a statement may run on in either direction."""
_SCOPE_REACH = 1000
WIDTH = 500
_STRING_OR_COMMENT = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|(?:^|(?<=\s))(?:#|//).*|/\*.*?\*/|<!--.*""")
_DEFINITION = re.compile(
    r"\b(?:def|class|function|func|fn|sub|module|interface|impl)\s+(?:\([^()]*\)\s*)?(\w+)|^\s*([\w-]+):\s*$"
)
_NAME_IN_CAPITALS = re.compile(r".[A-Z_]+.")
_BLOCK_KEYWORDS = frozenset({"try", "else", "except", "finally", "default"})


def anchor_at(lines: Sequence[str], line: int, *, python: bool, secret: bool) -> str:
    """Hashes the words of the whole statement and the name of what encloses it.

    A literal of one word is left out, since a short password could be guessed from the hash.
    """
    first, last = statement_at(lines, line, python=python)
    code = "\n".join(_STRING_OR_COMMENT.sub(_prose_only, text[:WIDTH]) for text in lines[first : last + 1])
    code = code if code.strip() else lines[line - 1][:WIDTH]
    words = re.findall(r"\w+", _names_only(code) if secret else redact(code))
    return scoped(lines, first, " ".join(words))


def scoped(lines: Sequence[str], index: int, words: str) -> str:
    statement = text_digest(words, 16)
    return f"{text_digest(scope, 8)}:{statement}" if (scope := _scope(lines, index)) else statement


def scope_of(anchor: str | None) -> str | None:
    """The same for all the anchors of one function; None at the top level."""
    return (anchor or "").rpartition(":")[0] or None


def statement_of(anchor: str | None) -> str | None:
    """What is left of an anchor when its function is renamed, or its code is moved to another."""
    return (anchor or "").rpartition(":")[2] or None


def _names_only(code: str) -> str:
    """Of a statement that holds a secret, only what stands before the first value is safe to hash."""
    return mask_values(" ".join(code.split()).replace('""', '"-"')).partition(MASK)[0]


def _prose_only(match: re.Match[str]) -> str:
    literal = match[1] or ""
    if " " in literal or (_NAME_IN_CAPITALS.fullmatch(literal) and match.string[match.end() :].startswith("]")):
        return literal
    return literal and '""'


def statement_at(lines: Sequence[str], line: int, *, python: bool) -> tuple[int, int]:
    """The indexes of the statement's first and last line, by its brackets. Where braces are blocks, they bound it."""
    index, openers = line - 1, "([{" if python else "(["
    closers = openers.translate(str.maketrans("([{", ")]}"))

    def opened(code: str) -> int:
        return sum(map(code.count, openers)) - sum(map(code.count, closers))

    first, depth, deepest = index, 0, 0
    for above in range(index - 1, max(index - _REACH, -1), -1):
        code = bare(lines[above])
        if code.endswith(";") or ("{" not in openers and code.endswith(("{", "}"))):
            break
        depth += opened(code)
        if depth > deepest or (first == above + 1 and _runs_on(code, lines[first])):
            first, deepest = above, max(depth, deepest)
    depth = 0
    for last in range(first, min(index + _REACH, len(lines))):
        code = bare(lines[last])
        depth += opened(code)
        ended = depth <= 0 and not (last + 1 < len(lines) and _runs_on(code, lines[last + 1]))
        if last >= index and (ended or ("{" not in openers and code.endswith(("=> {", ") {")))):
            return first, last
    return index, index


def _runs_on(code: str, following: str) -> bool:
    return code.endswith(("\\", "=", "+", "&&", "||")) or following[:WIDTH].lstrip().startswith((".", "+ "))


def bare(text: str) -> str:
    """A line without its comment, and with empty literals."""
    return _STRING_OR_COMMENT.sub(lambda match: '""' if match[1] else "", text[:WIDTH]).rstrip()


def _scope(lines: Sequence[str], index: int) -> str:
    indent = indent_of(lines[index])
    for above in range(index - 1, max(index - _SCOPE_REACH, -1), -1):
        text = lines[above]
        if not indent:
            break
        if indent_of(text) < indent and text.lstrip()[:1] not in "#/*)]{":
            match = _DEFINITION.search(bare(text))
            if match and (name := match[1] or match[2]) not in _BLOCK_KEYWORDS:
                return name
            indent = indent_of(text)
    return ""


def indent_of(text: str) -> int:
    return len(text) - len(text.lstrip())
