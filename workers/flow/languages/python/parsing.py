"""Parses source that may have been written for an older or a newer Python than the one that runs us."""

import ast
import warnings
from collections.abc import Sequence
from typing import NamedTuple

from sandbox.base.text import decode, decode_python, with_unix_line_ends
from workers.flow.ir import UnparsableError

_MOST_STATEMENTS_SKIPPED = 20


class Parsed(NamedTuple):
    tree: ast.Module
    lines: Sequence[str]
    skipped: Sequence[int] = ()


def parse(data: bytes) -> Parsed:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        text = with_unix_line_ends(decode_python(data))
        try:
            return Parsed(ast.parse(text), text.split("\n"))
        except SyntaxError as error:
            # A file that was converted to UTF-8, as our copies are, still declares the encoding that it had.
            if (converted := decode(data)).encode() == data:
                text = with_unix_line_ends(converted)
            if error.lineno and (parsed := _parse_translated(text)):
                return parsed
            raise UnparsableError(f"line {error.lineno}: {error.msg}" if error.lineno else error.msg) from None
        except ValueError as error:
            raise UnparsableError(str(error)) from None


def _parse_translated(text: str) -> Parsed | None:
    # Few files need the grammar, which loads slowly.
    from workers.flow.languages.python.translation import Translation

    translation = Translation(text)
    written = sum(1 for line in translation.lines if line.strip())
    skipped: set[int] = set()
    for _ in range(_MOST_STATEMENTS_SKIPPED):
        try:
            return Parsed(ast.parse("\n".join(translation.lines)), translation.lines, sorted(skipped))
        except SyntaxError as error:
            skipped.update(translation.skip_statement(error.lineno or 1))
        if len(skipped) * 2 > written:
            break
    return None
