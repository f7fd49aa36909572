"""Lowers Java's expressions."""

import re
import textwrap

from tree_sitter import Node as Syntax

from workers.flow import ir
from workers.flow.languages.java import mybatis
from workers.flow.languages.java.names import FUNCTIONAL, Names
from workers.flow.languages.syntax import end_line_of, line_of

_OPERATORS = {"&&": "and", "||": "or"}
_ESCAPE = re.compile(r"\\(?:u+([0-9a-fA-F]{4})|([0-3]?[0-7]{1,2})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "s": " ", "\n": ""}
_ACCESSOR = re.compile(r"(?:get|is|to)[A-Z]")
_CLASS_NAME = re.compile(r"\b(?!\w*Utils?$)[A-Z]\w*[a-z]\w*$")
_APPLIES = frozenset({"apply", "accept", "test", "get"})
_ELEMENT = "<element>"


class Expressions(Names):
    def on_identifier(self, node: Syntax) -> ir.Node:
        return self.variable(line_of(node), self.text(node))

    def on_this(self, node: Syntax) -> ir.Node:
        return self.this(line_of(node))

    def on_super(self, node: Syntax) -> ir.Node:
        return ir.Name(line_of(node), ir.SUPER)

    def on_true(self, node: Syntax) -> ir.Node:
        return ir.Constant(line_of(node), {"true": True, "false": False}.get(node.type))

    on_false = on_null_literal = on_true

    def on_decimal_integer_literal(self, node: Syntax) -> ir.Node:
        digits = self.text(node).replace("_", "").rstrip("lL")[:70]
        try:
            return ir.Constant(line_of(node), int(digits, 8 if digits[0] == "0" and digits.isdigit() else 0))
        except ValueError:
            return ir.Opaque(line_of(node))

    on_hex_integer_literal = on_octal_integer_literal = on_binary_integer_literal = on_decimal_integer_literal

    def on_string_literal(self, node: Syntax) -> ir.Node:
        written = self.text(node)
        text = textwrap.dedent(written[3:-3].partition("\n")[2]) if written.startswith('"""') else written[1:-1]
        return ir.Constant(line_of(node), _ESCAPE.sub(_unescaped, text) if "\\" in text else text)

    on_character_literal = on_string_literal

    def on_class_literal(self, node: Syntax) -> ir.Node:
        return ir.Attribute(line_of(node), self.class_of(node.named_children[0]), "class")

    def on_type_identifier(self, node: Syntax) -> ir.Node:
        return self.class_of(node)

    on_scoped_type_identifier = on_generic_type = on_scoped_identifier = on_type_identifier

    def on_field_access(self, node: Syntax) -> ir.Node:
        line, name = line_of(node), self.name(node, "field")
        if name == "this":
            return ir.Typed(line, None, ir.Type("", self.field(node, "object")))
        return (name[:1].isupper() and self.qualified_class(node)) or ir.Attribute(
            line, self.field(node, "object"), name
        )

    def on_array_access(self, node: Syntax) -> ir.Node:
        return ir.Index(line_of(node), self.field(node, "array"), self.field(node, "index"))

    def on_array_initializer(self, node: Syntax) -> ir.Node:
        return ir.Sequence(line_of(node), self.children(node))

    on_element_value_array_initializer = on_array_initializer

    def on_array_creation_expression(self, node: Syntax) -> ir.Node:
        if values := self.maybe(node, "value"):
            return values
        # Its elements are still to come, so it must not pass for a constant.
        return ir.Block(line_of(node), [*self.all(node.children_by_field_name("dimensions")), ir.Opaque(line_of(node))])

    def on_cast_expression(self, node: Syntax) -> ir.Node:
        return typed(self.field(node, "value"), self.type_of(node.child_by_field_name("type")))

    def on_instanceof_expression(self, node: Syntax) -> ir.Node:
        line, value = line_of(node), self.field(node, "left")
        if name := self.name(node):
            kind = self.type_of(node.child_by_field_name("right"))
            value = ir.Assign(line, self.declare(line, name, kind), typed(value, kind))
        elif pattern := node.child_by_field_name("pattern"):
            value = ir.Block(line, [value, *self.bindings(pattern, value)])
        return ir.Block(line, [value, ir.Opaque(line)])

    def bindings(self, pattern: Syntax, value: ir.Node) -> list[ir.Node]:
        """Each variable of a pattern is given the whole of what was matched."""
        line, parts = line_of(pattern), pattern.named_children
        if pattern.type in {"type_pattern", "record_pattern_component"} and len(parts) > 1:
            kind = self.type_of(parts[0])
            return [ir.Assign(line, self.declare(line, self.text(parts[-1]), kind), typed(value, kind))]
        return [binding for part in parts for binding in self.bindings(part, value)]

    def on_ternary_expression(self, node: Syntax) -> ir.Node:
        arm = (self.field(node, "condition"), self.field(node, "consequence"))
        return ir.If(line_of(node), [arm], self.field(node, "alternative"))

    def on_unary_expression(self, node: Syntax) -> ir.Node:
        return ir.Unary(
            line_of(node), "not" if self.name(node, "operator") == "!" else "-", self.field(node, "operand")
        )

    def on_binary_expression(self, node: Syntax) -> ir.Node:
        operator, left, right = self.name(node, "operator"), self.field(node, "left"), self.field(node, "right")
        match operator, left, right:
            case "/", ir.Constant(value=int(dividend)), ir.Constant(value=int(divisor)) if divisor:
                return ir.Constant(left.line, dividend // divisor)
        return ir.Binary(line_of(node), _OPERATORS.get(operator, operator), left, right)

    def on_update_expression(self, node: Syntax) -> ir.Node:
        line = line_of(node)
        return ir.Assign(line, self.children(node)[0], ir.Opaque(line), "update")

    def on_assignment_expression(self, node: Syntax) -> ir.Node:
        line, target, value = line_of(node), self.field(node, "left"), self.field(node, "right")
        if operator := self.name(node, "operator")[:-1]:
            value = ir.Binary(line, operator, target, value)
        return ir.Assign(line, target, typed(value, self.declared_type(target)), "update")

    def arguments(self, node: Syntax) -> list[ir.Node]:
        return self.children(node.child_by_field_name("arguments"))

    def on_method_invocation(self, node: Syntax) -> ir.Node:
        line, name = line_of(node), self.name(node)
        receiver, arguments = self.maybe(node, "object"), self.arguments(node)
        if receiver is None:
            return ir.Call(line, self.method(line, name), arguments, (), end_line_of(node))
        if name == "equals" and len(arguments) in {1, 2}:
            # With two, it is `Objects.equals` or one of its like.
            return ir.Binary(line, "==", *[receiver, *arguments][-2:])
        is_applied = name in _APPLIES and (kind := self.declared_type(receiver)) and FUNCTIONAL.match(kind.text)
        callee = receiver if is_applied else ir.Attribute(line, receiver, name)
        return ir.Call(line, *mybatis.by_id(callee, arguments), (), end_line_of(node))

    def on_method_reference(self, node: Syntax) -> ir.Node:
        """The lambda that it abbreviates. Only the name can tell an accessor of a class from a static method."""
        line, written, name = line_of(node), node.named_children[0], self.text(node.children[-1])
        owner, element = self.one(written), ir.Name(line, _ELEMENT)
        if _ACCESSOR.match(name) and _CLASS_NAME.search(self.text(written)):
            receiver = ir.Typed(line, element, ir.Type(self.text(written), owner))
            return _lambda_of(ir.Call(line, ir.Attribute(line, receiver, name)))
        return _lambda_of(ir.Call(line, owner if name == "new" else ir.Attribute(line, owner, name), [element]))


def typed(value: ir.Node, kind: ir.Type | None) -> ir.Node:
    return ir.Typed(value.line, value, kind) if kind and type(value) is not ir.Function else value


def _lambda_of(call: ir.Call) -> ir.Function:
    return ir.Function(call.line, "", [ir.Parameter(call.line, _ELEMENT)], ir.Jump(call.line, "return", call))


def _unescaped(match: re.Match[str]) -> str:
    if match[3]:
        return _ESCAPED.get(match[3], match[3])
    code = int(match[1], 16) if match[1] else int(match[2], 8)
    # Half of a surrogate pair cannot be encoded.
    return "\N{REPLACEMENT CHARACTER}" if 0xD800 <= code <= 0xDFFF else chr(code)
