"""Works out what is known about an expression, and shows the recorder each binding and comparison in it."""

import operator
from collections.abc import Callable
from typing import Any

from workers.flow import ir
from workers.flow.names import last_part
from workers.flow.summary import FIELD, PARAMETER, RESULT, THIS_MODULE, Class
from workers.flow.walker import guards, regexes
from workers.flow.walker.assignment import assign, instance_of, owner_of, spelling, typed
from workers.flow.walker.body import Body, Owner, key_of
from workers.flow.walker.definitions import define_function
from workers.flow.walker.texts import percent_parts
from workers.flow.walker.values import (
    OTHERS,
    UNKNOWN,
    VARIES,
    Value,
    computed,
    constant,
    container,
    either,
    elements,
    origins_of,
    sequence,
)

COMPARISON = Value("<comparison>")
_TELLING = ("text/", "application/", "image/", "__")
"""The constants that are words of their function: media types, and the names that a language keeps for itself."""
_LONGEST_WORD = 30
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda part, whole: part in whole,
}
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {"+": operator.add, "-": operator.sub, "*": operator.mul}


def opaque(body: Body, node: ir.Opaque) -> Value:
    origins = origins_of([body.evaluate(part) for part in node.parts]) if node.parts else ()
    return Value("", "", computed(origins, "?") if origins else ())


def literal(body: Body, node: ir.Constant) -> Value:
    if type(node.value) is str and node.value.startswith(_TELLING):
        body.frame.words.add(node.value[:_LONGEST_WORD])
    return constant(node.value, node.line)


def name(body: Body, node: ir.Name) -> Value:
    body.frame.words.add(node.name)
    value = body.variable(node.name, node.line)
    # The next round of a loop, or a function defined here, may have changed it.
    is_sure = value.constant is VARIES or (body.folds and not body.loops) or node.name in body.constants
    return value if is_sure else value.varying()


def imported(body: Body, node: ir.Import) -> Value:
    if node.module == THIS_MODULE:
        return Value(THIS_MODULE, THIS_MODULE, is_namespace=True)
    body.recorder.imports.add(node.module)
    body.recorder.imported.add((node.module, node.path))
    body.frame.words.add("import " + node.path)
    return body.known(node.path, node.line)


def attribute(body: Body, node: ir.Attribute) -> Value:
    body.frame.words.add(spelling(node))
    return owner_of(body, node)


def index(body: Body, node: ir.Index) -> Value:
    owner = body.evaluate(node.owner)
    if node.key is None:
        return Value(owner.name, origins=computed(owner.origins, f"[:{node.line}]"))
    key = body.evaluate(node.key)
    value = body.entry(owner, key, node.line)
    if key.origins and (owner.items is not None or body.language.enforces_types) and not value.proof:
        # `if allowed[name]` is a test for membership.
        value = value.varying().with_origins(value.origins)
        value.proof = guards.comparison(body, "in", key, owner)
    return value


def text(body: Body, node: ir.Text) -> Value:
    return body.text([(body.evaluate(part), part) for part in node.parts])


def cast(body: Body, node: ir.Typed) -> Value:
    return typed(body, body.evaluate(node.value) if node.value else UNKNOWN, node.type)


def unary(body: Body, node: ir.Unary) -> Value:
    operand = body.evaluate(node.operand)
    if node.operator == "not":
        if operand.constant is not VARIES:
            return constant(not operand.constant, node.line)
        return Value(proof=guards.negation(body, operand))
    if node.operator == "-":
        return constant(-operand.constant, node.line) if type(operand.constant) in {int, float} else UNKNOWN
    return operand


def listed(body: Body, node: ir.Sequence) -> Value:
    values: list[Value] = []
    unpacked = []
    for item in node.items:
        value = body.evaluate(item)
        is_spread = type(item) is ir.Unary and item.operator == "..."
        values += elements(value) if is_spread else [value]
        if is_spread and (value.items is None or OTHERS in value.items):
            unpacked.append(values[-1])
    if len(values) == 2 and (header := values[0].string) and ("-" in header or header.lower() == "location"):
        # WSGI and ASGI give headers as pairs.
        body.see_binding("pair", header, values[1], node.line)
    value = sequence(values)
    return container({**(value.items or {}), OTHERS: Value(origins=value.origins)}) if unpacked else value


def mapping(body: Body, node: ir.Mapping) -> Value:
    items: dict[str, Value] = {}
    owner = _object(body, node)
    for key_node, value_node in node.entries:
        key = key_of(body.evaluate(key_node)) if key_node else None
        if type(value_node) is ir.Function:
            value = define_function(body, value_node, key or "", owner)
        else:
            value = body.evaluate(value_node)
        if key:
            items[key] = value
            body.see_binding("entry", key, value, value_node.line)
        elif not key_node and value.items is not None and value.is_mapping:
            items |= value.items
        else:
            items[OTHERS] = either(items.get(OTHERS, value), value)
    result = container(items, is_mapping=True)
    if node.type:
        kind = instance_of(body, node.type)
        result.name, result.reference = kind.name, kind.reference
        body.see_call(Value(kind.name.removesuffix("()"), kind.reference.removesuffix("()")), items, node)
    elif owner:
        if not any(type(value) is ir.Function for _, value in node.entries):
            # Its data travels with it. Only what may be called, or is known to the models, must be found by name.
            items = {key: item.with_origins(()) for key, item in items.items() if _is_wanted_by_name(body, item)}
        if items or body.namespace or not node.entries:
            result.reference = owner.reference + "()"
            body.recorder.classes[owner.reference] = Class(())
    if result.reference:
        body.stores += [(result.reference, key, node.line, item) for key, item in items.items() if key.isidentifier()]
    return result


def _object(body: Body, node: ir.Mapping) -> Owner | None:
    """Where an entry is a member too, an object that is written out is a class of its own."""
    if node.type or body.language.mappings_are_indexed:
        return None
    reference = (
        f"{body.namespace or body.frame.name}.<object {body.walk.objects.setdefault(node, len(body.walk.objects))}>"
    )
    return Owner(reference, reference + "()")


def _is_wanted_by_name(body: Body, item: Value) -> bool:
    is_named = bool(item.reference) and item.reference[0] != "?" and "$" not in last_part(item.reference)
    kinds = {origin.kind for origin in item.origins} - {FIELD, RESULT}
    # A handler's parameter, such as its request.
    return is_named and (not kinds or (kinds == {PARAMETER} and body.catalogue.knows(item.reference)))


def assignment(body: Body, node: ir.Assign) -> Value:
    target, given = node.target, node.value
    if type(given) is ir.Function and not given.name:
        value = define_function(body, given, last_part(spelling(target)))
    else:
        value = body.evaluate(given)
    if body.namespace and type(given) is ir.Typed and body.catalogue.says("scalar_type", given.type.text):
        body.recorder.scalars.append(f"{body.namespace}.{spelling(target)}")
    assign(body, target, value, node.kind)
    return value


def binary(body: Body, node: ir.Binary) -> Value:
    if node.operator == "+":
        return _sum(body, node)
    if node.operator in {"and", "or", "??"}:
        return _logical(body, node)
    left, right = body.evaluate(node.left), body.evaluate(node.right)
    if node.operator in _COMPARISONS:
        return _comparison(body, node, left, right)
    if node.operator == "%" and left.text is not None:
        parts = percent_parts(left.text, right, body.catalogue)
        return body.text(((part, node.right) for part in parts), carried=left)
    if node.operator in _ARITHMETIC and type(left.constant) is type(right.constant) is int:
        return constant(_ARITHMETIC[node.operator](left.constant, right.constant), node.line)
    origins = computed(origins_of((left, right)), node.operator)
    if (meant := body.language.overloaded.get(node.operator)) is not None and type(right.constant) not in {int, float}:
        return Value(meant, meant, origins)
    return Value(origins=origins).marked(body.numeric)


def _sum(body: Body, node: ir.Binary) -> Value:
    nodes = [node.right]
    left = node.left
    while type(left) is ir.Binary and left.operator == "+":
        nodes.append(left.right)
        left = left.left
    operands = [(body.evaluate(operand), operand) for operand in (left, *reversed(nodes))]
    values = [value for value, _ in operands]
    if all(type(value.constant) is int for value in values):
        return constant(sum(value.constant for value in values), node.line)
    if any(value.items is not None and not value.is_mapping for value in values) and all(
        v.text is None for v in values
    ):
        return sequence(element for value in values for element in elements(value))
    has_text = any(value.text is not None or value.name in body.language.text_classes for value in values)
    if not has_text and any(value.literal for value in values):
        # The position after a search's result is still known by that search.
        is_position = "index" in body.catalogue.roles.find(values[0].name.removesuffix("()"))
        return Value(values[0].name * is_position, origins=computed(origins_of(values), "+")).marked(body.numeric)
    return body.text(operands)


def _logical(body: Body, node: ir.Binary) -> Value:
    """The right operand runs only if the left one came out so, which may have proved something."""
    left, is_and = body.evaluate(node.left), node.operator == "and"
    if left.constant is not VARIES and node.operator != "??":
        return body.evaluate(node.right) if bool(left.constant) == is_and else left
    scope, is_reachable = body.scope, body.is_reachable
    mark = scope.mark()
    scope.assume(guards.proved(body, left, outcome=is_and))
    right = body.evaluate(node.right)
    changes = scope.since(mark)
    scope.undo(mark)
    if is_reachable and not body.is_reachable:
        # `check(value) or die()`
        body.is_reachable = True
        scope.assume(guards.proved(body, left, outcome=not is_and))
        return left
    if any(type(key) is str for key in changes):
        scope.meet([changes, {}])
    if not is_and and right.string and "env" in left.name:
        body.see_binding("fallback", _key_of(left) or last_part(left.name), right, node.line)
    # `a and b` gives `a` only if that is empty.
    result = (right if is_and else either(left, right)).varying()
    result = result.with_origins(result.origins)
    result.proof = guards.conjunction(body, left, right, is_and=is_and)
    return result


def _comparison(body: Body, node: ir.Binary, left: Value, right: Value) -> Value:
    kind = type(left.constant)
    if kind is type(right.constant) and (kind is str or (kind is int and node.operator != "in")):
        return constant(_COMPARISONS[node.operator](left.constant, right.constant), node.line)
    if node.operator in {"==", "!="} and "None" not in (left.literal, right.literal):
        for value, other, written in ((left, right, node.left), (right, left, node.right)):
            if value.origins:
                body.see_call(COMPARISON, {"0": value, "1": other}, node)
            if not value.literal and (compared := last_part(spelling(written)) or _key_of(value)):
                body.see_binding("comparison", compared, other, node.line)
    if node.operator[0] in "<>" and (limit := regexes.length_limit(body, node, left, right)):
        return Value(proof=limit)
    return Value(proof=guards.comparison(body, node.operator, left, right))


def _key_of(value: Value) -> str:
    """`name`, if the value is `mapping["name"]`."""
    return value.name[value.name.rfind("[") + 1 : -1] if value.name.endswith("]") else ""
