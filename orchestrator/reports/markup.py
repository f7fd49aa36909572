"""Untrusted text as Markdown in which nothing takes effect: no markup, link, mention or cross-reference."""

import re

from sandbox.base.text import clipped, one_line, printable

_SAFE_IN_CODE = r"[^`<>\[\]|\\]"
"""A character that can neither end a code span nor, in a table or beside HTML, break out of one."""
_PIECES = re.compile(
    rf"`(?P<code>{_SAFE_IN_CODE}+)`"  # a code span, which stays one
    r"|(?P<word>[^\s`<>\[\]|\\()\"']+)"
    r"|[`<>\[\]|\\]"  # a character of _ESCAPES
)
# GitHub and GitLab link these after parsing the Markdown, so escapes do not stop them. They leave code alone.
_LINKED = re.compile(
    r"(?i)@"  # a mention or an e-mail address
    r"|#\d|(?<![a-z])gh-\d|\b[0-9a-f]{7,40}\b"  # an issue or a commit
    r"|[!&^]\d|(?<!\w)%|^/\w+$"  # on GitLab: a merge request, an epic, an alert, a milestone or a quick action
    r"|//|www\.|\w\.[a-z]{2}"  # a web address
    r"|:[\w+-]+:|\$"  # an emoji or a formula
)
# An underscore inside a word is no emphasis.
_EMPHASIS_OR_HEADING = re.compile(r"[*~#]|(?<![^\W_])_|_(?![^\W_])")
_ESCAPES = {"<": "&lt;", ">": "&gt;", "`": "&#96;", "[": "\\[", "]": "\\]", "|": "\\|", "\\": "\\\\"}
# The character to escape at the start of a line: the dot of `1.`, or a bullet or an underline.
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=]))(.)")


def inline(text: str, limit: int = 1000) -> str:
    """One line that is safe in a paragraph, a heading, a list item or a table cell."""
    return _BLOCK_START.sub(r"\1\\\2", _PIECES.sub(_defused, one_line(text, limit)))


def code(text: str, limit: int = 300) -> str:
    """A code span, if the text is safe in one."""
    text = one_line(text, limit)
    return f"`{text}`" if re.fullmatch(f"{_SAFE_IN_CODE}+", text) else inline(text, limit)


def fenced(text: str, limit: int = 1500, language: str = "text") -> str:
    """A code block whose fence is longer than any inside it."""
    text = printable(clipped(text.replace("\r\n", "\n").rstrip(), limit), multiline=True)
    # GitLab looks for quick actions such as `/close` line by line, and ends a block at any line of three backticks.
    text = re.sub(r"(?m)^(?=/[A-Za-z])", " ", text)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _defused(piece: re.Match[str]) -> str:
    if piece["code"]:
        return piece[0]
    if not (word := piece["word"]):
        return _ESCAPES[piece[0]]
    if _LINKED.search(word):
        bare = word.rstrip(".,;:")
        return f"`{bare}`{word[len(bare) :]}"
    return _EMPHASIS_OR_HEADING.sub(r"\\\g<0>", word.replace("&", "&amp;"))
