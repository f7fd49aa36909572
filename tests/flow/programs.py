"""Makes a small faulty program from a seed, refactors it, and writes it in one of the languages of `dialects/`.

A program is a handler whose steps each take the value of the step before: a read of the request, carriers, and a sink.
A dialect has code for each kind of step. Words in capitals are filled in:

- `IN` and `OUT` are the variables that a step takes and gives, and `TYPE` is the type of `IN`.
- `TMP`, `NAME`, `KEY`, `ALIAS`, `CLASS` and `UNIT` (a file) are new names.
- `«this»` may be put in parentheses. What stands before a line `---` is declared at the top of the file.

A helper stands at the top of its file, unless its `place` is `inside` the caller or a `member` of the caller's class.
With a `use`, the import, it may be moved to a new file, which may be in its `own_package`; one that is `moved` must be.
"""

import itertools
import random
import re
import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

REFACTORINGS = ("rename", "reformat", "extract", "move")
SINK_BEGINS, SINK_ENDS = "the sink begins", "the sink ends"

_NEW_NAMES = ("OUT", "TMP", "NAME", "KEY", "ALIAS", "CLASS", "UNIT")
# Words that say nothing true of the value, though some of them seem to.
_WORDS = "value data item entry thing result total label title number place amount line word piece draft other".split()  # noqa: SIM905
# A flow through more than five or six calls ranks lower. A constructor and a getter count too.
_MOST_HELPERS = 3
_TEXT_OR_OPENING = re.compile(r""""[^"\n]*"|'[^'\n]*'|`[^`\n]*`|/[\^\\]\S*/|\|\w+\||\w\[\]|[(\[,](?![)\]])|[)\]]""")


@cache
def dialect_of(language):
    return tomllib.loads((Path(__file__).parent / "dialects" / f"{language}.toml").read_text(encoding="utf-8"))


@dataclass
class Helper:
    steps: list
    form: dict
    is_moved: bool


@dataclass
class _File:
    unit: str
    package: str
    uses: list = field(default_factory=list)
    top: list = field(default_factory=list)


def program(language, seed, refactorings=(), *, cleaned=False):
    """The rule that it breaks, and its files. One seed gives the same steps, however they are refactored or cleaned."""
    dialect, chance = dialect_of(language), random.Random(seed)
    handler, sink = chance.choice(dialect["handlers"]), chance.choice(dialect["sinks"])
    steps = chance.choices(dialect["carriers"], k=chance.randint(1, 4))
    # A second field would lower the rank.
    if has_field := chance.random() < 0.3:
        steps.insert(chance.randint(0, len(steps)), chance.choice(dialect["fields"]))
    place, cleaner = chance.randint(0, len(steps)), chance.choice(dialect["cleaners"])
    steps.insert(place, cleaner if cleaned else dialect["carriers"][0])
    begins, ends = (dialect["comments"][0].strip().replace("a note", mark) for mark in (SINK_BEGINS, SINK_ENDS))
    reads = [chance.choice(handler["reads"])] if "reads" in handler else []
    steps = [*reads, *steps, f"{begins}\n{sink['code']}\n{ends}"]
    if {"extract", "move"} & set(refactorings):
        for _ in range(chance.randint(1, _MOST_HELPERS - 2 * has_field)):
            _extract(steps, dialect["helpers"], chance, may_move="move" in refactorings)
    return sink["rule"], _Writer(dialect, chance, refactorings).files(handler, steps)


def _extract(steps, forms, chance, *, may_move):
    start = chance.randrange(len(steps))
    if isinstance(steps[start], Helper) and chance.random() < 0.5:
        _extract(steps[start].steps, forms, chance, may_move=may_move)
        return
    end = chance.randint(start + 1, len(steps))
    form = chance.choice([form for form in forms if may_move or not form.get("moved")])
    steps[start:end] = [Helper(steps[start:end], form, may_move and "use" in form)]


def _filled(template, words):
    """A value of several lines is indented as the line that it stands on."""

    def value(found):
        indent = re.match(r"[ \t]*", template[template.rfind("\n", 0, found.start()) + 1 :])[0]
        return words[found[0]].replace("\n", "\n" + indent)

    return re.sub(rf"\b(?:{'|'.join(words)})(?![A-Z][A-Z])", value, template)


class _Writer:
    def __init__(self, dialect, chance, refactorings):
        self._dialect, self._chance, self._refactorings = dialect, chance, refactorings
        self._numbers = itertools.count(1)
        self._taken = set()
        self._files = [_File("main", "shop")]

    def files(self, handler, steps):
        words = self._words(self._name(), handler.get("type", self._dialect["text"]))
        self._define(self._files[0], handler["code"], words, steps, returns=False)
        files = dict(self._dialect.get("manifests", {}))
        for file in self._files:
            words = {"UNIT": file.unit, "PACKAGE": file.package, "USES": "\n".join(file.uses)}
            code = _filled(self._dialect["file"], words | {"TOP": "\n".join(file.top)}) + "\n"
            if "reformat" in self._refactorings:
                code = code.replace("\n", self._chance.choice(("\n", "\r\n", "\n\n", " \n")))
                code = code.replace("    ", self._chance.choice(("    ", "\t", "  ")))
            files[_filled(self._dialect["path"], words)] = code
        return files

    def _name(self):
        if "rename" not in self._refactorings:
            return f"n{next(self._numbers)}"
        name = self._chance.choice(_WORDS)
        while name in self._taken:
            name += self._chance.choice(("_", "", "2")) + self._chance.choice(_WORDS)
        self._taken.add(name)
        return name

    def _words(self, variable, kind):
        words = {word: self._name() for word in _NEW_NAMES}
        return words | {"IN": variable, "TYPE": kind, "CLASS": words["CLASS"].capitalize()}

    def _define(self, file, template, words, steps, *, returns=True, members=None):
        """Writes a function at the top of the file; or, given the members of the class that it is in, returns it."""
        own = [] if members is None else members
        body, last = self._body(file, steps, words["IN"], words["TYPE"], own)
        body += [self._code(self._dialect["result"], {"IN": last})] * returns
        code = self._code(template, words | {"BODY": "\n".join(body), "MEMBERS": "\n".join(own)})
        if members is None:
            file.top.append(code)
        return code

    def _body(self, file, steps, variable, kind, members):
        lines = []
        for step in steps:
            words = self._words(variable, kind)
            if isinstance(step, Helper):
                lines += self._helper(file, step, words, members)
                step = self._dialect["statement"].replace("CALL", step.form["call"])  # noqa: PLW2901
            declared, _, code = step.rpartition("\n---\n")
            file.top += [self._code(declared, words)] * bool(declared)
            lines.append(self._code(code, words))
            variable, kind = words["OUT"] if "OUT" in code else variable, self._dialect["text"]
        return lines, variable

    def _helper(self, file, helper, words, members):
        """Defines it, and returns the lines of that which stand in the caller."""
        form, home = helper.form, file
        if helper.is_moved:
            home = _File(words["UNIT"], words["UNIT"] if form.get("own_package") else file.package)
            self._files.append(home)
            file.uses.append(_filled(form["use"], words))
        inner = words | {"IN": self._name()}
        code = self._define(home, form["define"], inner, helper.steps, members=members if "place" in form else None)
        members += [code] * (form.get("place") == "member")
        return [code] * (form.get("place") == "inside")

    def _code(self, template, words):
        if "reformat" in self._refactorings:
            template = self._broken(re.sub("«(.*?)»", lambda found: self._perhaps(f"({found[1]})", found[1]), template))
        return _filled(re.sub("[«»]", "", template), words)

    def _broken(self, template):
        """With line breaks and comments between brackets, where every one of the languages allows them."""
        depth = 0

        def after(found):
            nonlocal depth
            depth += (found[0] in "([") - (found[0] in ")]")
            gap = self._chance.choice(("\n", " ", *self._dialect["comments"]))
            return found[0] + self._perhaps(gap, "") if depth and found[0] in "([," else found[0]

        return _TEXT_OR_OPENING.sub(after, template)

    def _perhaps(self, changed, unchanged):
        return changed if self._chance.random() < 0.3 else unchanged
