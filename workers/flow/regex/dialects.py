"""How the engines differ, in syntax and in meaning."""

from typing import NamedTuple

from workers.flow.regex import characters
from workers.flow.regex.characters import Ranges


class Dialect(NamedTuple):
    escapes: str
    """The letters that mean something after a backslash, besides those that do in every dialect."""
    backtracks: bool = True
    line_ends: Ranges = characters.NEWLINE
    word: Ranges = characters.WORD
    space: Ranges = characters.SPACE
    dollar_allows_newline: bool = True
    """`$` also matches before a line break that ends the text."""
    capital_z_allows_newline: bool = True
    always_multiline: bool = False
    """`^` and `$` match at every line, and the flag `m` is what `s` is elsewhere."""
    posix_classes: bool = False
    nested_classes: bool = False
    """`[a-z&&[^x]]`"""
    subtracts_classes: bool = False
    """`[a-z-[x]]`"""
    empty_classes: bool = False
    """`[]` is a whole class, and so is `[^]`."""
    optional_minimum: bool = False
    """`{,3}` is a repetition."""
    merges_choices: bool = False
    """A choice between single characters is compiled to one class, and so is never ambiguous."""
    delimited: bool = False
    """The pattern is written as `/body/flags`."""
    hex_h: bool = False


_PCRE = Dialect("AzZGKQRXhHVpPkgeacN", posix_classes=True)
DIALECTS = {
    "python": Dialect(
        "AzZaUNpP",
        word=characters.WIDE_WORD,
        space=characters.WIDE_SPACE,
        capital_z_allows_newline=False,
        optional_minimum=True,
        merges_choices=True,
    ),
    "javascript": Dialect(
        "pPkc",
        line_ends=characters.of("\n\r\u2028\u2029"),
        space=characters.WIDE_SPACE,
        dollar_allows_newline=False,
        empty_classes=True,
    ),
    "pcre": _PCRE,
    "php": _PCRE._replace(delimited=True),
    "ruby": Dialect(
        "AzZGKRXhHpPkgeac",
        always_multiline=True,
        posix_classes=True,
        nested_classes=True,
        optional_minimum=True,
        hex_h=True,
    ),
    "java": Dialect("AzZGQRXhHVpPkeacN", line_ends=characters.of("\n\r\x85\u2028\u2029"), nested_classes=True),
    "dotnet": Dialect("AzZGpPkeac", word=characters.WIDE_WORD, space=characters.WIDE_SPACE, subtracts_classes=True),
    "re2": Dialect("AzQpPa", backtracks=False, dollar_allows_newline=False, posix_classes=True),
}
