"""Walks blocks, branches and loops, keeping what is known about the variables on every path."""

from collections.abc import Sequence

from workers.flow import ir
from workers.flow.names import last_part
from workers.flow.summary import RESULT, SELECTED, SOURCE, Origin
from workers.flow.walker import guards
from workers.flow.walker.assignment import assign, spelling
from workers.flow.walker.body import Body
from workers.flow.walker.calls import evaluate_statement
from workers.flow.walker.expressions import COMPARISON
from workers.flow.walker.scope import Changes, both, facts_about
from workers.flow.walker.values import (
    OTHERS,
    UNKNOWN,
    VARIES,
    Facts,
    Value,
    any_of,
    constant,
    container,
    element_of,
    origins_of,
)

_MOST_EXITS = 8
_RETURN = Value("<return>")
_NONE = constant(None, 0)
_TRUE = constant(True, 0)
_ERROR = "<error>"


def block(body: Body, node: ir.Block) -> Value:
    """What cannot be reached is walked too: the exit before it may be misjudged."""
    value = UNKNOWN
    for statement in node.body:
        value = evaluate_statement(body, statement) if type(statement) is ir.Call else body.evaluate(statement)
    return value


def _meet(body: Body, paths: Sequence[Changes]) -> None:
    body.is_reachable = bool(paths)
    if paths:
        body.scope.meet(paths)


def _test(body: Body, node: ir.Node) -> Value:
    value = body.evaluate(node)
    if value.origins:
        body.see_call(COMPARISON, {"0": value, "1": constant(True, node.line)}, node)
    return value


def choice(body: Body, node: ir.If) -> Value:
    scope, was_reachable = body.scope, body.is_reachable
    start = scope.mark()
    paths, values = [], []
    pending: Facts = {}
    first_call = len(body.recorder.calls)
    for test_node, arm in (*node.arms, (None, node.otherwise)):
        test = _test(body, test_node) if test_node else _TRUE
        if test.constant is not VARIES and not test.constant:
            continue
        mark, body.is_reachable = scope.mark(), True
        if test_node:
            scope.assume(guards.proved(body, test, outcome=True))
            _note_error(body, test_node)
        value = body.evaluate(arm) if arm else _NONE
        if body.is_reachable:
            paths.append(scope.since(start))
            values.append(scope.proven(value))
        is_alone = body.is_reachable and len(node.arms) == 1 and not node.otherwise
        way_out = _way_out(body, arm) if is_alone and _has_call(test_node) else None
        scope.undo(mark)
        if test is _TRUE:
            break
        refuted = guards.proved(body, test, outcome=False)
        if way_out is not None:
            pending = guards.if_left_by(way_out, refuted)
        if test.constant is not VARIES:
            break
        scope.assume(refuted)
    scope.undo(start)
    _meet(body, paths)
    scope.assume(pending)
    if len(node.arms) == 1 and not node.otherwise and not body.loops and type(flag := node.arms[0][0]) is ir.Name:
        _note_calls_under(body, flag.name, first_call, paths)
    body.is_reachable &= was_reachable
    return any_of(values)


def _note_calls_under(body: Body, name: str, first_call: int, paths: Sequence[Changes]) -> None:
    """Where a flag is later found false, no variable holds the result of a call that was made only if it was true."""
    flag = body.scope.current.get(name)
    if not (flag and (proof := flag.proof) and paths) or name in paths[0]:
        return
    values = [value for key, value in paths[0].items() if type(key) is str]
    made = [origin for origin in origins_of(values) if origin.kind == RESULT and origin.subject >= first_call]
    if absent := facts_about(made, (body.numeric, ())):
        flag = flag.with_origins(flag.origins)
        flag.proof = lambda outcome: proof(True) if outcome else both(proof(False), absent)
        body.scope.set(name, flag)


def _has_call(test: ir.Node | None) -> bool:
    if type(test) is ir.Binary:
        return _has_call(test.right) or _has_call(test.left)
    return _has_call(test.operand) if type(test) is ir.Unary else type(test) is ir.Call


def _way_out(body: Body, arm: ir.Node | None) -> str | None:
    """The callee that ends a branch, and may never return; or an empty text if the branch notes a failure."""
    statements = [arm]
    while type(last := statements[-1]) is ir.Block and last.body:
        statements = list(last.body)
    targets = [one.target for one in statements if type(one) is ir.Assign]
    names = (last_part(spelling(target.owner if type(target) is ir.Index else target)) for target in targets)
    if any(name and body.catalogue.says("failure_flag", name) for name in names):
        return ""
    calls = body.recorder.calls
    return calls[-1].callee if type(last) is ir.Call and calls and calls[-1].line == last.line else None


def _note_error(body: Body, test: ir.Node | None) -> None:
    """Under `err != nil`, returning `err` is returning an error."""
    if body.language.returns_errors and type(test) is ir.Binary and test.operator == "!=":
        is_nil = type(test.right) is ir.Constant and test.right.value is None
        if is_nil and type(test.left) is ir.Name and body.catalogue.says("error_name", test.left.name):
            body.scope.set(test.left.name, Value(_ERROR))


def loop(body: Body, node: ir.Loop) -> Value:
    scope, was_reachable = body.scope, body.is_reachable
    over = body.evaluate(node.over) if node.over else UNKNOWN
    element = element_of(over)
    if over.name and (origins := body.sources(element.name, node.line)):
        element = element.with_origins(origins)
    body.frame.traits.add("loops")
    start = scope.mark()
    exits: list[Changes] = []
    body.loops.append((start, exits))
    test, value = _round(body, node, element)
    finished = scope.since(start) if body.is_reachable else None
    # What one round assigns, the next may use. Only the outermost loop is repeated, or nesting would multiply.
    if finished is not None and len(body.loops) == 1 and _feeds_back(body, start):
        exits.append(finished)
        test, value = _round(body, node, element)
        finished = scope.since(start) if body.is_reachable else None
    body.loops.pop()
    scope.undo(start)
    _meet(body, [{}, *([finished] if finished is not None else []), *exits[-_MOST_EXITS:]])
    if finished and not exits:
        scope.assume(_for_all_elements(finished, over, element))
    if test and not exits:
        scope.assume(guards.proved(body, test, outcome=False))
    body.is_reachable = was_reachable
    return container({OTHERS: Value(origins=value.origins)})


def _round(body: Body, node: ir.Loop, element: Value) -> tuple[Value | None, Value]:
    body.is_reachable = True
    if node.target:
        assign(body, node.target, element)
    test = _test(body, node.test) if node.test else None
    if test:
        body.scope.assume(guards.proved(body, test, outcome=True))
    return test, body.evaluate(node.body)


def _feeds_back(body: Body, start: int) -> bool:
    """Whether a variable from before the loop now holds data, or a chosen value, that it did not hold."""
    for name, before in body.scope.replaced(start).items():
        after = body.scope.current[name]
        if after.origins and (before.literal or _is_selected(after) > _is_selected(before)):
            return True
        if before.items is None and {origin[:3] for origin in after.origins} - {one[:3] for one in before.origins}:
            return True
    return False


def _is_selected(value: Value) -> bool:
    return any(origin.marks & SELECTED for origin in value.origins)


def _for_all_elements(finished: Changes, over: Value, element: Value) -> Facts:
    """What every round proved of its element holds for the whole, once the loop has run to its end."""
    facts: Facts = {}
    for whole, part in zip(over.origins, element.origins, strict=False) if not over.items else ():
        if cases := finished.get((*part[:3], part.key), {}).get(part.path):
            facts[(*whole[:3], whole.key)] = {whole.path: cases}
    return facts


def attempt(body: Body, node: ir.Try) -> Value:
    scope, was_reachable = body.scope, body.is_reachable
    start = scope.mark()
    body.is_reachable = True
    values = [body.evaluate(node.body)]
    # Whatever the body proved may have been what failed.
    interrupted = {key: value.varying() for key, value in scope.since(start).items() if type(key) is str}
    if node.otherwise:
        body.evaluate(node.otherwise)
    paths = [scope.since(start)] if body.is_reachable else []
    scope.undo(start)
    for handler in node.handlers:
        body.is_reachable = True
        scope.meet([interrupted, {}])
        if handler.name:
            body.declared.add(handler.name)
            scope.set(handler.name, _caught(body, handler, node.line))
        values.append(body.evaluate(handler.body))
        changes = scope.since(start)
        scope.undo(start)
        if body.is_reachable:
            # After `try: import a`, `except ImportError: a = None`, the import is taken to have worked.
            paths.append(changes | {key: v for key, v in interrupted.items() if v.is_namespace and paths})
    _meet(body, paths)
    if node.final:
        body.evaluate(node.final)
    body.is_reachable &= was_reachable
    return any_of(values)


def _caught(body: Body, handler: ir.Handler, line: int) -> Value:
    if handler.catches and not body.catalogue.says("internal_error", body.evaluate(handler.catches).shown()):
        return UNKNOWN
    line = handler.catches.line if handler.catches else handler.body.line or line
    return Value("$" + handler.name, origins=(Origin(SOURCE, "error", f"the exception {handler.name}", line),))


def jump(body: Body, node: ir.Jump) -> Value:
    value = body.evaluate(node.value) if node.value else _NONE
    if node.kind in {"return", "yield"}:
        _give(body, node, value)
    elif node.kind != "raise" and body.loops and body.is_reachable:
        start, exits = body.loops[-1]
        if len(exits) < _MOST_EXITS:
            exits.append(body.scope.since(start))
    # In the coroutines of Tornado and of early asyncio, `yield` is `await`.
    body.is_reachable &= node.kind == "yield"
    return value


def _give(body: Body, node: ir.Jump, value: Value) -> None:
    frame = body.frame
    if passed := body.passed(value):
        frame.returns.append(passed)
    frame.results.append(value)
    if node.kind == "yield":
        return
    if body.is_reachable:
        guards.note_exit(body, value)
    if value.name:
        frame.words.add("return " + last_part(value.name))
    if value.origins:
        body.see_binding("return", last_part(frame.name), value, node.line)
    if frame.traits & {"route", "error_handler"} and node.value:
        # A view may return `body, status`.
        is_pair = type(node.value) is ir.Sequence and value.items and body.language.mappings_are_indexed
        body.see_call(
            _RETURN, {"0": value.items["0"] if is_pair and value.items and "0" in value.items else value}, node
        )
