"""Rewrites a Jinja or Django template as a function that does only what it writes unescaped, line for line."""

import keyword
import re

from sandbox.base.text import with_unix_line_ends
from workers.flow.names import template_function

SUFFIXES = (".html", ".htm", ".jinja", ".jinja2", ".j2")

_LONGEST_VALUE = 200
_FOLDER = re.compile(r"^(?:.*/)?templates/")
# Mail runs no script, and Django's engine escapes plain messages too unless it is told not to.
_NOT_A_PAGE = re.compile(r"mail|subject|\.(?!html?\.)\w+\.j\w+$")
_MARKUP = re.compile(r"</|<(?:br|img|input|meta|link)\b|\{%[-\s]{0,9}extends\b")
_TAG = re.compile(
    r"(?s)\{#.*?(?:#\}|\Z)|<!--.*?(?:-->|\Z)|\{%[-\s]{0,9}(comment|raw|verbatim)\b.*?(?:end\1|\Z)"
    r"|\{\{-?(?P<shown>[^{}]{1,500}?)-?\}\}|\{%[-\s]{0,9}(?P<tag>\w++)(?P<rest>[^{}%]{0,500}?)-?%\}"
)
_PATH = re.compile(r"[A-Za-z_]\w*(?:\.\w+)*", re.ASCII)
# A form that is bound to the request escapes what it shows of that.
_DRAWS_ITSELF = re.compile(r"(?:\b|_)(?:form|formset|field|widget)s?\b(?!.*\.(?:value|data)$)")
_FILTER = re.compile(r"\|\s*(\w+)")
_KEEPING_MARKUP = frozenset(
    {"safe", "trim", "default", "default_if_none", "lower", "upper", "title", "capitalize", "capfirst", "string"}
)
_LOOP = re.compile(r"([\w\s,]+?)\sin\s+([^\s|]+)")
_BOUND = re.compile(r"\b(\w+)\s*=(?!=)|\bas\s+(\w+)")
_OTHER_TEMPLATE = re.compile(r"""\s*["']([\w./-]+)["']""")


def as_python(path: str, text: str) -> str:
    """Empty if the template neither writes a value unescaped nor hands its variables to another."""
    name, text = _FOLDER.sub("", path), with_unix_line_ends(text)
    if _NOT_A_PAGE.search(name) or not _MARKUP.search(text):
        return ""
    template, parts, position = _Template(), [], 0
    for tag in _TAG.finditer(text):
        if call := template.call(tag):
            parts += ["\n" * text.count("\n", position, tag.start()), call, ","]
            position = tag.start()
    function = template_function(name)
    return f"def {function}(variables): [{''.join(parts)}]" if parts and function.isidentifier() else ""


class _Template:
    """Branches and macros are not followed, and only a variable with its attributes counts as a value."""

    def __init__(self) -> None:
        self._escapes = True
        self._own: dict[str, str] = {}
        """What each variable that the template itself has set stands for."""

    def call(self, tag: re.Match[str]) -> str:
        rest = tag["rest"]
        if shown := tag["shown"]:
            filters = _FILTER.findall(shown)
            is_raw = ("safe" in filters or not self._escapes) and _KEEPING_MARKUP.issuperset(filters)
            return f"unescaped({self._value(shown.partition('|')[0])})" if is_raw else ""
        if tag["tag"] in {"autoescape", "endautoescape"}:
            self._escapes = rest.strip().lower() not in {"off", "false"}
        elif tag["tag"] == "for" and (loop := _LOOP.match(rest)):
            self._own |= dict.fromkeys(re.findall(r"\w+", loop[1]), f"{self._value(loop[2])}[place]")
        elif tag["tag"] in {"include", "extends"} and (other := _OTHER_TEMPLATE.match(rest)):
            return f"include_template({other[1]!r}, variables)"
        elif tag["tag"] in {"set", "with"}:
            self._own |= {before or after: "unknown" for before, after in _BOUND.findall(rest)}
        return ""

    def _value(self, expression: str) -> str:
        if not _PATH.fullmatch(expression := expression.strip()) or _DRAWS_ITSELF.search(expression):
            return "unknown"
        first, *names = expression.split(".")
        links = (f".{name}" if name.isidentifier() and not keyword.iskeyword(name) else f"[{name!r}]" for name in names)
        value = self._own.get(first, f"variables[{first!r}]") + "".join(links)
        return value if len(value) < _LONGEST_VALUE else "unknown"
