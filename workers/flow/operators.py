"""What Python's operators make of values."""

import ast

from workers.flow.reader import Reader
from workers.flow.summary import RESULT, Origin
from workers.flow.texts import percent_parts
from workers.flow.values import MOST_ITEMS, Value, origins_of, sequence

_SPLITS = ("split()", "partition()")


def add(reader: Reader, operands: list[tuple[Value, ast.expr]]) -> Value:
    values = [value for value, _ in operands]
    if any(value.items is not None for value in values):
        return sequence(item for value in values for item in list((value.items or {"": value}).values())[:MOST_ITEMS])
    if any(value.literal and value.text is None for value in values):
        return Value(origins=origins_of(values)).marked(reader.numeric)
    return reader.text(operands)


def operate(reader: Reader, node: ast.BinOp, first: Value, second: Value) -> Value:
    """`%` formats, `/` joins paths and `|` joins dictionaries. The other operators give numbers."""
    if type(node.op) is ast.Mod and first.text is not None:
        parts = percent_parts(first.text, second, reader.catalogue)
        return reader.text(((part, node.right) for part in parts), carried=first)
    if type(node.op) is ast.Div and not second.literal:
        return Value("pathlib.Path()", origins=origins_of((first, second)))
    result = Value(first.name if type(node.op) is ast.Div else "", origins=origins_of((first, second)))
    return result if type(node.op) in {ast.Mod, ast.Div, ast.BitOr} else result.marked(reader.numeric)


def unpack(reader: Reader, value: Value, targets: list[ast.expr]) -> list[Value]:
    if value.name.endswith(_SPLITS):
        # In `name, password = credentials.split(":")`, only its own name says that a part is secret.
        value = value.marked(reader.catalogue.marks(["secret"]))
    if any(type(target) is ast.Starred for target in targets):
        return [Value(origins=value.origins)] * len(targets)
    items = value.items if value.items and len(value.items) == len(targets) else {}
    positions = map(str, range(len(targets)))
    return [items.get(position) or Value(origins=_unpacked(value, position)) for position in positions]


def _unpacked(value: Value, position: str) -> tuple[Origin, ...]:
    """A function can say what stands at each position of its result. An element of its result has no positions."""
    if not value.name.endswith("()"):
        return value.origins
    return tuple(o.at_key(position) if o.kind == RESULT and not o.key else o for o in value.origins)
