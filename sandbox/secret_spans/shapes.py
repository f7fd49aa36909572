"""Secrets known by their own shape or by that of the text around them, whatever name they are given."""

import re
from collections.abc import Iterator
from functools import cache

from sandbox.secret_spans import Span

_NO_HOLE = r"(?![$%{<\[])"
_LITERAL = rf"[bru]?(?P<quote>[\"']){_NO_HOLE}(?P<value>[^\"'\n]{{3,256}})(?P=quote)[ ]?[,)]"
_ARGUMENT = r"[^,()\n]{1,80},[ ]?"
_SHELL_WORD = rf"(?:\\?[\"'](?=[^\s\"']{{3,256}}\\?[\"']))?{_NO_HOLE}(?P<value>(?![+,)-])[^\s\"'`\\]{{3,256}})"
_SAME_COMMAND = r"[^\n|;]{0,120}?"
_IN_KEY = r"(?:[\w+/=\s\\:,\"']|-(?!----))"
# Code that handles keys has the header in a string of its own, with no key in the strings that follow.
_NO_BARE_HEADER = rf"(?!(?:\\[rn]){{0,2}}[\"'](?!{_IN_KEY}*?[A-Za-z0-9+/]{{24}}))"

# Each pattern comes after a lower-case text that must be there. The group named `value` is what goes.
_PATTERNS = (
    ("-----begin", rf"-----BEGIN [A-Z ]{{0,30}}PRIVATE KEY[A-Z ]{{0,10}}-----{_NO_BARE_HEADER}(?P<value>{_IN_KEY}+)"),
    ("eyj", r"(?<![\w-])(?P<value>eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*)"),
    ("key-", r"\bkey-(?P<value>[0-9a-f]{32})\b"),
    ("://", r"://[^\s/:@\"']{0,128}:(?![$%{<]|\d{1,5}/)(?P<value>[^\s/\"']{1,256}(?:/[^\s/@\"']{0,64}){0,3})@"),
    ("://", r"://(?P<value>(?=[^\W\d]{0,64}\d)\w{20,256})@"),
    ("hooks.slack", r"hooks\.slack\.com/services/(?P<value>[\w/]+)"),
    ("bearer ", r"(?i)\bbearer (?P<value>(?=[\w.=+/~-]{0,64}(?:\d|_))[\w.=+/~-]{8,})"),
    ("authorization", r"(?i)authorization\W{1,8}(?:basic|bearer|token) (?P<value>[\w.=+/~-]{8,})"),
    ("</", r"(?i)<(?:password|passwd|secret|token|api_?key)>(?![$%{])(?P<value>[^<\n]{1,256})</"),
    # Connection strings and SQL.
    (";", rf"(?i)\w;(?:password|pwd)={_NO_HOLE}(?P<value>[^\s;\"']{{3,256}})"),
    ("jdbc:", rf"(?i)[?&]password={_NO_HOLE}(?P<value>[^\s&;\"']{{3,256}})"),
    ("identified by", rf"(?i)identified by \\?['\"]{_NO_HOLE}(?P<value>[^\s\"'\\]{{3,256}})"),
    ("password '", rf"(?:(?i:with|encrypted|login) (?i:password)|PASSWORD) '{_NO_HOLE}(?P<value>[^\s\"']{{3,256}})'"),
    # Lines of .netrc and .pgpass.
    ("machine ", r"\bmachine \S{1,256}\s{1,40}login \S{1,256}\s{1,40}password[ \t]{1,40}(?P<value>\S{1,256})"),
    *((port, rf"{re.escape(port)}(?:[\w*-]{{1,64}}:){{2}}(?P<value>\S{{1,256}})") for port in (":5432:", ":*:")),
    # Arguments that are secret by their position.
    ("auth", rf"(?:auth ?= ?|(?:Basic|Digest|Proxy)Auth)\({_ARGUMENT}{_LITERAL}"),
    ("login(", rf"\.login\({_ARGUMENT}{_LITERAL}"),
    ("jwt.", rf"jwt\.(?:encode|decode|sign|verify)\({_ARGUMENT}{_LITERAL}"),
    ("password(", rf"(?i)\b(?:set|make|check|hash)_?password\({_LITERAL}"),
    (".new(", rf"\b(?:AES|DES3?|ARC4|Blowfish|hmac|HMAC)\.new\({_LITERAL}"),
    # Command lines.
    ("--", rf"(?<!\S)--(?:[a-z]{{1,12}}-)?(?:password|requirepass) (?=\S{{0,64}}[\d\"'!@#]){_SHELL_WORD}"),
    ("sshpass", rf"sshpass -p ?{_SHELL_WORD}"),
    ("mysql", rf"\bmysql\w{{0,8}}(?= ){_SAME_COMMAND} -p{_SHELL_WORD}"),
    ("curl", rf"\bcurl(?= ){_SAME_COMMAND} (?:-u|--user) [\"']?[\w.@-]{{1,64}}:{_SHELL_WORD}"),
    ("chpasswd", rf"echo [\"']?\w{{1,32}}:{_SHELL_WORD}[\"']? ?\| ?chpasswd"),
    # A name and its value that stand apart: Dockerfiles, Kubernetes and prose.
    ("env ", rf"(?m)^[ \t]{{0,8}}ENV \w{{0,40}}(?:PASSWORD|PASS|SECRET|TOKEN|_KEY) {_SHELL_WORD}"),
    ("value:", rf"name: \w{{0,40}}(?:PASSWORD|PASS|SECRET|TOKEN|_KEY)\s{{1,80}}value: {_SHELL_WORD}"),
    ("password is", r"(?i)password is:? [\"'`]?(?P<value>(?=\S{0,64}[a-z][0-9]{1,8}[a-z!@#])[^\s\"'`]{6,256})"),
)
# Most are never needed, and compiling them all would slow every start.
_compiled = cache(re.compile)


def shapes_to_try(text: str) -> list[re.Pattern[str]]:
    """Looking for a plain word first is much quicker than any pattern."""
    lowered = text.lower()
    return [_compiled(pattern) for needle, pattern in _PATTERNS if needle in lowered]


def shaped_values(text: str, shape: re.Pattern[str]) -> Iterator[Span]:
    return (match.span("value") for match in shape.finditer(text))
