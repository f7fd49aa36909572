"""Lowers Rust's expressions, patterns and macros. `Some` and `Ok` are what they hold, and to give `Err` is to raise."""

import abc
import re
from collections.abc import Sequence

import tree_sitter
import tree_sitter_rust
from tree_sitter import Node as Syntax

from workers.flow import ir
from workers.flow.languages.syntax import Lowering, end_line_of, line_of, returning

GRAMMAR = tree_sitter.Language(tree_sitter_rust.language())

_WRAPPERS = frozenset({"Some", "Ok", "Box.new", "Arc.new", "Rc.new", "Cow.Owned", "Cow.Borrowed", "String.from"})
# These change how a value is held, and not what it is.
_CONVERSIONS = """as_bytes as_deref as_mut as_path as_ref as_slice as_str borrow clone cloned collect context copied
    expect into into_inner into_iter into_owned iter iter_mut map_err ok ok_or ok_or_else to_owned to_path_buf
    to_str to_string to_string_lossy to_vec unwrap unwrap_or_default with_context is_some is_ok"""
_SAME = frozenset(_CONVERSIONS.split())
_FAILURES = frozenset({"bail", "panic", "unreachable", "unimplemented", "todo"})
_FIELD = re.compile(r"\{\{|\}\}|\{(\w*)(:[^{}]*)?\}")
_ESCAPE = re.compile(r"\\(?:\n\s*|(.))")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "0": "\0"}
_LONGEST_MACRO = 20_000
_SUBJECT = "<subject>"


class Expressions(Lowering, abc.ABC):
    transparent = Lowering.transparent | {
        "try_expression",
        "await_expression",
        "unsafe_block",
        "async_block",
        "else_clause",
    }
    ignored = Lowering.ignored | {"attribute_item", "inner_attribute_item", "label", "mutable_specifier", "lifetime"}

    @abc.abstractmethod
    def path(self, node: Syntax) -> ir.Node: ...

    @abc.abstractmethod
    def type_of(self, node: Syntax | None) -> ir.Type: ...

    def on_identifier(self, node: Syntax) -> ir.Node:
        name = self.text(node) or "_"
        return ir.Constant(line_of(node), None) if name == "None" else ir.Name(line_of(node), name)

    on_self = on_shorthand_field_identifier = on_identifier

    def on_scoped_identifier(self, node: Syntax) -> ir.Node:
        return self.path(node)

    def on_generic_function(self, node: Syntax) -> ir.Node:
        return self.field(node, "function")

    def on_string_literal(self, node: Syntax) -> ir.Node:
        text = self.text(node).lstrip("bc")
        if text.startswith("r"):
            return ir.Constant(line_of(node), text[1:].strip("#")[1:-1])
        return ir.Constant(line_of(node), _ESCAPE.sub(lambda one: _ESCAPED.get(one[1], one[1] or ""), text[1:-1]))

    on_raw_string_literal = on_char_literal = on_string_literal

    def on_integer_literal(self, node: Syntax) -> ir.Node:
        text = self.text(node).replace("_", "")
        return ir.Constant(line_of(node), int(text) if text.isdigit() and len(text) < 20 else 1.0)

    on_float_literal = on_integer_literal

    def on_boolean_literal(self, node: Syntax) -> ir.Node:
        return ir.Constant(line_of(node), self.text(node) == "true")

    def on_field_expression(self, node: Syntax) -> ir.Node:
        owner, name = self.field(node, "value"), self.name(node, "field")
        if name == "0":
            # It is mostly all that a wrapper holds.
            return ir.Opaque(owner.line, [owner])
        if name.isdigit():
            return ir.Index(line_of(node), owner, ir.Constant(owner.line, int(name[:9])))
        return ir.Attribute(line_of(node), owner, name)

    def on_index_expression(self, node: Syntax) -> ir.Node:
        owner, key = self.children(node)[:2]
        return ir.Index(line_of(node), owner, None if node.named_children[-1].type == "range_expression" else key)

    def on_reference_expression(self, node: Syntax) -> ir.Node:
        value = self.field(node, "value")
        is_mutable = any(child.type == "mutable_specifier" for child in node.named_children)
        return ir.Unary(value.line, "&", value) if is_mutable else value

    def on_unary_expression(self, node: Syntax) -> ir.Node:
        operator, operand = self.text(node.children[0]), self.children(node)[0]
        return operand if operator == "*" else ir.Unary(line_of(node), "not" if operator == "!" else "-", operand)

    on_binary_expression = Lowering.binary

    def on_type_cast_expression(self, node: Syntax) -> ir.Node:
        return ir.Typed(line_of(node), self.field(node, "value"), self.type_of(node.child_by_field_name("type")))

    def on_array_expression(self, node: Syntax) -> ir.Node:
        return ir.Sequence(line_of(node), self.children(node))

    on_tuple_expression = on_tuple_pattern = on_slice_pattern = on_array_expression

    def on_struct_expression(self, node: Syntax) -> ir.Node:
        entries: list[tuple[ir.Node | None, ir.Node]] = []
        for one in (node.child_by_field_name("body") or node).named_children:
            if one.type.endswith("field_initializer"):
                parts, name = self.children(one), self.name(one, "field") or self.text(one)
                entries.append((None if one.type.startswith("base") else ir.Constant(line_of(one), name), parts[-1]))
        return ir.Mapping(line_of(node), entries, self.type_of(node.child_by_field_name("name")))

    def on_call_expression(self, node: Syntax) -> ir.Node:
        line, function = line_of(node), node.child_by_field_name("function")
        callee, arguments = self.field(node, "function"), self.children(node.child_by_field_name("arguments"))
        if function and function.end_byte - function.start_byte < 20 and len(arguments) == 1:
            if (spelled := self.text(function).replace("::", ".")) in _WRAPPERS:
                return arguments[0]
            if spelled == "Err":
                return ir.Call(line, ir.Name(line, "Err"), arguments)
        if type(callee) is not ir.Attribute or not function or function.type == "scoped_identifier":
            return ir.Call(line, callee, arguments, (), end_line_of(node))
        if callee.name in _SAME:
            return callee.owner
        if callee.name in {"is_none", "is_err"}:
            return ir.Unary(line, "not", callee.owner)
        call = ir.Call(line, callee, arguments, (), end_line_of(node))
        if function.type == "generic_function" and callee.name == "parse":
            return ir.Typed(line, call, ir.Type(self.name(function, "type_arguments")[1:-1]))
        return call

    def on_assignment_expression(self, node: Syntax) -> ir.Node:
        line, target, value = line_of(node), self.field(node, "left"), self.field(node, "right")
        operator = self.name(node, "operator")[:-1]
        return ir.Assign(line, target, ir.Binary(line, operator, target, value) if operator else value, "update")

    on_compound_assignment_expr = on_assignment_expression

    def pattern(self, node: Syntax | None) -> ir.Node:
        """As a target. What only tests, such as a literal or a variant's name, takes nothing."""
        kind, line = (node.type, line_of(node)) if node else ("", 0)
        if not node or kind in {"identifier", "shorthand_field_identifier"}:
            return ir.Name(line, name) if (name := self.text(node))[:1].islower() else ir.Opaque(line)
        parts = [
            one
            for one in node.named_children
            if one.type not in self.ignored and one != node.child_by_field_name("type")
        ]
        if kind == "struct_pattern":
            fields = [
                (self.name(one), one.child_by_field_name("pattern") or one.child_by_field_name("name")) for one in parts
            ]
            return ir.Mapping(line, [(ir.Constant(line, name), self.pattern(inner)) for name, inner in fields])
        if kind in {"tuple_pattern", "slice_pattern"} or (kind == "tuple_struct_pattern" and len(parts) > 1):
            return ir.Sequence(line, [self.pattern(part) for part in parts])
        return self.pattern(parts[0]) if parts and kind.endswith("_pattern") else ir.Opaque(line)

    def _matching(self, pattern: Syntax | None, value: ir.Node) -> ir.Node:
        """Binds the pattern's names, and is true if it may fit."""
        line, subject = value.line, ir.Name(value.line, _SUBJECT)
        steps = [ir.Assign(line, subject, value), ir.Assign(line, self.pattern(pattern), subject)]
        return ir.Block(line, [*steps, self._fits(pattern, subject)])

    def _fits(self, pattern: Syntax | None, subject: ir.Node) -> ir.Node:
        line, kind = subject.line, pattern.type if pattern else "_"
        variant = self.name(pattern, "type") if pattern and kind == "tuple_struct_pattern" else self.text(pattern)
        if pattern and kind == "or_pattern":
            first, second = (
                self._fits(choice, subject) for choice in (pattern.named_children[0], pattern.named_children[-1])
            )
            return ir.Binary(line, "or", first, second)
        if pattern and kind.endswith("_literal"):
            return ir.Binary(line, "==", subject, self.one(pattern))
        if variant in {"Some", "Ok"} or variant in {"None", "Err"}:
            return subject if variant in {"Some", "Ok"} else ir.Unary(line, "not", subject)
        return ir.Constant(line, True) if kind == "_" or variant.islower() else ir.Opaque(line)

    def on_let_condition(self, node: Syntax) -> ir.Node:
        return self._matching(node.child_by_field_name("pattern"), self.field(node, "value"))

    def on_let_chain(self, node: Syntax) -> ir.Node:
        result, *rest = self.children(node)
        for test in rest:
            result = ir.Binary(test.line, "and", result, test)
        return result

    def on_let_declaration(self, node: Syntax) -> ir.Node:
        line, kind, pattern = line_of(node), node.child_by_field_name("type"), node.child_by_field_name("pattern")
        value = ir.Typed(line, self.maybe(node, "value"), self.type_of(kind)) if kind else self.field(node, "value")
        if otherwise := self.maybe(node, "alternative"):
            return ir.If(line, [(self._matching(pattern, value), ir.Opaque(line))], otherwise)
        return ir.Assign(line, self.pattern(pattern), value)

    def on_if_expression(self, node: Syntax) -> ir.Node:
        arms = [(self.field(node, "condition"), self.field(node, "consequence"))]
        otherwise = self.maybe(node, "alternative")
        if type(otherwise) is ir.If:
            return ir.If(line_of(node), [*arms, *otherwise.arms], otherwise.otherwise)
        return ir.If(line_of(node), arms, otherwise)

    def on_match_expression(self, node: Syntax) -> ir.Node:
        line = line_of(node)
        held = ir.Name(line, f"<match {node.start_byte}>")
        arms: list[tuple[ir.Node, ir.Node]] = []
        for arm in (node.child_by_field_name("body") or node).named_children:
            if head := arm.child_by_field_name("pattern"):
                test = self._matching(head.children[0], held)
                if condition := self.maybe(head, "condition"):
                    test = ir.Binary(condition.line, "and", test, condition)
                arms.append((test, self.field(arm, "value")))
        # A match leaves nothing out, so no path passes all its arms.
        return ir.Block(
            line, [ir.Assign(line, held, self.field(node, "value")), ir.If(line, arms, ir.Jump(line, "raise"))]
        )

    def on_for_expression(self, node: Syntax) -> ir.Node:
        target = node.child_by_field_name("pattern")
        return ir.Loop(
            *(line_of(node), self.field(node, "body"), self.pattern(target) if target else None),
            *(self.maybe(node, "value"), self.maybe(node, "condition")),
        )

    on_while_expression = on_loop_expression = on_for_expression

    def on_break_expression(self, node: Syntax) -> ir.Node:
        return ir.Jump(line_of(node), "break" if node.type == "break_expression" else "continue")

    on_continue_expression = on_break_expression

    def on_return_expression(self, node: Syntax) -> ir.Node:
        values = self.children(node)
        return returned(values[0]) if values else ir.Jump(line_of(node), "return")

    def on_macro_invocation(self, node: Syntax) -> ir.Node:
        line, name = line_of(node), self.name(node, "macro").rpartition(":")[2]
        arguments = self._macro_arguments(node.named_children[-1])
        first = arguments[0] if arguments else ir.Opaque(line)
        if name in _FAILURES:
            return ir.Jump(line, "raise")
        if name in {"ensure", "assert"}:
            return ir.If(line, [(first, ir.Opaque(line))], ir.Jump(line, "raise"))
        if name == "matches":
            return ir.Binary(line, "in", first, ir.Sequence(line, arguments[1:]))
        if name in {"write", "writeln"}:
            return ir.Call(line, ir.Attribute(line, first, "push_str"), [_formatted(line, arguments[1:])])
        if name == "vec":
            return ir.Sequence(line, arguments)
        text = _formatted(line, arguments)
        return (
            text
            if name in {"format", "format_args", "formatdoc", "concat"}
            else ir.Call(line, ir.Name(line, name + "!"), [text])
        )

    def _macro_arguments(self, tokens: Syntax) -> list[ir.Node]:
        """The grammar keeps them as tokens. Most are expressions, so the brackets are parsed again, as a tuple."""
        if tokens.end_byte - tokens.start_byte > _LONGEST_MACRO:
            return []
        parsed = tree_sitter.Parser(GRAMMAR, included_ranges=[tokens.range]).parse(self.source).root_node
        while parsed.named_child_count == 1 and parsed.type in {"source_file", "expression_statement", "ERROR"}:
            parsed = parsed.named_children[0]
        return self.children(parsed)


def _formatted(line: int, arguments: Sequence[ir.Node]) -> ir.Node:
    template = arguments[0].value if arguments and type(arguments[0]) is ir.Constant else None
    if not isinstance(template, str) or "{" not in template:
        return ir.Text(line, arguments)
    given = {str(position): argument for position, argument in enumerate(arguments[1:])}
    given |= {one.target.name: one.value for one in arguments if type(one) is ir.Assign and type(one.target) is ir.Name}
    parts: list[ir.Node] = []
    end = position = 0
    for field in _FIELD.finditer(template):
        parts.append(ir.Constant(line, template[end : field.start()]))
        end = field.end()
        if field[1] is None:
            parts.append(ir.Constant(line, field[0][0]))
        else:
            parts.append(given.get(field[1] or str(position)) or ir.Name(line, field[1] or "_"))
            position += not field[1]
    return ir.Text(line, [*parts, ir.Constant(line, template[end:])])


def returned(node: ir.Node) -> ir.Node:
    return returning(
        node, lambda last: type(last) is ir.Call and type(last.callee) is ir.Name and last.callee.name == "Err"
    )
