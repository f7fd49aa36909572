"""Keeps secret values out of reports, logs, journals and anything that is sent away.

The text is hostile, so every repeat in a pattern is bounded or cannot be entered twice.
"""

import re
from collections.abc import Iterable, Iterator

from sandbox.secret_shapes import SHAPES

MASK = "[REDACTED]"

_TOKEN_PREFIXES = (
    r"gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_(?:live|test)_|whsec_|xox[a-z]-|xapp-|npm_|pypi-|hf_|shp[a-z]{2}_|"
    r"dop_v1_|SG\.|AIza|ya29\.|AKIA|ASIA"
)
_LONG_WORD = re.compile(r"[A-Za-z0-9+/_.-]{16,}={0,2}")
_PREFIXED_TOKEN = re.compile(rf"(?<![A-Za-z0-9])(?:{_TOKEN_PREFIXES})(?P<body>[\w.-]{{13,}}[^\W_])")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{20,}={0,2}")
_PATH_SEGMENT = re.compile(r"[A-Za-z0-9+_-]{20,}={0,2}")
_RUNS = re.compile(r"[0-9]+|[A-Z]?[a-z]+|[A-Z]+")
_HEX = re.compile(r"(?i)(?:0x)?[0-9a-f]+")
_CHECKSUM = re.compile(r"sha\d{1,3}-")

_HINT = re.compile(r"pass|pw|secret|token|credential|salt|key|auth|sig")
_SECRET_NAME = re.compile(
    r"(?i)(?:(?P<sure>pass(?:word|wd|phrase)|pwd|(?<![a-z])pw|secret|credential|(?<=_)(?:pass|token)|(?-i:TOKEN)|"
    r"(?:api|access|private|signing|encryption|auth|master|account|license|app)[_.-]?(?:key|token))|"
    r"token|salt|key|(?<![a-z])(?:pass|auth|sig(?:nature)?))s?(?-i:(?![a-z])|(?=key))(?P<rest>[\w.-]{0,40}+)"
)
_DESCRIBES_A_SECRET = re.compile(
    r"(?i)(?:type|name|field|ur[il]|path|file|dir|id|header|label|prefix|suffix|length|len|size|count|regex|pattern|"
    r"env|var|error|message|msg|text|endpoint|template|class|method|algorithm|timeout|format|param|ref|limit|budget)s?$"
)
_GIVEN = re.compile(
    r"""(?:(?:(?:\\?["'`])?\]?(?:[ ]?:[ ]?[\w.\[\]]{1,20}(?=[ ]?=[ ]))?[ \t]{0,40}(?:=>|:=|[=!]==?|[:=])\s{0,40})"""
    r"""(?:(?:\(\s{1,40})?[bru]?(?P<quote>\"\"\"|\\?["'`])|(?P<bare>))|"""
    r"""["'],[ ]?(?P<default>["'])(?=[^"'\n]{1,200}["']\)))"""
)
_LOOKUP = re.compile(r"(?i)(?:get|env|set|fetch|define|config|put)\w{0,20}\( ?[\"'][\w.-]*$")
_BARE_WORD = re.compile(r"[^\s\"'`()\[\]{},;&<>\\]{1,4096}+(?![(\[])")
# What follows a quote that closes a string, and the holes that templates leave for a value.
_NOT_A_VALUE = re.compile(r"""[\s"'`),+]|\.format|[$#]?\{|\$[(A-Z]\w*\W|%[sd(]|<[\w -]+>|\*{3}|\.{3}|\[REDACTED""")
_CODE_WORD = re.compile(r"(?i)true|false|none|null|nil|[$%*].*|[\d.]{1,5}|[a-z_]\w*\.[a-z_.]+")
_KEYWORD = re.compile(r"(?i)include|same-origin|omit|inherit|read|write|yes|no|on|off|required|optional")
_SETTING = re.compile(
    r"""(?im)^[ \t#-]{0,40}(?:export )?[\w.-]{0,60}?(?:pass(?:word|wd|phrase)?|pwd|secret|token|(?:api|secret)_?key)"""
    r"""[ \t]{0,40}[:=][ \t]{0,40}+(?![\"'$%{<\[!|>&*#])(?P<value>\S.*)"""
)

_STRING_LITERAL = re.compile(r"""(["'`])((?>(?:\\.|(?!\1)[^\\\n])*))(?:\1|\\?$)""")
_BARE_VALUE = re.compile(
    r"(?:[:=][ \t]*+|^[ \t]*+(?:ENV|ARG)[ \t]++\w++[ \t]++|\bpassword[ ](?=\w))([^\s\"'`=>].*)|>([^<>]++)</"
)
_LABEL = re.compile(r"(?i)(?:[a-z]+[_.-])*(?:pass(?:word|wd)?|pwd|secret|token|(?:api|secret)?key|user(?:name)?|uri)")
_ODD_WORD = re.compile(r"(?<!\S)(?=\S{0,64}\d|\S{16})\S{6,}|^\S+$")


def redact(text: str, known: Iterable[str] = ()) -> str:
    """Mask the `known` values and whatever looks like a secret, keeping the code around it and its line count."""
    for value in sorted(known, key=len, reverse=True):
        if len(value) >= 4:
            text = text.replace(value, MASK + "\n" * value.count("\n"))
    lowered = text.lower()
    for needle, pattern in SHAPES:
        if needle in lowered:
            text = _masked(text, (match.span("value") for match in pattern.finditer(text)))
    if _HINT.search(lowered):
        text = _masked(text, _named_values(text))
    return _LONG_WORD.sub(_without_tokens, text)


def redact_settings(text: str) -> str:
    """`redact` for a configuration file, where even a plain word after `password =` is a value and no variable."""
    given = (match for match in _SETTING.finditer(text) if not _is_keyword(match["value"]))
    return redact(_masked(text, (match.span("value") for match in given)))


def _is_keyword(value: str) -> bool:
    return bool(_CODE_WORD.fullmatch(value) or _KEYWORD.fullmatch(value))


def mask_values(code: str) -> str:
    """Mask every value in code that is known to hold a secret, whatever shape the secret has."""
    return redact("\n".join(_masked(line, _values(line)) for line in code.split("\n")))


def literal_values(code: str) -> list[str]:
    """The values that `mask_values` would hide."""
    return [line[start:end] for line in code.split("\n") for start, end in _values(line)]


def _masked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    pieces, position = [], 0
    for start, end in spans:
        pieces += [text[position:start], MASK, "\n" * text.count("\n", start, end)]
        position = end
    return "".join(pieces) + text[position:]


def _values(line: str) -> list[tuple[int, int]]:
    """String literals; failing those what is assigned; failing that whatever is not a plain word."""
    literals = [match for match in _STRING_LITERAL.finditer(line) if match[2] and not _is_label(match)]
    spans = [match.span(2) for match in literals]
    bare = _BARE_VALUE.search(line)
    # A quote in the middle of a bare value, as in `PASSWORD=it's`, begins no literal.
    if bare and (not spans or re.match(r"[^\s()\[\]{}]{3,}[\"'`]", bare[1] or "")):
        return [bare.span(bare.lastindex or 1)]
    return spans or [match.span() for match in _ODD_WORD.finditer(line) if re.search(r"\w", match[0])]


def _is_label(literal: re.Match[str]) -> bool:
    """`config["SECRET_KEY"]` and `{"password": ...}` say where a secret goes, and are none."""
    line, start, end = literal.string, literal.start(), literal.end()
    before, after = line[max(0, start - 40) : start].rstrip()[-1:], line[end : end + 1]
    return len(literal[2]) < 60 and bool(_LABEL.fullmatch(literal[2])) and before + after in ("[]", "{:", ",:", ":")


def _named_values(text: str) -> Iterator[tuple[int, int]]:
    position = 0
    while name := _SECRET_NAME.search(text, position):
        position = name.end()
        given = _GIVEN.match(text, position)
        if given and given["default"] and not _LOOKUP.search(text, max(0, name.start() - 80), name.start()):
            continue
        if given and not _DESCRIBES_A_SECRET.search(name["rest"]):
            sure = bool(name["sure"] or _SECRET_NAME.search(name["rest"]))
            if end := _bare_end(name, given, sure) if given["bare"] is not None else _quoted_end(given, sure):
                yield given.end(), end
                position = end


def _quoted_end(given: re.Match[str], sure: bool) -> int | None:
    text, start, quote = given.string, given.end(), given["quote"] or given["default"]
    if _NOT_A_VALUE.match(text, start, start + 80):
        return None
    rest = re.compile(rf"(?>(?:(?!{re.escape(quote)})(?:\\.|.))*)")
    glimpse = (rest.findall(text, start, start + 200) or [""])[0]
    if len(glimpse) < 3 or _KEYWORD.fullmatch(glimpse) or not (sure or _could_be_a_key(glimpse)):
        return None
    whole = rest.match(text, start)
    return whole.end() if whole else None


def _bare_end(name: re.Match[str], given: re.Match[str], sure: bool) -> int | None:
    """As in `.env` files, YAML and command lines. A digit, or a name in capitals, tells a value from a variable."""
    word = _BARE_WORD.match(given.string, given.end(), given.end() + 256)
    if not word or len(word[0]) < 3 or _CODE_WORD.fullmatch(word[0]) or re.search(r"\n|[=!]=", given[0]):
        return None
    value = word[0]
    if value.isdigit() and name[0].lower().endswith("tokens"):
        return None
    is_setting = given[0] in ("=", ": ") and not given.string.startswith((",", ")"), word.end())
    has_digit = bool(re.search(r"\d", value))
    if is_setting and sure:
        is_secret = has_digit or (name[0].isupper() and not value.isupper())
    else:
        is_secret = _could_be_a_key(value) or (sure and bool(re.search(r"[a-z]\d\d", value)))
    if not is_secret:
        return None
    whole = _BARE_WORD.match(given.string, given.end())
    return (whole or word).end()


def _could_be_a_key(value: str) -> bool:
    return (
        len(value) >= 8
        and " " not in value
        and len(_RUNS.findall(value)) >= 3
        and bool(re.search(r"[^\W\d_]\d", value))
    )


def _without_tokens(word: re.Match[str]) -> str:
    if word[0].islower() and not re.search(r"\d|_(?:live|test)_|gh._|[a-z]{20}", word[0]):
        return word[0]
    text = _PREFIXED_TOKEN.sub(lambda token: MASK if _is_token(token["body"]) else token[0], word[0])
    return text if _CHECKSUM.match(text) else _BASE64.sub(_without_random, text)


def _is_token(body: str) -> bool:
    """`sk-learn-preprocessing` and `hf_hub_download_url` only begin like tokens."""
    return bool(re.search(r"[A-Za-z0-9]{16}", body) or re.search(r"\d.{0,40}\d", body[:200]) or not body.islower())


def _without_random(word: re.Match[str]) -> str:
    is_path = word[0].startswith("/") and word[0].count("/") > 2
    if not is_path and _looks_random(word[0]):
        return MASK
    return _PATH_SEGMENT.sub(_without_random, word[0]) if "/" in word[0] else word[0]


def _looks_random(word: str) -> bool:
    """Identifiers change between digits, capitals and lower case every few words; keys do so every few characters.

    Hexadecimal is taken for a commit, a checksum or an id unless a name says otherwise.
    """
    parts = [part for part in re.split(r"[/_-]", word) if not _HEX.fullmatch(part)]
    runs = [run for part in parts if len(part) >= 8 for run in _RUNS.findall(part)]
    length = sum(map(len, runs))
    irregular = sum(run.isdigit() or run.isupper() for run in runs)
    return length >= 18 and length / len(runs) < 3 and irregular >= 4 and len(set(word)) >= 10
