"""Lowers Rust's items: imports, functions, types and `impl` blocks. A module inside a file is part of that file."""

import re
from collections.abc import Iterator

from tree_sitter import Node as Syntax

from workers.flow import ir
from workers.flow.languages.rust.expressions import Expressions, returned
from workers.flow.languages.syntax import end_line_of, line_of
from workers.flow.summary import ROOT

_HOLDERS = "Arc Box Cow Data Extension Form Json Mutex Option Path Query Rc Result RwLock State"
_HOLDS_ONE = frozenset(_HOLDERS.split())
"""The generic types that stand for the one value that they hold."""
_TEST = re.compile(r"cfg\((?:all\()?test\b|(?:\w+::)?(?:async_)?test\b")
_PATHS = frozenset({"identifier", "type_identifier", "scoped_identifier", "scoped_type_identifier"})


class RustLowering(Expressions):
    def __init__(self, source: bytes, module: str, crate: str) -> None:
        super().__init__(source)
        self.star_imports: list[ir.Import] = []
        own = f"{ROOT}.{module}".rstrip(".")
        self._roots = {"self": own, "super": own.rpartition(".")[0] or ROOT, "crate": f"{ROOT}.{crate}".rstrip(".")}
        """The qualified name of what each name that may begin a path stands for."""
        self._implemented = ""
        self._attributes: list[ir.Node] = []

    def items(self, node: Syntax | None) -> list[ir.Node]:
        """Imports first, since the order of items does not matter."""
        children = node.named_children if node else []
        for child in children:
            if child.type == "mod_item":
                inner = "" if child.child_by_field_name("body") else f".{self.name(child)}"
                self._roots[self.name(child)] = self._roots["self"] + inner
        lowered = self.all(child for child in children if child.type == "use_declaration")
        attributes: list[Syntax] = []
        for child in children:
            if child.type == "attribute_item":
                attributes.append(child.named_children[0])
            elif child.type not in self.ignored:
                if child.type != "use_declaration" and not any(_TEST.match(self.text(one)) for one in attributes):
                    self._attributes = (
                        [self._attribute(one) for one in attributes] if child.type == "function_item" else []
                    )
                    lowered.append(self.one(child))
                attributes = []
        return lowered

    def on_block(self, node: Syntax) -> ir.Node:
        return ir.Block(line_of(node), self.items(node))

    def on_mod_item(self, node: Syntax) -> ir.Node:
        return ir.Block(line_of(node), self.items(node.child_by_field_name("body")))

    def _attribute(self, node: Syntax) -> ir.Node:
        tokens = node.child_by_field_name("arguments")
        texts = [one for one in (tokens.named_children if tokens else ()) if one.type == "string_literal"]
        return ir.Call(
            line_of(node), ir.Name(line_of(node), self.text(node.named_children[0]).replace("::", ".")), self.all(texts)
        )

    def on_use_declaration(self, node: Syntax) -> ir.Node:
        line, steps = line_of(node), []
        for name, parts in self._used(node.child_by_field_name("argument") or node, []):
            imported = self._import(line, parts)
            if name == "*":
                self.star_imports.append(imported)
            else:
                self._roots[name] = imported.path
                steps.append(ir.Assign(line, ir.Name(line, name), imported, "constant"))
        return ir.Block(line, steps)

    def _used(self, node: Syntax, prefix: list[str]) -> Iterator[tuple[str, list[str]]]:
        """Each name that a `use` brings in, with its path."""
        if node.type == "use_list":
            for child in node.named_children:
                yield from () if child.type in self.ignored else self._used(child, prefix)
        elif listed := node.child_by_field_name("list"):
            yield from self._used(listed, prefix + self._parts(node.child_by_field_name("path")))
        elif node.type == "use_wildcard":
            yield "*", prefix + self._parts(next(iter(node.named_children), None))
        elif parts := prefix + self._parts(node.child_by_field_name("path") if node.type == "use_as_clause" else node):
            parts = parts[:-1] if parts[-1] == "self" and prefix else parts
            yield self.name(node, "alias") or parts[-1], parts

    def _parts(self, node: Syntax | None) -> list[str]:
        if node and node.type in {"scoped_identifier", "scoped_type_identifier"}:
            return [*self._parts(node.child_by_field_name("path")), self.name(node)]
        if node and node.type.startswith("generic_type"):
            return self._parts(node.child_by_field_name("type"))
        return [self.text(node)] if node else []

    def _import(self, line: int, parts: list[str]) -> ir.Import:
        path = self._roots.get(parts[0], parts[0]) if parts else ROOT
        for part in parts[1:]:
            path = (path.rpartition(".")[0] or ROOT) if part == "super" else f"{path}.{part}"
        return ir.Import(line, path, path.partition(".")[0])

    def path(self, node: Syntax) -> ir.Node:
        """One that begins in lower case begins with a module or a crate."""
        line, parts = line_of(node), self._parts(node)
        modules = next((number for number, part in enumerate(parts[:-1]) if not part.islower()), len(parts) - 1)
        first = (self._implemented if parts[0] == "Self" else parts[0]) or "_"
        result: ir.Node = self._import(line, parts[:modules]) if modules else ir.Name(line, first)
        for part in parts[modules or 1 :]:
            result = ir.Attribute(line, result, part)
        return result

    def type_of(self, node: Syntax | None) -> ir.Type:
        text = self.text(node)
        while node and node.type not in _PATHS:
            arguments = node.child_by_field_name("type_arguments")
            held = [one for one in arguments.named_children if one.type != "lifetime"] if arguments else []
            outer = self._parts(node)[-1] if held else ""
            if outer in {"Vec", "HashSet"}:
                return ir.Type(text, element=self.type_of(held[0]))
            node = (
                held[0]
                if outer in _HOLDS_ONE
                else node.child_by_field_name("type") or node.child_by_field_name("trait")
            )
        return ir.Type(text, self.path(node) if node and self.text(node) != "String" else None)

    def on_function_item(self, node: Syntax) -> ir.Node:
        attributes, self._attributes = self._attributes, []
        declared = (node.child_by_field_name("parameters") or node).named_children
        receiver = "self" if any(one.type == "self_parameter" for one in declared) else ""
        parameters: list[ir.Parameter] = []
        steps = []
        for one in declared:
            if one.type not in {"self_parameter", *self.ignored}:
                line, target = (
                    line_of(one),
                    self.pattern(one.child_by_field_name("pattern") if one.type == "parameter" else one),
                )
                name = target.name if type(target) is ir.Name else f"<{len(parameters)}>"
                kind = one.child_by_field_name("type") if one.type == "parameter" else None
                parameters.append(ir.Parameter(line, name, self.type_of(kind) if kind else None))
                steps += [] if type(target) is ir.Name else [ir.Assign(line, target, ir.Name(line, name))]
        body, result = self.maybe(node, "body"), node.child_by_field_name("return_type")
        if body and (result or node.type == "closure_expression"):
            body = returned(body)
        function = ir.Function(
            *(line_of(node), self.name(node), parameters, body and ir.Block(body.line, [*steps, body]), receiver),
            returns=self.type_of(result) if result else None,
            decorators=attributes,
            is_public=self.text(node.children[0]) == "pub" or self._is_in_trait(node),
        )
        function.end_line = end_line_of(node)
        return function

    on_function_signature_item = on_closure_expression = on_function_item

    def _is_in_trait(self, node: Syntax) -> bool:
        around = node.parent and node.parent.parent
        return bool(around and (around.type == "trait_item" or around.child_by_field_name("trait")))

    def on_impl_item(self, node: Syntax) -> ir.Node:
        name = self.name(node) or (self._parts(node.child_by_field_name("type")) or ["?"])[-1]
        outer, self._implemented = self._implemented, name
        body = self.items(node.child_by_field_name("body"))
        self._implemented = outer
        trait = self.type_of(node.child_by_field_name("trait")).name
        return ir.Class(
            line_of(node), name if name.isidentifier() else f"Impl{node.start_byte}", body, [trait] if trait else []
        )

    on_trait_item = on_impl_item

    def on_struct_item(self, node: Syntax) -> ir.Node:
        members = (node.child_by_field_name("body") or node).named_children
        fields = [
            ir.Assign(
                line_of(one),
                ir.Name(line_of(one), self.name(one)),
                ir.Typed(line_of(one), None, self.type_of(one.child_by_field_name("type"))),
            )
            for one in members
            if one.type == "field_declaration"
        ]
        is_plain_choice = node.type == "enum_item" and not any(one.child_by_field_name("body") for one in members)
        return ir.Class(line_of(node), self.name(node), fields, is_enumeration=is_plain_choice)

    on_enum_item = on_struct_item

    def on_const_item(self, node: Syntax) -> ir.Node:
        return ir.Assign(line_of(node), ir.Name(line_of(node), self.name(node)), self.field(node, "value"), "constant")

    on_static_item = on_const_item

    def on_type_item(self, node: Syntax) -> ir.Node:
        base = self.type_of(node.child_by_field_name("type")).name
        return ir.Class(line_of(node), self.name(node), [], [base] if base else [])

    def on_macro_definition(self, node: Syntax) -> ir.Node:
        return ir.Opaque(line_of(node))
