"""Lowers what a Vue, Svelte or Astro component adds to its scripts."""

import re
from collections.abc import Iterator

from tree_sitter import Node as Syntax

from workers.flow import ir
from workers.flow.languages.javascript.expressions import FUNCTIONS, MARKUP, call, part, parts_of
from workers.flow.languages.javascript.modules import Modules, this_module
from workers.flow.languages.syntax import line_of

_RAW_HTML = "__raw_html"
_BRACED = r"(?>(?:[^{}]|\{(?>(?:[^{}]|\{[^{}]*+\})*)\})*)"
_DIRECTIVE = re.compile(
    r"(?s)<!--.*?(?:-->|\Z)|<script\b.*?(?:</script|\Z)"
    r"""|\s(?:v-html|:inner-?html(?:\.prop)?)\s*=\s*(?P<quote>["'])(?P<html>.*?)(?P=quote)"""
    rf"|(?:\{{@html\s|\sset:html=\{{)(?P<braced>{_BRACED})\}}"
    r"""|\sv-for\s*=\s*"\(?\s*(?P<item>\w+|\{[^{}"]*+\})[^"]{0,80}?\s(?:in|of)\s(?P<items>[^"]*+)\""""
    r"|\{#each\s(?P<list>[^{}]{0,200}?)\sas\s+(?P<element>\w+|\{[^{}]*+\})",
    re.IGNORECASE,
)


class Component(Modules):
    """Its data, computed values and methods are the variables of its module, which is what `this` means in it."""

    def on_this(self, node: Syntax) -> ir.Node:
        return this_module(line_of(node))

    def on_identifier(self, node: Syntax) -> ir.Node:
        """In Svelte, `$page` is the value of the store `page`."""
        name = self.text(node)
        return ir.Name(line_of(node), "page") if name == "$page" else super().on_identifier(node)

    def on_object(self, node: Syntax) -> ir.Node:
        entries = parts_of(node)
        section = self.name(node.parent, "key") if node.parent and node.parent.type == "pair" else ""
        function = node.parent and node.parent.parent and node.parent.parent.parent
        is_state = (
            function
            and node.parent
            and node.parent.type == "return_statement"
            and self.name(function) in {"data", "setup"}
        )
        if not (is_state or section in {"computed", "methods"}):
            return super().on_object(node)
        return ir.Block(line_of(node), list(self._members_of(entries, is_computed=section == "computed")))

    def _members_of(self, entries: list[Syntax], *, is_computed: bool) -> Iterator[ir.Node]:
        for entry in entries:
            line, name = line_of(entry), self.name(entry) or self.name(entry, "key") or self.short(entry)
            written = part(entry, "value") if entry.type == "pair" else entry
            value = self.one(written)
            if is_computed and written.type in {*FUNCTIONS, "method_definition"}:
                value = ir.Call(line, value)
            yield ir.Assign(line, ir.Attribute(line, this_module(line), name), value) if name.isidentifier() else value


class Markup(Component):
    """The expressions of the markup. A name that the scripts do not declare is a member of the component."""

    def __init__(self, source: bytes, path: str, scripts: set[str]) -> None:
        super().__init__(source, path)
        self._declared = scripts

    def declarator(self, node: Syntax, *, is_constant: bool) -> ir.Node:
        self._declared |= set(self.name(node).translate(str.maketrans("[]{},:", "      ")).split())
        return super().declarator(node, is_constant=is_constant)

    def on_identifier(self, node: Syntax) -> ir.Node:
        line, name = line_of(node), self.text(node)
        if name in self._declared or name[0].isupper() or name == "$page":
            return super().on_identifier(node)
        return ir.Attribute(line, this_module(line), name)

    def on_call_expression(self, node: Syntax) -> ir.Node:
        if self.name(node, "function") != _RAW_HTML:
            return super().on_call_expression(node)
        return call(line_of(node), f"{MARKUP}.innerHTML", *self.children(node.child_by_field_name("arguments")))


def declared_in(nodes: list[ir.Node]) -> set[str]:
    """The variables and functions that statements declare."""
    names = set()
    while nodes:
        node = nodes.pop()
        if isinstance(node, ir.Name | ir.Function):
            names.add(node.name)
        elif isinstance(node, ir.Assign):
            nodes.append(node.target)
        elif isinstance(node, ir.Block | ir.Sequence):
            nodes += node.body if isinstance(node, ir.Block) else node.items
        elif isinstance(node, ir.Mapping):
            nodes += [value for _, value in node.entries]
    return names


def directives_of(page: str) -> Iterator[str]:
    """What a component's markup shows unescaped, and the variables of its loops, as code on the same lines."""
    position = 0
    for found in _DIRECTIVE.finditer(page):
        group = next((name for name in ("html", "braced", "items", "list") if found[name]), None)
        if group:
            yield "\n" * page.count("\n", position, found.start(group))
            position = found.end(group)
            variable = (found["item"] or found["element"] or "").replace("\n", " ")
            yield f"var [{variable}] = [...{found[group]}];" if variable else f"{_RAW_HTML}({found[group]});"
