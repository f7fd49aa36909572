"""Lowers PHP's statements. The HTML between them is constant, and matters only as the setting of an `echo`."""

import re
from collections.abc import Sequence

from tree_sitter import Node as Syntax

from workers.flow import ir
from workers.flow.languages.php.expressions import Expressions
from workers.flow.languages.syntax import end_line_of, falling_through, line_of, switch

_LONGEST_CONTEXT = 300
_CODE = re.compile(r"<\?.*?\?>", re.DOTALL)


class Statements(Expressions):
    def on_compound_statement(self, node: Syntax) -> ir.Node:
        return self.block(node)

    on_colon_block = on_compound_statement

    def on_echo_statement(self, node: Syntax) -> ir.Node:
        shown, waiting = [], self.parts(node)
        while waiting:
            part = waiting.pop(0)
            if part.type == "sequence_expression":
                waiting[:0] = self.parts(part)
            else:
                shown.append(self.one(part))
        line, before = line_of(node), self._markup_before(node)
        keywords = [("before", ir.Constant(line, before))] if before else []
        return ir.Call(line, ir.Symbol(line, "echo"), shown, keywords, end_line_of(node))

    def _markup_before(self, node: Syntax) -> str:
        """The end of the HTML into which a statement writes, if it is the first after that."""
        text = self.source[max(0, node.start_byte - _LONGEST_CONTEXT) : node.start_byte].decode(errors="ignore")
        markup, tag, rest = text.rpartition("<?php")
        return _CODE.sub("_", markup) if tag and not rest.strip() else ""

    def on_exit_statement(self, node: Syntax) -> ir.Node:
        return self.operator_call("exit", node, *self.children(node))

    def on_return_statement(self, node: Syntax) -> ir.Node:
        value = next(iter(self.children(node)), None)
        if type(value) is ir.Mapping and node.parent and node.parent.type == "program":
            value = self.operator_call("<configuration>", node, value)
        return ir.Jump(line_of(node), "return", value)

    def on_break_statement(self, node: Syntax) -> ir.Node:
        return ir.Jump(line_of(node), "break")

    def on_continue_statement(self, node: Syntax) -> ir.Node:
        return ir.Jump(line_of(node), "continue")

    def on_if_statement(self, node: Syntax) -> ir.Node:
        arms, otherwise = [(self.field(node, "condition"), self._body(node))], None
        for clause in node.children_by_field_name("alternative"):
            if clause.type == "else_if_clause":
                arms.append((self.field(clause, "condition"), self._body(clause)))
            elif clause.type == "else_clause":
                otherwise = self._body(clause)
        return ir.If(line_of(node), arms, otherwise)

    def _body(self, node: Syntax) -> ir.Node:
        """`for (...): ... endfor` has several."""
        return ir.Block(line_of(node), self.all(one for one in node.children_by_field_name("body") if one.is_named))

    def on_switch_statement(self, node: Syntax) -> ir.Node:
        subject = self.field(node, "condition")
        cases: list[tuple[Sequence[ir.Node] | None, Sequence[ir.Node]]] = []
        for case in self.parts(node.child_by_field_name("body")):
            parts = self.children(case)
            cases.append((parts[:1], parts[1:]) if case.type == "case_statement" else (None, parts))
        return switch(line_of(node), subject, falling_through(cases))

    def on_while_statement(self, node: Syntax) -> ir.Node:
        test = self.field(node, "condition")
        return ir.Loop(line_of(node), self._body(node), test=test)

    def on_do_statement(self, node: Syntax) -> ir.Node:
        return ir.Loop(line_of(node), ir.Block(line_of(node), [self._body(node), self.field(node, "condition")]))

    def on_for_statement(self, node: Syntax) -> ir.Node:
        line, start, test = line_of(node), self.field(node, "initialize"), self.maybe(node, "condition")
        body = ir.Block(line, [self._body(node), self.field(node, "update")])
        return ir.Block(line, [start, ir.Loop(line, body, test=test)])

    def on_foreach_statement(self, node: Syntax) -> ir.Node:
        line, parts = line_of(node), self.parts(node)
        if len(parts) < 2:
            return self.block(node)
        over = self.one(parts[0])
        if parts[1].type != "pair":
            target = self.target(parts[1])
            return ir.Loop(line, self._body(node), target, over)
        pair, held = self.parts(parts[1]), ir.Name(line, f"<array {line}>")
        key = self.assignment(self.target(pair[0]), self.operator_call("key", parts[1], held))
        target = self.target(pair[-1])
        loop = ir.Loop(line, ir.Block(line, [key, self._body(node)]), target, held)
        return ir.Block(line, [ir.Assign(line, held, over), loop])

    def on_try_statement(self, node: Syntax) -> ir.Node:
        body, handlers, final = self._body(node), [], None
        for clause in self.parts(node):
            if clause.type == "catch_clause":
                name, line = self.name(clause)[1:], line_of(clause)
                self.variables.assigned.add(name)
                catches = self.names.of_type(self.name(clause, "type").replace(" ", ""), line).name
                handlers.append(ir.Handler(self._body(clause), name, catches))
            elif clause.type == "finally_clause":
                final = self._body(clause)
        return ir.Try(line_of(node), body, handlers, final=final)

    def on_global_declaration(self, node: Syntax) -> ir.Node:
        names = {self.text(name)[1:] for name in self.parts(node)}
        self.variables.outer |= names
        self.variables.assigned |= names
        return ir.Opaque(line_of(node))

    def on_static_variable_declaration(self, node: Syntax) -> ir.Node:
        """It keeps its value from one call to the next, so the first one says little."""
        value = ir.Opaque(line_of(node), [self.field(node, "value")])
        return self.assignment(self.target(node.children[0]), value)

    def on_unset_statement(self, node: Syntax) -> ir.Node:
        names = [self.target(part) for part in self.parts(node) if part.type == "variable_name"]
        return ir.Block(line_of(node), [self.assignment(name, ir.Constant(name.line, None)) for name in names])
