"""Lowers the expressions and statements of JavaScript, and passes over what TypeScript adds to them."""

import re
from collections.abc import Iterator

from tree_sitter import Node as Syntax

from workers.flow import ir
from workers.flow.languages.syntax import Lowering, end_line_of, falling_through, line_of, switch

MARKUP = "<markup>"
"""`<a href={url}>` is a call of `<markup>.a.href`."""
TYPEOF, INSTANCEOF, HAS = "<typeof>", "<instanceof>", "<has>"
"""Each is called with the value and what it is tested against."""
FUNCTIONS = frozenset({"function_expression", "arrow_function", "generator_function"})

_IGNORED = """comment html_comment hash_bang_line empty_statement type_alias_declaration ambient_declaration
    function_signature type_annotation type_arguments jsx_text jsx_closing_element"""
_OPERATORS = {"===": "==", "!==": "!=", "&&": "and", "||": "or"}
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "0": "\0", "\n": ""}
_CODE_POINT = re.compile(r"[xu]\{?([0-9a-fA-F]{2,5})\}?")
_WRAPPERS = frozenset(
    {"parenthesized_expression", "await_expression", "non_null_expression", "as_expression", "satisfies_expression"}
)
_PLAIN_TAGS = re.compile(r"String\.raw|(?:\w+\.)?(?:dedent|outdent|stripIndents?|oneLine|multiline)")
_BORROWED = re.compile(r"(?:(?:Object|Array|String|RegExp)\.prototype|\{\}|\[\])\.\w+|_*has(?:Own\w*|Prop)?")


def parts_of(node: Syntax | None) -> list[Syntax]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def bare(node: Syntax) -> Syntax:
    """Without the parentheses, casts and `await` around it. `(0, a.b)` is how compilers write `a.b`."""
    while parts := node.type in _WRAPPERS and parts_of(node):
        node = parts[0]
        if node.type == "sequence_expression" and len(pair := parts_of(node)) == 2 and pair[0].type == "number":
            node = pair[1]
    return node


def part(node: Syntax, field: str) -> Syntax:
    """Where a mistake has left it out, a leaf that means nothing."""
    return bare(node.child_by_field_name(field) or node.child(0) or node) if node.child_count else node


def call(line: int, name: str, *arguments: ir.Node) -> ir.Node:
    first, *members = name.split(".")
    callee: ir.Node = ir.Name(line, first)
    for member in members:
        callee = ir.Attribute(line, callee, member)
    return ir.Call(line, callee, arguments)


class Expressions(Lowering):
    ignored = frozenset(_IGNORED.split())
    transparent = frozenset({"expression_statement", "else_clause", "computed_property_name", "jsx_expression"})

    def one(self, node: Syntax) -> ir.Node:
        node = bare(node)
        # The grammar makes up an empty name where one is missing.
        return super().one(node) if node.end_byte > node.start_byte else ir.Opaque(line_of(node))

    def on_identifier(self, node: Syntax) -> ir.Node:
        return ir.Name(line_of(node), self.text(node))

    def on_shorthand_property_identifier(self, node: Syntax) -> ir.Node:
        return self.on_identifier(node)

    on_shorthand_property_identifier_pattern = on_this = on_type_identifier = on_identifier

    def on_super(self, node: Syntax) -> ir.Node:
        return ir.Name(line_of(node), ir.SUPER)

    def on_null(self, node: Syntax) -> ir.Node:
        return ir.Constant(line_of(node), None)

    on_undefined = on_null

    def on_true(self, node: Syntax) -> ir.Node:
        return ir.Constant(line_of(node), node.type == "true")

    on_false = on_true

    def on_number(self, node: Syntax) -> ir.Node:
        text = self.text(node)
        return ir.Constant(line_of(node), int(text) if text.isdecimal() and len(text) < 20 else 1.5)

    def on_property_identifier(self, node: Syntax) -> ir.Node:
        return ir.Constant(line_of(node), self.text(node))

    on_private_property_identifier = on_property_identifier

    def on_string(self, node: Syntax) -> ir.Node:
        return ir.Constant(line_of(node), self.string(node))

    def string(self, node: Syntax | None) -> str:
        """What a string says, or how a name is spelled."""
        is_string = node is not None and node.type in {"string", "template_string"}
        return "".join(map(self._fragment, parts_of(node))) if is_string else self.text(node)

    def _fragment(self, node: Syntax) -> str:
        text = self.text(node)
        if node.type != "escape_sequence":
            return text
        point = _CODE_POINT.fullmatch(text, 1)
        return chr(int(point[1], 16)) if point else _ESCAPES.get(text[1:], text[1:])

    def on_template_string(self, node: Syntax) -> ir.Node:
        parts = [
            self._last(piece)
            if piece.type == "template_substitution"
            else ir.Constant(line_of(piece), self._fragment(piece))
            for piece in parts_of(node)
        ]
        return ir.Text(line_of(node), parts)

    def _last(self, node: Syntax) -> ir.Node:
        return self.one(parts[-1]) if (parts := parts_of(node)) else ir.Opaque(line_of(node))

    on_type_assertion = _last

    def on_regex(self, node: Syntax) -> ir.Node:
        line = line_of(node)
        return call(line, "RegExp", *(ir.Constant(line, self.name(node, field)) for field in ("pattern", "flags")))

    def on_array(self, node: Syntax) -> ir.Node:
        items: list[ir.Node] = []
        for before, child in zip(node.children, node.children[1:], strict=False):
            if child.type == "," and before.type in {"[", ","}:
                items.append(ir.Opaque(line_of(child)))
            elif child.is_named and child.type != "comment":
                items.append(self.one(child))
        return ir.Sequence(line_of(node), items)

    on_array_pattern = on_array

    def on_spread_element(self, node: Syntax) -> ir.Node:
        return ir.Unary(line_of(node), "...", self._last(node))

    on_rest_pattern = on_spread_element

    def on_assignment_pattern(self, node: Syntax) -> ir.Node:
        return ir.Assign(line_of(node), self.field(node, "left"), self.field(node, "right"))

    on_object_assignment_pattern = on_assignment_pattern

    def on_object(self, node: Syntax) -> ir.Node:
        return ir.Mapping(line_of(node), [self._entry(entry) for entry in parts_of(node)])

    on_object_pattern = on_object

    def _entry(self, node: Syntax) -> tuple[ir.Node | None, ir.Node]:
        if node.type in {"pair", "pair_pattern"}:
            return self.field(node, "key"), self.field(node, "value")
        if node.type in {"spread_element", "rest_pattern"}:
            return None, self._last(node)
        key = node.child_by_field_name("name") or node.child_by_field_name("left") or node
        return ir.Constant(line_of(node), self.string(key)), self.one(node)

    def on_member_expression(self, node: Syntax) -> ir.Node:
        owner, name = self.field(node, "object"), self.name(node, "property")
        line = line_of(node)
        # What is put on a prototype is found on the instances.
        return ir.Call(line, owner) if name == "prototype" else ir.Attribute(line, owner, name.replace("#", "_"))

    def on_subscript_expression(self, node: Syntax) -> ir.Node:
        owner, key = self.field(node, "object"), self.field(node, "index")
        if type(key) is ir.Constant and isinstance(key.value, str) and key.value.isidentifier():
            return ir.Attribute(line_of(node), owner, key.value)
        return ir.Index(line_of(node), owner, key)

    def on_call_expression(self, node: Syntax) -> ir.Node:
        callee, given = part(node, "function"), node.child_by_field_name("arguments")
        line, end_line = line_of(node), end_line_of(node)
        if given and given.type == "template_string":
            return self._tagged(callee, given)
        arguments = self.children(given)
        if callee.type == "super":
            return ir.Call(line, ir.Attribute(line, self.one(callee), ir.CONSTRUCTOR), arguments, (), end_line)
        method = self.name(callee, "property") if callee.type == "member_expression" else ""
        if method in {"call", "apply", "bind"} and arguments and type(arguments[0]) not in {ir.Text, ir.Mapping}:
            return self._indirect(line, part(callee, "object"), method, arguments)
        return ir.Call(line, self.one(callee), arguments, (), end_line)

    def _indirect(self, line: int, function: Syntax, how: str, arguments: list[ir.Node]) -> ir.Node:
        receiver, *rest = arguments
        if how == "bind" and not rest:
            return self.one(function)
        if how == "apply" and rest:
            rest = list(rest[0].items) if type(rest[0]) is ir.Sequence else [ir.Unary(line, "...", rest[0])]
        if _BORROWED.fullmatch(self.source[function.start_byte : function.end_byte][:60].decode(errors="replace")):
            return ir.Call(
                line, ir.Attribute(line, receiver, self.name(function, "property") or "hasOwnProperty"), rest
            )
        return ir.Call(line, self.one(function), rest)

    def _tagged(self, tag: Syntax, template: Syntax) -> ir.Node:
        """A tag is given the fixed text, and each value apart from it."""
        if _PLAIN_TAGS.fullmatch(self.text(tag)):
            return self.one(template)
        pieces = parts_of(template)
        fixed = "".join("?" if piece.type == "template_substitution" else self.text(piece) for piece in pieces)
        values = [self._last(piece) for piece in pieces if piece.type == "template_substitution"]
        line = line_of(template)
        return ir.Call(line, self.one(tag), [ir.Constant(line, fixed), *values], (), end_line_of(template))

    def on_new_expression(self, node: Syntax) -> ir.Node:
        arguments = self.children(node.child_by_field_name("arguments"))
        return ir.Call(line_of(node), self.field(node, "constructor"), arguments, (), end_line_of(node))

    def on_assignment_expression(self, node: Syntax) -> ir.Node:
        return ir.Assign(line_of(node), self.field(node, "left"), self.field(node, "right"), "update")

    def on_augmented_assignment_expression(self, node: Syntax) -> ir.Node:
        line, operator = line_of(node), self.name(node, "operator")[:-1]
        value = ir.Binary(line, _OPERATORS.get(operator, operator), self.field(node, "left"), self.field(node, "right"))
        return ir.Assign(line, self.field(node, "left"), value, "update")

    def on_update_expression(self, node: Syntax) -> ir.Node:
        line, counter = line_of(node), self.field(node, "argument")
        return ir.Assign(line, counter, _number(counter), "update") if type(counter) is ir.Name else _number(counter)

    def on_unary_expression(self, node: Syntax) -> ir.Node:
        line, operator, operand = line_of(node), self.name(node, "operator"), self.field(node, "argument")
        if operator == "!":
            return ir.Unary(line, "not", operand)
        if operator == "void":
            return ir.Constant(line, None) if type(operand) is ir.Constant else operand
        if operator == "~" and type(operand) is ir.Call:
            return ir.Binary(line, "!=", operand, ir.Constant(line, -1))
        return ir.Unary(line, "-", operand) if operator == "-" and type(operand) is ir.Constant else _number(operand)

    def on_binary_expression(self, node: Syntax) -> ir.Node:
        """A text may be joined from thousands of parts, so the left side is not followed by recursion."""
        chain = [node]
        while (left := part(chain[-1], "left")).type == "binary_expression":
            chain.append(left)
        value = self._type_test(chain[-1]) or self._binary(chain[-1], self.one(left))
        for outer in reversed(chain[:-1]):
            value = self._binary(outer, value)
        return value

    def _binary(self, node: Syntax, left: ir.Node) -> ir.Node:
        line, operator, right = line_of(node), self.name(node, "operator"), self.field(node, "right")
        if operator in {"in", "instanceof"}:
            return call(line, HAS if operator == "in" else INSTANCEOF, left, right)
        return ir.Binary(line, _OPERATORS.get(operator, operator), left, right)

    def _type_test(self, node: Syntax) -> ir.Node | None:
        sides, operator = (part(node, "left"), part(node, "right")), self.name(node, "operator")
        for tested, kind in (sides, sides[::-1]) if operator in {"==", "===", "!=", "!=="} else ():
            if tested.type == "unary_expression" and self.name(tested, "operator") == "typeof":
                test = call(line_of(node), TYPEOF, self.field(tested, "argument"), self.one(kind))
                return ir.Unary(test.line, "not", test) if operator[0] == "!" else test
        return None

    def on_ternary_expression(self, node: Syntax) -> ir.Node:
        arm = (self.field(node, "condition"), self.field(node, "consequence"))
        return ir.If(line_of(node), [arm], self.field(node, "alternative"))

    def on_sequence_expression(self, node: Syntax) -> ir.Node:
        return self.block(node)

    def on_yield_expression(self, node: Syntax) -> ir.Node:
        return ir.Jump(line_of(node), "yield", self._last(node))

    def on_jsx_element(self, node: Syntax) -> ir.Node:
        """Its value holds no data, since whatever it shows is escaped."""
        line = line_of(node)
        opening = node.child_by_field_name("open_tag") or node
        children = self.all(parts_of(node)[1:]) if opening != node else []
        tag, attributes = self.name(opening), list(self._attributes(opening))
        if tag[:1].isupper():
            entries = [((name and ir.Constant(line, name)) or None, value) for name, value in attributes]
            entries.append((ir.Constant(line, "children"), ir.Sequence(line, children)))
            return ir.Block(line, [call(line, tag, ir.Mapping(line, entries)), ir.Opaque(line)])
        given = [
            value if type(value) in {ir.Constant, ir.Function} else call(value.line, f"{MARKUP}.{tag}.{name}", value)
            for name, value in attributes
        ]
        return ir.Block(line, [*given, *children, ir.Opaque(line)])

    on_jsx_self_closing_element = on_jsx_element

    def _attributes(self, opening: Syntax) -> Iterator[tuple[str, ir.Node]]:
        for attribute in opening.children_by_field_name("attribute"):
            if attribute.type != "jsx_attribute":
                yield "", self.one(attribute)
            elif len(parts := parts_of(attribute)) == 2:
                yield self.text(parts[0]), self.one(parts[1])

    def on_if_statement(self, node: Syntax) -> ir.Node:
        arms = []
        rest: Syntax | None = node
        while rest and rest.type == "if_statement":
            arms.append((self.field(rest, "condition"), self._body(rest, "consequence")))
            rest = next(iter(parts_of(rest.child_by_field_name("alternative"))), None)
        return ir.If(line_of(node), arms, rest and ir.Block(line_of(rest), [self.one(rest)]))

    def _body(self, node: Syntax, field: str = "body") -> ir.Node:
        return ir.Block(line_of(node), [self.field(node, field)])

    def on_switch_statement(self, node: Syntax) -> ir.Node:
        cases = [
            ([value] if (value := self.maybe(case, "value")) else None, self.all(case.children_by_field_name("body")))
            for case in parts_of(node.child_by_field_name("body"))
        ]
        return switch(line_of(node), self.field(node, "value"), falling_through(cases))

    def on_for_statement(self, node: Syntax) -> ir.Node:
        line, test = line_of(node), node.child_by_field_name("condition")
        body = ir.Block(line, [self.field(node, "body"), self.field(node, "increment")])
        loop = ir.Loop(line, body, test=self.one(test) if test and test.type != "empty_statement" else None)
        # A counter is moved on once beforehand, so that the one round which is walked stands for all.
        step = self.field(node, "increment")
        return ir.Block(line, [self.field(node, "initializer"), step, loop])

    def on_for_in_statement(self, node: Syntax) -> ir.Node:
        line, over = line_of(node), self.field(node, "right")
        if self.name(node, "operator") == "in":
            over = call(line, "Object.keys", over)
        return ir.Loop(line, self._body(node), self.field(node, "left"), over)

    def on_while_statement(self, node: Syntax) -> ir.Node:
        return ir.Loop(line_of(node), self._body(node), test=self.field(node, "condition"))

    def on_do_statement(self, node: Syntax) -> ir.Node:
        return ir.Loop(
            line_of(node), ir.Block(line_of(node), [self.field(node, "body"), self.field(node, "condition")])
        )

    def on_labeled_statement(self, node: Syntax) -> ir.Node:
        return self._body(node)

    def on_try_statement(self, node: Syntax) -> ir.Node:
        catch, final = node.child_by_field_name("handler"), node.child_by_field_name("finalizer")
        name = self.name(catch, "parameter") if catch else ""
        handlers = [ir.Handler(self.field(catch, "body"), name if name.isidentifier() else "")] if catch else []
        return ir.Try(line_of(node), self.field(node, "body"), handlers, final=final and self.field(final, "body"))

    def on_return_statement(self, node: Syntax) -> ir.Node:
        return ir.Jump(line_of(node), "return", self._last(node) if parts_of(node) else None)

    def on_throw_statement(self, node: Syntax) -> ir.Node:
        return ir.Jump(line_of(node), "raise", self._last(node))

    def on_break_statement(self, node: Syntax) -> ir.Node:
        return ir.Jump(line_of(node), "break")

    def on_continue_statement(self, node: Syntax) -> ir.Node:
        return ir.Jump(line_of(node), "continue")


def _number(operand: ir.Node) -> ir.Node:
    return ir.Binary(operand.line, "|", operand, ir.Constant(operand.line, 0))
