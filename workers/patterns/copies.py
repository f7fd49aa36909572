"""What ast-grep is given instead of the target: the code of each file, line for line, under a name of ours.

So no ignore file, configuration, comment, encoding or file name of the target can change what is searched.
"""

import re

from attrs import frozen

from workers.contract.languages import USUAL_SUFFIXES
from workers.contract.target import TargetFile
from workers.formats.notebook import is_notebook
from workers.patterns import user_packs
from workers.patterns.packs import GRAMMARS, pack_for

PAGES = (".html", ".htm", ".vue", ".svelte", ".astro", ".jinja", ".jinja2", ".j2", ".njk", ".ejs", ".hbs", ".jsp")

_SCRIPT = re.compile(r"(?is)<!--.*?(?:-->|\Z)|<script\b(?P<attributes>[^<>]*)>(?P<code>.*?)(?:</script|\Z)")
_FRONT_MATTER = re.compile(r"(?s)\A(\s*+)---(.*?\n)---")
_NOT_CODE = re.compile(r"""(?i)\btype\s*=\s*["']?(?!module|(?:text|application)/(?:javascript|babel))\w""")
# Each search stops at the next opening mark, so that unclosed tags cost linear time.
_TEMPLATE_TAG = re.compile(
    r"(?s)(?P<statement>\{%(?:(?!\{%).)*?%\}|\{#[^#]*+#\}|<%(?![=-])(?:(?!<%).)*?%>)"
    r"|\{\{\{[^{}]*+\}\}\}|\{\{(?:(?!\{\{).)*?\}\}|<%(?:(?!<%).)*?%>"
)
_TEMPLATE_LINE = re.compile(r"(?m)^[ \t]*(?:\{\{[^\n]*\}\}|\{%[^\n]*%\})[ \t]*$")


@frozen
class Copy:
    grammar: str
    code: str
    templated: bool = False
    """Template tags were cut out, so broken syntax may be our doing."""

    @property
    def suffix(self) -> str:
        """The one by which ast-grep chooses the grammar."""
        return user_packs.GRAMMARS[self.grammar].suffix


def suffix_of(file: TargetFile) -> str:
    """The suffix that says how to search the file; empty if it is not searched."""
    suffix = "." + file.path.rpartition(".")[2].lower()
    if suffix in PAGES or suffix in GRAMMARS:
        return suffix
    return "" if is_notebook(file.path) else USUAL_SUFFIXES.get(file.language or "", "")


def copy_of(file: TargetFile, text: str) -> Copy | None:
    """None when the file holds nothing that a rule could match."""
    suffix = suffix_of(file)
    text = without_ignore_comments(text)
    if suffix == ".astro":
        text = _FRONT_MATTER.sub(r"\1<script>\2</script>", text)
    if suffix in PAGES:
        return _scripts_of(text)
    grammar = GRAMMARS[suffix]
    triggers = pack_for(grammar).triggers
    if triggers and not any(word in text for word in triggers):
        return None
    if grammar == "yaml" and ("{{" in text or "{%" in text):
        return Copy(grammar, _without_tags(_TEMPLATE_LINE.sub("", text)), templated=True)
    return Copy(grammar, text)


def without_ignore_comments(text: str) -> str:
    return text.replace("ast-grep-ignore", "ast-grep-IGNORE")


def _scripts_of(page: str) -> Copy | None:
    parts, position = [], 0
    for script in _SCRIPT.finditer(page):
        if script["code"] and not _NOT_CODE.search(script["attributes"]):
            parts += ["\n" * page.count("\n", position, script.start("code")), script["code"], ";"]
            position = script.end("code")
    code = "".join(parts)
    plain = _without_tags(code)
    return Copy("tsx", plain, templated=plain != code) if parts else None


def _without_tags(text: str) -> str:
    return _TEMPLATE_TAG.sub(lambda tag: ("" if tag["statement"] else "_") + "\n" * tag[0].count("\n"), text)
