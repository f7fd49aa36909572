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
from workers.patterns.pages import PAGES, scripts_of, without_tags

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
    if suffix in PAGES:
        code = scripts_of(file.path, text)
        return Copy("tsx", plain := without_tags(code), templated=plain != code) if code else None
    grammar = GRAMMARS[suffix]
    triggers = pack_for(grammar).triggers
    if triggers and not any(word in text for word in triggers):
        return None
    if grammar == "yaml" and ("{{" in text or "{%" in text):
        return Copy(grammar, without_tags(_TEMPLATE_LINE.sub("", text)), templated=True)
    return Copy(grammar, text)


def without_ignore_comments(text: str) -> str:
    return text.replace("ast-grep-ignore", "ast-grep-IGNORE")
