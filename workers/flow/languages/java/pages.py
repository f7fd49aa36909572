"""Translates a JSP or a Thymeleaf template into the Java that it stands for, with everything on its own line.

Only what a page writes without escaping is kept of its markup and of its expression language.
"""

import re
from collections.abc import Iterator

_IMPORTS = "import javax.servlet.*; import javax.servlet.http.*; import javax.servlet.jsp.*; "
_SERVICE = (
    "void service(HttpServletRequest request, HttpServletResponse response, JspWriter out, HttpSession session,"
    " ServletContext application, PageContext pageContext, Model model) {"
)
_JSP = re.compile(
    r"<%--.*?(?:--%>|\Z)"
    r"|<%(?P<kind>[@!=]?)(?P<code>.*?)(?:%>|\Z)"
    r"|<jsp:(?P<element>scriptlet|expression|declaration)>(?P<content>.*?)(?:</jsp:(?P=element)>|\Z)"
    r"|<(?P<tag>jsp:directive\.page|\w+:\w+)"
    r"(?P<attributes>(?>(?:\s+[\w:.-]+\s*=\s*(?:\"(?>(?:<%.*?%>|[^\"])*)\"|'[^']*+'))*))"
    r"|(?<!\\)\$\{(?P<expression>[^{}]*)\}",
    re.DOTALL,
)
_ELEMENT_KINDS = {"scriptlet": "", "expression": "=", "declaration": "!"}
_ATTRIBUTE = re.compile(r"""(?<![\w:.-])([\w:.-]+)\s*=\s*(?:"((?>(?:<%.*?%>|[^"])*))"|'([^']*+)')""", re.DOTALL)
_EMBEDDED = re.compile(r"[$*]\{([^{}]*)\}|<%=((?:(?!<%=).)*?)%>", re.DOTALL)
_LINE_COMMENT = re.compile(r"""(?<![:"'])//""")
_THYMELEAF = re.compile(
    r"<!--/\*(?!/).*?(?:\*/-->|\Z)"
    r"""|\b(?:th:|data-th-)(?P<name>[\w-]+)\s*=\s*(?:"(?P<value>[^"]*)"|'(?P<quoted>[^']*)')"""
    r"|\[\((?P<inlined>[^\n]{0,500}?)\)\]",
    re.DOTALL,
)
_ITERATION = re.compile(r"\s*(\w+)\s*(?:,\s*\w+\s*)?:(.*)", re.DOTALL)
_PREPROCESSED = re.compile(r"__(\$\{[^{}]*\})__")
_LITERAL = re.compile(r"'[^']*'|\"[^\"]*\"")
_KEY = re.compile(r"""\[\s*['"]([\w-]+)['"]\s*\]""")
_TEST = re.compile(r"[=!<>]=|[<>!]|&&|\|\||\b(?:eq|ne|lt|gt|le|ge|empty|not|and|or)\b")
_ENCODED = re.compile(r"(?i)(?:escape|encode|:for[A-Z]|sanit|:length|:contains|#numbers|#dates|#temporals)[\w.]*\(")
_PATH = re.compile(r"(?<![\w.:#@])#?[A-Za-z_]\w*+(?>(?:\.[\w-]++)*)(?![:(])")
_IMPLICIT = {
    **dict.fromkeys(("param", "paramValues"), "request.getParameter"),
    **dict.fromkeys(("header", "headerValues"), "request.getHeader"),
    "cookie": "request.getCookies",
    "requestScope": "request.getAttribute",
    **dict.fromkeys(("session", "sessionScope"), "session.getAttribute"),
}
_TRANSPARENT = re.compile(r"c:(?!set|param)|fmt:|form:")
_INCLUDED = {"c:import": "url", "jsp:include": "page", "jsp:forward": "page"}


class _Page:
    """Statements, and the declarations that must stand outside the method, each on the line where it was written."""

    def __init__(self, text: str) -> None:
        self.imports = _IMPORTS
        self.variables: set[str] = set()
        self._text = text
        self._position = self._lines_owed = 0
        self._parts: list[str] = []

    def write(self, position: int, code: str) -> None:
        lines = self._text.count("\n", self._position, position) + self._lines_owed
        self._parts += ["\n" * max(0, lines), code]
        self._position, self._lines_owed = position, min(0, lines) - code.count("\n")

    def as_java(self, path: str) -> str:
        name = "Page_" + re.sub(r"[^A-Za-z0-9]", "_", path)
        return f"{self.imports}class {name} {{ {_SERVICE}{''.join(self._parts)}\n}}}}"

    def declaration(self, name: str, value: str) -> str:
        self.variables.add(name)
        return f"var el_{name} = {value};" if name.isidentifier() else ""

    def value(self, attribute: str) -> str:
        """Java for the text of an attribute, which may hold expressions."""
        parts, end = [], 0
        for match in _EMBEDDED.finditer(attribute):
            parts += [
                _quoted(attribute[end : match.start()]),
                f"({match[2]})" if match[2] else self.expression(match[1]),
            ]
            end = match.end()
        return " + ".join(part for part in (*parts, _quoted(attribute[end:])) if part != '""') or '""'

    def expression(self, written: str) -> str:
        """Java for the values that an expression may show."""
        shown = _LITERAL.sub(" ", _KEY.sub(r".\1", written)).replace("?.", ".").replace("?:", " ")
        shown = shown.partition("?")[2].replace(":", " ") if "?" in shown else "" if _TEST.search(shown) else shown
        paths = [] if _ENCODED.search(written) else _PATH.findall(shown)
        return " + ".join(self._read(*path.split(".")) for path in paths) or '""'

    def _read(self, first: str, *names: str) -> str:
        if first in _IMPLICIT and names:
            start, names = f'{_IMPLICIT[first]}("{names[0]}")', names[1:]
        elif first == "pageContext" and names[:1] == ("request",):
            start, names = "request", names[1:]
        elif first in {"#request", "#httpServletRequest"}:
            start = "request"
        else:
            start = f"el_{first}" if first in self.variables else f'model.getAttribute("{first}")'
        return start + "".join(f".get{name[:1].upper()}{name[1:]}()" for name in names if name.isidentifier())


def jsp_as_java(path: str, text: str) -> str:
    page, opened, end = _Page(text), "", 0
    for match in _JSP.finditer(text):
        # What stands directly in the body of a tag is given to that tag.
        is_body = opened and not re.match(r"\s*/>|[^<]*<", text[end : match.start()])
        written = "out.print(BodyTag.process({}));" if is_body else "out.print({});"
        opened, end = match["tag"] if match["tag"] and not _TRANSPARENT.match(match["tag"]) else "", match.end()
        kind, code = _ELEMENT_KINDS.get(match["element"], match["kind"]), match["code"] or match["content"] or ""
        code = code.replace("<![CDATA[", "").replace("]]>", "")
        if kind == "@" or match["tag"] == "jsp:directive.page":
            listed = [value for name, value in _attributes(code or match["attributes"] or "") if name == "import"]
            page.imports += "".join(f"import {one.strip()}; " for one in ",".join(listed).split(",") if one.strip())
        elif kind is not None:
            # A line comment in the code must not swallow what follows on that line of the page.
            if comment := _LINE_COMMENT.search(code, max(code.rfind("\n"), code.rfind('"')) + 1):
                code = code[: comment.start()]
            forms = {"": "{}", "=": written, "!": f"class Declared{match.start()} {{{{ {{}} }}}}"}
            page.write(match.start(), forms[kind].format(code))
        elif match["tag"]:
            page.write(match.start(), "".join(_tag(page, match["tag"], dict(_attributes(match["attributes"])))))
        elif match["expression"]:
            page.write(match.start(), written.format(page.expression(match["expression"])))
    return page.as_java(path)


def _attributes(written: str) -> list[tuple[str, str]]:
    return [(name, double or single) for name, double, single in _ATTRIBUTE.findall(written)]


def _tag(page: _Page, tag: str, attributes: dict[str, str]) -> Iterator[str]:
    """A tag is taken to escape what it writes, unless it is told not to."""
    value = page.value(attributes.get("value") or attributes.get("items", ""))
    if tag == "c:out" and attributes.get("escapeXml") == "false":
        yield f"out.print({value});"
    elif tag in {"c:set", "c:forEach"} and "var" in attributes:
        yield page.declaration(attributes["var"], value)
    elif tag in _INCLUDED:
        yield f"pageContext.include({page.value(attributes.get(_INCLUDED[tag], ''))});"
    elif tag == "c:redirect":
        yield f"response.sendRedirect({page.value(attributes.get('url', ''))});"
    elif tag in {"sql:query", "sql:update"}:
        yield f"((java.sql.Statement) model).execute({page.value(attributes.get('sql', ''))});"
    elif "var" in attributes:
        yield page.declaration(attributes["var"], '""')


def thymeleaf_as_java(path: str, text: str) -> str:
    page = _Page(text)
    for match in _THYMELEAF.finditer(text):
        written = match["value"] or match["quoted"] or match["inlined"] or ""
        code = "".join(f"Thymeleaf.preprocess({page.value(one)});" for one in _PREPROCESSED.findall(written))
        if match["name"] == "utext" or match["inlined"]:
            code += f"out.print({page.value(written)});"
        elif match["name"] == "each" and (loop := _ITERATION.match(written)):
            code += page.declaration(loop[1], page.value(loop[2].strip()))
        page.write(match.start(), code)
    return page.as_java(path)


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\\s]', " ", text) + '"'
