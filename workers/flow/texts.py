"""Splits format strings into their fixed parts and the arguments between them."""

import re
from collections.abc import Iterator
from string import Formatter

from workers.flow.catalogue import Catalogue
from workers.flow.values import HOLE, UNKNOWN, Value, constant, element_of

_PERCENT_FIELD = re.compile(r"%(?:\(([^()]*)\))?[-#0 +]*\d*(?:\.\d+)?([a-zA-Z%])")
_ARGUMENT_NAME = re.compile(r"[^.\[]*")


def percent_parts(template: str, operand: Value, catalogue: Catalogue) -> Iterator[Value]:
    """The parts of `template % operand`."""
    position = end = 0
    for field in _PERCENT_FIELD.finditer(template):
        yield _fixed(template[end : field.start()])
        end = field.end()
        if field[2] == "%":
            yield _fixed("%")
            continue
        value = operand if operand.items is None else operand.items.get(field[1] or str(position), element_of(operand))
        yield _percent_converted(value, field[2], catalogue)
        position += 1
    yield _fixed(template[end:])


def as_logged(arguments: dict[str, Value], catalogue: Catalogue) -> dict[str, Value]:
    """The arguments of `log.info(template, *values)`, each converted as its field in the template says."""
    logged = dict(arguments)
    fields = _PERCENT_FIELD.findall(arguments.get("0", UNKNOWN).string or "")
    for position, conversion in enumerate((conversion for _, conversion in fields if conversion != "%"), 1):
        if value := arguments.get(str(position)):
            logged[str(position)] = _percent_converted(value, conversion, catalogue)
    return logged


def _percent_converted(value: Value, conversion: str, catalogue: Catalogue) -> Value:
    return converted(value, conversion, catalogue) if conversion in "sra" else value.marked(catalogue.numeric)


def format_parts(template: str, arguments: dict[str, Value], catalogue: Catalogue) -> Iterator[Value]:
    """The parts of `template.format(...)`."""
    unpacked = Value(origins=arguments["*"].origins) if "*" in arguments else Value()
    position = 0
    try:
        for fixed, field, specification, conversion in Formatter().parse(template):
            yield _fixed(fixed)
            if field is None:
                continue
            name = _ARGUMENT_NAME.findall(field)[0]
            value = arguments.get(name or str(position), unpacked)
            if not name:
                position += 1
            is_number = is_numeric_format(specification or "")
            yield value.marked(catalogue.numeric) if is_number else converted(value, conversion, catalogue)
    except ValueError:
        yield from (value for key, value in arguments.items() if key != "self")


def converted(value: Value, conversion: str | None, catalogue: Catalogue) -> Value:
    """`repr` and `ascii` spell out line breaks."""
    return value.marked(catalogue.marks(["log"])) if conversion in {"r", "a"} else value


def is_numeric_format(specification: str) -> bool:
    return specification.endswith(("d", "f", "x", "e", "g", "%"))


def _fixed(text: str) -> Value:
    return constant(text, 0) if HOLE not in text else Value(text=text)
