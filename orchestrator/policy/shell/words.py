"""Bash's expansions of one word: braces, tilde, parameters, splitting, globs and quotes.

This works on the word's text, because the grammar cuts words such as `$a/$b.txt` in the wrong places.
"""

from __future__ import annotations

import re
from itertools import pairwise

from orchestrator.policy.shell.footprint import UNKNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from orchestrator.policy.shell.state import Shell

    Part = tuple[str, bool]
    """Some text of a word, and whether it was quoted."""

MAX_FIELDS = 2000
MAX_VALUE = 1 << 20

# Left to `re` to compile on first use, since most commands have only plain words.
_EXPANSION = r"\$\{(?:[^{}]|\{[^{}]*\})*\}|\$[A-Za-z_]\w*|\$[\d@*#?$!-]|`(?:\\.|[^`\\])*`"
_IN_QUOTES = rf"(?s)\\[$`\"\\\n]|{_EXPANSION}"
# An escape, a quoted string, an expansion, plain text, or else one character such as a brace or a comma.
_PIECE = (
    rf"""(?s)\\.|'[^']*'|\$'(?:\\.|[^'\\])*'|\$?"(?>(?:\\.|{_EXPANSION}|[^"\\])*)"|{_EXPANSION}|[^\\'"$`{{}},]+|."""
)
_SPECIAL = frozenset("\\'\"$`{~*?[")


def expand(word: str, shell: Shell) -> list[str]:
    """The arguments that a word becomes."""
    if _SPECIAL.isdisjoint(word):
        return [word]
    if word[0] == word[-1] == "'" and word.count("'") == 2:
        return [word[1:-1]]
    if word in ('"$@"', '"${@}"'):
        return list(shell.positional or [UNKNOWN])
    if word.startswith('"${') and word.endswith('[@]}"'):
        return shell.array(word.removeprefix('"${').removesuffix('[@]}"'))
    variants = _braces(re.findall(_PIECE, word))
    return [match for pieces in variants for field in _fields(pieces, shell) for match in _globbed(field, shell)]


def expand_whole(word: str, shell: Shell) -> str:
    """The value of a word that is neither split nor globbed, as in an assignment."""
    return _bounded("".join(text for text, _ in _values(re.findall(_PIECE, word), shell)))


def expand_quoted(text: str, shell: Shell) -> str:
    """The value of text between double quotes, or of a here-document."""
    return _bounded(re.sub(_IN_QUOTES, lambda match: _value(match[0], shell), text))


def unescape(text: str) -> str:
    """Backslash escapes, as `$'...'` and `printf` read them."""
    try:
        return re.sub(r"\\(?:[abfnrtv\\'\"]|x[0-9a-fA-F]{2}|[0-3]?[0-7]{1,2})", _escaped, text)
    except UnicodeError:
        return UNKNOWN


def _escaped(match: re.Match[str]) -> str:
    return match[0].encode().decode("unicode_escape")


def _bounded(value: str) -> str:
    return value if len(value) <= MAX_VALUE else UNKNOWN


def _braces(pieces: list[str]) -> list[list[str]]:
    finished: list[list[str]] = []
    pending = [pieces]
    while pending:
        if len(finished) + len(pending) > MAX_FIELDS or (len(pieces) > MAX_FIELDS and "{" in pieces):
            return [[UNKNOWN]]
        word = pending.pop()
        if variants := _first_group(word):
            pending += reversed(variants)
        else:
            finished.append(word)
    return finished


def _first_group(pieces: list[str]) -> list[list[str]]:
    """The words that the first innermost `{a,b}` or `{1..3}` gives."""
    opened: list[list[int]] = []
    for index, piece in enumerate(pieces):
        if piece == "{":
            opened.append([index])
        elif piece == "," and opened:
            opened[-1].append(index)
        elif piece == "}" and opened:
            marks = [*opened.pop(), index]
            choices = [pieces[start + 1 : end] for start, end in pairwise(marks)]
            if len(choices) == 1:
                choices = [[item] for item in _range("".join(choices[0]))]
            if choices:
                return [[*pieces[: marks[0]], *choice, *pieces[index + 1 :]] for choice in choices]
    return []


def _range(text: str) -> list[str]:
    """The items of `1..3`, `01..10` or `a..c`. None at all if the text is no range."""
    first, dots, last = text.partition("..")
    if not dots:
        return []
    if re.fullmatch(r"[0-9]{1,3}\.\.[0-9]{1,3}", text) and int(first) <= int(last):
        is_padded = any(end != str(int(end)) for end in (first, last))
        width = max(len(first), len(last)) if is_padded else 0
        return [str(number).zfill(width) for number in range(int(first), int(last) + 1)]
    if re.fullmatch(r"[a-z]\.\.[a-z]", text) and first <= last:
        return [chr(code) for code in range(ord(first), ord(last) + 1)]
    return [UNKNOWN]


def _values(pieces: list[str], shell: Shell) -> Iterator[Part]:
    for index, piece in enumerate(pieces):
        if index == 0 and piece.startswith("~"):
            user, slash, rest = piece[1:].partition("/")
            yield shell.lookup({"": "HOME", "+": "PWD", "-": "OLDPWD"}.get(user, UNKNOWN)), True
            yield slash + rest, False
        else:
            yield _value(piece, shell), len(piece) > 1 and piece.startswith(("\\", "'", '"', "$'", '$"'))


def _value(piece: str, shell: Shell) -> str:
    if len(piece) == 1:
        return piece
    if piece.startswith(('"', '$"')):
        return expand_quoted(piece.removeprefix("$")[1:-1], shell)
    if piece.startswith("$'"):
        return unescape(piece[2:-1])
    match piece[0]:
        case "\\":
            return piece[1:].replace("\n", "")
        case "'":
            return piece[1:-1]
        case "`":
            return shell.capture(re.sub(r"\\([`$\\])", r"\1", piece[1:-1]))
        case "$":
            return _parameter(piece[2:-1], shell) if piece[1] == "{" else shell.lookup(piece[1:])
    return piece


def _parameter(inner: str, shell: Shell) -> str:
    """The value of `${inner}`."""
    match = re.fullmatch(r"(?s)(\w+|[@*])(:?[-=?]|%%?|##?|//?|)(.*)", inner)
    if not match:
        expand_quoted(inner, shell)  # for the commands that it may hold
        return UNKNOWN
    value, operator, operand = shell.lookup(match[1]), match[2], expand_whole(match[3], shell)
    if UNKNOWN in value + operand and (operator or operand):
        return UNKNOWN
    if operator.endswith(("-", "=", "?")):
        return value or operand
    if operator.startswith("/"):
        old, _, new = operand.partition("/")
        plain = old and set("*?[#%").isdisjoint(old) and len(value) * len(new) < MAX_VALUE
        return value.replace(old, new, -1 if operator == "//" else 1) if plain else UNKNOWN
    if operator:
        return _trimmed(value, operator, operand)
    return UNKNOWN if operand else value  # an operand with no operator is a form that is not followed, like `${a:1}`


def _trimmed(value: str, operator: str, pattern: str) -> str:
    """`%` and `%%` drop the shortest and longest matching end; `#` and `##` do so at the start."""
    from fnmatch import fnmatchcase

    if len(value) > MAX_FIELDS:
        return UNKNOWN
    cuts = range(len(value) + 1)
    for cut in reversed(cuts) if operator in ("%", "##") else cuts:
        dropped, kept = (value[cut:], value[:cut]) if operator[0] == "%" else (value[:cut], value[cut:])
        if fnmatchcase(dropped, pattern):
            return kept
    return value


def _fields(pieces: list[str], shell: Shell) -> list[list[Part]]:
    """The word, split at the blanks that were not quoted."""
    fields: list[list[Part]] = [[]]
    for text, quoted in _values(pieces, shell):
        for index, part in enumerate([text] if quoted else re.split(r"[ \t\n]+", text)):
            if index:
                fields.append([])
            if part or quoted:
                fields[-1].append((part, quoted))
        if len(fields) > MAX_FIELDS:
            return [[(UNKNOWN, True)]]
    return [field for field in fields if field]


def _globbed(field: list[Part], shell: Shell) -> list[str]:
    word = _bounded("".join(text for text, _ in field))
    if UNKNOWN in word or all(quoted or set("*?[").isdisjoint(text) for text, quoted in field):
        return [word]
    pattern = "".join(re.sub(r"[*?[]", r"[\g<0>]", text) if quoted else text for text, quoted in field)
    return shell.disk.glob(pattern, shell.cwd) or [word]
