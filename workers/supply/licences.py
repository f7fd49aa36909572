"""What a licence asks of those who ship it. What is not recognised is unknown, never permissive."""

import enum
import re
from functools import cache
from typing import Any

from license_expression import Licensing

_LONGEST_EXPRESSION = 300


class Family(enum.IntEnum):
    """Ordered so that `OR` takes the least and `AND` the greatest."""

    PERMISSIVE = enum.auto()
    WEAK_COPYLEFT = enum.auto()
    UNKNOWN = enum.auto()
    STRONG_COPYLEFT = enum.auto()
    NETWORK_COPYLEFT = enum.auto()
    RESTRICTED = enum.auto()

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


# The first that matches counts. Each takes SPDX identifiers, and the names that people write instead.
_PATTERNS = {
    Family.RESTRICTED: r"\b(?:busl|sspl|elastic|polyform|parity|prosperity|fsl|cc-by-n[cd]|unlicensed|proprietary)\b"
    r"|commons.clause|commercial|business source|server side public|^json$|bsd-3-clause-no-",
    Family.NETWORK_COPYLEFT: r"\b(?:agpl|osl-|rpl-|cpal-|eupl)|affero",
    Family.WEAK_COPYLEFT: r"\b(?:lgpl|mpl|epl|cddl|cpl-|ms-rl|cecill-c|artistic|ofl-|apsl-)|lesser general"
    r"|library general|mozilla public|eclipse public",
    Family.STRONG_COPYLEFT: r"\b(?:gpl|gfdl|cc-by-sa|cecill-[12]|sleepycat|qpl-|odbl-|bsd-protection)|general public",
    Family.PERMISSIVE: r"^(?:the )?(?:(?:mit|mit-0|mit-cmu|x11|isc|0bsd|zlib|unlicense|wtfpl|cc0|cc0-1\.0|bsl-1\.0|hpnd"
    r"|psf|psf-2\.0|python-2\.0(?:\.1)?|python software foundation|postgresql|ncsa|upl-1\.0|blueoak-1\.0\.0|ms-pl|curl"
    r"|openssl|libpng|w3c|ruby|public.domain|cdla-permissive-[12]\.0|unicode-(?:3\.0|dfs-201[56])|(?:afl|zpl|cc-by)-\d\.\d"
    r"|(?:(?:new|modified|simplified|[23]-clause) )?bsd(?:[- ][1-4][- ]clause[\w-]*)?|apache(?:[- ]software)?)"
    r"(?:[- ]licen[cs]e)?(?:,?[- ](?:version |v)?2(?:\.0)?)?(?: \(\w+\))?)$",
}
_LINKING_EXCEPTION = re.compile(r"(?i)classpath|linking|gcc-exception|llvm|syscall|font-exception|foss-exception")


@cache
def family_of(stated: str | None) -> Family:
    if not stated or len(stated) > _LONGEST_EXPRESSION:
        return Family.UNKNOWN
    # Old crates write a choice as MIT/Apache-2.0.
    spelled = stated if "://" in stated else stated.replace("/", " OR ")
    try:
        expression = Licensing().parse(spelled)
    except Exception:  # noqa: BLE001 - on free text the parser also raises IndexError, AssertionError and others
        expression = None
    return _of_name(stated) if expression is None else _of_expression(expression)


def _of_expression(node: Any) -> Family:
    if exception := getattr(node, "exception_symbol", None):
        family = _of_name(node.license_symbol.key)
        if family is Family.STRONG_COPYLEFT and _LINKING_EXCEPTION.search(exception.key):
            return Family.WEAK_COPYLEFT
        return Family.RESTRICTED if _of_name(exception.key) is Family.RESTRICTED else family
    if node.isliteral:
        return _of_name(node.key)
    return (min if node.operator.strip() == "OR" else max)(map(_of_expression, node.args))


def _of_name(name: str) -> Family:
    return next((family for family, pattern in _PATTERNS.items() if re.search(pattern, name.lower())), Family.UNKNOWN)
