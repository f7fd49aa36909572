"""The members that a class has although its source does not show them: a record's, Lombok's, and a proxy's."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from workers.flow import ir
from workers.flow.languages.java import mybatis
from workers.flow.languages.java.annotations import simple_name
from workers.flow.languages.java.names import THIS

_ENDPOINT = re.compile(r"(?:Request|Get|Post|Put|Patch|Delete)Mapping|GET|POST|PUT|PATCH|DELETE")


class Field(NamedTuple):
    line: int
    name: str
    type: ir.Type | None
    value: ir.Node | None = None
    modifiers: frozenset[str] = frozenset()
    decorators: Sequence[ir.Node] = ()

    @property
    def declaration(self) -> ir.Node:
        value = self.value or ir.Typed(self.line, None, self.type or ir.Type(""))
        is_constant = self.value and "final" in self.modifiers
        return ir.Assign(self.line, ir.Name(self.line, self.name), value, "constant" if is_constant else "declare")

    @property
    def parameter(self) -> ir.Parameter:
        return ir.Parameter(self.line, self.name, self.type)

    def of(self, owner: ir.Node) -> ir.Node:
        return ir.Attribute(self.line, owner, self.name)

    def stored_in(self, owner: ir.Node) -> ir.Node:
        return ir.Assign(self.line, self.of(owner), ir.Name(self.line, self.name))


def members(written: ir.Class, itself: ir.Node, fields: Sequence[Field], components: Sequence[Field]) -> list[ir.Node]:
    """The methods of `written`, and those that are added to them. `components` are the fields of a record."""
    methods = [_implemented(one, written) for one in written.body if type(one) is ir.Function]
    added = [_getter(one.name, one) for one in components]
    added += [_constructor(written.line, components)] if components else []
    fields = [one for one in fields if "static" not in one.modifiers]
    annotations = set(map(simple_name, written.decorators))
    added += _by_lombok(written.line, itself, annotations, fields)
    taken = {(one.name, len(one.parameters)) for one in methods}
    builder = _builder(written, itself, fields) if annotations & {"Builder", "SuperBuilder"} else ()
    return [*methods, *(one for one in added if (one.name, len(one.parameters)) not in taken), *builder]


def _by_lombok(line: int, itself: ir.Node, annotations: set[str], fields: Sequence[Field]) -> Iterator[ir.Function]:
    for field in fields:
        # On a field, `@Value` is Spring's.
        asked = annotations | {"Getter", "Setter"}.intersection(map(simple_name, field.decorators))
        name = field.name[:1].upper() + field.name[1:]
        if asked & {"Data", "Value", "Getter"}:
            yield _getter("get" + name, field)
        if asked & {"Data", "Setter"}:
            yield _setter("set" + name, field, ir.Name(line, THIS), itself)
    if annotations & {"AllArgsConstructor", "Value"}:
        yield _constructor(line, [one for one in fields if not (one.value and "final" in one.modifiers)])
    if annotations & {"RequiredArgsConstructor", "Data"}:
        yield _constructor(line, [one for one in fields if "final" in one.modifiers and not one.value])


def _builder(written: ir.Class, itself: ir.Node, fields: Sequence[Field]) -> list[ir.Node]:
    line, name = written.line, written.name + "Builder"
    builder = ir.Attribute(line, itself, name)
    setters = [_setter(field.name, field, itself, builder) for field in fields]
    return [ir.Class(line, name, [*setters, _maker(line, "build", itself)]), _maker(line, "builder", builder)]


def _method(
    line: int, name: str, fields: Sequence[Field], body: Sequence[ir.Node], kind: ir.Type | None
) -> ir.Function:
    return ir.Function(line, name, [one.parameter for one in fields], ir.Block(line, body), THIS, kind, is_public=False)


def _maker(line: int, name: str, made: ir.Node) -> ir.Function:
    return _method(line, name, (), (), ir.Type("", made))


def _getter(name: str, field: Field) -> ir.Function:
    line = field.line
    return _method(line, name, (), [ir.Jump(line, "return", field.of(ir.Name(line, THIS)))], field.type)


def _setter(name: str, field: Field, owner: ir.Node, result: ir.Node) -> ir.Function:
    return _method(field.line, name, [field], [field.stored_in(owner)], ir.Type("", result))


def _constructor(line: int, fields: Sequence[Field]) -> ir.Function:
    return _method(line, ir.CONSTRUCTOR, fields, [one.stored_in(ir.Name(line, THIS)) for one in fields], None)


def _implemented(method: ir.Function, owner: ir.Class) -> ir.Function:
    """A framework runs an interface's method as a query, or hands its request to the implementation."""
    if method.body:
        return method
    line = method.line
    if any(_ENDPOINT.fullmatch(simple_name(one)) for one in method.decorators):
        arguments = [ir.Name(line, one.name) for one in method.parameters]
        return replace(method, body=ir.Call(line, ir.Attribute(line, ir.Name(line, THIS), method.name), arguments))
    body = mybatis.method_body(method, owner)
    return replace(method, body=body, is_public=False) if body else method
