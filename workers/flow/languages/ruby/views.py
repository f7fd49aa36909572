"""Rewrites a view as the Ruby in it, with each piece on the line where it stood.

What is printed as it is goes through `raw`. Rails, Haml and Slim escape everything else; plain ERB escapes nothing.
"""

import re

_TAG = re.compile(r"<%(?![%#])(==|=|-)?(.*?)[-=]?%>", re.DOTALL)
_OPENS_BLOCK = re.compile(r"(?:\bdo|\{)\s*(?:\|[^|]*\|)?\s*$|^\s*(?:if|unless|case)\b(?!.*\bend\b)")
_NOT_MARKUP = re.compile(r"\.(?!html\b|xhtml\b|turbo_stream\b|js\b)[a-z]+(?:\+\w+)?\.\w+$")
_INDENTED_CODE = re.compile(r"\s*(?:-|[%.#\w-]{0,200}(?:\{[^\n]{0,500}\}|\([^\n]{0,500}\))? ?(!=|==|=))\s+(.+)")
_CONTROL = re.compile(r"(?:if|unless|elsif|while|when|case)\s+|else$")
_BLOCK_HEAD = re.compile(r"\s+do\s*(\|[^|]*\|)?\s*$")


def view_as_ruby(path: str, text: str) -> str:
    is_markup = _NOT_MARKUP.search(path) is None
    if not path.lower().endswith(".erb"):
        return "\n".join(_indented_line(line, is_markup=is_markup) for line in text.split("\n"))
    is_escaped = "app/views/" in path or "app/components/" in path or ".html." in path
    pieces, position = [], 0
    for tag in _TAG.finditer(text, 0, text.rfind("%>") + 2):
        kind, code = tag.groups()
        is_raw = is_markup and (kind == "==" or (kind == "=" and not is_escaped)) and not _OPENS_BLOCK.search(code)
        is_commented = code.lstrip().startswith("#") and "\n" not in code
        pieces.append("\n" * text.count("\n", position, tag.start()))
        pieces.append("" if is_commented else f"raw(({code}));" if is_raw else f"{code};")
        position = tag.end()
    ruby = "".join(pieces)
    # In plain text nothing is markup, whatever it is called.
    return ruby if is_markup else re.sub(r"\braw\b|\bhtml_safe\b", "to_s", ruby)


def _indented_line(line: str, *, is_markup: bool) -> str:
    """Blocks end where their indentation does, so each line is read by itself, without its branch."""
    if not (found := _INDENTED_CODE.fullmatch(line)) or line.rstrip().endswith((",", "\\")):
        return ""
    code = _BLOCK_HEAD.sub(
        lambda head: f" {{ {head[1] or ''} }}",
        _CONTROL.sub("", found[2], count=1) if _CONTROL.match(found[2]) else found[2],
    )
    return f"raw(({code}))" if is_markup and found[1] in {"!=", "=="} else code
