"""Refuses data that is nested too deeply for the code that parses, walks or stores it. Refusals are ValueErrors."""

import re
import tomllib
from typing import Any

MAX_DEPTH = 100
_MOST_DOTS = 32
_UNSEEN_CAUSES = {"\n```": ": it has ``` lines", "\N{NO-BREAK SPACE}": ": it has no-break spaces"}
_DEEP_KEY = rf"""(?:\.[ \t]*+(?:[\w-]++|"(?>(?:[^"\\\n]|\\.)*)"|'[^'\n]*+')[ \t]*+){{{_MOST_DOTS}}}"""


def check_depth(document: object) -> None:
    level = [document]
    for _ in range(MAX_DEPTH):
        containers = [item.values() if isinstance(item, dict) else item for item in level if type(item) in (dict, list)]
        if not containers:
            return
        level = [member for container in containers for member in container]  # type: ignore[attr-defined]
    raise _too_deep()


def _too_deep() -> ValueError:
    return ValueError(f"it is nested more than {MAX_DEPTH} levels deep")


def parse_toml(text: str) -> dict[str, Any]:
    """The time and memory that tomllib takes grow with the square of the number of dots in a key."""
    if key := re.search(_DEEP_KEY, text):
        line = text.count("\n", 0, key.start()) + 1
        raise ValueError(f"the key on line {line} has more than {_MOST_DOTS} parts")
    try:
        document = tomllib.loads(text)
    except RecursionError:
        raise _too_deep() from None
    except tomllib.TOMLDecodeError as error:
        # What a copy from a chat or a web page leaves, and the parser's own message does not name.
        causes = (cause for sign, cause in _UNSEEN_CAUSES.items() if sign in f"\n{text}")
        error.args = (f"{error}{next(causes, '')}",)
        raise
    check_depth(document)
    return document
