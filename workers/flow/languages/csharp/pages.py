"""Rewrites a Razor or Web Forms page as one C# class, with each piece of its code on the line where it stood.

Both encode what they print. Only the code that makes variables, and what is printed raw, is kept.
"""

import re
from collections.abc import Iterator

from workers.flow import ir

_RAZOR = re.compile(
    r"@\*|@(?P<block>(?:code|functions)\s*)?\{|@?\b(?P<loop>foreach)\s*\(|(?P<raw>\bHtml\.Raw|new \w*HtmlString)\("
    r"|@\((?=\(MarkupString\))|^[^\S\n]*@(?P<directive>model|inject|using)[ \t]++(?P<rest>[\w.<>, ?]+)$",
    re.MULTILINE,
)
_STATEMENT = re.compile(r"^[ \t]*(?:var|string)\s+\w+\s*=[^;\n]{1,500};", re.MULTILINE)
_BRACKET = re.compile(r'"(?:[^"\\\n]|\\.){0,500}"|[(){}]')
_WEB_FORMS = re.compile(r"<%(?!--|[@$:]|#:)([=#]?)(.*?)%>", re.DOTALL)
_DIRECTIVE = re.compile(r"<%@(?:(?!<%@).)*?%>", re.DOTALL)
_LONGEST_PIECE = 20_000


def page_as_csharp(path: str, text: str) -> str:
    suffix = path.rpartition(".")[2].lower()
    if suffix in {"asp", "vbhtml"} or re.search(r'(?i)<%@[^%]{0,200}Language="(?:vb|visual)', text):
        raise ir.UnparsableError("its code is Visual Basic")
    if suffix in {"ashx", "asmx"}:
        return _DIRECTIVE.sub(lambda directive: "\n" * directive[0].count("\n"), text)
    members: list[str] = []
    pieces = list(_razor(text, members) if suffix in {"cshtml", "razor"} else _web_forms(text))
    code, position = [], 0
    for start, piece in pieces:
        code.append("\n" * text.count("\n", position, start) + piece.replace("\n", " "))
        position = start
    name = re.sub(r"\W", "_", f"View_{path}")
    usings, fields = (
        "".join(one for one in members if one.startswith("using") == is_using) for is_using in (True, False)
    )
    return f"{usings}class {name} : System.Page {{ {fields} void Render() {{ {''.join(code)}\n}} }}"


def _web_forms(text: str) -> Iterator[tuple[int, str]]:
    for piece in _WEB_FORMS.finditer(text[: text.rfind("%>") + 2]):
        if piece[1]:
            yield piece.start(), f"Response.Write({piece[2]});"
        else:
            yield from _declarations(piece[2], piece.start(2))


def _declarations(code: str, offset: int) -> Iterator[tuple[int, str]]:
    return ((offset + statement.start(), statement[0]) for statement in _STATEMENT.finditer(code))


def _razor(text: str, members: list[str]) -> Iterator[tuple[int, str]]:
    pieces: list[tuple[int, str]] = []
    commented_until = 0
    for found in _RAZOR.finditer(text):
        start = found.start()
        if start < commented_until:
            continue
        if found[0] == "@*":
            commented_until = text.find("*@", start) % (len(text) + 1)
        elif found["directive"]:
            members.append(
                {"model": "{} Model;", "inject": "{};", "using": "using {};"}[found["directive"]].format(found["rest"])
            )
        elif (inside := _bracketed(text, found.end())) is None:
            continue
        elif found[0].endswith("{"):
            pieces += _declarations(inside.replace(";", ";\n") if "\n" not in inside else inside, found.end())
        else:
            pieces.append((start, f"foreach ({inside}) {{}}" if found["loop"] else f"Response.Write({inside});"))
    return iter(sorted(pieces))


def _bracketed(text: str, start: int) -> str | None:
    """What stands between the bracket before `start` and its partner."""
    depth = 1
    for bracket in _BRACKET.finditer(text, start, start + _LONGEST_PIECE):
        depth += (bracket[0] in "({") - (bracket[0] in ")}")
        if not depth:
            return text[start : bracket.start()]
    return None
