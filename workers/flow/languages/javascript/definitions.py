"""Lowers variables, functions and classes, and the prototypes that stand for classes."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from tree_sitter import Node as Syntax

from workers.flow import ir
from workers.flow.languages.javascript.expressions import FUNCTIONS, Expressions, bare, call, part, parts_of
from workers.flow.languages.syntax import end_line_of, line_of

DECLARED_SCALAR = "<declared scalar>"
"""Called with a parameter whose type admits no free text. Nothing enforces that when the program runs."""
DECLARATIONS = frozenset({"function_declaration", "generator_function_declaration"})
VARIABLES = frozenset({"lexical_declaration", "variable_declaration", "using_declaration"})

_HAVE_BODIES = FUNCTIONS | DECLARATIONS | {"method_definition"}
_WORD = re.compile(r"[\w$]+")
_THIS, _REST = "this", "<arguments>"
_SCALAR = re.compile(r"""(?:(?:number|boolean|bigint|Date|null|undefined|'[^']*'|"[^"]*"|\d++)(?:\[\])?|[\s|])+""")
_SAME_AS_ARGUMENT = frozenset({"Promise", "Readonly", "Partial", "Required", "NonNullable", "Awaited"})
_LISTS = frozenset({"Array", "ReadonlyArray", "Set", "Iterable", "AsyncIterable"})
_MEMBER = re.compile(r"([\w$]+)(\.prototype)?(?:\.([\w$]+))?")
_EXTENDS = re.compile(r"(?:[\w$]+\.)?_*(?:inherits(?:Loose)?|extends?|setPrototypeOf)")
_ADDS_METHODS = re.compile(r"(?:[\w$]+\.)?_*(?:assign|extend|mixin|createClass)")
_INJECTS = re.compile(r"inject|(?:this\.)?(?:[cC]ontainer|injector|moduleRef)\.(?:get|resolve)")
"""Each gives an instance of the class that it is called with."""
_LONGEST_NAME = 80


@dataclass
class _Prototype:
    """What the statements of a block add to one constructor function."""

    methods: list[tuple[str, Syntax]] = field(default_factory=list)
    bases: list[Syntax] = field(default_factory=list)


class Definitions(Expressions):
    def __init__(self, source: bytes) -> None:
        super().__init__(source)
        self._parameters: list[list[ir.Parameter]] = []
        """Of each open function that has `arguments` of its own."""
        self._prototypes: dict[str, _Prototype] = {}
        self._scopes: list[set[str]] = []
        self._setters: dict[str, ir.Node] = {}
        self._moved: set[int] = set()
        """The functions that have become methods of a class, and are passed over where they stand."""

    def short(self, node: Syntax | None) -> str:
        """The text of something that may be a name, without copying a whole function to find that it is none."""
        return self.text(node) if node and node.end_byte - node.start_byte < _LONGEST_NAME else ""

    def on_statement_block(self, node: Syntax) -> ir.Node:
        nodes = parts_of(node)
        names = self._declared_by(one for one in nodes if one.type == "lexical_declaration")
        # The variables of a function's own block end with the function.
        is_inner = node.parent is not None and node.parent.type not in _HAVE_BODIES
        return self._scoped(node, names, lambda: self.statements(nodes), is_inner=is_inner)

    def on_for_in_statement(self, node: Syntax) -> ir.Node:
        lower, is_lexical = super().on_for_in_statement, self.name(node, "kind") in {"let", "const"}
        names = set(_WORD.findall(self.name(node, "left"))) if is_lexical else set()
        return self._scoped(node, names, lambda: [lower(node)], is_inner=True)

    def _declared_by(self, declarations: Iterable[Syntax]) -> set[str]:
        return {name for node in declarations for one in parts_of(node) for name in _WORD.findall(self.name(one))}

    def _scoped(self, node: Syntax, names: set[str], lower: Callable[[], list[ir.Node]], *, is_inner: bool) -> ir.Node:
        """A variable that hides another borrows its name, and gives the outer value back at the end of its block."""
        line = line_of(node)
        hidden = sorted(name for name in names if is_inner and any(name in outer for outer in self._scopes))
        pairs = [(ir.Name(line, f"<{name} {node.start_byte}>"), ir.Name(line, name)) for name in hidden]
        self._scopes.append(names)
        body = lower()
        self._scopes.pop()
        saved, restored = [ir.Assign(line, a, b) for a, b in pairs], [ir.Assign(line, b, a) for a, b in pairs]
        return ir.Block(line, [*saved, *body, *restored])

    def statements(self, nodes: Sequence[Syntax]) -> list[ir.Node]:
        """A function can be called above its declaration."""
        outer = self._prototypes
        self._prototypes = outer | self._find_prototypes(nodes)
        lowered = [(node.type in DECLARATIONS, self.one(node)) for node in nodes if node.type not in self.ignored]
        self._prototypes = outer
        is_hoisted = [declared and not (type(one) is ir.Class and one.bases) for declared, one in lowered]
        order = sorted(range(len(lowered)), key=lambda place: not is_hoisted[place])
        return [lowered[place][1] for place in order]

    def _find_prototypes(self, nodes: Sequence[Syntax]) -> dict[str, _Prototype]:
        found: dict[str, _Prototype] = defaultdict(_Prototype)
        declarators = (one for node in nodes if node.type in VARIABLES for one in parts_of(node))
        values = {self.name(one): self._assigned(part(one, "value")) for one in declarators}
        constructors = {self.name(node) for node in nodes if node.type in DECLARATIONS}
        constructors |= {name for name, value in values.items() if value.type == "function_expression"}
        aliases = {
            name: text.removesuffix(".prototype")
            for name, value in values.items()
            if (text := self.short(value)).endswith(".prototype")
        }
        for node in nodes if constructors else ():
            if node.type == "expression_statement" and (parts := parts_of(node)):
                for owner, name, value in self._additions(bare(parts[0]), aliases):
                    if owner in constructors and name:
                        found[owner].methods.append((name, value))
                    elif owner in constructors:
                        found[owner].bases.append(value)
        return found

    def _assigned(self, node: Syntax) -> Syntax:
        """The value at the end of `a = b = value`."""
        while node.type == "assignment_expression":
            node = part(node, "right")
        return node

    def _additions(self, node: Syntax, aliases: dict[str, str]) -> Iterator[tuple[str, str, Syntax]]:
        """Each constructor, with the name of a method and its function, or with no name and a base."""
        if node.type == "assignment_expression" and (member := _MEMBER.fullmatch(self.short(part(node, "left")))):
            value = self._assigned(node)
            if (member[2] or member[1] in aliases) and member[3] and value.type == "function_expression":
                yield aliases.get(member[1], member[1]), member[3], value
            elif member[2] and not member[3]:
                yield from ((member[1], name, function) for name, function in self._methods_in(value))
                if value.type == "new_expression":
                    yield member[1], "", part(value, "constructor")
                elif value.type == "call_expression" and self.short(part(value, "function")) == "Object.create":
                    yield from ((member[1], "", base) for base in parts_of(part(value, "arguments"))[:1])
        elif node.type == "call_expression" and len(given := parts_of(part(node, "arguments"))) > 1:
            callee, owner = self.short(part(node, "function")), self.short(given[0])
            is_prototype = owner.endswith(".prototype") or callee.endswith("createClass")
            if given[1].type in {"object", "array"} and is_prototype and _ADDS_METHODS.fullmatch(callee):
                methods = (method for table in given[1:] for method in self._methods_in(table))
                yield from ((owner.removesuffix(".prototype"), name, function) for name, function in methods)
            elif _EXTENDS.fullmatch(callee) and given[1].type in {"identifier", "member_expression"}:
                yield owner.removesuffix(".prototype"), "", given[1]

    def _methods_in(self, table: Syntax) -> Iterator[tuple[str, Syntax]]:
        """Those of an object, or of Babel's list of `{key, value}`."""
        for entry in parts_of(table) if table.type in {"object", "array"} else ():
            if entry.type == "method_definition":
                yield self.string(entry.child_by_field_name("name")), entry
            elif entry.type == "pair" and part(entry, "value").type == "function_expression":
                yield self.string(entry.child_by_field_name("key")), part(entry, "value")
            elif entry.type == "object" and len(pairs := parts_of(entry)) > 1:
                key, value = part(pairs[0], "value"), part(pairs[1], "value")
                yield from [(self.string(key), value)] if value.type == "function_expression" else ()

    def declared(self, node: Syntax, name: str) -> ir.Node:
        """A function with a name, or the class that it is the constructor of."""
        prototype = self._prototypes.get(name)
        uses_this = name[:1].isupper() and self.source.find(b"this.", node.start_byte, node.end_byte) >= 0
        if node.type == "arrow_function" or not (prototype or uses_this):
            return self.function(node, name)
        prototype = prototype or _Prototype()
        methods = [self.function(function, method) for method, function in prototype.methods if method.isidentifier()]
        self._moved.update(function.id for method, function in prototype.methods if method.isidentifier())
        bases = [part(base, "object") if self.short(base).endswith(".prototype") else base for base in prototype.bases]
        return ir.Class(line_of(node), name, [self.function(node, ir.CONSTRUCTOR), *methods], self.all(bases))

    def on_function_declaration(self, node: Syntax) -> ir.Node:
        return self.declared(node, self.name(node))

    on_generator_function_declaration = on_function_declaration

    def on_function_expression(self, node: Syntax) -> ir.Node:
        """Its own name matters only if it calls itself, or is a constructor's."""
        if node.id in self._moved:
            return ir.Opaque(line_of(node))
        name = self.name(node) if node.type != "method_definition" else ""
        is_used = name and len(re.findall(rf"(?<![\w.$]){re.escape(name)}\b", self.text(node))) > 1
        return self.declared(node, name) if is_used or name[:1].isupper() else self.function(node, "")

    on_arrow_function = on_generator_function = on_method_definition = on_function_expression

    def on_identifier(self, node: Syntax) -> ir.Node:
        name, line = self.text(node), line_of(node)
        if name != "arguments" or not self._parameters:
            return ir.Name(line, name)
        parameters = self._parameters[-1]
        if not (parameters and parameters[-1].kind == "rest"):
            parameters.append(ir.Parameter(line, _REST, kind="rest"))
        *named, rest = (ir.Name(line, parameter.name) for parameter in parameters)
        return ir.Sequence(line, [*named, ir.Unary(line, "...", rest)])

    def function(self, node: Syntax, name: str, decorators: Sequence[ir.Node] = ()) -> ir.Function:
        line, is_arrow = line_of(node), node.type == "arrow_function"
        start: list[ir.Node] = []
        parameters = [self._parameter(one, start) for one in self.parameters_of(node)]
        self._parameters += [] if is_arrow else [parameters]
        self._scopes.append({name for parameter in parameters for name in _WORD.findall(parameter.name)})
        body = self.body_of(node)
        self._scopes.pop()
        if not is_arrow:
            self._parameters.pop()
        modifiers = {self.text(child) for child in node.children if child.type in {"get", "accessibility_modifier"}}
        return ir.Function(
            *(line, name, parameters, body and ir.Block(line, [*start, body]), "" if is_arrow else _THIS),
            self._type(node.child_by_field_name("return_type")),
            decorators,
            is_public=not name.startswith("_") and modifiers.isdisjoint({"private", "protected"}),
            is_property="get" in modifiers,
            end_line=end_line_of(node),
        )

    def parameters_of(self, node: Syntax) -> list[Syntax]:
        only = node.child_by_field_name("parameter")
        listed = parts_of(node.child_by_field_name("parameters"))
        return [only] if only else [one for one in listed if self.name(one, "pattern") != _THIS]

    def body_of(self, node: Syntax) -> ir.Node | None:
        body = node.child_by_field_name("body")
        if body is None or body.type == "statement_block":
            return body and self.one(body)
        return ir.Jump(line_of(body), "return", self.one(body))

    def _parameter(self, node: Syntax, start: list[ir.Node]) -> ir.Parameter:
        """Adds to `start` what the body must first do with it."""
        line = line_of(node)
        pattern = node.child_by_field_name("pattern") or node.child_by_field_name("left") or node
        parameter = ir.Parameter(line, "", self._type(node.child_by_field_name("type")))
        parameter.default = self.maybe(node, "value") or self.maybe(node, "right")
        parameter.decorators = self._decorators(node)
        if pattern.type == "rest_pattern":
            parameter.kind, pattern = "rest", pattern.named_children[0]
        if pattern.type == "identifier":
            parameter.name = self.text(pattern)
        else:
            # The models tell a framework's context by the names that are taken from it.
            keys = (re.match(r"\w*", self.text(entry)) for entry in parts_of(pattern))
            parameter.name = f"<{' '.join(key[0] for key in keys if key)[:_LONGEST_NAME]} {len(start)}>"
            start.append(ir.Assign(line, self.one(pattern), ir.Name(line, parameter.name)))
        held = ir.Name(line, parameter.name)
        if parameter.type and _SCALAR.fullmatch(parameter.type.text):
            start.append(ir.Assign(line, held, call(line, DECLARED_SCALAR, held)))
        if _is_field(node):
            start.append(ir.Assign(line, ir.Attribute(line, ir.Name(line, _THIS), parameter.name), held))
        return parameter

    def _decorators(self, node: Syntax) -> list[ir.Node]:
        return [one for decorator in node.children_by_field_name("decorator") for one in self.children(decorator)]

    def _type(self, node: Syntax | None) -> ir.Type | None:
        if node is None or not (inner := parts_of(node) if node.type == "type_annotation" else [node]):
            return None
        node = inner[0]
        text, parts = self.text(node)[:200], parts_of(node)
        if node.type in {"union_type", "intersection_type", "parenthesized_type", "readonly_type"}:
            named = next((kind for kind in map(self._type, parts) if kind and (kind.name or kind.element)), None)
            return replace(named, text=text) if named else ir.Type(text)
        if node.type == "array_type":
            return ir.Type(text, element=self._type(parts[0]))
        if node.type == "generic_type":
            name, first = self.name(node), self._type(next(iter(parts_of(parts[-1])), None))
            if name in _LISTS:
                return ir.Type(text, element=first)
            return first if name in _SAME_AS_ARGUMENT else ir.Type(text, self.field(node, "name"))
        return ir.Type(text, self.one(node) if node.type in {"type_identifier", "nested_type_identifier"} else None)

    def on_nested_type_identifier(self, node: Syntax) -> ir.Node:
        return ir.Attribute(line_of(node), self.field(node, "module"), self.name(node))

    def on_generic_type(self, node: Syntax) -> ir.Node:
        return self.field(node, "name")

    def on_lexical_declaration(self, node: Syntax) -> ir.Node:
        lowered = [self.declarator(one, is_constant=node.children[0].type == "const") for one in parts_of(node)]
        return lowered[0] if len(lowered) == 1 else ir.Block(line_of(node), lowered)

    on_variable_declaration = on_using_declaration = on_lexical_declaration

    def declarator(self, node: Syntax, *, is_constant: bool) -> ir.Node:
        line, target = line_of(node), self.field(node, "name")
        if not (value := node.child_by_field_name("value")):
            kind = self._type(node.child_by_field_name("type"))
            return ir.Assign(
                line, target, ir.Typed(line, None, kind) if kind and kind.name else ir.Constant(line, None)
            )
        value, last = bare(value), self._assigned(bare(value))
        if type(target) is ir.Sequence and self.short(part(value, "function")).endswith("useState"):
            return self._state(target, self.children(value.child_by_field_name("arguments")))
        if type(target) is ir.Name and last.type in FUNCTIONS:
            # `var A = module.exports = function () {}` gives the function its name first.
            parts = [self.declared(last, target.name)]
            while value != last:
                parts.append(self.assigned_to(part(value, "left"), target))
                value = part(value, "right")
            own = [ir.Assign(line, ir.Name(line, name), target)] if (name := self.name(last)) else []
            return ir.Block(line, [*parts, *own]) if own or parts[1:] else parts[0]
        return ir.Assign(line, target, self.one(value), "constant" if is_constant else "declare")

    def _state(self, target: ir.Sequence, initial: Sequence[ir.Node]) -> ir.Node:
        """React's `[value, setValue]` is a variable, and a way to assign it."""
        line = target.line
        padded: list[ir.Node] = [*target.items, ir.Opaque(line), ir.Opaque(line)]
        variable, setter, *_ = padded
        if type(setter) is ir.Name:
            self._setters[setter.name] = variable
        first = initial[0] if initial else ir.Constant(line, None)
        value = ir.Call(line, first) if type(first) is ir.Function else first
        # It is shown again with every later value, so no branch may be dropped for its first.
        return ir.Assign(line, variable, ir.Opaque(line) if type(value) is ir.Constant else value)

    def on_call_expression(self, node: Syntax) -> ir.Node:
        lowered = super().on_call_expression(node)
        if type(lowered) is not ir.Call or len(lowered.arguments) != 1:
            return lowered
        callee, given = self.short(part(node, "function")), lowered.arguments[0]
        if variable := self._setters.get(callee):
            return ir.Assign(lowered.line, variable, given, "update")
        return ir.Call(lowered.line, given) if _INJECTS.fullmatch(callee) and type(given) is ir.Name else lowered

    def assigned_to(self, target: Syntax, value: ir.Node) -> ir.Node:
        return ir.Assign(line_of(target), self.one(target), value, "update")

    def on_class_declaration(self, node: Syntax) -> ir.Node:
        line = line_of(node)
        clauses = [clause for child in node.children if child.type == "class_heritage" for clause in parts_of(child)]
        bases = [
            base for clause in clauses for base in (parts_of(clause) if clause.type.endswith("_clause") else [clause])
        ]
        exported = node.parent if node.parent and node.parent.type == "export_statement" else None
        decorators = [*(self._decorators(exported) if exported else ()), *self._decorators(node)]
        members = list(self._members(parts_of(node.child_by_field_name("body"))))
        return ir.Class(line, self.name(node) or f"<class {line}>", members, self.all(bases), decorators)

    on_class = on_abstract_class_declaration = on_class_declaration

    def _members(self, nodes: Sequence[Syntax]) -> Iterator[ir.Node]:
        decorators: list[ir.Node] = []
        for node in nodes:
            if node.type == "decorator":
                decorators += self.children(node)
                continue
            line, key = line_of(node), node.child_by_field_name("name") or node.child_by_field_name("property")
            name = re.sub(r"[#.]", "_", self.string(key))
            decorators += self._decorators(node)
            value = node.child_by_field_name("value")
            if node.type in {"method_definition", "abstract_method_signature"}:
                yield self.function(node, ir.CONSTRUCTOR if name == "constructor" else name, decorators)
                yield from (
                    self._field(one, self.name(one, "pattern")) for one in self.parameters_of(node) if _is_field(one)
                )
            elif value and bare(value).type in FUNCTIONS:
                yield replace(self.function(bare(value), name, decorators), receiver=_THIS)
            elif node.type.endswith("field_definition"):
                yield (
                    ir.Assign(line, ir.Name(line, name), self.one(value))
                    if value
                    else self._field(node, name, decorators)
                )
            elif node.type == "class_static_block":
                yield self.field(node, "body")
            decorators = []

    def _field(self, node: Syntax, name: str, decorators: Sequence[ir.Node] = ()) -> ir.Node:
        line = line_of(node)
        kind = self._type(node.child_by_field_name("type")) or ir.Type("")
        called = (one.callee for one in decorators if type(one) is ir.Call)
        kind.text += "".join(f" @{callee.name}" for callee in called if type(callee) is ir.Name)
        return ir.Assign(line, ir.Name(line, name), ir.Typed(line, None, kind))

    def on_interface_declaration(self, node: Syntax) -> ir.Node:
        """One that only describes data is left out, so that its values are followed like any others."""
        signatures = [one for one in parts_of(node.child_by_field_name("body")) if one.type == "method_signature"]
        methods = [self.function(one, self.name(one)) for one in signatures if self.name(one).isidentifier()]
        if not methods:
            return ir.Opaque(line_of(node))
        return ir.Class(line_of(node), self.name(node), methods, requires=[method.name for method in methods])

    def on_enum_declaration(self, node: Syntax) -> ir.Node:
        line = line_of(node)
        members = [
            ir.Assign(line, ir.Name(line, self.name(one) or self.text(one)), self.maybe(one, "value") or self.one(one))
            for one in parts_of(node.child_by_field_name("body"))
        ]
        return ir.Class(line, self.name(node), members, is_enumeration=True)


def _is_field(parameter: Syntax) -> bool:
    """`constructor(private db: Pool)`"""
    return any(child.type in {"accessibility_modifier", "readonly"} for child in parameter.children)
