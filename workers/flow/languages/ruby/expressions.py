"""Lowers Ruby's expressions. Whatever follows a dot is a call, and so is a bare name that is no local variable."""

from tree_sitter import Node as Syntax

from workers.flow import ir
from workers.flow.languages.syntax import Lowering, end_line_of, line_of, switch

SELF = "self"

_OPERATORS = {"&&": "and", "||": "or", "===": "=="}
_ESCAPED = {"\\n": "\n", "\\r": "\r", "\\t": "\t", "\\0": "\0"}
_CONSTANTS = {"nil": None, "true": True, "false": False}
_TRUTH_TESTS = {"nil?": False, "blank?": False, "empty?": False, "present?": True}


class Expressions(Lowering):
    transparent = Lowering.transparent | {"pattern", "exceptions", "exception_variable", "in", "superclass"}
    ignored = Lowering.ignored | {"heredoc_body", "empty_statement", "uninterpreted"}

    def __init__(self, source: bytes) -> None:
        super().__init__(source)
        self.locals: set[str] = set()

    def on_identifier(self, node: Syntax) -> ir.Node:
        name = ir.Name(line_of(node), self.text(node) or "_")
        return name if name.name in self.locals else ir.Call(name.line, name)

    def on_constant(self, node: Syntax) -> ir.Node:
        return ir.Name(line_of(node), self.text(node) or "_")

    on_self = on_global_variable = on_constant

    def on_instance_variable(self, node: Syntax) -> ir.Node:
        return ir.Attribute(line_of(node), ir.Name(line_of(node), SELF), self.text(node))

    on_class_variable = on_instance_variable

    def on_scope_resolution(self, node: Syntax) -> ir.Node:
        scope, name = self.maybe(node, "scope"), self.name(node) or "_"
        return ir.Attribute(line_of(node), scope, name) if scope else ir.Name(line_of(node), name)

    def on_nil(self, node: Syntax) -> ir.Node:
        return ir.Constant(line_of(node), _CONSTANTS[node.type])

    on_true = on_false = on_nil

    def on_integer(self, node: Syntax) -> ir.Node:
        text = self.text(node)
        return ir.Constant(line_of(node), int(text) if text.isdigit() and len(text) < 20 else 1.0)

    on_float = on_integer

    def on_simple_symbol(self, node: Syntax) -> ir.Node:
        return ir.Constant(line_of(node), self.text(node).lstrip(":"))

    on_hash_key_symbol = on_simple_symbol

    def on_string(self, node: Syntax) -> ir.Node:
        line, parts = line_of(node), []
        for part in node.named_children:
            text = self.text(part)
            if part.type == "interpolation":
                parts.append(self.block(part))
            elif part.type != "heredoc_end":
                is_escape = part.type == "escape_sequence" and node.type != "regex"
                parts.append(ir.Constant(line_of(part), _ESCAPED.get(text, text[1:]) if is_escape else text))
        return ir.Text(line, parts) if parts else ir.Constant(line, "")

    on_delimited_symbol = on_bare_string = on_bare_symbol = on_string

    def on_chained_string(self, node: Syntax) -> ir.Node:
        return ir.Text(line_of(node), self.children(node))

    def on_heredoc_beginning(self, node: Syntax) -> ir.Node:
        """Its text comes after the line that it is on, as a later sibling of something around it."""
        around: Syntax | None = node
        while around:
            later = around.next_named_sibling
            while later and later.type != "heredoc_body" and later.start_point[0] <= node.start_point[0]:
                later = later.next_named_sibling
            if later and later.type == "heredoc_body":
                text = self.on_string(later)
                return ir.Call(line_of(node), ir.Name(line_of(node), "`"), [text]) if "`" in self.text(node) else text
            around = around.parent
        return ir.Opaque(line_of(node))

    def on_subshell(self, node: Syntax) -> ir.Node:
        return ir.Call(line_of(node), ir.Name(line_of(node), "`"), [self.on_string(node)])

    def on_regex(self, node: Syntax) -> ir.Node:
        line, flags = line_of(node), "".join(flag for flag in self.text(node.children[-1])[1:] if flag in "imx")
        pattern = ir.Text(line, [ir.Constant(line, f"(?{flags})" if flags else ""), self.on_string(node)])
        return ir.Call(line, ir.Name(line, "Regexp"), [pattern])

    def on_array(self, node: Syntax) -> ir.Node:
        return ir.Sequence(line_of(node), self.children(node))

    on_string_array = on_symbol_array = on_right_assignment_list = on_array

    def on_splat_argument(self, node: Syntax) -> ir.Node:
        return ir.Unary(line_of(node), "...", self.block(node))

    def on_hash(self, node: Syntax) -> ir.Node:
        return ir.Mapping(
            line_of(node), [self._pair(one) for one in node.named_children if one.type not in self.ignored]
        )

    def _pair(self, node: Syntax) -> tuple[ir.Node | None, ir.Node]:
        if node.type != "pair":
            return None, self.block(node)
        return self.field(node, "key"), self.maybe(node, "value") or self.on_identifier(node.named_children[0])

    def on_element_reference(self, node: Syntax) -> ir.Node:
        owner, *keys = self.children(node)
        is_slice = len(keys) != 1 or node.named_children[-1].type == "range"
        return ir.Index(line_of(node), owner, None if is_slice else keys[0])

    def on_unary(self, node: Syntax) -> ir.Node:
        operator, operand = self.name(node, "operator"), self.field(node, "operand")
        if operator == "defined?":
            return ir.Opaque(line_of(node))
        return ir.Unary(line_of(node), "not" if operator in {"!", "not"} else "-", operand)

    def on_binary(self, node: Syntax) -> ir.Node:
        line, operator, left, right = (
            line_of(node),
            self.name(node, "operator"),
            self.field(node, "left"),
            self.field(node, "right"),
        )
        if operator in {"<<", "=~", "!~"}:
            call = ir.Call(line, ir.Attribute(line, left, "<<" if operator == "<<" else "match?"), [right])
            return ir.Unary(line, "not", call) if operator == "!~" else call
        return ir.Binary(line, _OPERATORS.get(operator, operator), left, right)

    def target(self, node: Syntax | None) -> ir.Node:
        if not node:
            return ir.Opaque(0)
        if node.type == "identifier":
            self.locals.add(self.text(node))
        if node.type == "call":
            return ir.Attribute(line_of(node), self.field(node, "receiver"), self.name(node, "method"))
        if node.type in {"left_assignment_list", "destructured_left_assignment", "destructured_parameter"}:
            return ir.Sequence(line_of(node), [self.target(one) for one in node.named_children])
        if node.type == "rest_assignment":
            return ir.Unary(line_of(node), "...", self.target(next(iter(node.named_children), None)))
        return self.one(node)

    def on_assignment(self, node: Syntax) -> ir.Node:
        """A block shares the variables of the method around it."""
        line, left, operator = line_of(node), node.child_by_field_name("left"), self.name(node, "operator")[:-1]
        is_known = self.text(left) in self.locals
        target, value = self.target(left), self.field(node, "right")
        if operator and left:
            value = ir.Binary(line, _OPERATORS.get(operator, operator), self.one(left), value)
        is_constant = left is not None and left.type == "constant"
        if type(target) is ir.Attribute and type(target.owner) is ir.Name and left and left.type == "call":
            # A writer most often sets the instance variable of its name.
            return ir.Assign(line, ir.Attribute(line, target.owner, f"@{target.name}"), ir.Assign(line, target, value))
        return ir.Assign(line, target, value, "constant" if is_constant else "update" if is_known else "declare")

    on_operator_assignment = on_assignment

    def on_then(self, node: Syntax) -> ir.Node:
        return self.block(node)

    on_else = on_do = on_ensure = on_parenthesized_statements = on_block_body = on_then

    def on_if(self, node: Syntax) -> ir.Node:
        test, body = self.field(node, "condition"), self.maybe(node, "consequence") or self.field(node, "body")
        arms = [(ir.Unary(test.line, "not", test) if node.type.startswith("unless") else test, body)]
        otherwise = self.maybe(node, "alternative")
        if type(otherwise) is ir.If:
            return ir.If(line_of(node), [*arms, *otherwise.arms], otherwise.otherwise)
        return ir.If(line_of(node), arms, otherwise)

    on_elsif = on_unless = on_if_modifier = on_unless_modifier = on_conditional = on_if

    def on_case(self, node: Syntax) -> ir.Node:
        line, subject = line_of(node), self.maybe(node, "value")
        cases = [
            (
                self.all(part for part in one.named_children if part.type == "pattern") if one.type == "when" else None,
                [self.maybe(one, "body") or self.block(one)],
            )
            for one in node.named_children
            if one.type in {"when", "else"}
        ]
        return switch(line, subject or ir.Constant(line, True), cases)

    def on_while(self, node: Syntax) -> ir.Node:
        line, test, pattern = line_of(node), self.maybe(node, "condition"), node.child_by_field_name("pattern")
        test = ir.Unary(line, "not", test) if test and node.type.startswith("until") else test
        target = self.target(pattern) if pattern else None
        return ir.Loop(line, self.field(node, "body"), target, self.maybe(node, "value"), test)

    on_until = on_while_modifier = on_until_modifier = on_for = on_while

    def on_body_statement(self, node: Syntax) -> ir.Node:
        line, parts = line_of(node), node.named_children
        body = ir.Block(line, self.all(one for one in parts if one.type not in {"rescue", "ensure", "else"}))
        handlers = []
        for one in (part for part in parts if part.type == "rescue"):
            name = self.name(one, "variable").removeprefix("=>").strip()
            self.locals.add(name)
            handlers.append(ir.Handler(self.field(one, "body"), name, self.maybe(one, "exceptions")))
        rest = {one.type: self.one(one) for one in parts if one.type in {"ensure", "else"}}
        return ir.Try(line, body, handlers, rest.get("else"), rest.get("ensure")) if handlers or rest else body

    on_begin = on_body_statement

    def on_rescue_modifier(self, node: Syntax) -> ir.Node:
        return ir.Try(line_of(node), self.field(node, "body"), [ir.Handler(self.field(node, "handler"))])

    def on_return(self, node: Syntax) -> ir.Node:
        """`next` returns from a block. `return` in one leaves the method, which is taken as leaving the block."""
        values = self.children(node.named_children[0]) if node.named_children else []
        value = ir.Sequence(line_of(node), values) if len(values) > 1 else next(iter(values), None)
        return ir.Jump(line_of(node), "return", value)

    on_next = on_break = on_return

    def on_yield(self, node: Syntax) -> ir.Node:
        arguments = self.children(node.named_children[0]) if node.named_children else []
        return ir.Call(line_of(node), ir.Name(line_of(node), "<block>"), arguments)

    def on_call(self, node: Syntax) -> ir.Node:
        line, name, receiver = line_of(node), self.name(node, "method") or "call", self.maybe(node, "receiver")
        arguments, keywords = self._arguments(node)
        is_proc = name in {"lambda", "proc"} if receiver is None else self.name(node, "receiver") == "Proc"
        if is_proc and keywords and keywords[-1][0] == "<block>":
            return keywords[-1][1]
        if receiver is None:
            if name in {"raise", "fail"}:
                return ir.Jump(line, "raise", ir.Opaque(line, arguments))
            return ir.Call(line, ir.Name(line, name), arguments, keywords, end_line_of(node))
        if name in _TRUTH_TESTS and not arguments:
            test = ir.Unary(line, "not", receiver)
            return ir.Unary(line, "not", test) if _TRUTH_TESTS[name] else test
        if name in {"try", "try!"} and arguments and type(first := arguments[0]) is ir.Constant:
            name, arguments = str(first.value), arguments[1:]
        owner = self.name(node, "receiver").rpartition("::")[2]
        is_called_itself = (name == "new" and owner[:1].isupper()) or (name == "call" and owner in self.locals)
        return ir.Call(
            line,
            receiver if is_called_itself else ir.Attribute(line, receiver, name),
            arguments,
            keywords,
            end_line_of(node),
        )

    def _arguments(self, node: Syntax) -> tuple[list[ir.Node], list[tuple[str, ir.Node]]]:
        """A block is the keyword `<block>`."""
        listed = node.child_by_field_name("arguments")
        arguments: list[ir.Node] = []
        pairs = []
        for one in (child for child in listed.named_children if child.type not in self.ignored) if listed else ():
            if one.type in {"pair", "hash_splat_argument"}:
                pairs.append(self._pair(one))
            elif one.type == "float":
                # As an argument it is most often a version, which models want to read.
                arguments.append(ir.Constant(line_of(one), self.text(one)))
            elif one.type != "block_argument":
                arguments.append(self.one(one))
        keywords = [(str(key.value) if type(key) is ir.Constant else "**", value) for key, value in pairs]
        if block := node.child_by_field_name("block"):
            keywords.append(("<block>", self.one(block)))
        return arguments, keywords
