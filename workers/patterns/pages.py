"""Finds the scripts in a page or a component, and keeps them on their lines."""

import re

COMPONENTS = (".vue", ".svelte", ".astro")
PAGES = (*COMPONENTS, ".html", ".htm", ".jinja", ".jinja2", ".j2", ".njk", ".ejs", ".hbs", ".jsp")

_SCRIPT = re.compile(
    r"""(?is)<!--.*?(?:-->|\Z)|<script\b(?P<attributes>(?>(?:[^<>"]|"[^"]{0,200}+")*))>(?P<code>.*?)(?:</script|\Z)"""
)
_FRONT_MATTER = re.compile(r"(?s)\A(\s*+)---(.*?\n)[ \t]*+---")
_NOT_CODE = re.compile(r"""(?i)\btype\s*=\s*["']?(?!module|(?:text|application)/(?:javascript|babel))\w""")
# Each search stops at the next opening mark, so that unclosed tags cost linear time.
_TEMPLATE_TAG = re.compile(
    r"(?s)(?P<statement>\{%(?:(?!\{%).)*?%\}|\{#[^#]*+#\}|<%(?![=-])(?:(?!<%).)*?%>)"
    r"|\{\{\{[^{}]*+\}\}\}|\{\{(?:(?!\{\{).)*?\}\}|<%(?:(?!<%).)*?%>"
)


def scripts_of(path: str, page: str) -> str:
    """With their template tags, which `without_tags` cuts out."""
    if path.lower().endswith(".astro"):
        page = _FRONT_MATTER.sub(r"\1<script>\2</script>", page)
    parts, position = [], 0
    for script in _SCRIPT.finditer(page):
        if script["code"] and not _NOT_CODE.search(script["attributes"]):
            parts += ["\n" * page.count("\n", position, script.start("code")), script["code"], ";"]
            position = script.end("code")
    return "".join(parts)


def without_tags(text: str) -> str:
    return _TEMPLATE_TAG.sub(lambda tag: ("" if tag["statement"] else "_") + "\n" * tag[0].count("\n"), text)
