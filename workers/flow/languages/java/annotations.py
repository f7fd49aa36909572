"""Reads annotations that have been lowered."""

from collections.abc import Iterator

from workers.flow import ir


def simple_name(annotation: ir.Node) -> str:
    match annotation:
        case ir.Call(callee=callee):
            return simple_name(callee)
        case ir.Import(path=name) | ir.Name(name=name) | ir.Attribute(name=name):
            return name.rpartition(".")[2]
    return ""


def texts_in(node: ir.Node) -> Iterator[tuple[int, str]]:
    """The literals that make up an annotation's value, each with its line."""
    parts: list[ir.Node] = []
    match node:
        case ir.Constant(value=str(text)):
            yield node.line, text
        case ir.Call():
            parts = [*node.arguments, *(value for name, value in node.keywords if name == "value")]
        case ir.Sequence():
            parts = list(node.items)
        case ir.Binary():
            parts = [node.left, node.right]
    for part in parts:
        yield from texts_in(part)
