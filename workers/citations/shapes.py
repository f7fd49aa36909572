"""A name for a statement that survives renaming its local variables, which an anchor does not.

A local variable stands for the place where it got its value: which parameter it is, or the words of its assignment.
So renaming it changes nothing, while using another variable in its place does.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from sandbox.redaction import redact
from workers.citations.anchors import WIDTH, bare, indent_of, scoped, statement_at

_REACH = 200
_TOKEN = re.compile(
    r"""(?P<literal>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`)|(?:^|(?<=\s))(?:#|//).*|/\*.*?\*/"""
    r"|(?P<member>(?:(?<!\s)\.|->|::)(?=\w))?(?P<word>\w+)(?P<label>=(?!=))?",
    re.MULTILINE,
)
_INTERPOLATION_OR_WORD = re.compile(r"\{([^{}]*)\}|\$(\w+)|(\w+)")
_ASSIGNMENT = re.compile(r"((?:[\w\s,:$<>?*&{}]|(?<=[\w\]])\[\]|(?<![\w\]])[(\[]|[)\]])+?)(?<![<>*&])[:+.]?=(?![=>~])")
_OTHER_BINDING = re.compile(
    r"^\W*(?:async )?for\b([\w\s,($]+?\)?) ?(?:\b(?:in|of)\b|:)|\bas ([\w$ =>]+)|\|([\w ,]+)\|$"
)
_NAMED_HEADER = re.compile(
    r"\s*(?:[\w<>\[\],.?]+\s+)*(?:func\s*\([^()]*\)\s*)?"
    r"(?!(?:if|elif|for|foreach|while|switch|with|try|catch|except|using|function|func|async)\b)"
    r"\w+\s*\((?!.*(?:=>|\bfunc(?:tion)?\b))"
)
_CALLBACK_HEADER = re.compile(r"(?:\(([^()]*)\)|(\w+))\s*(?:[=-]>)?\s*\{?\s*$")
_CONTROL = re.compile(r"\W*(?:else\s+)?(?:if|elif|for|foreach|while|switch|with|try|else|match|return)\b")
_WORD = re.compile(r"\w+")
DECLARATIONS = frozenset({"var", "let", "const", "final", "val", "mut", "my", "local"})
"""Exchanging one of these for another changes no fault."""


def shape_at(lines: Sequence[str], line: int, *, python: bool) -> str:
    """Like an anchor, it begins with its scope. It must not be taken of a statement that holds a secret."""
    first, last = statement_at(lines, line, python=python)
    code = redact("\n".join(text[:WIDTH] for text in lines[first : last + 1]))
    bindings = _bindings_above(lines, first, python=python)
    _, assigned = _code_and_names(lines[first][:WIDTH])

    def meaning(name: str) -> str:
        if name not in bindings:
            return "_" if name in assigned else name
        position, statement = bindings[name]
        words = _words(redact(statement), lambda each: "_" if each in bindings else each)
        return f"({position} {' '.join(words)})"

    return scoped(lines, first, " ".join(_words(code, meaning)))


def _words(code: str, meaning: Callable[[str], str]) -> Iterator[str]:
    """As in an anchor, a literal of one word is left out. What it interpolates is code."""
    for token in _TOKEN.finditer(code):
        if literal := token["literal"]:
            for braced, variable, word in _INTERPOLATION_OR_WORD.findall(literal):
                if braced or variable:
                    yield from _words(braced or variable, meaning)
                elif word and " " in literal:
                    yield word
        elif (word := token["word"]) and word not in DECLARATIONS:
            is_keyword_argument = token["label"] and code[: token.start()].rstrip().endswith(("(", ","))
            yield word if token["member"] or is_keyword_argument else meaning(word)


def _bindings_above(lines: Sequence[str], index: int, *, python: bool) -> dict[str, tuple[int, str]]:
    """For each variable of the function, the nearest line that binds it, and its position among those bound there."""
    bindings: dict[str, tuple[int, str]] = {}
    indent = indent_of(lines[index])
    for above in range(index - 1, max(index - _REACH, -1), -1):
        code, names = _code_and_names(lines[above][:WIDTH])
        if not code:
            continue
        encloses = indent_of(code) < indent and code.lstrip()[0] not in ")]{"
        indent = indent_of(code) if encloses else indent
        if encloses and not _CONTROL.match(code):
            header = _NAMED_HEADER.match(code)
            _, last = statement_at(lines, above + 1, python=python)
            for position, name in _parameters(" ".join(map(bare, lines[above : max(above, last) + 1])), header):
                bindings.setdefault(name, (position, ""))
            if header:
                break
        for position, name in enumerate(names):
            bindings.setdefault(name, (position, code))
    return bindings


def _parameters(code: str, named: re.Match[str] | None) -> Iterator[tuple[int, str]]:
    callback = _CALLBACK_HEADER.search(code[-WIDTH:])
    listed = code[named.end() :] if named else (callback[1] or callback[2] or "") if callback else ""
    return ((position, name) for position, each in enumerate(listed.split(",")) for name in _WORD.findall(each))


@lru_cache(maxsize=2 * _REACH)
def _code_and_names(text: str) -> tuple[str, Sequence[str]]:
    """A line's code, and the names that it binds. The findings of a file ask about the same lines."""
    code = bare(text)
    assignment, other = _ASSIGNMENT.match(code), _OTHER_BINDING.search(code)
    targets = [assignment[1] if assignment else "", *(other.groups("") if other else ())]
    return code, [name for name in _WORD.findall(" ".join(targets)) if name not in DECLARATIONS]
