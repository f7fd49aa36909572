"""Parses a pattern of any dialect. It is lenient: the code's own engine has accepted the pattern already."""

import re
import unicodedata
from functools import lru_cache
from itertools import cycle

from workers.flow.regex import characters
from workers.flow.regex.characters import EVERYTHING, NEWLINE, Ranges, complement, union, without
from workers.flow.regex.dialects import DIALECTS, Dialect
from workers.flow.regex.tree import (
    ANY,
    AT_END,
    AT_START,
    EMPTY,
    LAST_LINE_END,
    UNBOUNDED,
    Atomic,
    Characters,
    Choice,
    Group,
    Look,
    Node,
    Reference,
    Repeat,
    Sequence,
    Unknown,
)

HOLE = "\0"
"""Stands for a part of the pattern that is only known at run time."""

STAND_INS = range(0xE000, 0xE100)
"""A hole is most often an escaped word, so each costs what a literal character of its own would."""
_LONGEST = 20_000
_DEEPEST = 40
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "f": "\f", "v": "\v", "a": "\a", "e": "\x1b", "b": "\b"}
_COMMON_ESCAPES = "bBdDsSwWnrtfvxu"
_REPEATS = {"*": (0, UNBOUNDED), "+": (1, UNBOUNDED), "?": (0, 1)}
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}


class _InvalidError(Exception):
    pass


@lru_cache(maxsize=512)
def parse(pattern: str, dialect: str) -> Node | None:
    """None if it is no pattern, or is too long or too deep to be analysed."""
    syntax = DIALECTS[dialect]
    if syntax.delimited:
        pattern = _undelimited(pattern.strip())
    stand_ins = cycle(map(chr, STAND_INS))
    try:
        return (
            _Parser(re.sub(HOLE, lambda _: next(stand_ins), pattern), syntax).whole()
            if len(pattern) <= _LONGEST
            else None
        )
    except _InvalidError:
        return None


def escaped(text: str) -> str:
    """A pattern for this very text, in any dialect without delimiters."""
    return "".join(f"\\x{ord(one):02x}" if one.isascii() and one != HOLE else one for one in text)


def flags_of(pattern: str) -> str:
    """Those that it begins with, as in `(?gi)`."""
    found = re.match(r"(?:\(\?[a-zA-Z]{1,12}\))+", pattern)
    return found[0] if found else ""


def with_flags(pattern: str, flags: str) -> str:
    return f"(?{flags}){pattern}" if flags else pattern


def _undelimited(pattern: str) -> str:
    if not pattern or pattern[0].isalnum() or pattern[0] == HOLE:
        return HOLE
    body, closer, flags = pattern[1:].rpartition(_CLOSERS.get(pattern[0], pattern[0]))
    if not closer or HOLE in flags:
        return HOLE
    return with_flags(body, "".join(filter(str.isalpha, flags)))


class _Parser:
    def __init__(self, text: str, dialect: Dialect) -> None:
        self._text = text
        self._dialect = dialect
        self._at = 0
        self._depth = 0
        self._flags: frozenset[str] = frozenset()
        self._groups = 0
        self._names: dict[str, int] = {}

    def whole(self) -> Node:
        # JavaScript's sticky flag and PCRE's anchored one.
        is_anchored = not {"y", "A"}.isdisjoint(flags_of(self._text))
        node = self._choice()
        if self._at < len(self._text):
            raise _InvalidError
        return Sequence((AT_START, node)) if is_anchored else node

    def _take(self, expected: str) -> bool:
        if found := self._text.startswith(expected, self._at):
            self._at += len(expected)
        return found

    def _read(self, form: str) -> re.Match[str] | None:
        if found := re.compile(form).match(self._text, self._at):
            self._at = found.end()
        return found

    def _next(self) -> str:
        if self._at >= len(self._text):
            raise _InvalidError
        self._at += 1
        return self._text[self._at - 1]

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise _InvalidError

    def _choice(self) -> Node:
        options = [self._sequence()]
        while self._take("|"):
            options.append(self._sequence())
        singles = [option for option in options if isinstance(option, Characters)]
        if self._dialect.merges_choices and len(singles) == len(options) > 1 and all(map(_is_mergeable, singles)):
            return Characters(union(span for single in singles for span in single.ranges))
        return options[0] if len(options) == 1 else Choice(tuple(options))

    def _sequence(self) -> Node:
        parts = []
        while self._skip_comments() not in "|)":
            parts.append(self._repeated(self._atom()))
        return parts[0] if len(parts) == 1 else Sequence(tuple(parts))

    def _skip_comments(self) -> str:
        """Returns the next character, or nothing at the end."""
        if "x" in self._flags:
            self._read(r"(?:\s|#[^\n]*)*")
        return self._text[self._at : self._at + 1]

    def _repeated(self, node: Node) -> Node:
        # Ruby reads `a{2}*` as a repetition of a repetition.
        for _ in range(2):
            if not (counts := self._counts()):
                break
            node = Repeat(
                node, *counts, is_lazy=self._take("?") != ("U" in self._flags and self._dialect.posix_classes)
            )
            if self._take("+"):
                node = Atomic(node)
        return node

    def _counts(self) -> tuple[int, int] | None:
        sign = self._skip_comments()
        if sign in _REPEATS:
            return _REPEATS[self._next()]
        form = (
            r"\{(\d{0,9})(?:(,)(\d{0,9}))?(?<!\{)\}"
            if self._dialect.optional_minimum
            else r"\{(\d{1,9})(?:(,)(\d{0,9}))?\}"
        )
        if sign != "{" or not (found := self._read(form)):
            return None
        least = int(found[1] or 0)
        return least, max(least, int(found[3] or UNBOUNDED)) if found[2] else least

    def _atom(self) -> Node:
        dialect, flags = self._dialect, self._flags
        is_multiline = dialect.always_multiline or "m" in flags
        in_line = Characters(complement(dialect.line_ends))
        match character := self._next():
            case "(":
                return self._group()
            case "[":
                return Characters(self._class())
            case "\\":
                return self._escape()
            case ".":
                return ANY if ("m" if dialect.always_multiline else "s") in flags else in_line
            case "^":
                return Look(in_line, is_ahead=False, is_negated=True) if is_multiline else AT_START
            case "$" if is_multiline:
                return Look(in_line, is_ahead=True, is_negated=True)
            case "$":
                return LAST_LINE_END if dialect.dollar_allows_newline and "D" not in flags else AT_END
            case "*" | "+" | "?":
                raise _InvalidError
        return Characters(self._cased(characters.of(character)))

    def _cased(self, ranges: Ranges) -> Ranges:
        return characters.in_either_case(ranges) if "i" in self._flags else ranges

    def _group(self) -> Node:
        if self._read(r"\?#[^)]*\)|\*[A-Z_]+(?:[:=][^)]*)?\)"):
            return EMPTY
        if found := self._read(r"\?P=(\w+)\)"):
            return self._reference(found[1])
        if self._read(r"\?(?:R|[-+]?\d+|(?:&|P>)\w+)\)"):
            return Unknown()
        if found := self._read(r"\?(\^?)([a-zA-Z]*)(?:-([a-zA-Z]*))?([:)])"):
            flags = frozenset(found[2]).union(() if found[1] else self._flags).difference(found[3] or "")
            if found[4] == ":":
                return self._inside(flags)
            self._flags = flags
            return EMPTY
        if found := self._read(r"\?(<?)([=!])"):
            return Look(self._inside(self._flags), is_ahead=not found[1], is_negated=found[2] == "!")
        return self._marked_group()

    def _marked_group(self) -> Node:
        if self._take("?>"):
            return Atomic(self._inside(self._flags))
        if self._take("?|"):
            return self._inside(self._flags)
        if self._read(r"\?\([^()]*\)|\?~"):
            # What a condition or an absence matches depends on more than the tree can say.
            return Sequence((Unknown(), self._inside(self._flags)))
        self._groups = number = self._groups + 1
        if found := self._read(r"\?P?[<']([\w$-]+)[>']"):
            self._names[found[1]] = number
        return Group(self._inside(self._flags), number)

    def _inside(self, flags: frozenset[str]) -> Node:
        self._descend()
        outer, self._flags = self._flags, flags
        node = self._choice()
        self._next()
        self._flags, self._depth = outer, self._depth - 1
        return node

    def _reference(self, name: str) -> Node:
        number = int(name) if re.fullmatch(r"-?[0-9]{1,4}", name) else self._names.get(name, 0)
        number += self._groups + 1 if number < 0 else 0
        return Reference(number) if 0 < number <= self._groups else Unknown()

    def _escape(self) -> Node:
        if found := self._read(r"[1-9][0-9]?(?![0-9])"):
            return self._reference(found[0])
        letter = self._text[self._at : self._at + 1]
        if letter and letter in "AGzZKXRQkgbB" and letter in _COMMON_ESCAPES + self._dialect.escapes:
            return self._special(self._next())
        return Characters(self._cased(self._escaped_set()))

    def _special(self, letter: str) -> Node:
        match letter:
            case "A" | "G":
                return AT_START
            case "z" | "Z":
                return LAST_LINE_END if letter == "Z" and self._dialect.capital_z_allows_newline else AT_END
            case "b" | "B":
                word = Characters(self._word())
                sides = ((side, side != (letter == "b")) for side in (False, True))
                return Choice(
                    tuple(Sequence((Look(word, False, left), Look(word, True, right))) for left, right in sides)
                )
            case "R":
                return Atomic(Choice((_literal("\r\n"), Characters(characters.VERTICAL))))
            case "Q":
                quoted, _, _ = self._text[self._at :].partition("\\E")
                self._at += len(quoted)
                self._take("\\E")
                return _literal(quoted)
            case "k" | "g":
                found = self._read(r"([<'{])([-\w]+)[>'}]|(-?\d+)")
                is_call = not found or (letter == "g" and found[1] in {"<", "'"})
                return self._reference(found[2] or found[3]) if found and not is_call else Unknown()
        return ANY if letter == "X" else EMPTY

    def _word(self) -> Ranges:
        return characters.WORD if "a" in self._flags else self._dialect.word

    def _escaped_set(self) -> Ranges:
        """What follows a backslash, where that stands for one character."""
        dialect = self._dialect
        if found := self._read(r"[0-7]{1,3}"):
            return characters.of(chr(int(found[0], 8)))
        letter = self._next()
        if letter not in _COMMON_ESCAPES + dialect.escapes:
            return characters.of(letter)
        shorthands = {"d": characters.DIGIT, "w": self._word(), "s": dialect.space}
        shorthands["h"] = characters.NAMED["xdigit"] if dialect.hex_h else characters.HORIZONTAL
        if "V" in dialect.escapes:
            shorthands["v"] = characters.VERTICAL
        if letter in "pP" and (found := self._read(r"\{(\^?)([^{}]+)\}|([A-Z])")):
            members = characters.with_property(found[2] or found[3])
            return complement(members) if (letter == "P") != bool(found[1]) else members
        if members := shorthands.get(letter.lower(), ()):
            return complement(members) if letter.isupper() else members
        if letter == "N" and not self._text.startswith("{", self._at):
            return complement(NEWLINE)
        return characters.of(self._coded(letter))

    def _coded(self, letter: str) -> str:
        if letter in "xuU":
            digits = {"x": "1,2", "u": "4", "U": "8"}[letter]
            found = self._read(rf"\{{([0-9a-fA-F]{{1,6}})\}}|([0-9a-fA-F]{{{digits}}})")
            return chr(min(int(found[1] or found[2], 16), characters.LAST)) if found else letter
        if letter == "N" and (found := self._read(r"\{([^{}]+)\}")):
            try:
                return unicodedata.lookup(found[1])[0]
            except KeyError:
                raise _InvalidError from None
        return chr(ord(self._next()) & 31) if letter == "c" else _CONTROLS.get(letter, letter)

    def _class(self) -> Ranges:
        self._descend()
        dialect, is_negated = self._dialect, self._take("^")
        members = list(characters.of("]") if not dialect.empty_classes and self._take("]") else ())
        allowed, removed = EVERYTHING, Ranges()
        while not self._take("]"):
            if dialect.nested_classes and self._take("&&"):
                allowed, members = without(allowed, complement(union(members))), []
            elif dialect.subtracts_classes and self._take("-["):
                removed = self._class()
            else:
                members += self._range()
        self._depth -= 1
        ranges = self._cased(without(allowed, complement(union(members))))
        return without(complement(ranges) if is_negated else ranges, removed)

    def _range(self) -> Ranges:
        first = self._member()
        closers = ("-]", "-[") if self._dialect.subtracts_classes or self._dialect.nested_classes else "-]"
        if not _is_single(first) or self._text.startswith(closers, self._at) or not self._take("-"):
            return first
        last = self._member()
        if _is_single(last) and first <= last:
            return ((first[0][0], last[0][0]),)
        return first + last + characters.of("-")

    def _member(self) -> Ranges:
        if self._dialect.posix_classes and (found := self._read(r"\[:(\^?)([a-z]+):\]")):
            members = characters.with_property(found[2])
            return complement(members) if found[1] else members
        character = self._next()
        if character == "[" and self._dialect.nested_classes:
            return self._class()
        return self._escaped_set() if character == "\\" else characters.of(character)


def _is_single(ranges: Ranges) -> bool:
    return len(ranges) == 1 and ranges[0][0] == ranges[0][1]


def _is_mergeable(single: Characters) -> bool:
    """Python leaves `.` and negated classes as they are."""
    return not characters.has(single.ranges, characters.LAST)


def _literal(text: str) -> Node:
    return Sequence(tuple(Characters(characters.of(one)) for one in text))
