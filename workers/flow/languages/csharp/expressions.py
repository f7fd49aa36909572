"""Lowers C#'s expressions and statements."""

import re

from tree_sitter import Node as Syntax

from workers.flow import ir
from workers.flow.languages.syntax import Lowering, end_line_of, falling_through, line_of, switch

FRAMEWORK = "System"

_FRAMEWORK_NAMESPACE = re.compile(
    r"(?:global::)?(?:System|Microsoft)(?:\.(?:AspNetCore|Client|Collections|Cryptography|Data|Diagnostics|Formatters"
    r"|Binary|Generic|Http|IO|Compression|Linq|Mvc|Net|RegularExpressions|Runtime|Security|Serialization|SqlClient"
    r"|Sqlite|Text|UI|Web|Xml|XPath|DirectoryServices|Reflection|Json))*"
)
_HOLDS_ONE = frozenset({"Task", "ValueTask", "Nullable", "ActionResult", "Lazy", "IOptions"})
_LISTS = re.compile(r"I?(?:ReadOnly)?(?:List|Enumerable|Collection|Queryable|Set)|HashSet|DbSet")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "0": "\0"}
_WRAPPERS = "await_expression checked_expression ref_expression arrow_expression_clause global_statement"


class Expressions(Lowering):
    transparent = Lowering.transparent | set(_WRAPPERS.split())
    ignored = Lowering.ignored | {"attribute_list", "modifier", "preproc_region", "preproc_endregion", "preproc_pragma"}

    def __init__(self, source: bytes) -> None:
        super().__init__(source)
        self._accessed: list[ir.Node] = []

    def on_identifier(self, node: Syntax) -> ir.Node:
        return ir.Name(line_of(node), self.text(node).lstrip("@") or "_")

    on_this = on_implicit_parameter = on_identifier

    def on_base(self, node: Syntax) -> ir.Node:
        return ir.Name(line_of(node), ir.SUPER)

    def on_predefined_type(self, node: Syntax) -> ir.Node:
        return ir.Import(line_of(node), f"{FRAMEWORK}.{self.text(node).capitalize()}", FRAMEWORK)

    def on_generic_name(self, node: Syntax) -> ir.Node:
        return self.one(node.named_children[0])

    def _simple(self, node: Syntax | None) -> str:
        return self.text(node).partition("<")[0].lstrip("@") or "_"

    def on_member_access_expression(self, node: Syntax) -> ir.Node:
        line, name = line_of(node), self._simple(node.child_by_field_name("name"))
        owner = node.children[0]
        if owner.end_byte - owner.start_byte < 80 and _FRAMEWORK_NAMESPACE.fullmatch(self.text(owner)):
            return ir.Import(line, f"{FRAMEWORK}.{name}", FRAMEWORK)
        return ir.Attribute(line, self.one(owner), name)

    on_qualified_name = on_member_access_expression

    def on_conditional_access_expression(self, node: Syntax) -> ir.Node:
        """What follows `?` begins with a binding, which is a member or an element of what came before."""
        self._accessed.append(self.field(node, "condition"))
        return self.one(node.named_children[-1])

    def on_member_binding_expression(self, node: Syntax) -> ir.Node:
        owner = self._accessed.pop() if self._accessed else ir.Opaque(line_of(node))
        return ir.Attribute(line_of(node), owner, self._simple(node.child_by_field_name("name")))

    def on_element_binding_expression(self, node: Syntax) -> ir.Node:
        if not self._accessed:
            return self.block(node)
        return ir.Index(line_of(node), self._accessed.pop(), next(iter(self.children(node)), None))

    def on_element_access_expression(self, node: Syntax) -> ir.Node:
        keys = self.children(node.child_by_field_name("subscript"))
        return ir.Index(line_of(node), self.field(node, "expression"), keys[0] if keys else None)

    def on_argument(self, node: Syntax) -> ir.Node:
        value = self.one(node.children[-1])
        return (
            ir.Unary(value.line, "&", value) if any(child.type in {"out", "ref"} for child in node.children) else value
        )

    on_attribute_argument = on_argument

    def on_declaration_expression(self, node: Syntax) -> ir.Node:
        """One variable, or with `var (a, b)` several."""
        return self.maybe(node, "name") or self.one(node.named_children[-1])

    def on_parenthesized_variable_designation(self, node: Syntax) -> ir.Node:
        return ir.Sequence(line_of(node), self.children(node))

    def on_string_literal(self, node: Syntax) -> ir.Node:
        text = self.text(node).removesuffix("u8")
        if text.startswith(("@", '"""')):
            return ir.Constant(line_of(node), text[2:-1].replace('""', '"') if text[0] == "@" else text.strip('"'))
        return ir.Constant(line_of(node), _ESCAPE.sub(lambda one: _ESCAPED.get(one[1], one[1]), text[1:-1]))

    on_verbatim_string_literal = on_raw_string_literal = on_character_literal = on_string_literal

    def on_interpolated_string_expression(self, node: Syntax) -> ir.Node:
        parts: list[ir.Node] = []
        for part in node.named_children:
            if part.type == "interpolation":
                parts += self.all(one for one in part.named_children if not one.type.startswith("interpolation_"))
            elif part.type in {"string_content", "escape_sequence"}:
                parts.append(ir.Constant(line_of(part), self.text(part).replace('\\"', '"')))
        return ir.Text(line_of(node), parts)

    def on_integer_literal(self, node: Syntax) -> ir.Node:
        text = self.text(node)
        return ir.Constant(line_of(node), int(text) if text.isdigit() and len(text) < 20 else 1.0)

    on_real_literal = on_integer_literal

    def on_boolean_literal(self, node: Syntax) -> ir.Node:
        return ir.Constant(line_of(node), {"true": True, "false": False}.get(self.text(node)))

    on_null_literal = on_boolean_literal

    on_binary_expression = Lowering.binary

    def on_prefix_unary_expression(self, node: Syntax) -> ir.Node:
        line, operand = line_of(node), self.children(node)[0]
        operator = next(child.type for child in node.children if not child.is_named)
        if operator in {"++", "--"}:
            return ir.Assign(line, operand, ir.Opaque(line), "update")
        is_prefix = node.type.startswith("prefix")
        return ir.Unary(line, "not" if operator == "!" else "-", operand) if is_prefix else operand

    on_postfix_unary_expression = on_prefix_unary_expression

    def on_conditional_expression(self, node: Syntax) -> ir.Node:
        arms = [(self.field(node, "condition"), self.field(node, "consequence"))]
        otherwise = self.maybe(node, "alternative")
        if type(otherwise) is ir.If:
            return ir.If(line_of(node), [*arms, *otherwise.arms], otherwise.otherwise)
        return ir.If(line_of(node), arms, otherwise)

    on_if_statement = on_conditional_expression

    def on_cast_expression(self, node: Syntax) -> ir.Node:
        value, kind = ("value", "type") if node.type == "cast_expression" else ("left", "right")
        return ir.Typed(line_of(node), self.field(node, value), self.type_of(node.child_by_field_name(kind)))

    on_as_expression = on_cast_expression

    def on_is_pattern_expression(self, node: Syntax) -> ir.Node:
        return self._fits(self.field(node, "expression"), node.child_by_field_name("pattern") or node)

    def _fits(self, value: ir.Node, pattern: Syntax) -> ir.Node:
        line, parts = value.line, pattern.named_children
        if pattern.type == "constant_pattern":
            return ir.Binary(line, "==", value, self.one(parts[0]))
        if pattern.type in {"negated_pattern", "parenthesized_pattern"}:
            inner = self._fits(value, parts[0])
            return ir.Unary(line, "not", inner) if pattern.type == "negated_pattern" else inner
        if pattern.type == "or_pattern":
            return ir.Binary(line, "or", self._fits(value, parts[0]), self._fits(value, parts[-1]))
        if pattern.type == "discard":
            return ir.Constant(line, True)
        named = ir.Typed(line, value, self.type_of(pattern.child_by_field_name("type")))
        return ir.Block(line, [ir.Assign(line, self.field(pattern, "name"), named), ir.Opaque(line)])

    def on_switch_expression(self, node: Syntax) -> ir.Node:
        line, (subject, *arms) = line_of(node), [one for one in node.named_children if one.type != "comment"]
        held = ir.Name(line, f"<switch {node.start_byte}>")
        tests = [
            (self._fits(held, arm.named_children[0]), self.one(arm.named_children[-1]))
            for arm in arms
            if arm.named_children
        ]
        return ir.Block(line, [ir.Assign(line, held, self.one(subject)), ir.If(line, tests, ir.Jump(line, "raise"))])

    def on_assignment_expression(self, node: Syntax) -> ir.Node:
        line, target, value = line_of(node), self.field(node, "left"), self.field(node, "right")
        operator = self.name(node, "operator")[:-1]
        is_declaration = type(target) is ir.Sequence
        return ir.Assign(
            line,
            target,
            ir.Binary(line, operator, target, value) if operator else value,
            "declare" if is_declaration else "update",
        )

    def on_invocation_expression(self, node: Syntax) -> ir.Node:
        callee = self.field(node, "function")
        if type(callee) is ir.Name and callee.name == "nameof":
            return ir.Constant(callee.line, self.name(node, "arguments")[1:-1])
        if type(callee) is ir.Attribute and callee.name == "ConfigureAwait":
            return callee.owner
        return self.call(node, callee, node.child_by_field_name("arguments"))

    def call(self, node: Syntax, callee: ir.Node, listed: Syntax | None) -> ir.Node:
        """A variable that an `out` argument declares is declared before the call."""
        line, declared, arguments, keywords = line_of(node), [], [], []
        for argument in (one for one in listed.named_children if one.type != "comment") if listed else ():
            value, last = self.one(argument), argument.children[-1] if argument.children else argument
            if last.type == "declaration_expression":
                kind = self.type_of(last.child_by_field_name("type"))
                declared.append(ir.Assign(line, self.one(last), ir.Typed(line, None, kind)))
            if name := self.name(argument):
                keywords.append((name, value))
            else:
                arguments.append(value)
        call = ir.Call(line, callee, arguments, keywords, end_line_of(node))
        return ir.Block(line, [*declared, call]) if declared else call

    def on_object_creation_expression(self, node: Syntax, declared: Syntax | None = None) -> ir.Node:
        """What an initialiser sets is set after the constructor has run."""
        line, parts = line_of(node), {child.type: child for child in node.named_children}
        kind = self.type_of(node.child_by_field_name("type") or declared)
        made = self.call(
            node, kind.name or ir.Name(line, kind.text.partition("<")[0] or "object"), parts.get("argument_list")
        )
        entries = self.children(parts.get("initializer_expression"))
        if not entries:
            return made
        if not all(type(entry) is ir.Assign and type(entry.target) is ir.Name for entry in entries):
            return self.on_initializer_expression(parts["initializer_expression"])
        held = ir.Name(line, f"<new {node.start_byte}>")
        for entry in entries:
            if type(entry) is ir.Assign and type(entry.target) is ir.Name:
                entry.target = ir.Attribute(entry.line, held, entry.target.name)
        return ir.Block(line, [ir.Assign(line, held, made), *entries, held])

    on_implicit_object_creation_expression = on_object_creation_expression

    def on_initializer_expression(self, node: Syntax) -> ir.Node:
        items = self.children(node)
        pairs = [(one.items[0], one.items[1]) for one in items if type(one) is ir.Sequence and len(one.items) == 2]
        pairs += [(one.target, one.value) for one in items if type(one) is ir.Assign]
        return ir.Mapping(line_of(node), pairs) if pairs else ir.Sequence(line_of(node), items)

    on_collection_expression = on_tuple_expression = on_tuple_pattern = on_initializer_expression

    def on_array_creation_expression(self, node: Syntax) -> ir.Node:
        return self.one(node.named_children[-1])

    on_implicit_array_creation_expression = on_collection_element = on_array_creation_expression
    on_expression_element = on_array_creation_expression

    def on_anonymous_object_creation_expression(self, node: Syntax) -> ir.Node:
        values = [one for one in node.named_children if not (one.next_sibling and one.next_sibling.type == "=")]
        names = [one.prev_named_sibling if one.prev_sibling and one.prev_sibling.type == "=" else one for one in values]
        keys = [ir.Constant(line_of(node), self.text(name).rpartition(".")[2]) for name in names]
        return ir.Mapping(line_of(node), [(key, self.one(value)) for key, value in zip(keys, values, strict=True)])

    def type_of(self, node: Syntax | None) -> ir.Type:
        text = self.text(node)
        while node and node.type not in {"identifier", "qualified_name"}:
            held = node.named_children[-1].named_children if node.type == "generic_name" else []
            outer = self._simple(node)
            if node.type == "array_type" or (held and _LISTS.fullmatch(outer)):
                return ir.Type(text, element=self.type_of(held[0] if held else node.named_children[0]))
            if held and outer not in _HOLDS_ONE:
                break
            node = held[0] if held else node.child_by_field_name("type")
        return ir.Type(text, self.one(node) if node and text not in {"var", "dynamic", "String"} else None)

    def on_variable_declaration(self, node: Syntax) -> ir.Node:
        declared, steps = node.child_by_field_name("type"), []
        modifiers = {self.text(one) for one in (node.parent or node).named_children if one.type == "modifier"}
        for one in (child for child in node.named_children if child.type == "variable_declarator"):
            line, given = line_of(one), one.children[-1] if any(child.type == "=" for child in one.children) else None
            value = self.initial(given, declared)
            kept = "const" in modifiers or ("readonly" in modifiers and given is not None)
            steps.append(
                ir.Assign(
                    line,
                    self.one(one.children[0]),
                    # A delegate's type says less than the function itself.
                    value if type(value) is ir.Function else ir.Typed(line, value, self.type_of(declared)),
                    "constant" if kept else "declare",
                )
            )
        return ir.Block(line_of(node), steps)

    def initial(self, value: Syntax | None, declared: Syntax | None) -> ir.Node | None:
        if value and value.type == "implicit_object_creation_expression":
            return self.on_object_creation_expression(value, declared)
        return self.one(value) if value else None

    def on_block(self, node: Syntax) -> ir.Node:
        return self.block(node)

    on_local_declaration_statement = on_using_statement = on_lock_statement = on_field_declaration = on_block
    on_checked_statement = on_unsafe_statement = on_labeled_statement = on_finally_clause = on_declaration_list = (
        on_block
    )

    def on_preproc_if(self, node: Syntax) -> ir.Node:
        """Any branch may be the one that is compiled. Declarations count as they stand."""
        parts = self.all(one for one in node.named_children if one != node.child_by_field_name("condition"))
        is_declaration = any(isinstance(part, ir.Function | ir.Class) for part in parts)
        body = ir.Block(line_of(node), parts)
        return body if is_declaration else ir.If(body.line, [(ir.Opaque(body.line), body)])

    on_preproc_else = on_preproc_elif = on_preproc_if

    def on_return_statement(self, node: Syntax) -> ir.Node:
        value = next(iter(self.children(node)), None)
        return ir.Jump(line_of(node), "yield" if node.type == "yield_statement" and value else "return", value)

    on_yield_statement = on_return_statement

    def on_throw_statement(self, node: Syntax) -> ir.Node:
        return ir.Jump(line_of(node), "raise", next(iter(self.children(node)), None))

    on_throw_expression = on_throw_statement

    def on_break_statement(self, node: Syntax) -> ir.Node:
        return ir.Jump(line_of(node), "break" if node.type == "break_statement" else "continue")

    on_continue_statement = on_break_statement

    def on_foreach_statement(self, node: Syntax) -> ir.Node:
        line = line_of(node)
        target = ir.Typed(line, self.field(node, "left"), self.type_of(node.child_by_field_name("type")))
        return ir.Loop(line, self.field(node, "body"), target, self.field(node, "right"))

    def on_for_statement(self, node: Syntax) -> ir.Node:
        line, first = line_of(node), self.all(one for one in node.children_by_field_name("initializer") if one.is_named)
        body = ir.Block(
            line,
            [self.field(node, "body"), *self.all(one for one in node.children_by_field_name("update") if one.is_named)],
        )
        return ir.Block(line, [*first, ir.Loop(line, body, test=self.maybe(node, "condition"))])

    on_while_statement = on_do_statement = on_for_statement

    def on_switch_statement(self, node: Syntax) -> ir.Node:
        cases = []
        for section in (node.child_by_field_name("body") or node).named_children:
            if section.type == "switch_section":
                labels = [one for one in section.named_children if one.type.endswith(("pattern", "when_clause"))]
                values = [
                    self.one(one.named_children[0]) if one.type == "constant_pattern" else ir.Opaque(line_of(one))
                    for one in labels
                ]
                cases.append((values or None, self.all(one for one in section.named_children if one not in labels)))
        return switch(line_of(node), self.field(node, "value"), falling_through(cases))

    def on_try_statement(self, node: Syntax) -> ir.Node:
        handlers, final = [], None
        for clause in node.named_children:
            if clause.type == "catch_clause":
                caught = clause.named_children[0]
                kind = self.type_of(caught.child_by_field_name("type")).name
                handlers.append(ir.Handler(self.field(clause, "body"), self.name(caught), kind))
            elif clause.type == "finally_clause":
                final = self.one(clause)
        return ir.Try(line_of(node), self.field(node, "body"), handlers, final=final)
