"""Lowers C#'s namespaces, types and members. A file belongs to the first namespace that it declares."""

from collections.abc import Sequence

from tree_sitter import Node as Syntax

from workers.flow import ir
from workers.flow.languages.csharp.expressions import FRAMEWORK, Expressions
from workers.flow.languages.syntax import end_line_of, line_of

_RECEIVER = "this"


class Declarations(Expressions):
    def __init__(self, source: bytes) -> None:
        super().__init__(source)
        self._namespace = ""
        self._usings: list[ir.Import] = []

    def module(self, root: Syntax, skipped: Sequence[int]) -> ir.Module:
        body = self.children(root)
        parts = self._namespace.split(".")
        enclosing = [ir.Import(1, ".".join(parts[:length]), parts[0]) for length in range(len(parts) - 1, 0, -1)]
        return ir.Module(
            self._namespace, body, [*enclosing, *self._usings, ir.Import(1, FRAMEWORK, FRAMEWORK)], skipped=skipped
        )

    def on_using_directive(self, node: Syntax) -> ir.Node:
        line, path = line_of(node), self.text(node.named_children[-1])
        if alias := self.name(node):
            return ir.Assign(line, ir.Name(line, alias), self.one(node.named_children[-1]), "constant")
        if path.partition(".")[0] in {FRAMEWORK, "Microsoft"}:
            # It says which framework the file is written for, and nothing about names.
            return ir.Import(line, path, ".".join(path.split(".")[:2]))
        self._usings.append(ir.Import(line, path, path.partition(".")[0]))
        return ir.Opaque(line)

    def on_namespace_declaration(self, node: Syntax) -> ir.Node:
        self._namespace = self._namespace or self.name(node)
        return ir.Block(line_of(node), self.all(node.named_children[1:]))

    on_file_scoped_namespace_declaration = on_namespace_declaration

    def _attributes(self, node: Syntax) -> list[ir.Node]:
        lists = (child for child in node.named_children if child.type == "attribute_list")
        attributes = (one for listed in lists for one in listed.named_children if one.type == "attribute")
        return [
            self.call(
                one,
                ir.Name(line_of(one), self.name(one).rpartition(".")[2] or "_"),
                one.named_children[-1] if one.named_child_count > 1 else None,
            )
            for one in attributes
        ]

    def _modifiers(self, node: Syntax) -> set[str]:
        return {self.text(child) for child in node.children if child.type in {"modifier", "this"}}

    def on_class_declaration(self, node: Syntax) -> ir.Node:
        line, parts = line_of(node), {child.type: child for child in node.named_children}
        listed = parts["base_list"].named_children if "base_list" in parts else []
        bases = [self.type_of(base.child_by_field_name("type") or base).name for base in listed]
        body = self.children(parts.get("declaration_list"))
        if parameters := self._parameters(parts.get("parameter_list")):
            # Those of a primary constructor are members too.
            fields = [
                ir.Assign(line, ir.Name(line, one.name), ir.Typed(line, None, one.type))
                for one in parameters
                if one.type
            ]
            stores = [
                ir.Assign(line, ir.Attribute(line, ir.Name(line, _RECEIVER), one.name), ir.Name(line, one.name))
                for one in parameters
            ]
            body += [
                *fields,
                ir.Function(line, ir.CONSTRUCTOR, parameters, ir.Block(line, stores), _RECEIVER, is_public=False),
            ]
        is_enumeration = node.type == "enum_declaration"
        return ir.Class(line, self.name(node), body, list(filter(None, bases)), self._attributes(node), is_enumeration)

    on_struct_declaration = on_record_declaration = on_interface_declaration = on_enum_declaration = (
        on_class_declaration
    )

    def on_property_declaration(self, node: Syntax) -> ir.Node:
        line, name, declared = line_of(node), self.name(node), node.child_by_field_name("type")
        value, accessors = node.child_by_field_name("value"), node.child_by_field_name("accessors")
        getters = (one for one in (accessors.named_children if accessors else ()) if self.name(one) == "get")
        is_computed = value is not None and value.type == "arrow_expression_clause"
        code = value if is_computed else next((one.child_by_field_name("body") for one in getters), None)
        # What an attribute such as `BindProperty` puts there is what a call of it gives.
        first = self.initial(None if is_computed else value, declared) or next(iter(self._attributes(node)), None)
        field = ir.Assign(line, ir.Name(line, name), ir.Typed(line, first, self.type_of(declared)))
        if not code:
            return field
        getter = ir.Function(
            line, name, (), self._body(code), _RECEIVER, self.type_of(declared), is_public=False, is_property=True
        )
        getter.end_line = end_line_of(node)
        return ir.Block(line, [getter, field])

    def _body(self, node: Syntax) -> ir.Node:
        return self.one(node) if node.type == "block" else ir.Jump(line_of(node), "return", self.one(node))

    def on_method_declaration(self, node: Syntax) -> ir.Node:
        listed, code = node.child_by_field_name("parameters"), node.child_by_field_name("body")
        parameters, body = self._parameters(listed), self._body(code) if code else None
        receiver = _RECEIVER if node.type in {"method_declaration", "constructor_declaration"} else ""
        first = next((one for one in listed.named_children if one.type == "parameter"), None) if listed else None
        if is_extension := bool(first and _RECEIVER in self._modifiers(first)):
            # It is called as a method of its first parameter.
            extended = parameters.pop(0)
            receiver, held = extended.name, ir.Name(extended.line, extended.name)
            if body and extended.type:
                body = ir.Block(body.line, [ir.Assign(held.line, held, ir.Typed(held.line, held, extended.type)), body])
        chained = next((child for child in node.named_children if child.type == "constructor_initializer"), None)
        if chained and body:
            owner = ir.Name(body.line, ir.SUPER if "base" in self.text(chained)[:8] else _RECEIVER)
            body = ir.Block(
                body.line,
                [self.call(chained, ir.Attribute(body.line, owner, ir.CONSTRUCTOR), chained.named_children[-1]), body],
            )
        name, result = node.child_by_field_name("name"), node.child_by_field_name("returns")
        return ir.Function(
            line_of(name or node),
            ir.CONSTRUCTOR if node.type == "constructor_declaration" else self.text(name),
            parameters,
            body,
            receiver,
            returns=self.type_of(result) if result else None,
            decorators=self._attributes(node),
            is_public="public" in self._modifiers(node),
            is_extension=is_extension,
        )

    on_constructor_declaration = on_local_function_statement = on_lambda_expression = on_method_declaration

    def _parameters(self, node: Syntax | None) -> list[ir.Parameter]:
        if node and node.type == "implicit_parameter":
            return [ir.Parameter(line_of(node), self.text(node))]
        parameters = []
        for one in (child for child in node.named_children if child.type == "parameter") if node else ():
            kind, default = (
                one.child_by_field_name("type"),
                one.children[-1] if any(part.type == "=" for part in one.children) else None,
            )
            parameters.append(
                ir.Parameter(
                    *(line_of(one), self.name(one).lstrip("@") or "_", self.type_of(kind) if kind else None),
                    default=self.one(default) if default else None,
                    decorators=self._attributes(one),
                )
            )
        if node and (rest := self.name(node)):
            parameters.append(ir.Parameter(line_of(node), rest, kind="rest"))
        return parameters
