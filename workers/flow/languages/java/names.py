"""Resolves Java's names and types as far as one file shows them: variables, members of enclosing classes, imports."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from tree_sitter import Node as Syntax

from workers.flow import ir
from workers.flow.languages.syntax import Lowering, line_of

THIS = "this"
_QUALIFIED = re.compile(r"(?P<package>(?:[a-z_][a-z\d_]*\.)+)[A-Z][\w$]*")
_TOP_PACKAGES = frozenset({"java", "javax", "jakarta", "org", "com", "net", "io"})
_TYPE_NOISE = re.compile(r"@[\w.]+(?:\([^()]*\))?|<.*>|\s", re.DOTALL)
_CONTAINERS = re.compile(r"(?:List|Set|Map|Collection|Iterable|Iterator|Enumeration|Queue|Deque|Optional|Stream)$")
_LANGUAGE_TYPES = re.compile(
    r"Boolean|Byte|Character|Class|ClassLoader|Double|Float|Integer|Long|Math|ProcessBuilder|Runtime|Short"
    r"|System|Thread|String|StringBuffer|StringBuilder|CharSequence"
)
_ONE_LETTER_CLASS = re.compile(r"\b(?:class|interface|record) (\w)\b")
FUNCTIONAL = re.compile(r"(?:[\w.]+\.)?(?:(?:Bi)?(?:Function|Consumer|Predicate)|Supplier|UnaryOperator)(?:<|$)")


@dataclass(slots=True)
class Enclosing:
    """A class whose body is being lowered."""

    itself: ir.Node
    fields: set[str] = field(default_factory=set)
    methods: set[str] = field(default_factory=set)
    classes: set[str] = field(default_factory=set)
    is_in_method: bool = False
    depth: int = 0
    """How many scopes of variables lie outside it."""


class Names(Lowering):
    def __init__(self, source: bytes) -> None:
        super().__init__(source)
        self.imports: dict[str, str] = {}
        self.enclosing: list[Enclosing] = []
        self._scopes: list[dict[str, ir.Type | None]] = [{}]

    @contextmanager
    def scope(self) -> Iterator[None]:
        self._scopes.append({})
        yield
        self._scopes.pop()

    @contextmanager
    def inside(self, owner: Enclosing) -> Iterator[None]:
        owner.depth = len(self._scopes)
        self.enclosing.append(owner)
        yield
        self.enclosing.pop()

    def declare(self, line: int, name: str, kind: ir.Type | None) -> ir.Name:
        self._scopes[-1][name] = kind
        return ir.Name(line, name)

    def declared_type(self, node: ir.Node) -> ir.Type | None:
        name = node.name if type(node) is ir.Name else ""
        return next((scope[name] for scope in reversed(self._scopes) if name in scope), None)

    def _depth_of(self, name: str) -> int:
        return next((depth for depth in reversed(range(len(self._scopes))) if name in self._scopes[depth]), -1)

    def this(self, line: int) -> ir.Node:
        if self.enclosing and not self.enclosing[-1].is_in_method:
            return ir.Typed(line, None, ir.Type("", self.enclosing[-1].itself))
        return ir.Name(line, THIS)

    def variable(self, line: int, name: str) -> ir.Node:
        depth = self._depth_of(name)
        for owner in reversed(self.enclosing):
            if depth >= owner.depth:
                break
            if name in owner.fields:
                return self._member(line, owner, name)
        return ir.Name(line, name) if depth >= 0 else self.class_named(line, name)

    def method(self, line: int, name: str) -> ir.Node:
        """Methods have names of their own: a variable does not hide one."""
        if owner := next((owner for owner in reversed(self.enclosing) if name in owner.methods), None):
            return self._member(line, owner, name)
        if name in self.imports:
            return imported(line, self.imports[name])
        return ir.Attribute(line, self.this(line), name) if self._depth_of(name) >= 0 else ir.Name(line, name)

    def _member(self, line: int, owner: Enclosing, name: str) -> ir.Node:
        if owner is not self.enclosing[-1]:
            return ir.Attribute(line, owner.itself, name)
        return ir.Attribute(line, ir.Name(line, THIS), name) if owner.is_in_method else ir.Name(line, name)

    def class_named(self, line: int, dotted: str) -> ir.Node:
        first, *rest = dotted.split(".")
        if rest and first[:1].islower():
            return imported(line, dotted)
        node: ir.Node
        if owner := next((owner for owner in reversed(self.enclosing) if first in owner.classes), None):
            node = ir.Attribute(line, owner.itself, first)
        elif first in self.imports:
            node = imported(line, self.imports[first])
        else:
            node = imported(line, f"java.lang.{first}") if _LANGUAGE_TYPES.fullmatch(first) else ir.Name(line, first)
        for name in rest:
            node = ir.Attribute(line, node, name)
        return node

    def qualified_class(self, node: Syntax) -> ir.Node | None:
        """`java.io.File` in an expression has the syntax of a field of a field."""
        if not (match := _QUALIFIED.fullmatch(dotted := "".join(self.text(node).split()))):
            return None
        first = dotted.partition(".")[0]
        if first == THIS or self._depth_of(first) >= 0 or any(first in owner.fields for owner in self.enclosing):
            return None
        is_package = first in _TOP_PACKAGES or match["package"].count(".") > 1
        return imported(line_of(node), dotted) if is_package else None

    def type_of(self, node: Syntax | None, dimensions: str = "") -> ir.Type | None:
        """None for `var`."""
        if node is None or (text := self.text(node)) == "var":
            return None
        if node.type == "array_type" or dimensions:
            element = self.type_of(node if dimensions else node.child_by_field_name("element"))
            return ir.Type(text + dimensions, None, _worth_knowing(element))
        name = _TYPE_NOISE.sub("", text)
        # A primitive, a type variable and `Object` say nothing, and a function is known by what it is given as.
        if not node.type.endswith(("identifier", "generic_type")) or name == "Object" or len(name) == 1:
            return ir.Type(text) if len(name) > 1 else ir.Type(text, self._own_class(line_of(node), name))
        if FUNCTIONAL.match(text):
            return ir.Type(text)
        element = None
        if (
            node.type == "generic_type"
            and _CONTAINERS.search(name)
            and (given := node.named_children[-1].named_children)
        ):
            element = self.type_of(given[-1].named_children[-1] if _is_bounded(given[-1]) else given[-1])
        return ir.Type(text, self.class_named(line_of(node), name), _worth_knowing(element))

    def _own_class(self, line: int, name: str) -> ir.Node | None:
        is_declared = name in self.imports or name in self._one_letter_classes
        return self.class_named(line, name) if is_declared else None

    @cached_property
    def _one_letter_classes(self) -> set[str]:
        return set(_ONE_LETTER_CLASS.findall(self.source.decode()))

    def class_of(self, node: Syntax | None) -> ir.Node:
        return self.class_named(line_of(node), _TYPE_NOISE.sub("", self.text(node))) if node else ir.Opaque(1)


def imported(line: int, path: str) -> ir.Import:
    """A package's name ends where the first class's begins."""
    match = _QUALIFIED.match(path)
    return ir.Import(line, path, match["package"][:-1] if match else path)


def _is_bounded(argument: Syntax) -> bool:
    return argument.type == "wildcard" and argument.named_child_count > 0


def _worth_knowing(element: ir.Type | None) -> ir.Type | None:
    """Text has the same methods whatever it is known as, and a container with no known element keeps its keys apart."""
    return element if element and element.name and element.text != "String" else None
