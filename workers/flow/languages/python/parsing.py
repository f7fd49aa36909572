"""Parses source that may have been written for an older or a newer Python than the one that runs us."""

import ast
import re
import warnings
from collections.abc import Callable

from sandbox.base.text import BYTE_ORDER_MARKS, decode, with_unix_line_ends
from workers.flow.ir import UnparsableError

_MOST_REPAIRS = 400
_MOST_BYTES_REPARSED = 20_000_000

_STRING = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_STATEMENT_START = r"^(\s*(?:[^#'\"]*[:;]\s*)?)"


def _requoted(field: re.Match[str]) -> str:
    """Before 3.12, a field of an f-string could hold neither the quotes around it nor a backslash."""
    openings = re.findall(r"\b[rR]?[fF][rR]?(['\"])", field.string[: field.start()])
    if not openings:
        return field[0]
    return field[0].replace(openings[-1], "'" if openings[-1] == '"' else '"').replace("\\", "")


# Each repair keeps the line in its place, and keeps the expressions that values flow through.
_REPAIRS: tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...] = (
    # Python 2: the statements `exec` and `print`, `except A, error`, `raise A, text`, old literals and operators.
    (rf"{_STATEMENT_START}exec\s+([^#]+?)(?:\s+in\s+[\w.(), ]+)?\s*(#.*)?$", r"\1exec(\2)"),
    (rf"{_STATEMENT_START}print\s+(?:>>\s*)?(?=[^\s=])", r"\1_ = "),
    (r"^(\s*except\s+(?:\([^()]*\)|[\w.]+))\s*,\s*([a-z_]\w*\s*:)", r"\1 as \2"),
    (r"^(\s*raise\s+[\w.]+)\s*,", r"\1 from [] or"),
    (r"\b(0[xX][\da-fA-F]+|\d+)[lL]\b", r"\1"),
    (r"(?<![\w.])0+(\d+)\b", r"\1"),
    (r"<>", "!="),
    (r"`([^`]+)`", r"repr(\1)"),
    (r"\b[uU][rR](?=['\"])", "r"),
    (r"\b(async|await)\b(?=\s*[=,.)])", r"\1_"),
    # 3.12 and later: `except A, B`, type parameters, `type`, lazy imports, t-strings and freer f-strings.
    (r"^(\s*except\*?\s+)([\w.]+(?:\s*,\s*[\w.]+)+)\s*:", r"\1(\2):"),
    (r"^(\s*(?:async\s+)?(?:def|class)\s+\w+)\[(?:[^\[\]]|\[(?:[^\[\]]|\[[^\[\]]*\])*\])*\]", r"\1"),
    (r"^(\s*)type\s+(\w+)(?:\[[^=]*\])?\s*=", r"\1\2 ="),
    (r"^(\s*)lazy\s+(?=import|from)", r"\1"),
    (r"\b[tT]([rR]?['\"])", r"f\1"),
    (rf"(?<!\{{)\{{(?:[^{{}}'\"]|{_STRING}){{1,200}}\}}", _requoted),
    # Python 2 again: a lambda that unpacks its argument.
    (r"\blambda\s*\(([\w, ]+)\)\s*:", r"lambda \1:"),
)
_LONGEST_REPAIRED_LINE = 1000


def parse(data: bytes) -> tuple[ast.Module, list[str]]:
    """The tree, and the lines that it was made from."""
    text = with_unix_line_ends(_decode(data))
    lines = text.split("\n")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(text), lines
        except SyntaxError as error:
            if tree := _parse_with_repairs(lines, error):
                return tree, lines
            raise UnparsableError(f"line {error.lineno}: {error.msg}" if error.lineno else error.msg) from None
        except ValueError as error:
            raise UnparsableError(str(error)) from None


def _decode(data: bytes) -> str:
    cookie = re.match(rb"(?:[^\n]*\n)??[ \t]*#[^\n]*?coding[:=][ \t]*([-\w.]+)", data[:400])
    if cookie and not data.startswith(BYTE_ORDER_MARKS):
        try:
            return data.decode(cookie[1].decode())
        except (LookupError, ValueError):
            pass
    return decode(data)


def _parse_with_repairs(lines: list[str], error: SyntaxError) -> ast.Module | None:
    for _ in range(min(_MOST_REPAIRS, _MOST_BYTES_REPARSED // (sum(map(len, lines)) + 1))):
        if not _repair(lines, error):
            break
        try:
            return ast.parse("\n".join(lines))
        except SyntaxError as next_error:
            error = next_error
    return None


def _repair(lines: list[str], error: SyntaxError) -> bool:
    if isinstance(error, IndentationError) and any("\t" in line for line in lines):
        lines[:] = [line.expandtabs() for line in lines]
        return True
    index = (error.lineno or 0) - 1
    if not 0 <= index < len(lines) or len(lines[index]) > _LONGEST_REPAIRED_LINE:
        return False
    for pattern, replacement in _REPAIRS:
        if (repaired := re.sub(pattern, replacement, lines[index])) != lines[index]:
            lines[index] = repaired
            return True
    return False
