"""Finds the code in a page or a component, and keeps it on its lines."""

import re
from collections.abc import Iterator
from typing import NamedTuple

COMPONENTS = (".vue", ".svelte", ".astro")
PAGES = (*COMPONENTS, ".html", ".htm", ".jinja", ".jinja2", ".j2", ".njk", ".ejs", ".hbs", ".jsp")

_SCRIPT = re.compile(
    r"""(?is)<!--.*?(?:-->|\Z)|<script\b(?P<attributes>(?:[^<>"]|"[^"]{0,200}+")*+)>(?P<code>.*?)(?:</script|\Z)"""
)
_FRONT_MATTER = re.compile(r"(?s)\A(\s*+)---(.*?\n)[ \t]*+---")
_NOT_CODE = re.compile(r"""(?i)\btype\s*=\s*["']?(?!module|(?:text|application)/(?:javascript|babel))\w""")
# Each search stops at the next opening mark, so that unclosed tags cost linear time.
_TEMPLATE_TAG = re.compile(
    r"(?s)(?P<statement>\{%(?:(?!\{%).)*?%\}|\{#[^#]*+#\}|<%(?![=-])(?:(?!<%).)*?%>)"
    r"|\{\{\{[^{}]*+\}\}\}|\{\{(?:(?!\{\{).)*?\}\}|<%(?:(?!<%).)*?%>"
)
_BRACED = r"(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+"
_DIRECTIVE = re.compile(
    r"(?s)<!--.*?(?:-->|\Z)|<script\b.*?(?:</script|\Z)"
    r"""|\s(?:v-html|:inner-?html(?:\.prop)?)\s*=\s*(?P<quote>["'])(?P<html>.*?)(?P=quote)"""
    rf"|(?:\{{@html\s|\sset:html=\{{)(?P<braced>{_BRACED})\}}"
    r"""|\sv-for\s*=\s*"\(?\s*(?P<item>\w+|\{[^{}"]*+\})[^"]{0,80}?\s(?:in|of)\s(?P<items>[^"]*+)\""""
    r"|\{#each\s(?P<list>[^{}]{0,200}?)\sas\s+(?P<element>\w+|\{[^{}]*+\})",
    re.IGNORECASE,
)


class Scripts(NamedTuple):
    code: str
    is_templated: bool
    """Template tags were cut out, so broken syntax may be our doing."""


def scripts_of(path: str, page: str) -> Scripts:
    if path.lower().endswith(".astro"):
        page = _FRONT_MATTER.sub(r"\1<script>\2</script>", page)
    parts, position = [], 0
    for script in _SCRIPT.finditer(page):
        if script["code"] and not _NOT_CODE.search(script["attributes"]):
            parts += ["\n" * page.count("\n", position, script.start("code")), script["code"], ";"]
            position = script.end("code")
    code = "".join(parts)
    plain = code if path.lower().endswith(COMPONENTS) else without_tags(code)
    return Scripts(plain, plain != code)


def without_tags(text: str) -> str:
    return _TEMPLATE_TAG.sub(lambda tag: ("" if tag["statement"] else "_") + "\n" * tag[0].count("\n"), text)


def directives_of(page: str, raw_html: str) -> str:
    """What a component's markup shows unescaped, as calls of `raw_html`, and the variables of its loops."""
    return "".join(_directives(page, raw_html))


def _directives(page: str, raw_html: str) -> Iterator[str]:
    position = 0
    for found in _DIRECTIVE.finditer(page):
        group = next((name for name in ("html", "braced", "items", "list") if found[name]), None)
        if group:
            yield "\n" * page.count("\n", position, found.start(group))
            position = found.end(group)
            variable = (found["item"] or found["element"] or "").replace("\n", " ")
            yield f"var [{variable}] = [...{found[group]}];" if variable else f"{raw_html}({found[group]});"
