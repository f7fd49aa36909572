"""Lowers Ruby's methods, blocks, classes and modules, and gives a view the instance variables of its controller."""

import re
from typing import Literal

from tree_sitter import Node as Syntax

from workers.flow import ir
from workers.flow.languages.ruby.expressions import SELF, Expressions
from workers.flow.languages.syntax import end_line_of, line_of, returning

_MIXINS = frozenset({"include", "extend", "prepend"})
_READERS = frozenset({"attr_reader", "attr_accessor"})
_KINDS: dict[str, Literal["rest", "keyword", "keywords"]] = {
    "splat_parameter": "rest",
    "hash_splat_parameter": "keywords",
    "keyword_parameter": "keyword",
}
_VIEW = re.compile(r"(?:^|/)views/(?:.*/)?(\w+)/[^/]+$")
_SCRIPT = "<script>"


class Definitions(Expressions):
    def __init__(self, source: bytes) -> None:
        super().__init__(source)
        self._is_public = True
        self._method = ""

    def script(self, root: Syntax) -> list[ir.Node]:
        return [ir.Assign(1, ir.Name(1, SELF), ir.Name(1, _SCRIPT)), *self.children(root)]

    def view(self, path: str, root: Syntax) -> list[ir.Node]:
        """A view of `views/books/` runs as a method of `BooksController` would."""
        folder = found[1] if (found := _VIEW.search(path)) else ""
        controller = folder.title().replace("_", "") + "Controller"
        render = ir.Function(1, "<view>", (), self.block(root), SELF, is_public=False, end_line=end_line_of(root))
        helpers = [ir.Name(1, controller.replace("Controller", "Helper")), ir.Name(1, "ApplicationHelper")]
        return [
            ir.Class(
                1,
                "View_" + re.sub(r"\W", "_", path),
                [render],
                [ir.Name(1, controller), *helpers, ir.Name(1, "ActionView")],
            )
        ]

    def on_class(self, node: Syntax) -> ir.Node:
        *outer, name = (self.name(node) or "Singleton").removeprefix("::").split("::")
        statements = (
            (node.child_by_field_name("body") or node).named_children if node.child_by_field_name("body") else []
        )
        saved, self.locals, self._is_public = (self.locals, self._is_public), set(), True
        bases = [base] if (base := self.maybe(node, "superclass")) else []
        body = [lowered for statement in statements for lowered in self._member(statement, bases)]
        self.locals, self._is_public = saved
        if node.type == "singleton_class":
            return ir.Block(line_of(node), body)
        lowered = ir.Class(line_of(node), name or "_", body, bases)
        for namespace in reversed(outer):
            lowered = ir.Class(lowered.line, namespace or "_", [lowered])
        return lowered

    on_module = on_singleton_class = on_class

    def _member(self, node: Syntax, bases: list[ir.Node]) -> list[ir.Node]:
        line, called = line_of(node), self.name(node, "method") if node.type == "call" else self.text(node)[:10]
        listed = node.child_by_field_name("arguments") if node.type == "call" else None
        if called in {"private", "protected", "public"} and not listed:
            self._is_public = called == "public"
        elif called in _MIXINS:
            bases += self.children(listed)
        elif called in _READERS:
            names = [str(one.value) for one in self.children(listed) if type(one) is ir.Constant]
            held = [ir.Jump(line, "return", ir.Attribute(line, ir.Name(line, SELF), f"@{name}")) for name in names]
            return [
                ir.Function(line, name, (), body, SELF, is_public=False) for name, body in zip(names, held, strict=True)
            ]
        elif node.type not in self.ignored:
            return [self.one(node)]
        return []

    def on_method(self, node: Syntax) -> ir.Node:
        name = self.name(node).replace(".", "_") or "_"
        saved, self.locals, self._method = (
            (self.locals, self._method),
            set(),
            ir.CONSTRUCTOR if name == "initialize" else name,
        )
        parameters, steps = self._parameters(node.child_by_field_name("parameters"))
        block = ir.Parameter(line_of(node), "<block>", default=ir.Constant(line_of(node), None), kind="keyword")
        body = ir.Block(line_of(node), [*steps, returning(self.field(node, "body"))])
        function = ir.Function(line_of(node), self._method, [*parameters, block], body, SELF, is_public=self._is_public)
        self.locals, self._method = saved
        return function

    on_singleton_method = on_method

    def on_block(self, node: Syntax) -> ir.Node:
        saved, self.locals = self.locals, set(self.locals)
        parameters, steps = self._parameters(node.child_by_field_name("parameters"))
        code = node.child_by_field_name("body")
        code = code.child_by_field_name("body") if code and node.type == "lambda" else code
        body = ir.Block(line_of(node), [*steps, returning(self.one(code)) if code else ir.Opaque(line_of(node))])
        self.locals = saved
        return ir.Function(line_of(node), "", parameters, body)

    on_do_block = on_lambda = on_block

    def _parameters(self, node: Syntax | None) -> tuple[list[ir.Parameter], list[ir.Node]]:
        """The parameters, and the assignments that take them apart."""
        parameters: list[ir.Parameter] = []
        steps: list[ir.Node] = []
        for one in (child for child in node.named_children if child.type not in self.ignored) if node else ():
            line, name = (
                line_of(one),
                self.text(one) if one.type == "identifier" else self.name(one) or f"<{len(parameters)}>",
            )
            self.locals.add(name)
            if one.type == "block_parameter":
                steps.append(ir.Assign(line, ir.Name(line, name), ir.Name(line, "<block>")))
                continue
            if one.type == "destructured_parameter":
                steps.append(ir.Assign(line, self.target(one), ir.Name(line, name)))
            default = self.maybe(one, "value")
            # `options = {}` takes the pairs at the end of a call.
            kind = (
                "keywords" if type(default) is ir.Mapping and one.type == "optional_parameter" else _KINDS.get(one.type)
            )
            parameters.append(ir.Parameter(line, name, None, default, kind or "positional"))
        return parameters, steps

    def on_super(self, node: Syntax) -> ir.Node:
        return ir.Attribute(line_of(node), ir.Name(line_of(node), ir.SUPER), self._method or "_")

    def on_call(self, node: Syntax) -> ir.Node:
        call = super().on_call(node)
        if type(call) is ir.Call and (method := node.child_by_field_name("method")) and method.type == "super":
            call.callee = self.on_super(method)
        return call
