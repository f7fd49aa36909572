"""Reads the URL patterns of the web frameworks."""

import re

_NUMERIC = r"(?:\\d|\[0-9\])(?:[+*]|\{[\d,]+\})"
_PARAMETER = re.compile(
    rf"\(\?P<(?P<group>\w+)>(?P<digits>{_NUMERIC}\))?"
    r"|[<{](?P<first>\w+)(?:\([^()]*\))?(?::(?P<second>[^>}]*))?\??[>}]"
)
_CONVERTERS = frozenset({"int", "float", "uuid", "guid", "long", "slug", "any", r"\d+"})


def url_parameters(pattern: str) -> dict[str, bool]:
    """Each named parameter, and whether the pattern admits only harmless characters for it."""
    found = {}
    for match in _PARAMETER.finditer(pattern):
        if match["group"]:
            found[match["group"]] = bool(match["digits"])
        else:
            # Flask and Django put the converter first; Bottle, Starlette and aiohttp put it last.
            parts = {match["first"], match["second"] or match["first"]}
            found |= dict.fromkeys(parts, len(parts) == 2 and not parts.isdisjoint(_CONVERTERS))
    return found
