"""Works out what is known about an expression, and shows the recorder each call and binding in it."""

import ast
from collections.abc import Callable, Iterable
from typing import Any

from workers.flow import calls
from workers.flow.guards import apply_test
from workers.flow.names import last_part
from workers.flow.operators import add, operate, unpack
from workers.flow.reader import Reader
from workers.flow.scope import Variables
from workers.flow.texts import converted, is_numeric_format
from workers.flow.values import (
    MOST_ITEMS,
    UNKNOWN,
    Value,
    constant,
    container,
    either,
    element_of,
    origins_of,
    sequence,
    shallow,
)

_COMPARISON = Value("<comparison>")


def evaluate(reader: Reader, node: ast.expr) -> Value:
    return _EVALUATORS.get(type(node), _anything)(reader, node)


def _anything(reader: Reader, node: ast.expr) -> Value:
    parts = [evaluate(reader, child) for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
    return Value(origins=origins_of(parts))


def _constant(_: Reader, node: ast.Constant) -> Value:
    return constant(node.value, node.lineno)


def _name(reader: Reader, node: ast.Name) -> Value:
    reader.frame.words.add(node.id)
    return reader.variable(node.id, node.lineno)


def _owner(reader: Reader, node: ast.expr) -> Value:
    """The start of a longer chain, which is not a word of its own: `request.user` in `request.user.is_active`."""
    if type(node) is ast.Name:
        return reader.variable(node.id, node.lineno)
    if type(node) is ast.Attribute:
        return reader.attribute(_owner(reader, node.value), node.attr, node.lineno)
    return evaluate(reader, node)


def _attribute(reader: Reader, node: ast.Attribute) -> Value:
    reader.frame.words.add(_spelling(node))
    return _owner(reader, node)


def _spelling(node: ast.expr) -> str:
    """A chain of attributes as it is written."""
    if type(node) is ast.Attribute:
        return f"{_spelling(node.value)}.{node.attr}"
    return node.id if type(node) is ast.Name else ""


def _subscript(reader: Reader, node: ast.Subscript) -> Value:
    owner, key = evaluate(reader, node.value), evaluate(reader, node.slice)
    if type(node.slice) is ast.Slice:
        return Value(owner.name, origins=owner.origins)
    return reader.entry(owner, key, node.lineno)


def _call(reader: Reader, node: ast.Call) -> Value:
    arguments: dict[str, Value] = {}
    function = node.func
    if type(function) is ast.Attribute:
        receiver = arguments["self"] = _owner(reader, function.value)
        callee = reader.method(receiver, function.attr)
    else:
        callee = _owner(reader, function)
    reader.frame.words.add(_spelling(function) + "(")
    for position, argument in enumerate(node.args):
        if type(argument) is ast.Starred:
            arguments["*"] = evaluate(reader, argument.value)
        else:
            arguments[str(position)] = evaluate(reader, argument)
    for keyword in node.keywords:
        value = evaluate(reader, keyword.value)
        if keyword.arg:
            arguments[keyword.arg] = value
            reader.see_binding("keyword", keyword.arg, value, keyword.value)
        elif value.items is not None and "*" not in value.items:
            arguments |= value.items
        else:
            arguments["*"], arguments["**"] = value.marked(reader.catalogue.marks(["whole"])), value
    result = calls.result_of(reader, callee, arguments, node)
    if type(function) is ast.Attribute and function.attr in calls.MUTATORS:
        added = [value for key, value in arguments.items() if key not in {"self", "**"}]
        _extend(reader, function.value, arguments["self"], sequence(added), key=None)
    return result


def _extend(reader: Reader, target: ast.expr, held: Value, added: Value, *, key: str | None) -> None:
    """Put something into the container that `target` names."""
    if not (added.origins or held.items is not None):
        return
    grown = Value(held.name, held.reference, origins_of((held, added)), is_mapping=held.is_mapping)
    if held.items is not None and len(held.items) < MOST_ITEMS:
        if key is not None:
            grown.items = held.items | {key: shallow(added)}
        elif not held.is_mapping:
            grown.items = held.items | {str(len(held.items)): element_of(added)}
    if type(target) is ast.Name:
        reader.change(target.id, grown, target.lineno)
    elif type(target) is ast.Attribute and added.origins:
        reader.set_attribute(_owner(reader, target.value), target.attr, grown, target.lineno)
    elif type(target) is ast.Subscript and added.origins and type(target.value) is ast.Name:
        _extend(reader, target.value, _owner(reader, target.value), grown, key=None)


def _binary(reader: Reader, node: ast.BinOp) -> Value:
    if type(node.op) is ast.Add:
        operands = [node.right]
        left = node.left
        while type(left) is ast.BinOp and type(left.op) is ast.Add:
            operands.append(left.right)
            left = left.left
        return add(reader, [(evaluate(reader, operand), operand) for operand in (left, *reversed(operands))])
    return operate(reader, node, evaluate(reader, node.left), evaluate(reader, node.right))


def _formatted(reader: Reader, node: ast.JoinedStr) -> Value:
    return reader.text(
        (evaluate(reader, part), part.value if type(part) is ast.FormattedValue else node) for part in node.values
    )


def _field(reader: Reader, node: ast.FormattedValue) -> Value:
    value = evaluate(reader, node.value)
    if node.format_spec and is_numeric_format(evaluate(reader, node.format_spec).text or ""):
        return value.marked(reader.numeric)
    return value if node.conversion < 0 else converted(value, chr(node.conversion), reader.catalogue)


def _sequence(reader: Reader, node: ast.List | ast.Tuple | ast.Set) -> Value:
    values = [evaluate(reader, element) for element in node.elts]
    if len(values) == 2 and (name := values[0].string) and "-" in name:
        # WSGI and ASGI give headers as pairs.
        reader.see_binding("pair", name, values[1], node)
    return sequence(values)


def _dictionary(reader: Reader, node: ast.Dict) -> Value:
    items: dict[str, Value] = {}
    for key_node, value_node in zip(node.keys, node.values, strict=True):
        key, value = evaluate(reader, key_node) if key_node else UNKNOWN, evaluate(reader, value_node)
        if name := key.string:
            items[name] = value
            reader.see_binding("entry", name, value, value_node)
        else:
            items["*"] = either(items.get("*", value), value)
    return container(items, is_mapping=True)


def _boolean(reader: Reader, node: ast.BoolOp) -> Value:
    values = [evaluate(reader, operand) for operand in node.values]
    result = values[0]
    for value in values[1:]:
        result = either(result, value)
    if type(node.op) is ast.Or and values[-1].string and "environ" in values[0].name:
        reader.see_binding("fallback", _key_of(values[0]), values[-1], node)
    return result


def _conditional(reader: Reader, node: ast.IfExp) -> Value:
    when_true, when_false = branch(reader, node.test)
    before = reader.variables
    reader.variables = when_true
    first = evaluate(reader, node.body)
    reader.variables = when_false
    second = evaluate(reader, node.orelse)
    reader.variables = before
    return either(first, second)


def branch(reader: Reader, test: ast.expr) -> tuple[Variables, Variables]:
    """Evaluate a test, and give the variables as they are when it holds and when it does not."""
    if (value := evaluate(reader, test)).origins:
        reader.see_call(_COMPARISON, {"0": value, "1": constant(True, test.lineno)}, test)
    when_true, when_false = dict(reader.variables), dict(reader.variables)
    apply_test(reader, test, when_true, outcome=True)
    apply_test(reader, test, when_false, outcome=False)
    return when_true, when_false


def _comparison(reader: Reader, node: ast.Compare) -> Value:
    left, right, *_ = (evaluate(reader, operand) for operand in (node.left, *node.comparators))
    reader.operands[node] = (Value(), {"0": left, "1": right})
    if type(node.ops[0]) in {ast.Eq, ast.NotEq}:
        for value, other, written in ((left, right, node.left), (right, left, node.comparators[0])):
            if value.origins:
                reader.see_call(_COMPARISON, {"0": value, "1": other}, node)
            if not value.literal and (name := last_part(_spelling(written)) or _key_of(value)):
                reader.see_binding("comparison", name, other, node)
    return UNKNOWN


def _key_of(value: Value) -> str:
    """`name`, if the value is `mapping["name"]`."""
    return value.name[value.name.rfind("[") + 1 : -1] if value.name.endswith("]") else ""


def _unary(reader: Reader, node: ast.UnaryOp) -> Value:
    operand = evaluate(reader, node.operand)
    return operand if operand.literal and type(node.op) is ast.USub else UNKNOWN


def _comprehension(reader: Reader, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Value:
    before = reader.variables
    reader.variables = dict(before)
    for generator in node.generators:
        assign(reader, generator.target, element_of(evaluate(reader, generator.iter)))
        for condition in generator.ifs:
            reader.variables = branch(reader, condition)[0]
    results: Iterable[ast.expr] = (node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,)
    values = [evaluate(reader, result) for result in results]
    reader.variables = before
    return container({"*": Value(origins=origins_of(values))}, is_mapping=isinstance(node, ast.DictComp))


def _lambda(reader: Reader, node: ast.Lambda) -> Value:
    before = reader.variables
    reader.variables = before | {
        parameter.arg: Value("request") if parameter.arg == "request" else UNKNOWN for parameter in node.args.args
    }
    result = evaluate(reader, node.body)
    reader.variables = before
    return Value(origins=result.origins)


def _named(reader: Reader, node: ast.NamedExpr) -> Value:
    value = evaluate(reader, node.value)
    assign(reader, node.target, value)
    return value


def _awaited(reader: Reader, node: ast.Await) -> Value:
    return evaluate(reader, node.value)


def _yielded(reader: Reader, node: ast.Yield | ast.YieldFrom) -> Value:
    value = evaluate(reader, node.value) if node.value else UNKNOWN
    reader.record_return(value)
    # In the coroutines of Tornado and of early asyncio, `yield` is `await`.
    return value


def assign(reader: Reader, target: ast.expr, value: Value) -> None:
    if type(target) is ast.Name:
        if reader.namespace:
            reader.frame.words.add(target.id + "=")
        reader.see_binding("variable", target.id, value, target)
        reader.bind(target.id, value, target.lineno)
    elif type(target) is ast.Attribute:
        owner = _owner(reader, target.value)
        reader.frame.words.add(_spelling(target) + "=")
        reader.see_binding("attribute", target.attr, value, target)
        reader.see_call(Value(f"{owner.name}.{target.attr}="), {"0": value}, target)
        reader.set_attribute(owner, target.attr, value, target.lineno)
    elif type(target) is ast.Subscript:
        owner, key = _owner(reader, target.value), evaluate(reader, target.slice)
        reader.frame.words.add(f"{_spelling(target.value)}[{key.string or ''}]=")
        reader.see_binding("item", key.string or "", value, target)
        reader.see_call(Value(f"{owner.name or _spelling(target.value)}.[]="), {"0": key, "1": value}, target)
        _extend(reader, target.value, owner, value, key=key.string or "*")
    elif isinstance(target, ast.Tuple | ast.List):
        for element, part in zip(target.elts, unpack(reader, value, target.elts), strict=True):
            assign(reader, element, part)
    elif type(target) is ast.Starred:
        assign(reader, target.value, value)


_EVALUATORS: dict[type[ast.expr], Callable[[Reader, Any], Value]] = {
    ast.Attribute: _attribute,
    ast.Await: _awaited,
    ast.BinOp: _binary,
    ast.BoolOp: _boolean,
    ast.Call: _call,
    ast.Compare: _comparison,
    ast.Constant: _constant,
    ast.Dict: _dictionary,
    ast.DictComp: _comprehension,
    ast.FormattedValue: _field,
    ast.GeneratorExp: _comprehension,
    ast.IfExp: _conditional,
    ast.JoinedStr: _formatted,
    ast.Lambda: _lambda,
    ast.List: _sequence,
    ast.ListComp: _comprehension,
    ast.Name: _name,
    ast.NamedExpr: _named,
    ast.Set: _sequence,
    ast.SetComp: _comprehension,
    ast.Subscript: _subscript,
    ast.Tuple: _sequence,
    ast.UnaryOp: _unary,
    ast.Yield: _yielded,
    ast.YieldFrom: _yielded,
}
