"""What the outcome of a test proves about the values in it."""

import json
from itertools import islice

from workers.flow.names import last_part
from workers.flow.summary import FALSE, LEAVES, PARAMETER, RETURNED, TRUE
from workers.flow.walker import regexes
from workers.flow.walker.body import Body
from workers.flow.walker.conditions import Arguments, holds, select
from workers.flow.walker.scope import both, facts_about, one_of
from workers.flow.walker.values import MOST_ITEMS, VARIES, Facts, Proof, Value, remembered

_HOST_PARTS = (".netloc", ".hostname", ".host", ".origin")


def proved(body: Body, value: Value, *, outcome: bool) -> Facts:
    """What holds once the value has been found true, or false. An empty value can do no harm."""
    if value.proof:
        return value.proof(outcome)
    if not value.origins:
        return {}
    facts = {} if outcome else facts_about(value.origins, (body.numeric, ()))
    return both(facts, _by_models(body, "<truth>", {"0": value}, outcome=outcome))


def negation(body: Body, value: Value) -> Proof:
    return lambda outcome: proved(body, value, outcome=not outcome)


def conjunction(body: Body, left: Value, right: Value, *, is_and: bool) -> Proof:
    def proof(outcome: bool) -> Facts:
        if outcome == is_and:
            facts = both(proved(body, left, outcome=outcome), proved(body, right, outcome=outcome))
            # Each operand of a long chain would otherwise copy what all the earlier ones proved.
            return facts if len(facts) <= MOST_ITEMS else dict(islice(facts.items(), MOST_ITEMS))
        # Either the left decided it, or the left let the right decide.
        late = both(proved(body, left, outcome=not outcome), proved(body, right, outcome=outcome))
        return one_of(proved(body, left, outcome=outcome), late)

    # Otherwise a chain of `or` would double the work with each operand.
    return remembered(proof)


def comparison(body: Body, operator: str, left: Value, right: Value) -> Proof:
    """`==` is the guard `<equals>`, either way round, and `in` the guard `<in>`."""
    if left.literal and not right.literal and operator != "in":
        left, right, operator = right, left, {"<": ">", ">": "<", "<=": ">=", ">=": "<="}.get(operator, operator)
    if (agrees := _agrees(body, left, operator, right)) is not None:
        return lambda outcome: proved(body, left, outcome=outcome == agrees)

    def proof(outcome: bool) -> Facts:
        if operator == "in":
            return _by_models(body, "<in>", {"0": left, "1": right}, outcome=outcome)
        if operator not in {"==", "!="}:
            return {}
        equal = outcome == (operator == "==")
        facts = _by_models(body, "<equals>", {"0": left, "1": right}, outcome=equal)
        if "index" in body.catalogue.roles.find(left.name.removesuffix("()")) and right.literal == "0" and left.proof:
            # It was found at the very start.
            facts = left.proof(True) if equal else {}
        return both(facts, _by_models(body, "<equals>", {"0": right, "1": left}, outcome=equal))

    return proof


def _agrees(body: Body, left: Value, operator: str, right: Value) -> bool | None:
    """Whether the comparison only asks if `left` is true (`!= None`, `>= 0` of a search), or if it is false."""
    number = right.constant
    if number is VARIES:
        return None
    if (number is None or type(number) is bool) and operator in {"==", "!="}:
        return bool(number) == (operator == "==")
    if not left.proof or type(number) is not int:
        return None
    if "index" in body.catalogue.roles.find(left.name.removesuffix("()")):
        return {("==", -1): False, ("<", 0): False, ("!=", -1): True, (">", -1): True, (">=", 0): True}.get(
            (operator, number)
        )
    return {("==", 0): False, ("!=", 0): True, (">", 0): True, ("==", 1): True, ("!=", 1): False}.get(
        (operator, number)
    )


def if_left_by(callee: str, facts: Facts) -> Facts:
    """Facts that hold only if a call never returns, which the linker is left to tell."""
    return {
        place: {path: ((0, ((callee, LEAVES + json.dumps(cases), RETURNED),)),) for path, cases in paths.items()}
        for place, paths in facts.items()
        if not any(check[1].startswith(LEAVES) for cases in paths.values() for _, checks in cases for check in checks)
    }


def of_call(body: Body, callee: Value, arguments: Arguments) -> Proof:
    return lambda outcome: _by_call(body, callee, arguments, TRUE if outcome else FALSE)


def of_return(body: Body, callee: Value, arguments: Arguments) -> Facts:
    """A call whose result is dropped can only check by raising."""
    return _by_call(body, callee, arguments, RETURNED)


def _by_call(body: Body, callee: Value, arguments: Arguments, outcome: int) -> Facts:
    """The body of a function of the project decides what it proves, so the linker is left to tell."""
    name = callee.name + "!" if outcome == RETURNED else callee.name
    is_open = body.recorder.is_linkable(callee.reference)
    facts = _by_models(body, name, arguments, outcome=outcome != FALSE, defers=is_open)
    if outcome != RETURNED and not (
        last_part(callee.name) in body.catalogue.plain_methods
        or body.catalogue.guards.find(name)
        or regexes.is_modelled(body, name, arguments)
    ):
        body.frame.traits.add("tests_opaquely")
    is_settled = facts and any(marks for paths in facts.values() for cases in paths.values() for marks, _ in cases)
    if is_open and not is_settled:
        for key, value in arguments.items():
            if value.origins and (key != "self" or not value.is_namespace):
                facts = both(facts, facts_about(value.origins, (0, ((callee.reference, key, outcome),))))
    return facts


def _by_models(body: Body, name: str, arguments: Arguments, *, outcome: bool, defers: bool = False) -> Facts:
    catalogue = body.catalogue
    facts = regexes.facts(body, name, arguments, outcome=outcome) if catalogue.regex_calls.find(name) else {}
    for guard in catalogue.guards.find(name):
        if guard.outcome != outcome or (defers and guard.by_name):
            continue
        for value in select(arguments, guard.argument):
            if not (value.origins and holds(catalogue, guard, arguments)):
                continue
            marks = catalogue.marks(guard.hazards)
            is_host = value.name.lower().endswith(_HOST_PARTS) and marks & body.numeric == body.numeric
            if is_host:
                # Only the address is settled by its host.
                facts = both(facts, facts_about(value.origins, (catalogue.marks(["ssrf", "redirect"]), ()), whole=True))
            for origin in body.scope.vouched(value.origins):
                cleared = catalogue.completed(origin.marks | marks) & ~origin.marks | marks
                facts = both(facts, facts_about([origin], (cleared, ()), whole=guard.whole))
    return facts


def note_exit(body: Body, result: Value) -> None:
    """Remember what is known of the parameters when the function ends with this result."""
    if body.language.returns_errors and result.items and not result.is_mapping:
        result = list(result.items.values())[-1]
    scope, frame = body.scope, body.frame
    if "error" in body.catalogue.roles.find(result.name):
        outcomes: tuple[int, ...] = (RETURNED, TRUE)
    elif result.constant is VARIES:
        outcomes = (RETURNED, TRUE, FALSE)
    else:
        outcomes = (RETURNED, TRUE if result.constant else FALSE)
    at_exit = None
    for outcome in outcomes:
        if (earlier := frame.proves.get(outcome)) == {}:
            continue
        if outcome != RETURNED and result.proof:
            mark = scope.mark()
            scope.assume(result.proof(outcome == TRUE))
            facts = _of_parameters(body)
            scope.undo(mark)
        else:
            facts = at_exit = _of_parameters(body) if at_exit is None else at_exit
        frame.proves[outcome] = facts if earlier is None else one_of(earlier, facts)


def _of_parameters(body: Body) -> Facts:
    scope, frame = body.scope, body.frame
    facts: Facts = {}
    for name in frame.parameters if scope.checked else ():
        parameter = (PARAMETER, frame.index, name.lstrip("*"))
        for key in scope.checked_keys(parameter):
            if paths := scope.current.get(place := (*parameter, key)):
                facts[place] = paths
    return facts
