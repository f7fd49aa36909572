"""Lowers PHP's namespaces, functions and classes, with the types and routes that their doc comments give."""

import re
from collections.abc import Sequence

from tree_sitter import Node as Syntax

from workers.flow import ir
from workers.flow.languages.php.expressions import EXTRACTED, Variables, method_name
from workers.flow.languages.php.names import OWN_FUNCTIONS
from workers.flow.languages.php.statements import Statements
from workers.flow.languages.syntax import line_of

_ANNOTATION = re.compile(r'@([A-Z][\w\\]*)\((?:\s*(?:path\s*=\s*)?"([^"]*)")?([^)]*)')
_METHODS = re.compile(r"methods\s*=\s*(\{[^}]*|\S*)")


class Declarations(Statements):
    def script(self, root: Syntax) -> list[ir.Node]:
        self.names.declared = {
            self.name(one) for one in root.children if one.type == "function_definition"
        } & OWN_FUNCTIONS
        return self._with_unset(self.children(root))

    def template(self, root: Syntax, name: str) -> list[ir.Node]:
        """A function whose one parameter holds the template's variables."""
        self.variables = Variables(has_extracted=True)
        return [ir.Function(1, name, [ir.Parameter(1, EXTRACTED)], ir.Block(1, self.script(root)), is_public=False)]

    def _with_unset(self, body: Sequence[ir.Node]) -> list[ir.Node]:
        """Without these assignments, a function would seem to read the variables of the script around it."""
        unset = {name: value for name, value in self.variables.unset.items() if name not in self.variables.outer}
        return [*(ir.Assign(value.line, ir.Name(value.line, name), value) for name, value in unset.items()), *body]

    def on_namespace_definition(self, node: Syntax) -> ir.Node:
        self.names.enter(self.name(node))
        return self.field(node, "body")

    def on_namespace_use_declaration(self, node: Syntax) -> ir.Node:
        group = node.child_by_field_name("body")
        prefix = self.text(self.parts(node)[0]) + "\\" if group else ""
        for clause in self.parts(group or node):
            if parts := self.parts(clause):
                is_function = "function" in (self.name(node, "type"), self.name(clause, "type"))
                self.names.use(prefix + self.text(parts[0]), self.name(clause, "alias"), is_function=is_function)
        return ir.Opaque(line_of(node))

    def on_const_element(self, node: Syntax) -> ir.Node:
        parts, line = self.parts(node), line_of(node)
        return ir.Assign(line, ir.Name(line, self.text(parts[0])), self.one(parts[-1]), "constant")

    def on_const_declaration(self, node: Syntax) -> ir.Node:
        return ir.Block(line_of(node), self.all(part for part in self.parts(node) if part.type == "const_element"))

    def on_function_definition(self, node: Syntax) -> ir.Node:
        outer, self.variables = self.variables, Variables(sees_outside=node.type == "arrow_function")
        if node.type == "arrow_function":
            self.variables.assigned, self.variables.has_extracted = set(outer.assigned), outer.has_extracted
        kinds = {part.type: part for part in node.named_children}
        for captured in self.parts(kinds.get("anonymous_function_use_clause")):
            name = self.text(captured).lstrip("&$ ")
            self.variables.assigned.add(name)
            self.variables.outer.update([name] if captured.type == "by_ref" else [])
        line, comment = line_of(node.child_by_field_name("name") or node), self._doc_comment(node)
        written = [one for one in self.parts(node.child_by_field_name("parameters")) if self.name(one)]
        parameters = [self._parameter(one, comment) for one in written]
        if body := self.maybe(node, "body"):
            body = ir.Jump(body.line, "return", body) if node.type == "arrow_function" else body
            body = ir.Block(line, self._with_unset([*map(self._promotion, _promoted(written)), body]))
        self.variables = outer
        return ir.Function(
            *(line, method_name(self.name(node)), parameters, body),
            receiver="this" if node.type == "method_declaration" else "",
            returns=self._type(node, "return_type", comment, r"@return\s+(\S+)"),
            decorators=self._decorators(node, comment),
            is_public=self.text(kinds.get("visibility_modifier")).lower() in {"", "public"},
        )

    on_method_declaration = on_anonymous_function = on_arrow_function = on_function_definition

    def _parameter(self, node: Syntax, comment: str) -> ir.Parameter:
        name = self.name(node).lstrip("&$ ")
        self.variables.assigned.add(name)
        if node.child_by_field_name("reference_modifier"):
            self.variables.references.add(name)
        return ir.Parameter(
            *(line_of(node), name, self._type(node, "type", comment, rf"@param\s+(\S+)\s+\${re.escape(name)}\b")),
            self.maybe(node, "default_value"),
            "rest" if node.type == "variadic_parameter" else "positional",
            self._decorators(node, ""),
        )

    def _promotion(self, parameter: Syntax) -> ir.Node:
        line, name = line_of(parameter), self.name(parameter).lstrip("&$ ")
        return ir.Assign(line, ir.Attribute(line, ir.Name(line, "this"), self.property_name(name)), ir.Name(line, name))

    def _type(self, node: Syntax, field: str, comment: str = "", tag: str = "$^") -> ir.Type | None:
        """Nothing enforces a doc comment, so it counts only where it names a class."""
        if written := self.name(node, field):
            return self.names.of_type(written.replace(" ", ""), line_of(node))
        if comment and (documented := re.search(tag, comment)):
            kind = self.names.of_type(documented[1], line_of(node))
            return kind if kind.name or kind.element else None
        return None

    def _doc_comment(self, node: Syntax) -> str:
        before = node.prev_sibling
        return self.text(before) if before and before.type == "comment" else ""

    def _decorators(self, node: Syntax, comment: str) -> list[ir.Node]:
        found, line = [], line_of(node)
        for group in self.parts(node.child_by_field_name("attributes")):
            for attribute in self.parts(group):
                kind = self.class_in(next(iter(self.parts(attribute)), None))
                found.append(call := self.call(kind, attribute.child_by_field_name("parameters"), line_of(attribute)))
                if type(call) is ir.Call:
                    # A route's name, such as `post_delete`, would be taken for its methods.
                    call.keywords = [keyword for keyword in call.keywords if keyword[0] != "name"]
        for name, first, rest in _ANNOTATION.findall(comment):
            methods = [("methods", ir.Constant(line, listed)) for listed in _METHODS.findall(rest)]
            found.append(ir.Call(line, self.names.of_class(name, line), [ir.Constant(line, first)], methods))
        return found

    def on_class_declaration(self, node: Syntax) -> ir.Node:
        line, members = line_of(node), self.parts(node.child_by_field_name("body"))
        name = self.name(node) or f"anonymous_{line}"
        clauses = [*self.parts(node), *members]
        bases = [
            self.class_in(base)
            for clause in clauses
            if clause.type in {"base_clause", "class_interface_clause", "use_declaration"}
            for base in self.parts(clause)
            if base.type != "use_list"
        ]
        outer = self.names.own_class, self.hidden_properties
        self.names.own_class = ir.Symbol(line, name) if self.name(node) else ir.Name(line, name)
        methods = [member for member in members if member.type == "method_declaration"]
        properties = self._properties(members, methods)
        self.hidden_properties = {self.name(one).lstrip("&$") for one, _ in properties} & set(map(self.name, methods))
        body = [
            *self.all(member for member in members if member.type in {"const_declaration", "enum_case"}),
            *(self._property(one, declaration) for one, declaration in properties),
            *self.all(methods),
        ]
        self.names.own_class, self.hidden_properties = outer
        decorators = self._decorators(node, self._doc_comment(node))
        return ir.Class(line, name, body, bases, decorators, is_enumeration=node.type == "enum_declaration")

    on_interface_declaration = on_trait_declaration = on_enum_declaration = on_class_declaration

    def on_anonymous_class(self, node: Syntax) -> ir.Node:
        arguments = next((part for part in self.parts(node) if part.type == "arguments"), None)
        line = line_of(node)
        return ir.Block(
            line, [self.on_class_declaration(node), self.call(ir.Name(line, f"anonymous_{line}"), arguments, line)]
        )

    def on_enum_case(self, node: Syntax) -> ir.Node:
        return ir.Opaque(line_of(node))

    def _properties(self, members: list[Syntax], methods: list[Syntax]) -> list[tuple[Syntax, Syntax]]:
        """Each with the declaration that has its type."""
        declared = [(one, member) for member in members for one in self.parts(member) if one.type == "property_element"]
        parameters = [one for method in methods for one in self.parts(method.child_by_field_name("parameters"))]
        return declared + [(one, one) for one in _promoted(parameters)]

    def _property(self, node: Syntax, declaration: Syntax) -> ir.Node:
        line, value = line_of(node), self.maybe(node, "default_value")
        if kind := self._type(declaration, "type", self._doc_comment(declaration), r"@var\s+(\S+)"):
            value = ir.Typed(line, value, kind)
        name = ir.Name(line, self.property_name(self.name(node).lstrip("&$ ")))
        hooks = [
            hook for part in self.parts(declaration) if part.type == "property_hook_list" for hook in self.parts(part)
        ]
        return ir.Block(line, [ir.Assign(line, name, value or ir.Opaque(line)), *map(self._hook, hooks)])

    def _hook(self, node: Syntax) -> ir.Node:
        line = line_of(node)
        return ir.Function(line, "", [ir.Parameter(line, "value")], self.maybe(node, "body"), receiver="this")


def _promoted(parameters: list[Syntax]) -> list[Syntax]:
    return [one for one in parameters if one.type == "property_promotion_parameter"]
