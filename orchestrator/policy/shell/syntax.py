"""tree-sitter-bash, loaded quickly, with the places where it departs from bash put right."""

from __future__ import annotations

import re
import sys
from functools import cache
from importlib.machinery import PathFinder
from itertools import pairwise

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from tree_sitter import Node, Parser

_ONE_LINE = ("command", "declaration_command", "unset_command", "file_redirect", "redirected_statement")
_MAX_REPAIRS = 20


def parse(script: str) -> Node:
    # A final line end spares the grammar its errors at the end of input.
    source = script.encode(errors="replace") + b"\n"
    if b"\\\n" in source:
        source = re.sub(rb"(?<=[^\s\\])\\\n(?=\S)", b"", source)  # the grammar would cut the word in two
    if b"<<" in source:
        source = re.sub(rb"(?<=[ \t])-(?=[ \t]+<<)", b"'-'", source)  # it would drop the dash of `- <<END`
    root = _parser().parse(source).root_node
    if root.has_error:
        source = _respelled(source)
        root = _parser().parse(source).root_node
    for _ in range(_MAX_REPAIRS if source.count(b"\n") > 1 else 0):
        if not (ends := sorted(set(_missed_line_ends(root, source)))):
            break
        source = b";".join(source[start:end] for start, end in pairwise([0, *ends, len(source)]))
        root = _parser().parse(source).root_node
    return root


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _respelled(source: bytes) -> bytes:
    """The grammar lacks `<>`, and `;` after a here-document's opening. Their stand-ins touch the same files."""
    return re.sub(rb"""(<<-?[ \t]*['"]?\w+['"]?[^\n;]*);(?=[ \t]*\S)""", rb"\1 &&", source.replace(b"<>", b">>"))


def _missed_line_ends(root: Node, source: bytes) -> Iterator[int]:
    """After a long pipeline or before a backslash, the grammar takes the next line for more arguments."""
    pending = [root]
    while pending:
        node = pending.pop()
        children = [child for child in node.children if child.type != "comment"]
        pending += children
        for before, after in pairwise(children if node.type in _ONE_LINE else ()):
            gap = source[before.end_byte : after.start_byte + 1]
            if b"\n" in gap.replace(b"\\\n", b"") and before.type != "heredoc_redirect":
                yield before.end_byte


@cache
def _parser() -> Parser:
    core = _binding("tree_sitter")
    parser: Parser = core.Parser(core.Language(_binding("tree_sitter_bash").language()))
    return parser


def _binding(package: str) -> Any:
    """The package's compiled module alone. The two `__init__` files take longer to import than a whole hook may."""
    name = f"{package}._binding"
    if name not in sys.modules:
        home = PathFinder.find_spec(package)
        spec = home and PathFinder.find_spec(name, home.submodule_search_locations)
        if not (spec and spec.loader and (module := spec.loader.create_module(spec))):
            return __import__(package)
        spec.loader.exec_module(module)
        module.__spec__ = spec
        sys.modules[name] = module
    return sys.modules[name]
