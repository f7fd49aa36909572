"""What the front ends that parse with tree-sitter share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import tree_sitter
from tree_sitter import Node as Syntax

from workers.flow import ir

_SUBJECT = "<subject>"
_OPERATORS = {"&&": "and", "||": "or"}


class Lowering:
    """A subclass has a method `on_KIND(node)` for each kind of syntax that it understands. Any other is `Opaque`."""

    ignored: ClassVar[frozenset[str]] = frozenset({"comment", "line_comment", "block_comment"})
    transparent: ClassVar[frozenset[str]] = frozenset({"parenthesized_expression", "expression_statement"})
    """The kinds that stand for their only child."""
    _methods: ClassVar[dict[str, Callable[[Any, Syntax], ir.Node]]]

    def __init_subclass__(cls) -> None:
        cls._methods = {name[3:]: getattr(cls, name) for name in dir(cls) if name.startswith("on_")}

    def __init__(self, source: bytes) -> None:
        self.source = source

    def one(self, node: Syntax) -> ir.Node:
        kind = node.type
        if method := self._methods.get(kind):
            lowered = method(self, node)
            if type(lowered) is ir.Function:
                lowered.end_line = node.end_point[0] + 1
            return lowered
        parts = self.children(node)
        if kind in self.transparent and len(parts) == 1:
            return parts[0]
        # What the grammar could not place is still made of statements and expressions that it could.
        return ir.Block(line_of(node), parts) if kind == "ERROR" else ir.Opaque(line_of(node), parts)

    def all(self, nodes: Iterable[Syntax]) -> list[ir.Node]:
        return [self.one(node) for node in nodes if node.type not in self.ignored]

    def children(self, node: Syntax | None) -> list[ir.Node]:
        return self.all(node.named_children) if node else []

    def block(self, node: Syntax) -> ir.Node:
        return ir.Block(line_of(node), self.children(node))

    def binary(self, node: Syntax) -> ir.Node:
        # A long sum nests to the left, deeper than Python may recurse.
        chain = [node]
        while (left := chain[-1].child_by_field_name("left")) and left.type == node.type:
            chain.append(left)
        result = self.field(chain[-1], "left")
        for link in reversed(chain):
            operator = self.name(link, "operator")
            result = ir.Binary(line_of(link), _OPERATORS.get(operator, operator), result, self.field(link, "right"))
        return result

    def maybe(self, node: Syntax, field: str) -> ir.Node | None:
        child = node.child_by_field_name(field)
        return self.one(child) if child else None

    def field(self, node: Syntax, field: str) -> ir.Node:
        """A part that the grammar demands may still be missing from code that has a mistake."""
        return self.maybe(node, field) or ir.Opaque(line_of(node))

    def text(self, node: Syntax | None) -> str:
        return self.source[node.start_byte : node.end_byte].decode() if node else ""

    def name(self, node: Syntax, field: str = "name") -> str:
        return self.text(node.child_by_field_name(field))


def parse(grammar: tree_sitter.Language, source: bytes) -> tuple[Syntax, list[int]]:
    """The tree, and the lines that the grammar could not place. Raises `ir.UnparsableError` if those are most."""
    root = tree_sitter.Parser(grammar).parse(source).root_node
    skipped: set[int] = set()
    broken = [root] if root.has_error else []
    while broken:
        node = broken.pop()
        if node.is_error:
            loose = [child for child in node.children if not child.child_count or child.is_error] or [node]
            skipped.update(line for child in loose for line in range(line_of(child), child.end_point.row + 2))
        broken += [child for child in node.children if child.has_error]
    if len(skipped) * 2 > sum(1 for line in source.splitlines() if line.strip()):
        raise ir.UnparsableError(f"line {min(skipped)}: most of the file is not valid syntax")
    return root, sorted(skipped)


def line_of(node: Syntax) -> int:
    return node.start_point[0] + 1


def end_line_of(node: Syntax) -> int:
    return node.end_point[0] + 1


def switch(line: int, subject: ir.Node, cases: Sequence[tuple[Sequence[ir.Node] | None, Sequence[ir.Node]]]) -> ir.Node:
    """Each case is its values, or None for the default, and all that it runs, with what it falls through to."""
    held = ir.Name(line, _SUBJECT)
    arms, otherwise = [], None
    for values, statements in cases:
        body = ir.Block(line, _without_break(statements))
        if values is None:
            otherwise = body
        elif values:
            test: ir.Node = ir.Binary(values[0].line, "==", held, values[0])
            for value in values[1:]:
                test = ir.Binary(value.line, "or", test, ir.Binary(value.line, "==", held, value))
            arms.append((test, body))
    return ir.Block(line, [ir.Assign(line, held, subject), ir.If(line, arms, otherwise)])


def falling_through(
    cases: Sequence[tuple[Sequence[ir.Node] | None, Sequence[ir.Node]]],
) -> list[tuple[Sequence[ir.Node] | None, Sequence[ir.Node]]]:
    """For `switch` as C has it: a case with no statements shares the next one's."""
    joined: list[tuple[Sequence[ir.Node] | None, Sequence[ir.Node]]] = []
    waiting: list[ir.Node] | None = []
    for values, statements in cases:
        waiting = None if values is None or waiting is None else [*waiting, *values]
        if statements:
            joined.append((waiting, statements))
            waiting = []
    return joined


def _without_break(statements: Sequence[ir.Node]) -> list[ir.Node]:
    """A `break` in a case ends the case, and not a loop around it."""
    kept: list[ir.Node] = []
    for place, statement in enumerate(statements):
        line, rest = statement.line, statements[place + 1 :]
        if not _may_break(statement):
            kept.append(statement)
        elif type(statement) is ir.Block:
            return kept + _without_break([*statement.body, *rest])
        elif type(statement) is ir.If:
            arms = [(test, ir.Block(arm.line, _without_break([arm]))) for test, arm in statement.arms]
            others = [statement.otherwise] if statement.otherwise else []
            if all(ends_in_jump(arm) for _, arm in statement.arms):
                return [*kept, ir.If(line, arms, ir.Block(line, _without_break([*others, *rest])))]
            return [*kept, ir.If(line, arms, ir.Block(line, _without_break(others))), _perhaps(line, rest)]
        elif type(statement) is ir.Try:
            handlers = [replace(one, body=ir.Block(line, _without_break([one.body]))) for one in statement.handlers]
            attempt = replace(statement, body=ir.Block(line, _without_break([statement.body])), handlers=handlers)
            return [*kept, attempt, _perhaps(line, rest)]
        else:
            break
    return kept


def _perhaps(line: int, statements: Sequence[ir.Node]) -> ir.Node:
    return ir.If(line, [(ir.Opaque(line), ir.Block(line, _without_break(statements)))])


def _may_break(statement: ir.Node | None) -> bool:
    if type(statement) is ir.If:
        return any(_may_break(arm) for _, arm in statement.arms) or _may_break(statement.otherwise)
    if type(statement) is ir.Block:
        return any(map(_may_break, statement.body))
    if type(statement) is ir.Try:
        return _may_break(statement.body) or any(_may_break(handler.body) for handler in statement.handlers)
    return type(statement) is ir.Jump and statement.kind == "break"


def ends_in_jump(statement: ir.Node) -> bool:
    if type(statement) is ir.Block and statement.body:
        return ends_in_jump(statement.body[-1])
    return type(statement) is ir.Jump


def returning(node: ir.Node, is_error: Callable[[ir.Node], bool] = lambda _: False) -> ir.Node:
    """For a body whose last expression is its result. Each branch returns its own, which keeps what it has proved."""
    if type(node) is ir.Block and node.body:
        return ir.Block(node.line, [*node.body[:-1], returning(node.body[-1], is_error)])
    if type(node) is ir.If:
        arms = [(test, returning(arm, is_error)) for test, arm in node.arms]
        return ir.If(node.line, arms, node.otherwise and returning(node.otherwise, is_error))
    if isinstance(node, ir.Jump | ir.Loop | ir.Block | ir.Function):
        return node
    return ir.Jump(node.line, "raise" if is_error(node) else "return", node)
