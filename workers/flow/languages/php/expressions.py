"""Lowers PHP's expressions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from tree_sitter import Node as Syntax

from workers.flow import ir
from workers.flow.languages.php.names import OWN_FUNCTIONS, Names
from workers.flow.languages.syntax import Lowering, end_line_of, line_of, switch

EXTRACTED = "<extracted>"
"""The array whose entries have been made variables, by `extract` or by rendering a template."""
_SUPERGLOBALS = frozenset({"_GET", "_POST", "_REQUEST", "_COOKIE", "_FILES", "_SERVER", "_SESSION", "_ENV"})
_OPERATORS = {"&&": "and", "||": "or", "===": "==", "!==": "!=", "<>": "!=", "+": "plus"}
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", "$": "$", '"': '"', "'": "'"}
_NAMES = frozenset({"name", "qualified_name", "relative_name", "relative_scope"})
_CALLABLE_AT = {
    **dict.fromkeys(("array_map", "call_user_func", "call_user_func_array"), 0),
    **dict.fromkeys(("array_filter", "array_walk", "array_walk_recursive", "preg_replace_callback"), 1),
    **dict.fromkeys(("add_action", "add_filter", "add_shortcode"), 1),
}
"""The argument in which a text is the name of a function."""
_FUNCTION_NAME = re.compile(r"\\?[A-Za-z_][\w\\]*")
_CONTROLLER_ACTION = re.compile(r"([\w\\]*Controller)@(\w+)")


@dataclass(slots=True)
class Variables:
    """Those of one function or script, as far as it has been lowered."""

    assigned: set[str] = field(default_factory=set)
    unset: dict[str, ir.Node] = field(default_factory=dict)
    """Those that are read before they are assigned, each with what it then holds."""
    outer: set[str] = field(default_factory=set)
    """Those that are declared `global`, or captured by reference."""
    references: set[str] = field(default_factory=set)
    """The parameters that are passed by reference."""
    sees_outside: bool = False
    has_extracted: bool = False


class Expressions(Lowering):
    ignored = frozenset({"comment", "text", "text_interpolation", "php_tag", "php_end_tag", "empty_statement"})
    transparent = frozenset({"error_suppression_expression", "clone_expression", "by_ref"} | Lowering.transparent)

    def __init__(self, source: bytes, path: str) -> None:
        super().__init__(source)
        self.path = path
        self.names = Names()
        self.variables = Variables(sees_outside=True)
        self.hidden_properties: set[str] = set()
        """Those that share their name with a method of the class, and so need another."""

    def parts(self, node: Syntax | None) -> list[Syntax]:
        return [child for child in node.named_children if child.type not in self.ignored] if node else []

    def operator_call(self, name: str, node: Syntax, *arguments: ir.Node) -> ir.Node:
        return ir.Call(line_of(node), ir.Symbol(line_of(node), name), arguments, (), end_line_of(node))

    def on_variable_name(self, node: Syntax) -> ir.Node:
        return self.variable(self.text(node)[1:], line_of(node))

    def variable(self, name: str, line: int) -> ir.Node:
        variables = self.variables
        if not name:
            return ir.Opaque(line)
        if name in _SUPERGLOBALS:
            return ir.Symbol(line, "$" + name) if name == "_SESSION" else ir.Name(line, "$" + name)
        if name not in variables.assigned and name != "this":
            if variables.has_extracted:
                return ir.Index(line, ir.Name(line, EXTRACTED), ir.Constant(line, name))
            if not variables.sees_outside:
                variables.unset.setdefault(name, ir.Opaque(line))
        return ir.Name(line, name)

    def on_dynamic_variable_name(self, node: Syntax) -> ir.Node:
        inner = self.parts(node)
        if inner and inner[0].type == "name":
            return self.variable(self.text(inner[0]), line_of(node))
        return self.operator_call("<variable>", node, *self.all(inner))

    def on_name(self, node: Syntax) -> ir.Node:
        name, line = self.text(node).rpartition("\\")[2], line_of(node)
        if not name:
            return ir.Opaque(line)
        if name.lower() in {"die", "exit"}:
            return self.operator_call("exit", node)
        if name in {"__FILE__", "__DIR__"}:
            return ir.Constant(line, f"/{self.path}" if name == "__FILE__" else f"/{self.path}".rpartition("/")[0])
        return ir.Constant(line, "/") if name == "DIRECTORY_SEPARATOR" else ir.Name(line, name)

    on_qualified_name = on_relative_name = on_name

    def on_integer(self, node: Syntax) -> ir.Node:
        digits = self.text(node)
        return ir.Constant(line_of(node), int(digits) if digits.isdecimal() and len(digits) < 20 else 1.5)

    on_float = on_integer

    def on_boolean(self, node: Syntax) -> ir.Node:
        return ir.Constant(line_of(node), self.text(node).lower() == "true")

    def on_null(self, node: Syntax) -> ir.Node:
        return ir.Constant(line_of(node), None)

    def on_string(self, node: Syntax) -> ir.Node:
        parts: list[ir.Node] = []
        for child in node.named_children:
            if child.type not in {"string_content", "nowdoc_string", "escape_sequence"}:
                parts.append(self.one(child))
                continue
            text = self.text(child)
            text = _ESCAPES.get(text[1:], text) if child.type == "escape_sequence" else text
            if parts and type(last := parts[-1]) is ir.Constant:
                last.value = f"{last.value}{text}"
            else:
                parts.append(ir.Constant(line_of(child), text))
        if len(parts) == 1 and type(only := parts[0]) is ir.Constant:
            return self._action(str(only.value), only.line) or only
        return ir.Text(line_of(node), parts) if parts else ir.Constant(line_of(node), "")

    on_encapsed_string = on_heredoc_body = on_nowdoc_body = on_string

    def _action(self, text: str, line: int) -> ir.Node | None:
        """`"PostController@show"` names a method, relative to Laravel's namespace of controllers."""
        if "@" not in text or not (action := _CONTROLLER_ACTION.fullmatch(text)):
            return None
        name = action[1] if action[1].startswith(("\\", "App\\")) else f"App\\Http\\Controllers\\{action[1]}"
        return ir.Attribute(line, ir.Call(line, self.names.of_class("\\" + name.lstrip("\\"), line)), action[2])

    def on_heredoc(self, node: Syntax) -> ir.Node:
        return self.maybe(node, "value") or ir.Constant(line_of(node), "")

    on_nowdoc = on_heredoc

    def on_shell_command_expression(self, node: Syntax) -> ir.Node:
        return self.operator_call("shell_exec", node, self.on_string(node))

    def on_print_intrinsic(self, node: Syntax) -> ir.Node:
        return self.operator_call("print", node, *self.children(node))

    def on_include_expression(self, node: Syntax) -> ir.Node:
        """A variable in the path is left open, since it often holds one of several fixed names."""
        path = next(iter(self.children(node)), ir.Opaque(line_of(node)))
        if type(path) is ir.Text:
            path.parts = [ir.Opaque(part.line, [part]) if type(part) is ir.Name else part for part in path.parts]
        return self.operator_call("include", node, path)

    on_include_once_expression = on_require_expression = on_require_once_expression = on_include_expression

    def on_array_creation_expression(self, node: Syntax) -> ir.Node:
        line, elements = line_of(node), [self.parts(element) for element in self.parts(node)]
        if all(len(element) == 1 for element in elements):
            items = [self.one(element[0]) for element in elements]
            return self._method_named(elements, items) or ir.Sequence(line, items)
        entries: list[tuple[ir.Node | None, ir.Node]] = []
        for position, (*key, value) in enumerate(filter(None, elements)):
            implied = None if value.type == "variadic_unpacking" else ir.Constant(line, position)
            entries.append((self._key(key[0]) if key else implied, self.one(value)))
        return ir.Mapping(line, entries)

    def _method_named(self, elements: list[list[Syntax]], items: list[ir.Node]) -> ir.Node | None:
        """`[$this, "save"]` and `[Posts::class, "save"]` are that method."""
        if len(items) != 2 or type(name := items[1]) is not ir.Constant or not str(name.value).isidentifier():
            return None
        owner = self.text(elements[0][0])
        if owner == "$this":
            return ir.Attribute(name.line, items[0], str(name.value))
        kind = self.names.own_class if owner == "__CLASS__" else items[0] if "::class" in owner else None
        return ir.Attribute(name.line, ir.Call(name.line, kind), str(name.value)) if kind else None

    def _key(self, node: Syntax) -> ir.Node:
        """A constant such as `CURLOPT_URL` stands for its own name."""
        if node.type in _NAMES:
            return ir.Constant(line_of(node), self.text(node).lstrip("\\"))
        return self.one(node)

    def on_variadic_unpacking(self, node: Syntax) -> ir.Node:
        return ir.Unary(line_of(node), "...", self.block(node))

    def on_subscript_expression(self, node: Syntax) -> ir.Node:
        owner, *keys = self.parts(node)
        line, key = line_of(node), self._key(keys[0]) if keys else None
        if type(key) is ir.Constant:
            if self.text(owner) == "$GLOBALS" and key.value:
                self.variables.outer.add(str(key.value))
                return ir.Name(line, str(key.value))
            if (entry := f"{self.text(owner)}[{key.value}]") in self.variables.unset:
                return ir.Name(line, entry)
        return ir.Index(line, self.one(owner), key)

    def on_member_access_expression(self, node: Syntax) -> ir.Node:
        owner, name = self.field(node, "object"), node.child_by_field_name("name")
        if name is None or name.type != "name":
            return ir.Index(line_of(node), owner, self.field(node, "name"))
        is_own = type(owner) is ir.Name and owner.name == "this"
        return ir.Attribute(line_of(name), owner, self.property_name(self.text(name)) if is_own else self.text(name))

    on_nullsafe_member_access_expression = on_member_access_expression

    def property_name(self, name: str) -> str:
        return name + "_" if name in self.hidden_properties else name

    def class_in(self, node: Syntax | None) -> ir.Node:
        if node is None:
            return ir.Opaque(1)
        return self.names.of_class(self.text(node), line_of(node)) if node.type in _NAMES else self.one(node)

    def on_scoped_property_access_expression(self, node: Syntax) -> ir.Node:
        scope, name = node.child_by_field_name("scope"), self.name(node)[1:]
        is_own = scope is not None and scope.type == "relative_scope"
        return ir.Attribute(line_of(node), self.class_in(scope), self.property_name(name) if is_own else name)

    def on_class_constant_access_expression(self, node: Syntax) -> ir.Node:
        parts = self.parts(node)
        owner, name = self.class_in(parts[0]), self.text(parts[-1])
        return owner if name == "class" else ir.Attribute(line_of(node), owner, name)

    def call(self, callee: ir.Node, arguments: Syntax | None, line: int) -> ir.Node:
        positional, keywords = [], []
        for argument in self.parts(arguments):
            if argument.type == "variadic_placeholder":
                return callee
            written = (self.parts(argument) or [argument])[-1]
            value = self.one(written)
            is_own = type(callee) is ir.Symbol and callee.name in OWN_FUNCTIONS
            if written.type == "variable_name" and not is_own and self._is_unassigned(value):
                # It is most likely there to be filled.
                value = ir.Unary(line, "&", value)
            if name := self.name(argument):
                keywords.append((name, value))
            else:
                positional.append(value)
        return ir.Call(line, callee, positional, keywords, end_line_of(arguments) if arguments else line)

    def _is_unassigned(self, node: ir.Node) -> bool:
        name = node.name if type(node) is ir.Name else "this"
        return name != "this" and name[0] != "$" and name not in self.variables.assigned

    def on_function_call_expression(self, node: Syntax) -> ir.Node:
        function, arguments, line = node.children[0], node.child_by_field_name("arguments"), line_of(node)
        if function.type not in _NAMES:
            callee = self.one(function)
            shown = self.operator_call("<callable>", node, callee) if type(callee) is not ir.Function else callee
            return ir.Block(line, [shown, self.call(callee, arguments, line)])
        name = self.text(function).lstrip("\\").lower()
        call = self.call(self.names.of_function(self.text(function), line), arguments, line)
        if name == "include_template" and type(call) is ir.Call:
            call.arguments = [*call.arguments, ir.Name(line, EXTRACTED), self.operator_call("get_defined_vars", node)]
        return self._special(name, call) if type(call) is ir.Call and call.arguments else call

    def _special(self, name: str, call: ir.Call) -> ir.Node:
        """What looks like a call but is a test or a declaration, and a function that is named by a text."""
        line, given = call.line, list(call.arguments)
        first = given[0]
        if name == "isset":
            test = _is_set(first)
            for other in given[1:]:
                test = ir.Binary(line, "and", test, _is_set(other))
            return test
        if name == "empty":
            return ir.Unary(line, "not", first)
        if name == "define" and type(first) is ir.Constant and len(given) > 1:
            return ir.Assign(line, ir.Name(line, str(first.value)), given[1], "update")
        if name in {"printf", "vprintf"}:
            call.callee = ir.Symbol(line, name.replace("printf", "sprintf"))
            return ir.Call(line, ir.Symbol(line, "print"), [call], (), call.end_line)
        if name == "settype" and type(kind := given[-1]) is ir.Constant:
            return self.assignment(first, ir.Typed(line, first, ir.Type(str(kind.value))))
        if name == "extract":
            self.variables.has_extracted = True
            return ir.Block(line, [ir.Assign(line, ir.Name(line, EXTRACTED), first), call])
        if (position := _CALLABLE_AT.get(name, len(given))) < len(given):
            if type(named := given[position]) is ir.Constant and _FUNCTION_NAME.fullmatch(str(named.value)):
                given[position] = self.names.of_function(str(named.value), line)
            call.arguments = given
        return call

    def _method_call(self, owner: ir.Node, node: Syntax) -> ir.Node:
        name, arguments = node.child_by_field_name("name"), node.child_by_field_name("arguments")
        line = line_of(name or node)
        if name is not None and name.type == "name":
            return self.call(ir.Attribute(line, owner, method_name(self.text(name))), arguments, line)
        chosen = self.field(node, "name")
        if type(chosen) is ir.Text or type(owner) is not ir.Name or owner.name != "this":
            return self.call(self.operator_call("<method>", node, owner, chosen), arguments, line)
        call = self.call(ir.Attribute(line, owner, "*"), arguments, line)
        if type(call) is ir.Call:
            # Of all the class's methods, a variable reaches those that take a parameter of its name.
            given = [(_variable_in(one), self.operator_call("<dispatched>", node, one)) for one in call.arguments]
            call.arguments = [value for name, value in given if not name]
            call.keywords = [(name, value) for name, value in given if name]
        return call

    def on_member_call_expression(self, node: Syntax) -> ir.Node:
        return self._method_call(self.field(node, "object"), node)

    on_nullsafe_member_call_expression = on_member_call_expression

    def on_scoped_call_expression(self, node: Syntax) -> ir.Node:
        return self._method_call(self.class_in(node.child_by_field_name("scope")), node)

    def on_object_creation_expression(self, node: Syntax) -> ir.Node:
        kind, *rest = self.parts(node)
        if self.text(kind).lstrip("\\").lower() == "stdclass":
            return ir.Mapping(line_of(node), [])
        if kind.type == "anonymous_class":
            return self.one(kind)
        line, callee = line_of(node), self.class_in(kind)
        call = self.call(callee, rest[-1] if rest else None, line)
        return call if kind.type in _NAMES else ir.Block(line, [self.operator_call("<new>", node, callee), call])

    def on_cast_expression(self, node: Syntax) -> ir.Node:
        kind, value = self.name(node, "type").lower(), self.field(node, "value")
        if kind == "string":
            return self.operator_call("strval", node, value)
        return value if kind in {"array", "object"} else ir.Typed(line_of(node), value, ir.Type(kind))

    def on_unary_op_expression(self, node: Syntax) -> ir.Node:
        operand = (self.children(node) or [ir.Opaque(line_of(node))])[-1]
        return ir.Unary(line_of(node), "not" if node.children[0].type == "!" else "-", operand)

    def on_update_expression(self, node: Syntax) -> ir.Node:
        line, counter = line_of(node), self.field(node, "argument")
        return self.assignment(counter, ir.Binary(line, "plus", counter, ir.Constant(line, 1)))

    def on_binary_expression(self, node: Syntax) -> ir.Node:
        operator = self.name(node, "operator").lower()
        if operator != ".":
            return self._binary(operator, self.field(node, "left"), self.field(node, "right"), line_of(node))
        operands: list[Syntax | None] = []
        left: Syntax | None = node
        while left is not None and left.type == "binary_expression" and self.name(left, "operator") == ".":
            operands.append(left.child_by_field_name("right"))
            left = left.child_by_field_name("left")
        return _joined(line_of(node), self.all(filter(None, reversed([*operands, left]))))

    def _binary(self, operator: str, left: ir.Node, right: ir.Node, line: int) -> ir.Node:
        if operator == ".":
            return _joined(line, [left, right])
        if operator == "|" and type(right) in {ir.Name, ir.Attribute}:
            # Models ask which flags are set.
            return ir.Sequence(line, [*_flags(left), right])
        if operator == "+" and (_is_array(left) or _is_array(right)):
            return ir.Mapping(line, [(None, right), (None, left)])
        return ir.Binary(line, _OPERATORS.get(operator, operator), left, right)

    def on_conditional_expression(self, node: Syntax) -> ir.Node:
        test, chosen = self.field(node, "condition"), self.maybe(node, "body")
        other = self.field(node, "alternative")
        if chosen is None:
            return ir.Binary(line_of(node), "or", test, other)
        if type(test) is ir.Name or (type(test) is ir.Binary and type(test.left) is ir.Name):
            chosen, other = _beside(chosen, other), _beside(other, chosen)
        return ir.If(line_of(node), [(test, chosen)], other)

    def on_match_expression(self, node: Syntax) -> ir.Node:
        subject, line = self.field(node, "condition"), line_of(node)
        cases = [
            (
                self.children(arm.child_by_field_name("conditional_expressions")) or None,
                [self.field(arm, "return_expression")],
            )
            for arm in self.parts(node.child_by_field_name("body"))
        ]
        return switch(line, subject, [(None, [ir.Jump(line, "raise")]), *cases])

    def on_throw_expression(self, node: Syntax) -> ir.Node:
        return ir.Jump(line_of(node), "raise", self.block(node))

    def on_yield_expression(self, node: Syntax) -> ir.Node:
        parts = self.parts(node)
        parts = self.parts(parts[0]) if parts and parts[0].type == "array_element_initializer" else parts
        return ir.Jump(line_of(node), "yield", ir.Block(line_of(node), self.all(parts)))

    def on_sequence_expression(self, node: Syntax) -> ir.Node:
        return self.block(node)

    def on_assignment_expression(self, node: Syntax) -> ir.Node:
        value = self.field(node, "right")
        return self.assignment(self.target(node.children[0]), value)

    on_reference_assignment_expression = on_assignment_expression

    def on_augmented_assignment_expression(self, node: Syntax) -> ir.Node:
        operator = self.name(node, "operator")[:-1]
        # `$valid &= check($value)`
        operator = "&&" if operator == "&" else operator
        value = self._binary(operator, self.field(node, "left"), self.field(node, "right"), line_of(node))
        return self.assignment(self.target(node.children[0]), value)

    def assignment(self, target: ir.Node, value: ir.Node) -> ir.Node:
        line, name = target.line, target.name if type(target) is ir.Name else ""
        assignment = ir.Assign(line, target, value, "update" if name in self.variables.outer else "declare")
        if name not in self.variables.references:
            return assignment
        # The caller's variable is written to as a container would be.
        self.variables.unset[f"<&{name}>"] = target
        return ir.Block(line, [assignment, ir.Assign(line, ir.Index(line, ir.Name(line, f"<&{name}>"), None), target)])

    def target(self, node: Syntax) -> ir.Node:
        line, parts = line_of(node), self.parts(node)
        if node.type == "by_ref" and parts:
            return self.target(parts[0])
        if node.type == "list_literal":
            return self._pattern(node)
        if node.type == "variable_name":
            self.variables.assigned.add(self.text(node)[1:])
        target = self.one(node)
        if type(target) is ir.Index and type(target.key) is ir.Constant:
            # Scripts clean an entry of the request in place, so each that is assigned becomes a variable.
            owner = self.text(parts[0])
            if owner in {"$_GET", "$_POST", "$_REQUEST", "$_COOKIE"}:
                name = f"{owner}[{target.key.value}]"
                self.variables.unset[name] = target
                return ir.Name(line, name)
        return target

    def _pattern(self, node: Syntax) -> ir.Node:
        line, position = line_of(node), 0
        entries: list[tuple[ir.Node | None, ir.Node]] = []
        key: ir.Node | None = None
        for child in node.children:
            if child.type == ",":
                position, key = position + 1, None
            elif child.next_sibling and child.next_sibling.type == "=>":
                key = self._key(child)
            elif child.is_named and child.type not in self.ignored:
                entries.append((key or ir.Constant(line, position), self.target(child)))
        return ir.Mapping(line, entries)


def method_name(written: str) -> str:
    return ir.CONSTRUCTOR if written.lower() == "__construct" else written


def _joined(line: int, operands: list[ir.Node]) -> ir.Node:
    return ir.Text(line, [part for one in operands for part in (one.parts if type(one) is ir.Text else [one])])


def _beside(choice: ir.Node, other: ir.Node) -> ir.Node:
    """Tells the models that a variable is chosen instead of what a function makes of it."""
    if type(choice) in {ir.Name, ir.Index} and type(other) is ir.Call and type(other.callee) is ir.Symbol:
        return ir.Call(choice.line, ir.Symbol(choice.line, "<instead of>"), [choice, other.callee])
    return choice


def _variable_in(node: ir.Node) -> str:
    return node.name if type(node) is ir.Name and node.name.isidentifier() else ""


def _is_array(node: ir.Node) -> bool:
    return type(node) in {ir.Mapping, ir.Sequence} or (type(node) is ir.Name and node.name[1:] in _SUPERGLOBALS)


def _flags(node: ir.Node) -> Sequence[ir.Node]:
    return node.items if type(node) is ir.Sequence else [node]


def _is_set(node: ir.Node) -> ir.Node:
    if type(node) is ir.Index and node.key and type(node.key) is not ir.Constant:
        return ir.Binary(node.line, "in", node.key, node.owner)
    return ir.Binary(node.line, "!=", node, ir.Constant(node.line, None))
