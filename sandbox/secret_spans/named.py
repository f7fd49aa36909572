"""Secrets known by the name that they are given, as in `password = "..."`."""

import re
from collections.abc import Iterator

from sandbox.secret_spans import Span
from sandbox.secret_spans.tokens import could_be_a_key

_SHORTEST_VALUE = 3
# Every name below holds one of these, and most texts hold none.
_HINT = re.compile(r"pass|pw|secret|token|credential|salt|key|auth|sig")
_SECRET_NAME = re.compile(
    # Whatever these names are given is secret.
    r"(?i)(?:(?P<sure>pass(?:word|wd|phrase)|pwd|(?<![a-z])pw|secret|credential|(?<=_)(?:pass|token)|(?-i:TOKEN)|"
    r"(?:api|access|private|signing|encryption|auth|master|account|license|app)[_.-]?(?:key|token))|"
    # These have innocent uses too, so the value must also look like a key.
    r"token|salt|key|(?<![a-z])(?:pass|auth|sig(?:nature)?))s?(?-i:(?![a-z])|(?=key))(?P<rest>[\w.-]{0,40}+)"
)
# `password_field` and `token_url` say something about a secret, and are none.
_DESCRIBES_A_SECRET = re.compile(
    r"(?i)(?:type|name|field|ur[il]|path|file|dir|id|header|label|prefix|suffix|length|len|size|count|regex|pattern|"
    r"env|var|error|message|msg|text|endpoint|template|class|method|algorithm|timeout|format|param|ref|limit|budget)s?$"
)
# What stands between a name and its value.
_GIVEN = re.compile(
    # The end of a quoted key, a type annotation, and an operator,
    r"""(?:(?:(?:\\?["'`])?\]?(?:[ ]?:[ ]?[\w.\[\]]{1,20}(?=[ ]?=[ ]))?[ \t]{0,40}(?:=>|:=|[=!]==?|[:=])\s{0,40})"""
    # then the quote that opens the value, or none;
    r"""(?:(?:\(\s{1,40})?[bru]?(?P<quote>\"\"\"|\\?["'`])|(?P<bare>))|"""
    # or the comma in `getenv("PASSWORD", "default")`.
    r"""["'],[ ]?(?P<default>["'])(?=[^"'\n]{1,200}["']\)))"""
)
_LOOKUP = re.compile(r"(?i)(?:get|env|set|fetch|define|config|put)\w{0,20}\( ?[\"'][\w.-]*$")
_BARE_WORD = re.compile(r"[^\s\"'`()\[\]{},;&<>\\]{1,4096}+(?![(\[])")
# What follows a quote that closes a string, and the holes that templates leave for a value.
_NOT_A_VALUE = re.compile(r"""[\s"'`),+]|\.format|[$#]?\{|\$[(A-Z]\w*\W|%[sd(]|<[\w -]+>|\*{3}|\.{3}|\[REDACTED""")
_CODE_WORD = re.compile(r"(?i)true|false|none|null|nil|[$%*].*|[\d.]{1,5}|[a-z_]\w*\.[a-z_.]+")
_KEYWORD = re.compile(r"(?i)include|same-origin|omit|inherit|read|write|true|false|yes|no|on|off|required|optional")
_SETTING = re.compile(
    r"""(?im)^[ \t#-]{0,40}(?:export )?[\w.-]{0,60}?(?:pass(?:word|wd|phrase)?|pwd|secret|token|(?:api|secret)_?key)"""
    r"""[ \t]{0,40}[:=][ \t]{0,40}+(?![\"'$%{<\[!|>&*#])(?P<value>\S.*)"""
)


def setting_values(text: str) -> Iterator[Span]:
    """In a configuration file, even a plain word after `password =` is a value and no variable."""
    for match in _SETTING.finditer(text):
        if not (_CODE_WORD.fullmatch(match["value"]) or _KEYWORD.fullmatch(match["value"])):
            yield match.span("value")


def named_values(text: str) -> Iterator[Span]:
    # Prose gives nothing a value.
    if not ("=" in text or ":" in text or "," in text) or not _HINT.search(text.lower()):
        return
    position = 0
    while name := _SECRET_NAME.search(text, position):
        position = name.end()
        if (given := _GIVEN.match(text, position)) and (end := _end_of_secret(name, given)):
            yield given.end(), end
            position = end


def _end_of_secret(name: re.Match[str], given: re.Match[str]) -> int | None:
    """None if what the name is given is no secret."""
    if _DESCRIBES_A_SECRET.search(name["rest"]):
        return None
    if given["default"] and not _LOOKUP.search(name.string, max(0, name.start() - 80), name.start()):
        return None
    sure = bool(name["sure"] or _SECRET_NAME.search(name["rest"]))
    return _quoted_end(given, sure=sure) if given["bare"] is None else _bare_end(name, given, sure=sure)


def _quoted_end(given: re.Match[str], *, sure: bool) -> int | None:
    """The value is judged by its beginning, so that a long one is read to its end only once."""
    text, start, quote = given.string, given.end(), given["quote"] or given["default"]
    if _NOT_A_VALUE.match(text, start, start + 80):
        return None
    up_to_quote = re.compile(rf"(?>(?:(?!{re.escape(quote)})(?:\\.|.))*)")
    beginning = (up_to_quote.findall(text, start, start + 200) or [""])[0]
    if len(beginning) < _SHORTEST_VALUE or _KEYWORD.fullmatch(beginning) or not (sure or could_be_a_key(beginning)):
        return None
    whole = up_to_quote.match(text, start)
    return whole.end() if whole else None


def _bare_end(name: re.Match[str], given: re.Match[str], *, sure: bool) -> int | None:
    """As in `.env` files, YAML and command lines. A digit, or a name in capitals, tells a value from a variable."""
    word = _BARE_WORD.match(given.string, given.end(), given.end() + 256)
    if not word or len(word[0]) < _SHORTEST_VALUE or _CODE_WORD.fullmatch(word[0]) or re.search(r"\n|[=!]=", given[0]):
        return None
    value = word[0]
    if value.isdigit() and name[0].lower().endswith("tokens"):
        return None
    is_setting = given[0] in ("=", ": ") and not given.string.startswith((",", ")"), word.end())
    if is_setting and sure:
        is_secret = bool(re.search(r"\d", value)) or (name[0].isupper() and not value.isupper())
    else:
        is_secret = could_be_a_key(value) or (sure and bool(re.search(r"[a-z]\d\d", value)))
    if not is_secret:
        return None
    whole = _BARE_WORD.match(given.string, given.end())
    return (whole or word).end()
