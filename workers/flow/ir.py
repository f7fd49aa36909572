"""The one form to which every front end lowers its language.

What it simplifies:

- Every node is an expression. A block has the value of its last node, and an `If` that of the arm that was taken.
- A variable belongs to its function, not to a block. Pointers, references, `await` and optional chaining vanish.
- `switch`, `match` and `a ? b : c` are an `If`. Every loop and comprehension is a `Loop`. Labels and `goto` vanish.
- `new T(a)` is a call of `T`, and a constructor is the method `CONSTRUCTOR`. An operator that acts as a function, such
  as `echo`, `include` or a pair of backticks, is a call of a name that the language's models know.
- Destructuring is an assignment to a `Sequence` or a `Mapping` of targets. Several results are one `Sequence`.
- An import is an assignment of an `Import`. An export is a variable of the module.
- Annotations and attributes are decorators. Of a generic type, only the class and its element are kept.
- A class may be declared in several parts, as Go's methods, Rust's `impl` and Ruby's reopened classes are.
- Whatever has no node here is `Opaque`: its parts are walked, and its value is made of theirs.
"""

from collections import abc
from dataclasses import dataclass
from typing import Literal

CONSTRUCTOR = "<init>"
SUPER = "<super>"
"""The `Name` of the enclosing class's base."""
DEFAULT = "<default>"
"""The variable that holds what a module itself stands for, such as `module.exports`."""


class UnparsableError(Exception):
    """Says why a file cannot be lowered, in one line."""


@dataclass(slots=True, eq=False)
class Node:
    line: int


@dataclass(slots=True, eq=False)
class Type:
    text: str
    """As it is written, for the vocabulary's `scalar_type` and `injected`."""
    name: Node | None = None
    """The class, if it is one."""
    element: "Type | None" = None


@dataclass(slots=True, eq=False)
class Constant(Node):
    value: str | int | float | bool | None


@dataclass(slots=True, eq=False)
class Name(Node):
    name: str


@dataclass(slots=True, eq=False)
class Symbol(Node):
    """The name of a function or a class, in a language where no variable can hide one."""

    name: str


@dataclass(slots=True, eq=False)
class Import(Node):
    """`path` is the qualified name that models match. It begins with `module`, which the language's layout locates."""

    path: str
    module: str


@dataclass(slots=True, eq=False)
class Attribute(Node):
    owner: Node
    name: str
    end_line: int = 0
    """Of a target, where the value that it is given ends."""


@dataclass(slots=True, eq=False)
class Index(Node):
    """With no key it is a slice, or as a target a new last element."""

    owner: Node
    key: Node | None


@dataclass(slots=True, eq=False)
class Call(Node):
    """Keywords that are unpacked, as in `f(**options)`, have the name `**`."""

    callee: Node
    arguments: abc.Sequence[Node] = ()
    keywords: abc.Sequence[tuple[str, Node]] = ()
    end_line: int = 0


@dataclass(slots=True, eq=False)
class Text(Node):
    """Interpolation, or a concatenation that can only be of text."""

    parts: abc.Sequence[Node]


@dataclass(slots=True, eq=False)
class Binary(Node):
    """`and`, `or`, `??`, `==`, `!=`, `in`, `<`, `<=`, `>`, `>=`, `+`, `-`, `*`, `/` and `%` have a meaning.

    Any other operator gives a number.
    """

    operator: str
    left: Node
    right: Node


@dataclass(slots=True, eq=False)
class Unary(Node):
    """`...` unpacks into a call or a sequence, and `&` lets a callee write to its argument."""

    operator: Literal["not", "-", "...", "&"]
    operand: Node


@dataclass(slots=True, eq=False)
class Sequence(Node):
    items: abc.Sequence[Node]


@dataclass(slots=True, eq=False)
class Mapping(Node):
    """A dictionary or an object; with a type, a structure. An entry with no key is unpacked into it."""

    entries: abc.Sequence[tuple[Node | None, Node]]
    type: Type | None = None


@dataclass(slots=True, eq=False)
class Typed(Node):
    """A cast, or the value of a declaration, which may have none."""

    value: Node | None
    type: Type


@dataclass(slots=True, eq=False)
class Opaque(Node):
    parts: abc.Sequence[Node] = ()


@dataclass(slots=True, eq=False)
class Assign(Node):
    """`update` reaches an outer variable of that name, if the function has none. A `constant` never changes."""

    target: Node
    value: Node
    kind: Literal["declare", "constant", "update"] = "declare"


@dataclass(slots=True, eq=False)
class Block(Node):
    body: abc.Sequence[Node]


@dataclass(slots=True, eq=False)
class If(Node):
    arms: abc.Sequence[tuple[Node, Node]]
    """Each test, with what runs if it is the first to hold."""
    otherwise: Node | None = None


@dataclass(slots=True, eq=False)
class Loop(Node):
    """`target` takes each element of `over`, while `test` holds. Its value is the list of its body's values."""

    body: Node
    target: Node | None = None
    over: Node | None = None
    test: Node | None = None


@dataclass(slots=True, eq=False)
class Handler:
    body: Node
    name: str = ""
    catches: Node | None = None


@dataclass(slots=True, eq=False)
class Try(Node):
    body: Node
    handlers: abc.Sequence[Handler] = ()
    otherwise: Node | None = None
    """What runs, unprotected, when the body has finished."""
    final: Node | None = None


@dataclass(slots=True, eq=False)
class Jump(Node):
    """`yield` gives a result and goes on. A function's last value is its result only if a `return` says so."""

    kind: Literal["return", "yield", "raise", "break", "continue"]
    value: Node | None = None


@dataclass(slots=True, eq=False)
class Parameter:
    """A destructured parameter gets a name of the front end's making, which the body first assigns from."""

    line: int
    name: str
    type: Type | None = None
    default: Node | None = None
    kind: Literal["positional", "rest", "keyword", "keywords"] = "positional"
    decorators: abc.Sequence[Node] = ()


@dataclass(slots=True, eq=False)
class Function(Node):
    """With a name it is a declaration, and without one a value. An abstract one has no body."""

    name: str
    parameters: abc.Sequence[Parameter]
    body: Node | None
    receiver: str = ""
    """The variable that holds the instance, such as `this`. It is not one of the parameters."""
    returns: Type | None = None
    decorators: abc.Sequence[Node] = ()
    is_public: bool = True
    is_property: bool = False
    end_line: int = 0
    is_extension: bool = False
    """Its receiver is not of the class that declares it."""


@dataclass(slots=True, eq=False)
class Class(Node):
    """Its fields are the variables that its body assigns. Interfaces, mixins and embedded types are bases."""

    name: str
    body: abc.Sequence[Node]
    bases: abc.Sequence[Node] = ()
    decorators: abc.Sequence[Node] = ()
    is_enumeration: bool = False
    requires: abc.Sequence[str] = ()
    """Of a structural interface, the methods that make any class that has them all an implementation."""


@dataclass(slots=True, eq=False)
class Module:
    name: str
    """Dotted. Files that share a package or a namespace give the same one."""
    body: abc.Sequence[Node]
    star_imports: abc.Sequence[Import] = ()
    """Where else a name may come from: `using`, `import a.*`, the enclosing namespaces, the language's prelude."""
    exports: abc.Sequence[str] | None = None
    """The variables that other modules can reach, or None if each definition says so itself."""
    skipped: abc.Sequence[int] = ()
    """The lines that could not be parsed."""
