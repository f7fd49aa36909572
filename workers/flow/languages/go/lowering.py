"""Lowers Go's syntax tree."""

import codecs
import re
import warnings
from collections.abc import Sequence
from typing import Literal

from tree_sitter import Node as Syntax

from workers.flow import ir
from workers.flow.languages.go.packages import BY_NAME, name_of, unversioned
from workers.flow.languages.syntax import Lowering, end_line_of, line_of, switch

_NUMBERS = ("int", "uint", "float", "bool")
_VERDICT = re.compile(r"ok|(?:is|has)[A-Z]\w*|match(?:ed|es)?|valid|allowed|safe")
_LISTS = frozenset({"slice_type", "array_type", "implicit_length_array_type"})
_CONSTANTS = {"nil": None, "true": True, "false": False}


class GoLowering(Lowering):
    def __init__(self, source: bytes) -> None:
        super().__init__(source)
        self.star_imports: list[ir.Import] = []
        self._has_imports = False
        self._results: list[str] = []
        """The names of the results of the function that is being lowered, which a bare `return` gives."""
        self._gives_verdict = False

    def on_block(self, node: Syntax) -> ir.Node:
        return ir.Block(line_of(node), self._statements(node.named_children))

    def _statements(self, nodes: Sequence[Syntax]) -> list[ir.Node]:
        return self.all(
            one for node in nodes for one in (node.named_children if node.type == "statement_list" else [node])
        )

    on_const_declaration = on_var_declaration = on_var_spec_list = on_type_declaration = on_block
    on_import_declaration = on_import_spec_list = on_labeled_statement = on_go_statement = on_block

    def on_defer_statement(self, node: Syntax) -> ir.Node:
        """It runs last, so it proves nothing and ends nothing."""
        return ir.If(line_of(node), [(ir.Opaque(line_of(node)), ir.Opaque(line_of(node), self.children(node)))])

    def on_import_spec(self, node: Syntax) -> ir.Node:
        line, path = line_of(node), unversioned(self.name(node, "path")[1:-1])
        imported, name = ir.Import(line, path, path), self.name(node) or name_of(path)
        self._has_imports = True
        if name == ".":
            self.star_imports.append(imported)
        if name == "_":
            return ir.Call(line, ir.Attribute(line, imported, "init"))
        return ir.Assign(line, ir.Name(line, name), imported, "constant")

    def on_identifier(self, node: Syntax) -> ir.Node:
        return ir.Name(line_of(node), self.text(node))

    on_type_identifier = on_package_identifier = on_identifier

    def on_nil(self, node: Syntax) -> ir.Node:
        return ir.Constant(line_of(node), _CONSTANTS[node.type])

    on_true = on_false = on_nil

    def on_int_literal(self, node: Syntax) -> ir.Node:
        text = self.text(node).replace("_", "")
        return ir.Constant(line_of(node), int(text) if text.isdigit() and len(text) < 20 else 1.0)

    on_float_literal = on_iota = on_int_literal

    def on_interpreted_string_literal(self, node: Syntax) -> ir.Node:
        text = self.text(node)[1:-1]
        return ir.Constant(line_of(node), _unescaped(text) if "\\" in text else text)

    on_rune_literal = on_interpreted_string_literal

    def on_raw_string_literal(self, node: Syntax) -> ir.Node:
        return ir.Constant(line_of(node), self.text(node)[1:-1])

    def on_selector_expression(self, node: Syntax) -> ir.Node:
        return ir.Attribute(line_of(node), self._package(self.field(node, "operand")), self.name(node, "field"))

    def on_qualified_type(self, node: Syntax) -> ir.Node:
        return ir.Attribute(line_of(node), self._package(self.field(node, "package")), self.name(node))

    def _package(self, owner: ir.Node) -> ir.Node:
        """A snippet with no imports means the standard packages."""
        if not self._has_imports and type(owner) is ir.Name and (path := BY_NAME.get(owner.name)):
            return ir.Import(owner.line, path, path)
        return owner

    def on_index_expression(self, node: Syntax) -> ir.Node:
        return ir.Index(line_of(node), self.field(node, "operand"), self.field(node, "index"))

    def on_slice_expression(self, node: Syntax) -> ir.Node:
        return ir.Index(line_of(node), self.field(node, "operand"), None)

    def on_call_expression(self, node: Syntax) -> ir.Node:
        line, callee, arguments = line_of(node), self.field(node, "function"), node.child_by_field_name("arguments")
        given = arguments.named_children if arguments else []
        if type(callee) is ir.Name and given:
            if callee.name in {"make", "new"}:
                return self._zero(line, given[0])
            if callee.name == "panic":
                return ir.Jump(line, "raise", self.one(given[0]))
            if callee.name.startswith(_NUMBERS) and callee.name.rstrip("0123456789") in _NUMBERS:
                return ir.Typed(line, self.one(given[0]), ir.Type(callee.name))
        is_generic = type(callee) is ir.Index and type(callee.key) is ir.Name and callee.key.name[0].isupper()
        return ir.Call(
            line,
            callee.owner if is_generic and type(callee) is ir.Index else callee,
            self.all(given),
            (),
            end_line_of(node),
        )

    def on_variadic_argument(self, node: Syntax) -> ir.Node:
        return ir.Unary(line_of(node), "...", self.one(node.named_children[0]))

    def on_type_conversion_expression(self, node: Syntax) -> ir.Node:
        kind, operand = node.child_by_field_name("type"), self.field(node, "operand")
        if kind and kind.type == "generic_type":
            # `decode[T](r)` is a call, which the grammar cannot tell from a conversion.
            return ir.Call(line_of(node), self.field(kind, "type"), [operand])
        return ir.Typed(line_of(node), operand, self._type(kind))

    def on_type_assertion_expression(self, node: Syntax) -> ir.Node:
        return ir.Typed(line_of(node), self.field(node, "operand"), self._type(node.child_by_field_name("type")))

    def on_unary_expression(self, node: Syntax) -> ir.Node:
        line, operator, operand = line_of(node), self.name(node, "operator"), self.field(node, "operand")
        if operator == "<-":
            return ir.Index(line, operand, ir.Opaque(line))
        if operator == "&" and type(operand) is not ir.Mapping:
            return ir.Unary(line, "&", operand)
        return ir.Unary(line, "not" if operator == "!" else "-", operand) if operator in "!-" else operand

    on_binary_expression = Lowering.binary

    def on_composite_literal(self, node: Syntax) -> ir.Node:
        return self._literal(node.child_by_field_name("body") or node, node.child_by_field_name("type"))

    def _literal(self, node: Syntax, kind: Syntax | None) -> ir.Node:
        """The type of an element may be left out, and is then the container's."""
        line, elements = line_of(node), [one for one in node.named_children if one.type != "comment"]
        inner = kind and (kind.child_by_field_name("element") or kind.child_by_field_name("value"))
        if elements and elements[0].type != "keyed_element":
            listed = ir.Sequence(line, [self._element(one, inner) for one in elements])
            return listed if inner or not kind else ir.Typed(line, listed, self._type(kind))
        if kind and kind.type in _LISTS and not elements:
            return self._zero(line, kind)
        entries: list[tuple[ir.Node | None, ir.Node]] = []
        for element in (one for one in elements if one.type == "keyed_element"):
            key, *_, value = (self._element(part, inner) for part in element.named_children if part.type != "comment")
            entries.append((ir.Constant(key.line, key.name) if type(key) is ir.Name and not inner else key, value))
        return ir.Mapping(line, entries, self._type(kind) if kind and not inner else None)

    def _element(self, node: Syntax, kind: Syntax | None) -> ir.Node:
        inner = node.named_children[0] if node.type == "literal_element" else node
        return self._literal(inner, kind) if inner.type == "literal_value" else self.one(inner)

    def _zero(self, line: int, kind: Syntax) -> ir.Node:
        if kind.type == "map_type":
            return ir.Mapping(line, [])
        declared = self._type(kind)
        is_plain_list = kind.type in _LISTS and not (declared.element and declared.element.name)
        return ir.Sequence(line, []) if is_plain_list else ir.Typed(line, None, declared)

    def _type(self, node: Syntax | None) -> ir.Type:
        text = self.text(node)
        while node and node.type in {"pointer_type", "parenthesized_type", "generic_type", "unary_expression"}:
            node = node.named_children[0]
        if node and node.type == "struct_type":
            line = line_of(node)
            return ir.Type(
                "struct", self._structure(line, f"Struct{node.start_byte}", node.named_children[-1].named_children)
            )
        if node and node.type in {"type_identifier", "qualified_type", "identifier", "selector_expression"}:
            is_builtin = self.text(node).rstrip("0123456789") in {*_NUMBERS, "string", "byte", "rune", "error", "any"}
            return ir.Type(text, None if is_builtin else self.one(node))
        inner = node and (node.child_by_field_name("element") or node.child_by_field_name("value"))
        return ir.Type(text, element=self._type(inner) if inner else None)

    def on_var_spec(self, node: Syntax) -> ir.Node:
        line, kind = line_of(node), node.child_by_field_name("type")
        names, values = self.all(node.children_by_field_name("name")), self.children(node.child_by_field_name("value"))
        names = [name for name in names if type(name) is ir.Name]
        if not values:
            zeros = (self._zero(line, kind) if kind else ir.Constant(line, 1.0) for _ in names)
            return ir.Block(line, [ir.Assign(line, name, zero) for name, zero in zip(names, zeros, strict=True)])
        values = [ir.Typed(line, value, self._type(kind)) for value in values] if kind else values
        return self._assignment(line, names, values, "constant" if node.type == "const_spec" else "declare")

    on_const_spec = on_var_spec

    def on_assignment_statement(self, node: Syntax) -> ir.Node:
        line, operator = line_of(node), self.name(node, "operator")
        targets, values = (self.children(node.child_by_field_name(side)) for side in ("left", "right"))
        if node.type == "receive_statement":
            values = [self.field(node, "right")]
        if len(operator) > 1 and targets and values:
            values = [ir.Binary(line, operator[:-1], targets[0], values[0])]
        return self._assignment(line, targets, values, "update" if operator else "declare")

    on_short_var_declaration = on_receive_statement = on_assignment_statement

    def _assignment(
        self, line: int, targets: list[ir.Node], values: list[ir.Node], kind: Literal["declare", "constant", "update"]
    ) -> ir.Node:
        targets = [ir.Opaque(line) if type(one) is ir.Name and one.name == "_" else one for one in targets]
        if not (targets and values):
            return ir.Opaque(line, values)
        if len(targets) == 2 and len(values) == 1 and isinstance(value := values[0], ir.Index | ir.Typed):
            # `value, ok := table[key]`
            found = ir.Binary(line, "in", value.key, value.owner) if type(value) is ir.Index and value.key else None
            values.append(found or ir.Opaque(line))
        if len(values) == 1 and type(targets[0]) is ir.Name and _VERDICT.fullmatch(targets[0].name):
            # In `ok, err := check(value)` the first result is the test.
            targets = targets[:1]
        if len(targets) == len(values) == 1:
            return ir.Assign(line, targets[0], values[0], kind)
        return ir.Assign(
            line, ir.Sequence(line, targets), values[0] if len(values) == 1 else ir.Sequence(line, values), kind
        )

    def on_inc_statement(self, node: Syntax) -> ir.Node:
        return ir.Assign(line_of(node), self.one(node.named_children[0]), ir.Opaque(line_of(node)), "update")

    on_dec_statement = on_inc_statement

    def on_send_statement(self, node: Syntax) -> ir.Node:
        line = line_of(node)
        return ir.Assign(line, ir.Index(line, self.field(node, "channel"), None), self.field(node, "value"))

    def on_return_statement(self, node: Syntax) -> ir.Node:
        line, listed = line_of(node), next((one for one in node.named_children if one.type == "expression_list"), None)
        values = self.children(listed) or [ir.Name(line, name) for name in self._results]
        values = values[:1] if self._gives_verdict else values
        return ir.Jump(line, "return", ir.Sequence(line, values) if len(values) > 1 else next(iter(values), None))

    def on_break_statement(self, node: Syntax) -> ir.Node:
        return ir.Jump(line_of(node), "break" if node.type == "break_statement" else "continue")

    on_continue_statement = on_goto_statement = on_break_statement

    def _initialised(self, node: Syntax, statement: ir.Node) -> ir.Node:
        first = self.maybe(node, "initializer")
        return ir.Block(statement.line, [first, statement]) if first else statement

    def on_if_statement(self, node: Syntax) -> ir.Node:
        arms, rest = [], node
        while True:
            arms.append((self._initialised(rest, self.field(rest, "condition")), self.field(rest, "consequence")))
            other = rest.child_by_field_name("alternative")
            if not (other and other.type == "if_statement"):
                return ir.If(line_of(node), arms, self.one(other) if other else None)
            rest = other

    def on_for_statement(self, node: Syntax) -> ir.Node:
        line, body, head = line_of(node), self.field(node, "body"), node.named_children[0]
        if head.type == "range_clause":
            over, names = self.field(head, "right"), self.children(head.child_by_field_name("left"))
            if len(names) == 2:
                body = ir.Block(
                    line, [self._assignment(line, names[:1], [ir.Opaque(line, names[1:])], "declare"), body]
                )
            return ir.Loop(line, body, names[-1] if names else None, over)
        if head.type == "for_clause":
            body = ir.Block(line, [body, self.field(head, "update")])
            return self._initialised(head, ir.Loop(line, body, test=self.maybe(head, "condition")))
        return ir.Loop(line, body, test=None if head.type == "block" else self.one(head))

    def _cases(self, node: Syntax) -> list[tuple[Syntax, list[ir.Node]]]:
        cases = [case for case in node.named_children if case.type.endswith("_case")]
        return [
            (case, self._statements([one for one in case.named_children if one.type == "statement_list"]))
            for case in cases
        ]

    def on_expression_switch_statement(self, node: Syntax) -> ir.Node:
        line, subject = line_of(node), self.maybe(node, "value") or ir.Constant(line_of(node), True)
        cases = [(self.children(case.child_by_field_name("value")) or None, body) for case, body in self._cases(node)]
        return self._initialised(node, switch(line, subject, cases))

    def on_type_switch_statement(self, node: Syntax) -> ir.Node:
        line, value, aliases = (
            line_of(node),
            self.field(node, "value"),
            self.children(node.child_by_field_name("alias")),
        )
        cases = []
        for case, body in self._cases(node):
            kind = case.child_by_field_name("type")
            bound = [ir.Assign(line, name, ir.Typed(line, value, self._type(kind))) for name in aliases]
            first = [self.field(case, "communication")] if case.type == "communication_case" else bound
            cases.append((None if case.type == "default_case" else [ir.Opaque(line)], [*first, *body]))
        return self._initialised(node, switch(line, ir.Opaque(line), cases))

    on_select_statement = on_type_switch_statement

    def on_function_declaration(self, node: Syntax) -> ir.Function:
        """Every function is public: one that nothing here calls is called from a file that we were not shown."""
        name, result = self.name(node), node.child_by_field_name("result")
        results = self._parameters(result) if result and result.type == "parameter_list" else []
        kinds = [one.type for one in results] or [self._type(result) if result else None]
        outer = self._results, self._gives_verdict
        self._results = [one.name for one in results if one.name[0] != "<"]
        self._gives_verdict = [kind and kind.text for kind in kinds] == ["bool", "error"]
        body = self.maybe(node, "body")
        self._results, self._gives_verdict = outer
        if body and (named := [one for one in results if one.name[0] != "<" and one.type]):
            zeros = [
                ir.Assign(one.line, ir.Name(one.line, one.name), ir.Typed(one.line, None, one.type))
                for one in named
                if one.type
            ]
            body = ir.Block(body.line, [*zeros, body])
        # What is declared of the first result is said of all, so it must be the only one that holds data.
        is_single = all(kind and kind.text in {"error", "bool"} for kind in kinds[1:])
        parameters = self._parameters(node.child_by_field_name("parameters"))
        return ir.Function(line_of(node), name, parameters, body, returns=kinds[0] if is_single else None)

    on_func_literal = on_method_elem = on_function_declaration

    def on_method_declaration(self, node: Syntax) -> ir.Node:
        method, receivers = self.on_function_declaration(node), self._parameters(node.child_by_field_name("receiver"))
        if not (receivers and (kind := receivers[0].type) and type(kind.name) is ir.Name):
            return method
        method.receiver = receivers[0].name
        return ir.Class(method.line, kind.name.name, [method])

    def _parameters(self, node: Syntax | None) -> list[ir.Parameter]:
        parameters: list[ir.Parameter] = []
        for declared in node.named_children if node else ():
            if declared.type != "comment":
                kind, is_rest = self._type(declared.child_by_field_name("type")), declared.type.startswith("variadic")
                names = [self.text(name) for name in declared.children_by_field_name("name") if name.is_named]
                for name in names or [f"<{len(parameters)}>"]:
                    listed = ir.Type("..." + kind.text, element=kind) if is_rest else kind
                    parameters.append(
                        ir.Parameter(line_of(declared), name, listed, kind="rest" if is_rest else "positional")
                    )
        return parameters

    def on_type_spec(self, node: Syntax) -> ir.Node:
        line, name, kind = line_of(node), self.name(node), node.child_by_field_name("type")
        if kind and kind.type == "struct_type":
            return self._structure(line, name, kind.named_children[-1].named_children)
        if kind and kind.type == "interface_type":
            methods = [self.on_function_declaration(one) for one in kind.named_children if one.type == "method_elem"]
            embedded = [
                self._type(one.named_children[0]).name for one in kind.named_children if one.type == "type_elem"
            ]
            return ir.Class(line, name, methods, list(filter(None, embedded)), requires=[one.name for one in methods])
        base = self._type(kind)
        return ir.Class(line, name, [], [base.name] if base.name else [], is_enumeration=base.text.startswith(_NUMBERS))

    on_type_alias = on_type_spec

    def _structure(self, line: int, name: str, fields: Sequence[Syntax]) -> ir.Node:
        body, bases = [], []
        for declared in (one for one in fields if one.type == "field_declaration"):
            at, kind = line_of(declared), self._type(declared.child_by_field_name("type"))
            names = [self.text(one) for one in declared.children_by_field_name("name") if one.is_named]
            if not names and kind.name:
                bases.append(kind.name)
            names = names or [kind.text.rpartition(".")[2].lstrip("*")]
            kind.text = f"{kind.text} {self.name(declared, 'tag')}".strip()
            body += [ir.Assign(at, ir.Name(at, one), ir.Typed(at, None, kind)) for one in names]
        return ir.Class(line, name, body, bases)


def _unescaped(text: str) -> str:
    with warnings.catch_warnings(action="ignore"):
        return codecs.decode(text.encode("latin-1", "backslashreplace"), "unicode_escape", "replace")
