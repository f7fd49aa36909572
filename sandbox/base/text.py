"""Text from outside: decoding it as people save it, and making it safe and short enough to show."""

import codecs
import re
import sys
from collections.abc import Sequence

BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")

# C0 and C1 controls, line separators, bidirectional overrides, and the surrogates that stand for bytes of a file name.
_UNSAFE = "\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_UNSAFE_IN_BLOCK = re.compile(f"[{_UNSAFE}]")
_UNSAFE_IN_LINE = re.compile(f"[\t\n{_UNSAFE}]")


def decode(data: bytes) -> str:
    """Decode UTF-8, UTF-16, UTF-32 or Windows-1252 text. Line ends are left as they are; it never raises."""
    # Not charset-normalizer, which reads some plain UTF-8 as UTF-16, and gives up on a marked file with one bad byte.
    import chardet

    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=sys.maxsize)
    return data.decode(found["encoding"] or "utf-8", "replace")


def decode_python(data: bytes) -> str:
    """In the encoding that the source declares, if that fits it."""
    import tokenize

    try:
        return data.decode(tokenize.detect_encoding(iter(data.split(b"\n", 2)).__next__)[0])
    except (SyntaxError, LookupError, ValueError):
        return decode(data)


def with_unix_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def without_padding(text: str) -> str:
    """Some Windows tools double the byte-order mark, or end a file with Ctrl-Z or NULs."""
    return text.lstrip("\ufeff").rstrip("\x1a\0")


def source_lines(text: str) -> list[str]:
    """Not `splitlines`, which also breaks at form feeds and so counts differently from editors and scanners."""
    return with_unix_line_ends(text).removesuffix("\n").split("\n")


def printable(text: str, *, multiline: bool = False) -> str:
    """Spell out every character that could drive a terminal or reorder what a reader sees."""
    return (_UNSAFE_IN_BLOCK if multiline else _UNSAFE_IN_LINE).sub(_spelled_out, text)


def without_runner_commands(text: str) -> str:
    """CI runners obey `##[error]` and `##vso[...]` anywhere in a line of their log, and `::error::` at its start."""
    return re.sub(r"(?m)(##\w{0,10}(?=\[)|^ *:(?=:))", r"\1\\", text)


def json_without_runner_commands(text: str) -> str:
    """The same JSON value. A `#` can stand only in a string, where it may be written as an escape."""
    return re.sub(r"##(?=\w{0,10}\[)", r"#\\u0023", text)


def _spelled_out(match: re.Match[str]) -> str:
    code = ord(match[0])
    if 0xDC80 <= code <= 0xDCFF:
        return f"\\x{code - 0xDC00:02x}"
    return match[0].encode("unicode_escape").decode()


def one_line(text: str, limit: int) -> str:
    """Prose as a single printable line of about `limit` characters at most."""
    return printable(clipped(" ".join(text.split()), limit))


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3].rstrip() + "..."


def some(names: Sequence[str], limit: int = 3) -> str:
    """`a, b, c and 4 more`."""
    shown = ", ".join(names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """`1 file`, `1,200 files`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def dollars(amount: float) -> str:
    """Small amounts get more digits, so that they do not read as free."""
    return f"${amount:,.2f}" if amount >= 0.1 else f"${amount:.4f}"
