"""Every value in a line of code that is known to hold a secret, whatever shape or name the secret has."""

import re

from sandbox.secret_spans import Span

_STRING_LITERAL = re.compile(r"""(?P<quote>["'`])(?P<text>(?>(?:\\.|(?!(?P=quote))[^\\\n])*))(?:(?P=quote)|\\?$)""")
_BARE_VALUE = re.compile(
    # After an operator, a Dockerfile's `ENV NAME` or a netrc's `password`,
    r"(?:[:=][ \t]*+|^[ \t]*+(?:ENV|ARG)[ \t]++\w++[ \t]++|\bpassword[ \t]++(?![:=]))(?P<assigned>[^\s\"'`=>].*)"
    # or between XML tags.
    r"|>(?P<element>[^<>]++)</"
)
# A quote in the middle of a bare value, as in `PASSWORD=it's`, begins no literal.
_QUOTE_INSIDE_WORD = re.compile(r"[^\s()\[\]{}]{3,}[\"'`]")
_LABEL = re.compile(r"(?i)(?:[a-z]+[_.-])*(?:pass(?:word|wd)?|pwd|secret|token|(?:api|secret)?key|user(?:name)?|uri)")
_ODD_WORD = re.compile(r"(?<!\S)(?=\S{0,64}\d|\S{16})\S{6,}|^\S+$")


def all_values(line: str) -> list[Span]:
    """String literals; failing those what is assigned; failing that whatever is not a plain word."""
    literals = [
        match.span("text") for match in _STRING_LITERAL.finditer(line) if match["text"] and not _is_label(match)
    ]
    bare = _BARE_VALUE.search(line)
    if bare and (not literals or _QUOTE_INSIDE_WORD.match(bare["assigned"] or "")):
        return [bare.span("assigned" if bare["assigned"] else "element")]
    return literals or [match.span() for match in _ODD_WORD.finditer(line) if re.search(r"\w", match[0])]


def _is_label(literal: re.Match[str]) -> bool:
    """`config["SECRET_KEY"]` and `{"password": ...}` say where a secret goes, and are none."""
    line, start, end, text = literal.string, literal.start(), literal.end(), literal["text"]
    before, after = line[max(0, start - 40) : start].rstrip()[-1:], line[end : end + 1]
    return len(text) < 60 and bool(_LABEL.fullmatch(text)) and before + after in ("[]", "{:", ",:", ":")
