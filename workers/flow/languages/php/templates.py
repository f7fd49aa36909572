"""Rewrites Blade and Twig templates as the PHP that they stand for, line for line."""

import re

from workers.flow.names import template_function

_FOLDER = re.compile(r"^.*(?:^|/)(?:views|templates)/|^.*/", re.IGNORECASE)
_BLADE = re.compile(
    r"\{\{--.*?(?:--\}\}|\Z)|@verbatim\b.*?(?:@endverbatim|\Z)|@@|@\{\{|@\{!!|<\?(?:php|=).*?(?:\?>|\Z)"
    r"|@php\b(?!\s*\()(?P<code>.*?)(?:@endphp|\Z)"
    r"|\{!!(?P<raw>.*?)(?:!!\}|\Z)|\{\{\{?(?P<escaped>.*?)(?:\}\}\}?|\Z)|(?<!\w)@(?P<directive>\w+)[ \t]*",
    re.DOTALL,
)
_BRACKET = re.compile(r"""[()]|'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\"""")
_LONGEST_ARGUMENTS = 4000
_DIRECTIVES = {
    **dict.fromkeys(("foreach", "forelse"), "foreach{};"),
    **dict.fromkeys(("if", "elseif", "unless", "php", "json", "js"), "array{};"),
    **dict.fromkeys(("include", "includeIf", "extends", "component"), "include_template{};"),
}
"""A template's branches are not followed, so each directive is one statement, and no `@end` can be missing."""
_TWIG = re.compile(
    r"\{#.*?(?:#\}|\Z)|\{%[-~\s]*verbatim\b.*?(?:endverbatim|\Z)|<\?"
    r"|\{\{[-~]?(?P<shown>(?:\{(?>(?:[^{}]|\{(?>(?:[^{}]|\{[^{}]*+\})*)\})*)\}|.)*?)(?:[-~]?\}\}|\Z)"
    r"|\{%[-~]?\s*(?P<tag>\w+)(?P<rest>.*?)(?:[-~]?%\}|\Z)",
    re.DOTALL,
)
_TWIG_TOKEN = re.compile(
    r"""(?P<text>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|(?P<number>\d+(?:\.\d+)?)|(?P<range>\.\.)"""
    r"|(?P<arrow>(?<=\()\s*(?:\w+|\([\w\s,]*\))\s*=>)"
    r"|(?P<link>[.|])\s*(?P<member>\w+)(?P<called>\s*\()?"
    r"|(?P<test>\bis\s+(?:not\s+)?(?:same as\s*|divisible by\s*|\w+)(?:\([^()]*\))?)"
    r"|(?P<operator>\b(?:not in|in|starts with|ends with|matches)\b)"
    r"|(?P<key>(?<=[{,(])\s*\w+\s*(?::|=(?!=)))|(?P<name>[A-Za-z_]\w*)(?P<function>\s*\()?|\?\?|\?:|//|\S"
)
_TWIG_WORDS = {"and": "&&", "or": "||", "not": "!", "none": "(null)"} | {
    word: f"({word})" for word in ("true", "false", "null")
}
_TWIG_SIGNS = {"~": " . ", "{": "[", "}": "]", "//": "/"}
_TWIG_FOR = re.compile(r"\s*(?:\w+\s*,\s*)?(\w+)\s+in\s(.*?)(?:\sif\s.*)?$", re.DOTALL)
_TWIG_SET = re.compile(r"\s*(\w+)\s*=(.*)", re.DOTALL)
_TWIG_INCLUDE = re.compile(r"""\s*(['"][^'"]*['"])(?:.*?\bwith\s(.*?))?(?:\bonly)?\s*$""", re.DOTALL)


def template_name(path: str) -> str:
    """The function that stands for a template, or nothing for any other file."""
    is_template = path.lower().endswith((".blade.php", ".twig"))
    return template_function(_FOLDER.sub("", path, count=1)) if is_template else ""


def as_php(path: str, text: str) -> str:
    path = path.lower()
    if path.endswith(".twig"):
        return _Twig(is_markup=not path.endswith((".txt.twig", ".text.twig"))).rewrite(text)
    return _blade(text) if path.endswith(".blade.php") else text


def _statement(code: str, replaced: str) -> str:
    return f"<?php {code} ?>" + "\n" * (replaced.count("\n") - code.count("\n"))


def _blade(text: str) -> str:
    pieces, position = [], 0
    while found := _BLADE.search(text, position):
        end, code = found.end(), found["code"] or ""
        if found["raw"] is not None:
            code = f"unescaped({found['raw'].rstrip().rstrip(';')});"
        elif found["escaped"] is not None:
            code = f"e({found['escaped'].rstrip().rstrip(';')});"
        elif (form := _DIRECTIVES.get(found["directive"])) and (arguments := _bracketed(text, end)):
            code, end = form.format(arguments), end + len(arguments)
        is_php = found[0].startswith("<?")
        pieces += [text[position : found.start()], found[0] if is_php else _statement(code, text[found.start() : end])]
        position = end
    return "".join([*pieces, text[position:]])


def _bracketed(text: str, start: int) -> str:
    depth = 0
    for token in _BRACKET.finditer(text, start, start + _LONGEST_ARGUMENTS) if text.startswith("(", start) else ():
        depth += (token[0] == "(") - (token[0] == ")")
        if not depth:
            return text[start : token.end()]
    return ""


class _Twig:
    """A filter becomes a method, so that `a.b|raw` is `$a->b->twig_raw()`."""

    def __init__(self, *, is_markup: bool) -> None:
        self._is_markup = is_markup
        self._escapes = [True]
        self._open: list[str] = []

    def rewrite(self, text: str) -> str:
        return _TWIG.sub(lambda found: _statement(self._code(found), found[0]), text)

    def _code(self, found: re.Match[str]) -> str:
        tag, rest = found["tag"], found["rest"]
        if (shown := found["shown"]) is not None:
            # Twig leaves a value unescaped only if `raw` is the last filter.
            is_raw = not self._escapes[-1] or re.search(r"\|\s*raw\s*(?:$|[:)])", shown)
            return f"{'unescaped' if is_raw and self._is_markup else 'e'}({self._expression(shown)});"
        if tag == "autoescape":
            self._escapes.append(rest.strip() != "false")
        elif tag == "endautoescape" and len(self._escapes) > 1:
            self._escapes.pop()
        elif tag == "for" and (loop := _TWIG_FOR.match(rest)):
            return f"foreach ({self._expression(loop[2])} as ${loop[1]});"
        elif tag == "set" and (setting := _TWIG_SET.match(rest)):
            return f"${setting[1]} = {self._expression(setting[2])};"
        elif tag in {"include", "embed", "extends"} and (included := _TWIG_INCLUDE.match(rest)):
            return f"include_template({included[1]}, {self._expression(included[2] or '{}')});"
        return ""

    def _expression(self, text: str) -> str:
        self._open = []
        code = _TWIG_TOKEN.sub(self._token, text)
        return code + " : null" * self._open.count("?")

    def _token(self, token: re.Match[str]) -> str:
        opens = token["called"] or token["function"] or ""
        self._open += "(" if opens else ""
        if token["member"]:
            is_filter = token["link"] == "|"
            return (
                f"->{'twig_' * (is_filter or token['member'][0].isdigit())}{token['member']}{opens or '()' * is_filter}"
            )
        if name := token["name"]:
            called = "include_template" if name == "include" else f"twig_{name}"
            return (_TWIG_WORDS.get(name) or (called if opens else "$" + name)) + opens
        if key := token["key"]:
            return f"'{key[:-1].strip()}' => " if self._open[-1:] == ["{"] else ""
        if literal := token["text"] or token["number"]:
            return f"({literal})" if token["number"] else literal.replace("$", " ")
        if token.lastgroup in {"test", "arrow", "operator", "range"}:
            return " " if token["test"] or token["arrow"] else " - "
        return self._sign(token[0])

    def _sign(self, sign: str) -> str:
        """A colon ends a key, a choice or the start of a slice, and a choice may have no second half."""
        missing = ""
        while sign in ",)]}" and self._open[-1:] == ["?"]:
            self._open.pop()
            missing += " : null"
        if sign in {"(", "[", "{", "?"}:
            self._open.append(sign)
        elif sign == ":" and self._open[-1:] != ["?"]:
            return " => " if self._open[-1:] == ["{"] else " 0 "
        elif sign in ")]}:" and self._open:
            self._open.pop()
        return missing + _TWIG_SIGNS.get(sign, sign)
