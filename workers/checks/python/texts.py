"""Splits format strings into their fixed parts and the arguments between them."""

import re
from collections.abc import Iterator
from string import Formatter

from workers.checks.python.values import Value, constant, element_of

_PERCENT_FIELD = re.compile(r"%(?:\(([^()]*)\))?[-#0 +]*\d*(?:\.\d+)?([a-zA-Z%])")
_ARGUMENT_NAME = re.compile(r"[^.\[]*")


def percent_parts(template: str, operand: Value, numeric: int) -> Iterator[Value]:
    """The parts of `template % operand`. `numeric` marks what is formatted as a number."""
    position = end = 0
    for field in _PERCENT_FIELD.finditer(template):
        yield _fixed(template[end : field.start()])
        end = field.end()
        if field[2] == "%":
            yield _fixed("%")
            continue
        value = operand if operand.items is None else operand.items.get(field[1] or str(position), element_of(operand))
        yield value if field[2] in "sra" else value.marked(numeric)
        position += 1
    yield _fixed(template[end:])


def format_parts(template: str, arguments: dict[str, Value], numeric: int) -> Iterator[Value]:
    """The parts of `template.format(...)`."""
    unpacked = Value(origins=arguments["*"].origins) if "*" in arguments else Value()
    position = 0
    try:
        for fixed, field, specification, _ in Formatter().parse(template):
            yield _fixed(fixed)
            if field is None:
                continue
            name = _ARGUMENT_NAME.findall(field)[0]
            value = arguments.get(name or str(position), unpacked)
            position += not name
            yield value.marked(numeric) if is_numeric_format(specification or "") else value
    except ValueError:
        yield from (value for key, value in arguments.items() if key != "self")


def is_numeric_format(specification: str) -> bool:
    return specification.endswith(("d", "f", "x", "e", "g", "%"))


def _fixed(text: str) -> Value:
    return constant(text, 0) if "\0" not in text else Value(text=text)
