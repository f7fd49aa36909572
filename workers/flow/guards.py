"""What the outcome of a test proves about the values in it."""

import ast

from workers.flow.reader import Reader
from workers.flow.recorder import Arguments, select
from workers.flow.scope import Variables, merged, vouch_for
from workers.flow.values import Value

_HOST_PARTS = (".netloc", ".hostname", ".host")
# The guard that each operator stands for, and whether it agrees with that guard or negates it.
_OPERATORS = {
    ast.Eq: ("<equals>", True),
    ast.NotEq: ("<equals>", False),
    ast.In: ("<in>", True),
    ast.NotIn: ("<in>", False),
}


def apply_test(reader: Reader, test: ast.expr, variables: Variables, *, outcome: bool) -> None:
    """Mark in `variables` what is known to be harmless once the evaluated `test` has come out as `outcome`."""
    match test:
        case ast.UnaryOp(op=ast.Not()):
            apply_test(reader, test.operand, variables, outcome=not outcome)
        case ast.NamedExpr() | ast.Await():
            apply_test(reader, test.value, variables, outcome=outcome)
        case ast.BoolOp():
            _apply_operands(reader, test, variables, outcome=outcome)
        case ast.Compare(ops=[ast.Is() | ast.IsNot()], comparators=[ast.Constant(value=None | False)]):
            apply_test(reader, test.left, variables, outcome=outcome == isinstance(test.ops[0], ast.IsNot))
        case ast.Compare() if type(test.ops[0]) in _OPERATORS and test in reader.operands:
            name, positive = _OPERATORS[type(test.ops[0])]
            _apply_guards(reader, name, reader.operands[test][1], variables, outcome=outcome == positive)
        case ast.Call() if test in reader.operands:
            callee, arguments = reader.operands[test]
            _apply_guards(reader, callee.name, arguments, variables, outcome=outcome)
        case _:
            _apply_truth(reader, test, variables, outcome=outcome)


def _apply_truth(reader: Reader, test: ast.expr, variables: Variables, *, outcome: bool) -> None:
    """A value that is tested only for being empty."""
    match test:
        case ast.Attribute(attr="netloc" | "hostname", value=ast.Call() as call) if call in reader.operands:
            _apply_guards(reader, "<has host>", reader.operands[call][1], variables, outcome=outcome)
        case ast.Attribute(attr="netloc" | "hostname", value=ast.Name(id=name)) if name in variables:
            _apply_guards(reader, "<has host>", {"0": variables[name]}, variables, outcome=outcome)
        case ast.Name() if not outcome and test.id in variables and variables[test.id].origins:
            variables[test.id] = variables[test.id].marked(reader.numeric)
        case ast.Name() if test.id in reader.results:
            apply_test(reader, reader.results[test.id], variables, outcome=outcome)


def _apply_operands(reader: Reader, test: ast.BoolOp, variables: Variables, *, outcome: bool) -> None:
    if isinstance(test.op, ast.And) == outcome:
        for operand in test.values:
            apply_test(reader, operand, variables, outcome=outcome)
        return
    # Only one of the operands need have come out this way.
    cases = [dict(variables) for _ in test.values]
    for operand, case in zip(test.values, cases, strict=True):
        apply_test(reader, operand, case, outcome=outcome)
    variables.update(merged(cases) or {})


def apply_validator(reader: Reader, call: ast.Call) -> None:
    """A call whose result is dropped can only check by raising."""
    callee, arguments = reader.operands[call]
    _apply_guards(reader, callee.name + "!", arguments, reader.variables, outcome=True)


def _apply_guards(reader: Reader, name: str, arguments: Arguments, variables: Variables, *, outcome: bool) -> None:
    for guard in reader.catalogue.guards.find(name):
        if guard.outcome == outcome and reader.recorder.holds(guard, arguments):
            for value in select(arguments, guard.argument):
                is_host = value.name.endswith(_HOST_PARTS)
                marks = reader.catalogue.marks(guard.hazards)
                whole = is_host or "text" not in guard.hazards
                vouch_for(variables, _whole_url(value) if is_host else value, marks, and_siblings=whole)


def _whole_url(host: Value) -> Value:
    """The host, and the URL that it was taken from."""
    whole = [origin.at_key("") for origin in host.origins if f".{origin.key}" in _HOST_PARTS]
    return host.with_origins((*host.origins, *whole))
