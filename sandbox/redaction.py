"""Keeps secret values out of reports, logs, journals and anything that is sent away."""

import re
from collections.abc import Iterable

MASK = "[REDACTED]"

_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase)|pwd|(?<![a-z])pass(?![a-z])|secret|token|credential|salt|"
    r"(?:api|access|private|signing|encryption|auth|master|account|license|app)[_.-]?key|(?<![a-z])key(?![a-z]))"
    r"[\w.-]{0,40}"
)
_SECRET_VARIABLE = r"(?:PASSWORD|PASSWD|SECRET|TOKEN|_KEY|_PASS|_PWD)[A-Z_]{0,40}"
_ANNOTATION = r"(?:\s?:\s?[\w.\[\]]{1,20})?"
_ASSIGNED = r"\s{0,40}(?:=>|:=|[=!]==?|[:=])\s{0,40}"
_QUOTED_VALUE = r"[bru]?(?P<quote>[\"'`])(?P<value>(?:(?!(?P=quote))[^\n]){3,})"
_TOKEN_PREFIXES = (
    r"gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_(?:live|test)_|whsec_|xox[a-z]-|xapp-|npm_|pypi-|hf_|shp[a-z]{2}_|"
    r"dop_v1_|SG\.|AIza|ya29\.|AKIA|ASIA"
)

# In each pattern, the group named `value` is what goes. All repeats are bounded or disjoint: the text is hostile.
_PATTERNS = tuple(
    re.compile(pattern)
    for pattern in (
        r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?P<value>(?:[\w+/=\s\\:,\"']|-(?!----))+)",
        rf"(?<![A-Za-z0-9])(?P<value>(?:{_TOKEN_PREFIXES})[\w.-]{{14,}})",
        r"(?<![\w-])(?P<value>eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
        r"://[^\s/:@\"']{0,128}:(?P<value>[^\s/\"']{1,256})@",
        r"hooks\.slack\.com/services/(?P<value>[\w/]+)",
        r"(?i)\b(?:bearer|basic) (?P<value>(?=[a-z]{0,64}[\d_.=+/-][\w=])[\w.=+/~-]{12,})",
        rf"(?i){_SECRET_NAME}[\"'`]?\]?{_ANNOTATION}{_ASSIGNED}{_QUOTED_VALUE}",
        rf"(?i){_SECRET_NAME}[\"'],\s?{_QUOTED_VALUE}(?P=quote)\)",
        # Unquoted, as in .env files, YAML and command lines. Upper case or a digit tells a value from a variable.
        rf"{_SECRET_VARIABLE}(?:=|: )(?P<value>[^\s\"'`$({{\[][^\s\"'`(\[]{{2,}})(?!\S)",
        rf"(?i){_SECRET_NAME} ?[:=] ?(?P<value>(?=[^\s\d]{{0,64}}\d)[^\s\"'`$(){{}}\[\],;]{{6,}})(?=;|\s|$)",
    )
)
_LONG_WORD = re.compile(r"[A-Za-z0-9+_-]{20,}={0,2}")
_RUNS = re.compile(r"[0-9]+|[A-Z]?[a-z]+|[A-Z]+")
_STRING_LITERAL = re.compile(r"([\"'`])((?:\\.|(?!\1)[^\\\n]){2,})\1")
_BARE_VALUE = re.compile(r"(?m)([:=][ \t]*|^[ \t]*(?:ENV|ARG)[ \t]+\w+[ \t]+)[^\s\"'`][^\n]*$")


def redact(text: str, known: Iterable[str] = ()) -> str:
    """Mask the `known` values and whatever looks like a secret, keeping the code around it and its line count."""
    return redact_and_count(text, known)[0]


def redact_and_count(text: str, known: Iterable[str] = ()) -> tuple[str, int]:
    masked_before = text.count(MASK)
    for value in sorted(known, key=len, reverse=True):
        if len(value) >= 4:
            text = text.replace(value, MASK)
    for pattern in _PATTERNS:
        text = pattern.sub(_mask_value, text)
    text = _LONG_WORD.sub(lambda word: MASK if _looks_random(word[0]) else word[0], text)
    return text, text.count(MASK) - masked_before


def mask_values(code: str, *, bare: bool = True) -> str:
    """Mask every literal in code that is known to hold a secret, whatever shape the secret has."""
    lines = (
        _STRING_LITERAL.sub(rf"\1{MASK}\1", line)
        if _STRING_LITERAL.search(line) or not bare
        else _BARE_VALUE.sub(rf"\1{MASK}", line)
        for line in code.split("\n")
    )
    return redact("\n".join(lines))


def literal_values(code: str) -> list[str]:
    return [match[2] for match in _STRING_LITERAL.finditer(code) if len(match[2]) >= 3 and MASK not in match[2]]


def _mask_value(match: re.Match[str]) -> str:
    start, end = match.span("value")
    whole = match.string
    return whole[match.start() : start] + MASK + "\n" * match["value"].count("\n") + whole[end : match.end()]


def _looks_random(word: str) -> bool:
    """Identifiers change between digits, capitals and lower case every few words; keys do so every few characters."""
    runs = _RUNS.findall(word)
    return len(runs) >= 8 and sum(map(len, runs)) / len(runs) < 3 and len(set(word)) >= 10
