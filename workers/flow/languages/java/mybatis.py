"""Lowers MyBatis statements, in a mapper's XML or in annotations.

A statement in XML is the method `id<statement>` of the class that its namespace names. It takes the parameter object,
and each named parameter as a keyword. Every `${...}` is a call of `SUBSTITUTION`; `#{...}` is bound, and is left out.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from xml.parsers import expat

from workers.flow import ir
from workers.flow.languages.java.annotations import simple_name, texts_in
from workers.flow.languages.java.names import THIS, imported

SUBSTITUTION = "MyBatis.substitution"
_SUFFIX = "<statement>"
_OBJECT = "_parameter"
_STATEMENTS = frozenset({"select", "insert", "update", "delete"})
_SESSION_METHOD = re.compile(r"select(?:One|List|Map|Cursor)?|insert|update|delete")
_STATEMENT_ID = re.compile(r"(?:\w+\.)+\w+")
_NOT_PASSED = re.compile(r"RowBounds|ResultHandler")
_SUBSTITUTED = re.compile(r"\$\{([^{}]*)\}")
_PROPERTY = re.compile(r"'[^']*'|\"[^\"]*\"|@[\w.]*@\w*|([A-Za-z_]\w*(?:\.\w+\b(?!\())*)")


@dataclass(slots=True)
class _Element:
    line: int
    tag: str
    attributes: Mapping[str, str]
    content: "list[_Element | tuple[int, str]]" = field(default_factory=list)


class _Statement:
    def __init__(self, fragments: Mapping[str, _Element]) -> None:
        self._unused = dict(fragments)
        """A fragment is included once, so that neither a cycle nor repetition can multiply the work."""
        self._variables: set[str] = set()
        self.names: set[str] = set()

    def lower(self, content: Iterable[_Element | tuple[int, str]]) -> Iterator[ir.Node]:
        for part in content:
            if isinstance(part, _Element):
                yield from self._element(part)
                continue
            for match in _SUBSTITUTED.finditer(part[1]):
                line = part[0] + part[1].count("\n", 0, match.start())
                if values := self._properties(line, match[1]):
                    yield ir.Call(line, ir.Import(line, SUBSTITUTION, "MyBatis"), values)

    def _element(self, element: _Element) -> Iterator[ir.Node]:
        line, attributes = element.line, element.attributes
        if element.tag in {"foreach", "bind", "property"}:
            name, written = attributes.get("item") or attributes.get("name", ""), attributes.get("value", "")
            if element.tag == "property":
                written = " ".join(_SUBSTITUTED.findall(written))
            value = ir.Opaque(line, self._properties(line, attributes.get("collection", written)))
            self._variables.update((name, attributes.get("index", "")))
            yield from (ir.Assign(line, ir.Name(line, one), value) for one in (name, attributes.get("index")) if one)
        yield from self.lower(element.content)
        if element.tag == "include" and (
            fragment := self._unused.pop(attributes.get("refid", "").split(".")[-1], None)
        ):
            yield from self.lower(fragment.content)

    def _properties(self, line: int, expression: str) -> list[ir.Node]:
        """A name is that of a parameter, or of a property of the only parameter."""
        values = []
        for path in (found.split(".") for found in _PROPERTY.findall(expression) if found):
            values.append(_read(line, path))
            if path[0] not in {*self._variables, _OBJECT}:
                self.names.add(path[0])
                values.append(_read(line, [_OBJECT, *path]))
        return values


def _read(line: int, path: Sequence[str]) -> ir.Node:
    node: ir.Node = ir.Name(line, path[0])
    for name in path[1:]:
        node = ir.Attribute(line, node, name)
    return node


def lower_mapper(text: str) -> ir.Module:
    if "<mapper" not in text or "${" not in text:
        return ir.Module("", ())
    mapper = _parse(text)
    elements = [one for one in mapper.content if isinstance(one, _Element)]
    fragments = {one.attributes.get("id", ""): one for one in elements if one.tag == "sql"}
    methods = []
    for element in (one for one in elements if one.tag in _STATEMENTS):
        line, statement = element.line, _Statement(fragments)
        body = ir.Block(line, list(statement.lower(element.content)))
        named = [ir.Parameter(line, name, kind="keyword") for name in sorted(statement.names)]
        name = element.attributes.get("id", "").replace(".", "_") + _SUFFIX
        methods.append(ir.Function(line, name, [ir.Parameter(line, _OBJECT), *named], body, is_public=False))
    package, _, name = mapper.attributes.get("namespace", "").rpartition(".")
    return ir.Module(package, [ir.Class(mapper.line, name or "Mapper", methods)])


def _parse(text: str) -> _Element:
    """With Expat itself, since ElementTree keeps no lines. It loads no external entity."""
    parser, opened = expat.ParserCreate("utf-8"), [_Element(1, "", {})]

    def start(tag: str, attributes: dict[str, str]) -> None:
        opened[-1].content.append(element := _Element(parser.CurrentLineNumber, tag, attributes))
        opened.append(element)

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: opened.pop()
    parser.CharacterDataHandler = lambda data: opened[-1].content.append((parser.CurrentLineNumber, data))
    try:
        parser.Parse(text.encode(), True)
    except expat.ExpatError as error:
        raise ir.UnparsableError(f"line {error.lineno}: {expat.ErrorString(error.code)}") from None
    return next(one for one in opened[0].content if isinstance(one, _Element))


def method_body(method: ir.Function, owner: ir.Class) -> ir.Node | None:
    """What MyBatis runs for a method of an interface, if that may be a mapper."""
    line = method.line
    parameters = [one for one in method.parameters if not (one.type and _NOT_PASSED.match(one.type.text))]
    given = [
        [text for one in p.decorators if simple_name(one) == "Param" for _, text in texts_in(one)] for p in parameters
    ]
    texts = [text for one in method.decorators if simple_name(one).lower() in _STATEMENTS for text in texts_in(one)]
    is_mapper = owner.name.lower().endswith(("mapper", "dao")) or "Mapper" in map(simple_name, owner.decorators)
    if not (parameters and (texts or is_mapper or any(given))):
        return None
    whole = ir.Name(line, parameters[0].name) if len(parameters) == 1 and not given[0] else ir.Constant(line, None)
    keywords = [
        (name, ir.Name(line, parameter.name))
        for place, (parameter, names) in enumerate(zip(parameters, given, strict=True))
        for name in (*(names or [parameter.name]), f"param{place + 1}")
    ]
    if not texts:
        return ir.Call(line, ir.Attribute(line, ir.Name(line, THIS), method.name + _SUFFIX), [whole], keywords)
    statement = _Statement({})
    calls = list(statement.lower(texts))
    values = dict.fromkeys(sorted(statement.names), ir.Constant(line, None)) | {_OBJECT: whole} | dict(keywords)
    return ir.Block(line, [*(ir.Assign(line, ir.Name(line, name), value) for name, value in values.items()), *calls])


def by_id(callee: ir.Node, arguments: Sequence[ir.Node]) -> tuple[ir.Node, Sequence[ir.Node]]:
    """`session.selectList("shop.Orders.find", filter)` calls that statement. Any other call is left as it is."""
    match callee, arguments:
        case ir.Attribute(name=name), [ir.Constant(value=str(key)), given, *_] if _SESSION_METHOD.fullmatch(name):
            if _STATEMENT_ID.fullmatch(key):
                line, (namespace, _, statement) = callee.line, key.rpartition(".")
                mapper = imported(line, namespace) if "." in namespace else ir.Import(line, namespace, namespace)
                return ir.Attribute(line, mapper, statement + _SUFFIX), [given]
    return callee, arguments
