"""Lowers Java's statements."""

from collections.abc import Sequence

from tree_sitter import Node as Syntax

from workers.flow import ir
from workers.flow.languages.java.expressions import Expressions, typed
from workers.flow.languages.syntax import ends_in_jump, falling_through, line_of, switch

_MOST_FALLEN_THROUGH = 3
_MATCHED = "<matched>"

_Case = tuple[Sequence[ir.Node] | None, Sequence[ir.Node]]


class Statements(Expressions):
    def on_block(self, node: Syntax) -> ir.Node:
        with self.scope():
            return self.block(node)

    on_constructor_body = on_synchronized_statement = on_static_initializer = on_block

    def statement(self, node: Syntax, field: str) -> ir.Node:
        """In a block of its own, since only there does a call whose result is dropped count as a check."""
        return ir.Block(line_of(node), [self.field(node, field)])

    def on_local_variable_declaration(self, node: Syntax) -> ir.Node:
        declarations: list[ir.Node] = []
        for declarator in node.children_by_field_name("declarator"):
            line, kind, value = self.declarator(node, declarator)
            declarations.append(ir.Assign(line, self.declare(line, self.name(declarator), kind), value))
        return declarations[0] if len(declarations) == 1 else ir.Block(line_of(node), declarations)

    def declarator(self, declaration: Syntax, node: Syntax) -> tuple[int, ir.Type | None, ir.Node]:
        line, kind = line_of(node), self.type_of(declaration.child_by_field_name("type"), self.name(node, "dimensions"))
        value = self.maybe(node, "value")
        return line, kind, typed(value, kind) if value else ir.Typed(line, None, kind or ir.Type(""))

    def on_if_statement(self, node: Syntax) -> ir.Node:
        arms, last = [], node
        while True:
            arms.append((self.field(last, "condition"), self.statement(last, "consequence")))
            following = last.child_by_field_name("alternative")
            if following is None or following.type != "if_statement":
                return ir.If(line_of(node), arms, self.statement(last, "alternative") if following else None)
            last = following

    def on_while_statement(self, node: Syntax) -> ir.Node:
        test = self.field(node, "condition")
        return ir.Loop(line_of(node), self.statement(node, "body"), test=test)

    def on_do_statement(self, node: Syntax) -> ir.Node:
        line = line_of(node)
        return ir.Loop(line, ir.Block(line, [self.field(node, "body"), self.field(node, "condition")]))

    def on_for_statement(self, node: Syntax) -> ir.Node:
        line = line_of(node)
        with self.scope():
            start, test = self.all(node.children_by_field_name("init")), self.maybe(node, "condition")
            body = ir.Block(line, [self.field(node, "body"), *self.all(node.children_by_field_name("update"))])
        return ir.Block(line, [*start, ir.Loop(line, body, test=test)])

    def on_enhanced_for_statement(self, node: Syntax) -> ir.Node:
        line, over, kind = line_of(node), self.field(node, "value"), self.type_of(node.child_by_field_name("type"))
        with self.scope():
            target = typed(self.declare(line, self.name(node), kind), kind)
            return ir.Loop(line, self.statement(node, "body"), target, over)

    def on_labeled_statement(self, node: Syntax) -> ir.Node:
        return self.one(node.named_children[-1])

    def on_return_statement(self, node: Syntax) -> ir.Node:
        value = next(iter(self.children(node)), None)
        return ir.Jump(line_of(node), "return" if node.type == "return_statement" else "raise", value)

    on_throw_statement = on_return_statement

    def on_break_statement(self, node: Syntax) -> ir.Node:
        return ir.Jump(line_of(node), "break")

    def on_continue_statement(self, node: Syntax) -> ir.Node:
        return ir.Jump(line_of(node), "continue")

    def on_yield_statement(self, node: Syntax) -> ir.Node:
        return ir.Block(line_of(node), [*self.children(node), ir.Jump(line_of(node), "break")])

    def on_try_statement(self, node: Syntax) -> ir.Node:
        line = line_of(node)
        with self.scope():
            body = ir.Block(line, [*self.children(node.child_by_field_name("resources")), self.field(node, "body")])
        handlers = [self._handler(child) for child in node.named_children if child.type == "catch_clause"]
        final = next((self.block(child) for child in node.named_children if child.type == "finally_clause"), None)
        return ir.Try(line, body, handlers, final=final)

    on_try_with_resources_statement = on_try_statement

    def on_resource(self, node: Syntax) -> ir.Node:
        if not (name := self.name(node)):
            return self.block(node)
        line, kind, value = self.declarator(node, node)
        return ir.Assign(line, self.declare(line, name, kind), value)

    def _handler(self, node: Syntax) -> ir.Handler:
        caught = next((child for child in node.named_children if child.type == "catch_formal_parameter"), node)
        classes = [self.children(child) for child in caught.named_children if child.type == "catch_type"]
        with self.scope():
            name = self.declare(line_of(node), self.name(caught), None).name
            return ir.Handler(self.field(node, "body"), name, ir.Sequence(line_of(node), classes[0] if classes else ()))

    def on_switch_expression(self, node: Syntax) -> ir.Node:
        line, subject, body = line_of(node), self.field(node, "condition"), node.child_by_field_name("body")
        groups = [child for child in (body.named_children if body else ()) if child.type not in self.ignored]
        with self.scope():
            cases = falling_through([self._case(group) for group in groups])
        if groups and groups[0].type != "switch_rule":
            cases = [
                (values, _until_exit(cases[place:][:_MOST_FALLEN_THROUGH])) for place, (values, _) in enumerate(cases)
            ]
        return switch(line, ir.Assign(line, ir.Name(line, _MATCHED), subject), cases)

    def _case(self, group: Syntax) -> _Case:
        values: list[ir.Node] = []
        statements: list[ir.Node] = []
        is_default = False
        for child in group.named_children:
            if child.type != "switch_label":
                statements += self.all([child])
                continue
            is_default |= self.text(child).endswith("default")
            for label in child.named_children:
                if label.type == "pattern":
                    statements += self.bindings(label, ir.Name(line_of(label), _MATCHED))
                    values.append(ir.Opaque(line_of(label)))
                else:
                    (statements if label.type == "guard" else values).extend(self.all([label]))
        return None if is_default else values, statements


def _until_exit(cases: Sequence[_Case]) -> list[ir.Node]:
    """What the first case runs: it goes on into the next unless it ends in a jump."""
    statements: list[ir.Node] = []
    for _, more in cases:
        statements += more
        if ends_in_jump(statements[-1]):
            break
    return statements
