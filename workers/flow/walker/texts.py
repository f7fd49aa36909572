"""Splits format strings into their fixed parts and the arguments between them."""

import re
from collections.abc import Iterator
from string import Formatter

from workers.flow.catalogue import Catalogue
from workers.flow.walker.values import HOLE, UNKNOWN, Value, constant, element_of

# Python, C, Go, Java, PHP, Ruby and Node differ in how a field names its argument.
_PERCENT_FIELD = re.compile(
    r"%(?:[(<](?P<name>[^()<>]*)[)>]|\[(?P<index>\d+)\]|(?P<place>\d+)\$)?[-#0 +,']*\d*(?:\.\d+)?(?P<verb>[a-zA-Z%])"
)
_ARGUMENT_NAME = re.compile(r"[^.\[,]*")
_NUMERIC_VERBS = "bdefgioxuEFGX"


def percent_parts(template: str, operand: Value, catalogue: Catalogue) -> Iterator[Value]:
    """The parts of `template % operand`."""
    position = end = 0
    for field in _PERCENT_FIELD.finditer(template):
        yield _fixed(template[end : field.start()])
        end = field.end()
        if field["verb"] in "%n":
            yield _fixed("%" if field["verb"] == "%" else "\n")
            continue
        if number := field["index"] or field["place"]:
            position = int(number) - 1
        key = field["name"] or str(position)
        value = operand if operand.items is None else operand.items.get(key) or element_of(operand)
        yield _percent_converted(value, field["verb"], catalogue)
        position += 1
    yield _fixed(template[end:])
    if HOLE in template and operand.items is not None:
        # The unknown part of the template may have fields too.
        yield from list(operand.items.values())[position:]


def as_logged(arguments: dict[str, Value], catalogue: Catalogue) -> dict[str, Value]:
    """The arguments of `log.info(template, *values)`, each converted as its field in the template says."""
    logged = dict(arguments)
    verbs = [field["verb"] for field in _PERCENT_FIELD.finditer(arguments.get("0", UNKNOWN).string or "")]
    for position, verb in enumerate((verb for verb in verbs if verb != "%"), 1):
        if value := arguments.get(str(position)):
            logged[str(position)] = _percent_converted(value, verb, catalogue)
    return logged


def _percent_converted(value: Value, verb: str, catalogue: Catalogue) -> Value:
    return value.marked(catalogue.numeric) if verb in _NUMERIC_VERBS else _converted(value, verb, catalogue)


def brace_parts(template: str, arguments: dict[str, Value], catalogue: Catalogue) -> Iterator[Value]:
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
            is_number = (specification or "").endswith(("d", "f", "x", "e", "g", "%"))
            yield value.marked(catalogue.numeric) if is_number else _converted(value, conversion, catalogue)
    except ValueError:
        yield from arguments.values()


def _converted(value: Value, conversion: str | None, catalogue: Catalogue) -> Value:
    """Quoting a value, as `repr` does, spells out its line breaks."""
    return value.marked(catalogue.marks(["log"])) if conversion in {"r", "a", "q"} else value


def _fixed(text: str) -> Value:
    return constant(text, 0) if HOLE not in text else Value(text=text)
