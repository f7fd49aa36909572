"""Lowers a compilation unit: its imports, classes, fields, methods and lambdas."""

from collections.abc import Sequence

from tree_sitter import Node as Syntax

from workers.flow import ir
from workers.flow.languages.java import generated
from workers.flow.languages.java.generated import Field
from workers.flow.languages.java.names import THIS, Enclosing, imported
from workers.flow.languages.java.statements import Statements
from workers.flow.languages.syntax import end_line_of, line_of

_CLASSES = frozenset(f"{kind}_declaration" for kind in ("class", "interface", "enum", "record", "annotation_type"))
_FIELDS = frozenset({"field_declaration", "constant_declaration"})
_BASES = frozenset({"superclass", "super_interfaces", "extends_interfaces"})
# What `import module java.base` gives, and a file outside any package may have without asking.
_BASE_MODULE = (
    "java.io",
    "java.net",
    "java.nio.file",
    "java.security",
    "java.util",
    "java.util.regex",
    "java.util.zip",
)


class Declarations(Statements):
    def module(self, root: Syntax, skipped: Sequence[int]) -> ir.Module:
        package, stars, declarations = "", ["java.lang"], []
        for child in root.named_children:
            names = [self.text(part) for part in child.named_children if part.type.endswith("identifier")]
            if child.type == "package_declaration" and names:
                package = names[0]
            elif child.type == "import_declaration" and names:
                if any(part.type == "asterisk" for part in child.named_children):
                    stars.append(names[0])
                else:
                    self.imports[names[0].rpartition(".")[2]] = names[0]
            elif child.type != "module_declaration":
                declarations.append(child)
        if not package or b"import module " in self.source:
            stars += _BASE_MODULE
        return ir.Module(package, self.all(declarations), [imported(1, star) for star in stars], skipped=skipped)

    def _modifiers(self, node: Syntax) -> tuple[set[str], list[ir.Node]]:
        """The keywords, and the annotations."""
        parts = [part for child in node.children if child.type == "modifiers" for part in child.children]
        return {part.type for part in parts}, [self.one(part) for part in parts if part.type.endswith("annotation")]

    def on_annotation(self, node: Syntax) -> ir.Node:
        arguments, keywords = [], []
        given = node.child_by_field_name("arguments")
        for part in given.named_children if given else ():
            if part.type == "element_value_pair":
                keywords.append((self.name(part, "key"), self.field(part, "value")))
            else:
                arguments += self.all([part])
        return ir.Call(line_of(node), self.class_of(node.child_by_field_name("name")), arguments, keywords)

    def on_marker_annotation(self, node: Syntax) -> ir.Node:
        return self.class_of(node.child_by_field_name("name"))

    def on_class_declaration(self, node: Syntax) -> ir.Node:
        listed = [part for child in node.named_children if child.type in _BASES for part in child.named_children]
        bases = [base for part in listed for base in (part.named_children if part.type == "type_list" else [part])]
        return self._class(node, self.name(node), self.all(bases), node.child_by_field_name("body"))

    on_interface_declaration = on_enum_declaration = on_record_declaration = on_class_declaration
    on_annotation_type_declaration = on_class_declaration

    def _class(self, node: Syntax, name: str, bases: Sequence[ir.Node], body: Syntax | None) -> ir.Class:
        line, decorators = line_of(node), self._modifiers(node)[1]
        members = [
            member
            for child in (body.named_children if body else ())
            for member in (child.named_children if child.type == "enum_body_declarations" else [child])
        ]
        owner = self._enclosing(line, name, members)
        with self.inside(owner):
            with self.scope():
                components = [Field(one.line, one.name, one.type) for one in self._parameters(node)]
            owner.fields.update(one.name for one in components)
            owner.methods.update(one.name for one in components)
            fields, rest = list(components), [one.declaration for one in components]
            functions: list[ir.Node] = []
            for member in members:
                if member.type in _FIELDS:
                    declared = self._fields(member)
                    fields += declared
                    rest += [one.declaration for one in declared]
                elif member.type not in self.ignored:
                    lowered = self.one(member)
                    (functions if type(lowered) is ir.Function else rest).append(lowered)
        written = ir.Class(line, name, functions, bases, decorators, node.type == "enum_declaration")
        # A field and a method may share a name. Only the field is looked up by it, so that comes last.
        written.body = [*generated.members(written, owner.itself, fields, components), *rest]
        return written

    def _enclosing(self, line: int, name: str, members: Sequence[Syntax]) -> Enclosing:
        is_member = self.enclosing and not self.enclosing[-1].is_in_method
        owner = Enclosing(ir.Attribute(line, self.enclosing[-1].itself, name) if is_member else ir.Name(line, name))
        for member in members:
            if member.type in _FIELDS:
                owner.fields.update(map(self.name, member.children_by_field_name("declarator")))
            elif member.type == "enum_constant":
                owner.fields.add(self.name(member))
            elif member.type == "method_declaration":
                owner.methods.add(self.name(member))
            elif member.type in _CLASSES:
                owner.classes.add(self.name(member))
        return owner

    def _fields(self, node: Syntax) -> list[Field]:
        keywords, decorators = self._modifiers(node)
        if node.type == "constant_declaration":
            keywords |= {"static", "final"}
        fields = []
        for declarator in node.children_by_field_name("declarator"):
            line, kind, value = self.declarator(node, declarator)
            initial = value if declarator.child_by_field_name("value") else None
            fields.append(Field(line, self.name(declarator), kind, initial, frozenset(keywords), decorators))
        return fields

    def on_enum_constant(self, node: Syntax) -> ir.Node:
        line = line_of(node)
        if not self.enclosing:
            # The grammar could not place its enumeration.
            return self.block(node)
        made = self._instance(node, self.enclosing[-1].itself, node.child_by_field_name("body"))
        return ir.Assign(line, ir.Name(line, self.name(node)), made, "constant")

    def on_object_creation_expression(self, node: Syntax) -> ir.Node:
        body = next((child for child in node.named_children if child.type == "class_body"), None)
        return self._instance(node, self.class_of(node.child_by_field_name("type")), body)

    def _instance(self, node: Syntax, kind: ir.Node, body: Syntax | None) -> ir.Node:
        line, arguments = line_of(node), self.arguments(node)
        if body is None:
            return ir.Call(line, kind, arguments, (), end_line_of(node))
        name = f"Anonymous{node.start_byte}"
        return ir.Block(line, [self._class(node, name, [kind], body), ir.Call(line, ir.Name(line, name), arguments)])

    def on_method_declaration(self, node: Syntax) -> ir.Node:
        keywords, decorators = self._modifiers(node)
        owner = self.enclosing[-1] if self.enclosing else Enclosing(ir.Opaque(1))
        named = node.child_by_field_name("name") or node
        with self.scope():
            owner.is_in_method = True
            parameters, body = self._parameters(node), self.maybe(node, "body")
            owner.is_in_method = False
        name = self.name(node) if node.type == "method_declaration" else ir.CONSTRUCTOR
        returns = self.type_of(node.child_by_field_name("type"))
        is_public = not keywords.isdisjoint({"public", "protected", "default"})
        return ir.Function(line_of(named), name, parameters, body, THIS, returns, decorators, is_public)

    on_constructor_declaration = on_compact_constructor_declaration = on_method_declaration

    def on_explicit_constructor_invocation(self, node: Syntax) -> ir.Node:
        line, is_own = line_of(node), self.name(node, "constructor") == THIS and self.enclosing
        callee = self.enclosing[-1].itself if is_own else ir.Attribute(line, ir.Name(line, ir.SUPER), ir.CONSTRUCTOR)
        return ir.Call(line, callee, self.arguments(node), (), end_line_of(node))

    def on_lambda_expression(self, node: Syntax) -> ir.Node:
        with self.scope():
            parameters, body = self._parameters(node), self.field(node, "body")
        is_statements = (written := node.child_by_field_name("body")) and written.type == "block"
        return ir.Function(line_of(node), "", parameters, body if is_statements else ir.Jump(body.line, "return", body))

    def _parameters(self, node: Syntax) -> list[ir.Parameter]:
        listed = node.child_by_field_name("parameters")
        written = [] if listed is None else [listed] if listed.type == "identifier" else listed.named_children
        parameters = [parameter for one in written if (parameter := self._parameter(one))]
        for parameter in parameters:
            self.declare(parameter.line, parameter.name, parameter.type)
        return parameters

    def _parameter(self, node: Syntax) -> ir.Parameter | None:
        line, decorators = line_of(node), self._modifiers(node)[1]
        if node.type == "identifier":
            return ir.Parameter(line, self.text(node))
        if node.type == "formal_parameter":
            kind = self.type_of(node.child_by_field_name("type"), self.name(node, "dimensions"))
            return ir.Parameter(line, self.name(node), kind, decorators=decorators)
        if node.type == "spread_parameter":
            parts = [part for part in node.named_children if part.type != "modifiers"]
            return ir.Parameter(line, self.name(parts[-1]), self.type_of(parts[0], "[]"), None, "rest", decorators)
        return None
