"""Lowers imports and exports, in all their forms, and takes off what compilers and bundlers wrap around code."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tree_sitter import Node as Syntax

from workers.flow import ir
from workers.flow.languages.javascript.definitions import VARIABLES, Definitions
from workers.flow.languages.javascript.expressions import FUNCTIONS, bare, call, part, parts_of
from workers.flow.languages.javascript.layout import spelled
from workers.flow.languages.syntax import end_line_of, line_of
from workers.flow.summary import THIS_MODULE

_INTEROP = re.compile(
    r"(?:[\w$]+\.)?_*(?:interop\w+|import(?:Default|Star)|toESM|toModule|asyncToGenerator|getDefaultExportFromCjs)[$\d]*"
)
_HELPER = re.compile(r"(?:[\w$]+\.)?_+(awaiter|async|generator|export(?:Star)?|reExport|assign|extends|objectSpread2?)")
_WHOLE = frozenset({"module.exports", "exports", "exports.default", "module.exports.default"})
_PLUGINS = frozenset({"$.fn", "jQuery.fn", "root", "global"})
"""What a script for the browser puts its API on."""
_SERVER = "use server"
_SENT = "<sent>"


class Modules(Definitions):
    def __init__(self, source: bytes, path: str) -> None:
        super().__init__(source)
        self.exports: dict[str, None] = {}
        self.star_imports: list[ir.Import] = []
        self._folder = posixpath.dirname(path)
        self._imported: set[str] = set()
        """The variables that hold a whole module."""
        self._late: list[ir.Node] = []
        """An export may name what is declared below it."""
        self._directives: list[ir.Node] = []

    def program(self, node: Syntax) -> list[ir.Node]:
        statements = parts_of(node)
        self._directives = self._directives_of(statements)
        return [*self.statements(statements), *self._late]

    def _directives_of(self, statements: Sequence[Syntax]) -> list[ir.Node]:
        """`"use server"` acts as a decorator of the functions that it applies to."""
        is_server = statements and self.short(statements[0]).strip("'\";") == _SERVER
        return [ir.Name(line_of(statements[0]), f"<{_SERVER}>")] if is_server else []

    def function(self, node: Syntax, name: str, decorators: Sequence[ir.Node] = ()) -> ir.Function:
        body = node.child_by_field_name("body")
        directives = self._directives_of(body.named_children[:1]) if body else []
        return super().function(node, name, [*decorators, *directives])

    def _member(self, line: int, specifier: str, name: str) -> ir.Node:
        """A module stands for its default export, so importing that is importing the module."""
        module = self._module(line, specifier)
        return module if name == "default" else ir.Attribute(line, module, name)

    def _module(self, line: int, specifier: str) -> ir.Import:
        if specifier.startswith("."):
            specifier = "/" + posixpath.normpath(posixpath.join(self._folder, specifier)).removeprefix("./")
            specifier = specifier.replace(".", "_") if specifier != "/." else "/"
        module = spelled(specifier.removeprefix("node:").removeprefix("npm:").partition("?")[0]) or "/"
        return ir.Import(line, module, module)

    def _export(self, line: int, name: str, value: ir.Node) -> ir.Node:
        name = ir.DEFAULT if name == "default" else name
        self.exports[name] = None
        return ir.Assign(line, ir.Attribute(line, this_module(line), name), value)

    def on_import_statement(self, node: Syntax) -> ir.Node:
        line, clause = line_of(node), next(iter(parts_of(node)), node)
        specifier = self.string(node.child_by_field_name("source") or clause.child_by_field_name("source"))
        bound: list[ir.Node] = []
        for one in parts_of(clause) if clause.type != "string" else ():
            if one.type == "named_imports":
                names = [(self.string(part(each, "name")), self.name(each, "alias")) for each in parts_of(one)]
            else:
                names = [("default", self.text(one).split()[-1])] if one.type != "string" else []
                self._imported.update(alias for _, alias in names)
            bound += [
                ir.Assign(line, ir.Name(line, alias or name), self._member(line, specifier, name), "constant")
                for name, alias in names
            ]
        return ir.Block(line, bound or [self._module(line, specifier)])

    def on_export_statement(self, node: Syntax) -> ir.Node:
        line, is_default = line_of(node), any(child.type in {"default", "="} for child in node.children)
        if declaration := node.child_by_field_name("declaration"):
            return self._exported_declaration(declaration, is_default=is_default)
        if is_default:
            return self._export(line, "default", self._served(self.one(parts_of(node)[-1]), "default"))
        source = self.string(node.child_by_field_name("source"))
        clause = next((child for child in node.children if child.type in {"export_clause", "namespace_export"}), None)
        if not clause:
            self.star_imports += [self._module(line, source)] if source else []
        elif clause.type == "namespace_export":
            return self._export(line, self.text(clause).split()[-1], self._module(line, source))
        for one in parts_of(clause):
            name = self.string(part(one, "name"))
            value = self._member(line, source, name) if source else ir.Name(line, name)
            self._late.append(self._export(line, self.name(one, "alias") or name, value))
        return ir.Opaque(line)

    def _exported_declaration(self, node: Syntax, *, is_default: bool) -> ir.Node:
        line, lowered = line_of(node), self._served(self.one(node), "")
        if is_default:
            return self._export(line, "default", lowered)
        for named in parts_of(node) if node.type in VARIABLES else [node]:
            self.exports |= dict.fromkeys(re.findall(r"[\w$]+", self.name(named)))
        return lowered

    def _served(self, exported: ir.Node, name: str) -> ir.Node:
        if type(exported) is ir.Function and self._directives:
            return replace(exported, name=exported.name or name, decorators=self._directives)
        return exported

    def on_internal_module(self, node: Syntax) -> ir.Node:
        """What a namespace declares is taken for the module's."""
        line = line_of(node)
        return ir.Block(line, [ir.Assign(line, self.field(node, "name"), this_module(line)), self.field(node, "body")])

    def on_identifier(self, node: Syntax) -> ir.Node:
        return this_module(line_of(node)) if self.text(node) == "exports" else super().on_identifier(node)

    def on_member_expression(self, node: Syntax) -> ir.Node:
        owner, name = part(node, "object"), self.name(node, "property")
        if name == "exports" and self.short(owner) == "module":
            return this_module(line_of(node))
        if name == "default" and (self.short(owner) in self._imported or owner.type == "call_expression"):
            return self.one(owner)
        return super().on_member_expression(node)

    def on_subscript_expression(self, node: Syntax) -> ir.Node:
        owner = part(node, "object")
        is_default = self.short(owner) in self._imported and self.string(part(node, "index")) == "default"
        return self.one(owner) if is_default else super().on_subscript_expression(node)

    def declarator(self, node: Syntax, *, is_constant: bool) -> ir.Node:
        name = self.name(node)
        if _HELPER.fullmatch(name) or _INTEROP.fullmatch(name):
            return ir.Opaque(line_of(node))
        lowered = super().declarator(node, is_constant=is_constant)
        if type(lowered) is ir.Assign and type(lowered.value) is ir.Import:
            self._imported.add(name)
        return lowered

    def on_assignment_expression(self, node: Syntax) -> ir.Node:
        lowered = self.assigned_to(part(node, "left"), self.field(node, "right"))
        if type(lowered) is ir.Assign and type(lowered.target) is ir.Attribute:
            lowered.target.end_line = end_line_of(node)
        return lowered

    def assigned_to(self, target: Syntax, value: ir.Node) -> ir.Node:
        line, written = line_of(target), re.sub(r"""\[["'](\w+)["']\]""", r".\1", self.short(target))
        if written == "exports":
            return value
        if written in _WHOLE:
            return self._export(line, "default", value)
        owner, _, name = written.rpartition(".")
        if owner in _WHOLE and name.isidentifier():
            return self._export(line, name, value)
        if owner in _PLUGINS and type(value) in {ir.Function, ir.Name, ir.Class}:
            value = self._export(line, name, value)
        return super().assigned_to(target, value)

    def on_call_expression(self, node: Syntax) -> ir.Node:
        line, callee, given = line_of(node), part(node, "function"), parts_of(node.child_by_field_name("arguments"))
        name = self.short(callee)
        if name in {"require", "import", "module.require"} and given and (specifier := self._specifier(given[0])):
            return self._module(line, specifier)
        if given and _INTEROP.fullmatch(name):
            return self.one(given[0])
        if name == "Object.defineProperty" and len(given) == 3 and self.short(given[0]) in _WHOLE:
            values = [part(pair, "value") for pair in parts_of(given[2]) if self.name(pair, "key") in {"get", "value"}]
            return ir.Block(line, [self._export_late(self.string(given[1]), value) for value in values])
        if name == "define" and given and given[-1].type in FUNCTIONS:
            listed = parts_of(given[-2]) if len(given) > 1 and given[-2].type == "array" else []
            return self._factory(given[-1], [self._module(line, self.string(one)) for one in listed])
        if callee.type == "member_expression" and self.name(callee, "property") == "call":
            callee, given = part(callee, "object"), given[1:]
        lowered = self._immediate(callee, given) if callee.type in FUNCTIONS else None
        if given and (helper := _HELPER.fullmatch(name)):
            lowered = self._helper(line, helper[1], given)
        return lowered or super().on_call_expression(node)

    def _specifier(self, node: Syntax) -> str:
        if node.type == "binary_expression" and self.name(node, "left") == "__dirname":
            return (rest := self._specifier(part(node, "right"))) and "./" + rest
        is_constant = all(piece.type != "template_substitution" for piece in parts_of(node))
        return self.string(node) if node.type in {"string", "template_string"} and is_constant else ""

    def _export_late(self, name: str, value: Syntax) -> ir.Node:
        """Compilers export through getters: `{ run: () => run }`."""
        if value.type in FUNCTIONS and not self.parameters_of(value):
            value = part(value, "body")
            while value.type in {"statement_block", "return_statement"} and (parts := parts_of(value)):
                value = parts[-1]
        if name != "__esModule":
            self._late.append(self._export(line_of(value), name, self.one(value)))
        return ir.Opaque(line_of(value))

    def _helper(self, line: int, name: str, given: Sequence[Syntax]) -> ir.Node | None:
        last = given[-1]
        if name in {"awaiter", "async"} and last.type in FUNCTIONS:
            return ir.Block(line, [self.field(last, "body"), ir.Opaque(line)])
        if name == "generator" and last.type in FUNCTIONS:
            return ir.Block(line, list(self._resumed(last)))
        if name.startswith(("export", "reExport")):
            if last.type == "object":
                pairs = [pair for pair in parts_of(last) if pair.type == "pair"]
                return ir.Block(line, [self._export_late(self.name(p, "key"), part(p, "value")) for p in pairs])
            self.star_imports += [one for one in self.all(given) if type(one) is ir.Import and one.path != THIS_MODULE]
            return ir.Opaque(line)
        is_merge = name in {"assign", "extends", "objectSpread", "objectSpread2"} and given[0].type != "identifier"
        return call(line, "Object.assign", *self.all(given)) if is_merge else None

    def _resumed(self, machine: Syntax) -> Iterator[ir.Node]:
        """The states of a function that was compiled from an `async` one, in the order in which they run."""
        statements = parts_of(machine.child_by_field_name("body"))
        if len(statements) == 1 and statements[0].type == "switch_statement":
            cases = parts_of(statements[0].child_by_field_name("body"))
            statements = [statement for case in cases for statement in case.children_by_field_name("body")]
        state = "".join(map(self.text, self.parameters_of(machine)))
        for statement in statements:
            line, result = line_of(statement), parts_of(statement)[:1]
            if statement.type != "return_statement" or not result or len(pair := parts_of(result[0])) != 2:
                yield self.one(statement)
            elif self.text(pair[0]) == "2":
                yield ir.Jump(line, "yield", self.one(pair[1]))
            else:
                sent = ir.Function(line, "", (), ir.Jump(line, "return", ir.Name(line, f"{_SENT}{line}")))
                yield ir.Assign(line, ir.Name(line, f"{_SENT}{line}"), self.one(pair[1]))
                yield ir.Assign(line, ir.Name(line, state), ir.Mapping(line, [(ir.Constant(line, "sent"), sent)]))

    def _immediate(self, function: Syntax, given: Sequence[Syntax]) -> ir.Node | None:
        """A function that is called where it is written is its body, if that can only return at its end."""
        factory = next((one for one in map(bare, given) if one.type in FUNCTIONS), None)
        if factory and re.search(r"\bdefine\b.*\bexports\b|\bexports\b.*\bdefine\b", self.text(function), re.DOTALL):
            passed = re.search(
                r"\w\(((?:exports|require\([^()]*\))(?:,\s*(?:exports|require\([^()]*\)))*)\)", self.text(function)
            )
            names = (
                [one.strip().removeprefix("require").strip("()'\"") for one in passed[1].split(",")] if passed else []
            )
            return self._factory(factory, [self._module(line_of(function), name) for name in names])
        statements = parts_of(part(function, "body"))
        if (
            part(function, "body").type != "statement_block"
            or self.name(function)
            or any(map(_returns, statements[:-1]))
        ):
            return None
        if statements and statements[-1].type != "return_statement" and _returns(statements[-1]):
            return None
        return self._inlined(function, self.all(given))

    def _inlined(self, function: Syntax, given: Sequence[ir.Node]) -> ir.Block:
        line, body = line_of(function), self.body_of(function)
        names = [self.name(one, "pattern") or self.text(one) for one in self.parameters_of(function)]
        bound = [
            ir.Assign(line, ir.Name(line, name), value)
            for name, value in zip(names, given, strict=False)
            if name not in {"exports", "require", "module", "window", "document"}
        ]
        *statements, last = [ir.Opaque(line), *(body.body if type(body) is ir.Block else [body or ir.Opaque(line)])]
        ending = (
            [last.value]
            if type(last) is ir.Jump and last.kind == "return" and last.value
            else [last, ir.Constant(line, None)]
        )
        return ir.Block(line, [*bound, *statements, *ending])

    def _factory(self, function: Syntax, dependencies: Sequence[ir.Node]) -> ir.Node:
        """The body of an AMD or UMD module."""
        body = self._inlined(function, dependencies)
        return body if type(body.body[-1]) is ir.Constant else self._export(body.line, "default", body)


def this_module(line: int) -> ir.Node:
    return ir.Import(line, THIS_MODULE, THIS_MODULE)


def _returns(statement: Syntax) -> bool:
    """Whether it holds a `return` of the function that it is in."""
    if statement.type == "return_statement":
        return True
    holds_statements = statement.type.endswith(("_statement", "_block", "_clause", "_body", "_case", "_default"))
    return (
        holds_statements and statement.type != "expression_statement" and any(map(_returns, statement.named_children))
    )
