"""What a call returns, what it does to its arguments, and what it tells the other files."""

from collections.abc import Sequence

from workers.flow import ir
from workers.flow.models import Callback, Sanitiser, Source
from workers.flow.names import last_part
from workers.flow.summary import (
    ANY_KEY,
    MADE,
    PARAMETER,
    RESULT,
    SELECTED,
    SOURCE,
    THIS_MODULE,
    Call,
    Origin,
    Passed,
    Registration,
)
from workers.flow.walker import guards, regexes
from workers.flow.walker.assignment import change, owner_of, spelling
from workers.flow.walker.behaviours import BEHAVIOURS, Invocation, write
from workers.flow.walker.body import TEXT_IN_WORDS, Body
from workers.flow.walker.conditions import Arguments, holds, keys_of, select
from workers.flow.walker.definitions import walk_inline
from workers.flow.walker.entry_points import http_methods
from workers.flow.walker.texts import as_logged
from workers.flow.walker.values import (
    HOLE,
    OTHERS,
    UNKNOWN,
    Value,
    any_of,
    computed,
    element_of,
    mark,
    new_origin,
    origins_of,
    united,
)

_CONSTRUCT = Value("<construct>")
_MOST_FORWARDED = 6
_SO_FAR = "=<result>|1"
"""What the last round of a `reduce` gave, or else the value that it starts with."""
_DEEPEST_REPEATED = 3
_RESOLVE = "<resolve>"
_ANY_CALLBACK = Callback((), parameters=["=self[]"])


def evaluate_call(body: Body, node: ir.Call) -> Value:
    return invoke(body, invocation(body, node))


def invocation(body: Body, node: ir.Call) -> Invocation:
    """The callee and the arguments, but for the functions that are written out among those."""
    arguments: dict[str, Value] = {}
    places: dict[str, ir.Node] = {}
    function = node.callee
    if type(function) is ir.Attribute:
        places["self"] = function.owner
        receiver = arguments["self"] = owner_of(body, function.owner)
        held = receiver.items.get(function.name) if receiver.is_mapping and receiver.items else None
        callee = (
            held
            if held and held.reference and not body.language.mappings_are_indexed
            else body.member(receiver, function.name)
        )
    elif type(function) is ir.Name:
        callee = body.variable(function.name, function.line, is_called=True)
    else:
        callee = body.evaluate(function)
    body.frame.words.add(spelling(function) + "(")
    for position, argument in enumerate(node.arguments):
        key = "*" if type(argument) is ir.Unary and argument.operator == "..." else str(position)
        places[key] = argument
        arguments[key] = UNKNOWN if type(argument) is ir.Function else body.evaluate(argument)
    for name, argument in node.keywords:
        value = UNKNOWN if type(argument) is ir.Function else body.evaluate(argument)
        if name != "**":
            places[name], arguments[name] = argument, value
            body.see_binding("keyword", name, value, argument.line)
        elif value.items is not None and OTHERS not in value.items:
            arguments |= value.items
        else:
            arguments["*"], arguments["**"] = value.marked(body.catalogue.part), value
    return Invocation(callee, arguments, places, node)


def invoke(body: Body, call: Invocation) -> Value:
    callee, arguments, catalogue = call.callee, call.arguments, body.catalogue
    if callee.name == _RESOLVE:
        body.resolved.append(call.one("0"))
        return UNKNOWN
    body.recorder.called.add(callee.reference)
    roles = catalogue.roles.find(callee.name)
    called_back = _call_back(body, call, is_promise="promise" in roles)
    cleared = _show(body, call, is_log="log" in roles)
    sanitisers = catalogue.sanitisers.find(callee.name)
    named, sanitised = _sanitised(body, call, sanitisers) if sanitisers else (0, 0)
    if called_back and ("map" in roles or "promise" in roles):
        result = any_of(called_back).varying()
    else:
        applied, checks = regexes.apply(body, callee, arguments, call.places, call.node)
        result = applied or _modelled(body, call, named)
        if checks:
            result = result.with_origins(tuple([origin.marked(0, checks) for origin in result.origins]))
        if called_back and (origins := origins_of(called_back)):
            result = result.with_origins(united([*result.origins, *origins]))
    result = result.marked(cleared | sanitised)
    if "exit" in roles:
        body.is_reachable = False
    for value in arguments.values() if result.proof is None else ():
        if value.origins:
            result = result.with_origins(result.origins)
            result.proof = guards.of_call(body, callee, arguments)
            break
    return result


def _sanitised(body: Body, call: Invocation, sanitisers: Sequence[Sanitiser]) -> tuple[int, int]:
    """What it clears by a name that the project may have given to a function of its own, and what it clears anyway."""
    reference, named, cleared = call.callee.reference, 0, 0
    # A pattern such as `*.count` is meant for methods.
    is_namesake = "self" not in call.arguments and not body.catalogue.sanitisers.knows(call.callee.name)
    for sanitiser in sanitisers:
        if holds(body.catalogue, sanitiser, call.arguments):
            if (sanitiser.by_name or is_namesake) and body.recorder.is_linkable(reference) and reference[0] != "?":
                named |= body.catalogue.effect(sanitiser)
            else:
                cleared |= body.catalogue.effect(sanitiser)
    return named, cleared


def _show(body: Body, call: Invocation, *, is_log: bool) -> int:
    """Let the sinks see the call, and any call that it stands for. Returns the marks of the hazards found."""
    callee, arguments = call.callee, call.arguments
    if "**" in arguments and last_part(callee.name)[:1].isupper():
        body.see_call(_CONSTRUCT, {**arguments, "self": callee}, call.node)
    if text := arguments.get("0", UNKNOWN).text:
        body.frame.words.add(text.lstrip()[:TEXT_IN_WORDS])
    cleared = body.see_call(callee, as_logged(arguments, body.catalogue) if is_log else arguments, call.node)
    if not is_log and not body.catalogue.steps.find(callee.name):
        for key, value in arguments.items():
            if value.origins and value.text and HOLE in value.text and key != "self":
                shown = {"0": value, "callee": Value(callee.name)}
                body.see_call(Value("<built text>", callee.reference), shown, call.node, last_part(callee.name))
    return cleared


def _modelled(body: Body, call: Invocation, named: int) -> Value:
    callee, arguments, catalogue = call.callee, call.arguments, body.catalogue
    name, line = callee.name + "()", call.node.line
    sources = catalogue.sources.find(name)
    given = sources and _apply_sources(body, call, sources)
    carried: list[Value] = []
    for step in () if given else catalogue.steps.find(callee.name):
        if not holds(catalogue, step, arguments):
            continue
        if step.behaviour:
            value = BEHAVIOURS[step.behaviour](body, step, call)
        else:
            value = Value(origins=origins_of(select(arguments, step.argument or "any")))
        if value and step.into:
            if step.behaviour:
                write(body, call, step.into, value)
            else:
                _fill(body, call, step.into, value.origins)
        elif value and step.behaviour:
            return value.marked(named)
        elif value:
            carried.append(value)
    first = arguments.get("0", UNKNOWN)
    key = (first.string or "") if given else ""
    origins = body.sourced(given, name, line, key[:60]) if given else _carried(body, call, carried, named)
    if origins and "maker" in catalogue.roles.find(callee.name):
        origins = tuple([origin.through((line, MADE)) for origin in origins])
    meant = catalogue.canonical(name)
    result = Value(meant, meant if meant != name else callee.reference and callee.reference + "()", origins)
    result.wraps = first.wraps or first.reference
    return body.labelled(result, result, key, line) if key else result


def _apply_sources(body: Body, call: Invocation, sources: Sequence[Source]) -> list[Source]:
    """Those that write to an argument do so. Returns those that give the result."""
    sources = [source for source in sources if holds(body.catalogue, source, call.arguments)]
    for source in sources:
        if source.into:
            _fill(body, call, source.into, body.sourced([source], call.callee.name + "()", call.node.line))
    return [source for source in sources if not source.into]


def _fill(body: Body, call: Invocation, selector: str, origins: tuple[Origin, ...]) -> None:
    """The call writes to these arguments, as one that decodes into a structure does."""
    for key in keys_of(call.arguments, selector) if origins else ():
        held, added = call.arguments[key], Value(origins=origins)
        if key in call.places and not held.is_namespace:
            body.note_write(held, added)
            change(
                body,
                call.places[key],
                Value(held.name, held.reference, origins_of((held, added)), held.text and held.text + HOLE),
            )
            if key == "self":
                body.chained[call.node] = body.chained.get(call.places[key], call.places[key])


def _carried(body: Body, call: Invocation, stepped: Sequence[Value], named: int) -> tuple[Origin, ...]:
    """What the result is made from. A call that may lead into the project is recorded, for the linker to follow."""
    callee, arguments, language = call.callee, call.arguments, body.language
    receiver, method = arguments.get("self", UNKNOWN), last_part(callee.name)
    is_common = method in body.catalogue.plain_methods
    origins = receiver.origins
    if origins and receiver.is_namespace:
        # What a module or a class holds does not flow into everything that is called on it.
        origins = tuple([origin for origin in origins if origin.kind == SOURCE])
    is_function = "self" not in arguments or (
        receiver.is_namespace and (language.enforces_types or receiver.name.islower())
    )
    is_outside = stepped or not body.recorder.is_linkable(callee.reference)
    may_be_found = callee.reference[:1] != "?" or (language.has_extension_methods and not is_common)
    if language.enforces_types and origins and may_be_found and not is_outside:
        # What the method makes of its receiver is the method's to say.
        return body.scope.vouched((_record(body, call, ["self"], named),))
    given = [key for key in arguments if key not in {"self", "**"}]
    if origins:
        origins = computed(origins, _how(method, arguments, given), 0 if is_common else body.catalogue.part)
    if is_outside:
        if more := origins_of(stepped or (map(arguments.__getitem__, given) if is_function else ())):
            origins += computed(more, _how(method, arguments, given))
        origins = united(origins)
        return body.scope.vouched(mark(origins, named) if named else origins)
    if is_common and callee.reference[0] == "?":
        return body.scope.vouched(origins)
    origins = origins and body.typed_by(origins, receiver, method)
    return body.scope.vouched((*origins[-23:], _record(body, call, given if is_function else (), named)))


def _how(method: str, arguments: Arguments, given: Sequence[str]) -> str:
    return f"{method}({','.join([arguments[key].literal or '' for key in given])})"


def _record(body: Body, call: Invocation, carried: Sequence[str], named: int) -> Origin:
    callee, line = call.callee.reference, call.node.line
    arguments = {key: value for key, value in call.arguments.items() if key not in {"self", "**"}}
    # A getter gives the same each time, so a test of one result speaks for the next.
    getter = spelling(call.places["self"]) if not arguments and "self" in call.places else "."
    if getter[:1] not in {"", "."} and (origin := body.getters.get(getter + callee)):
        return origin
    if "*" in arguments:
        arguments = _forwarded(body, arguments)
    given = {key: passed for key, value in arguments.items() if (passed := body.passed(value))}
    if "self" in carried and (receiver := body.passed(call.arguments["self"])):
        given["self"] = receiver
    if "*" in given:
        # What was unpacked cannot fill a parameter that has a harmless argument of its own.
        given = {key: Passed("", ()) for key in arguments} | given
    calls = body.recorder.calls
    positions = -1 if "*" in call.arguments else len(arguments)
    calls.append(
        Call(callee, line, body.frame.index, given, positions, [key for key in carried if key in given], named)
    )
    for key, place in call.places.items():
        value = arguments.get(key, UNKNOWN)
        is_writable = value.items is not None or (value.text is not None and value.reference[-1:] == ")")
        is_configured = key != "self" and "configurable" in body.catalogue.roles.find(value.name)
        is_shared = type(place) is ir.Unary and place.operator == "&"
        if (is_writable and type(place) is ir.Name) or is_shared or is_configured:
            # A model may have just filled it.
            value = body.evaluate(place) if spelling(place.operand if type(place) is ir.Unary else place) else value
            written = Value(origins=(Origin(RESULT, len(calls) - 1, key, line, ANY_KEY),))
            grown = value.with_origins(origins_of((value, written)))
            grown.literal = None
            change(body, place, grown.varying())
    body.getters[getter + callee] = origin = new_origin(RESULT, len(calls) - 1, "", line)
    return origin


def _forwarded(body: Body, arguments: dict[str, Value]) -> dict[str, Value]:
    """`f(...rest)` hands on each of a function's remaining arguments at a position of its own."""
    origins = arguments["*"].origins
    if len(origins) != 1 or origins[0].kind != PARAMETER or origins[0].key or list(arguments)[-1] != "*":
        return arguments
    if "*" + origins[0].name not in body.recorder.frames[origins[0].subject].parameters:
        return arguments
    own = {key: value for key, value in arguments.items() if key != "*"}
    return own | {str(len(own) + n): Value(origins=(origins[0].at_key(str(n)),)) for n in range(_MOST_FORWARDED)}


def _call_back(body: Body, call: Invocation, *, is_promise: bool) -> list[Value]:
    """Run the functions that the call is given. Returns what they give back."""
    catalogue, arguments = body.catalogue, call.arguments
    models = catalogue.callbacks.find(call.callee.name)
    if not (models or "1" in arguments or ir.Function in map(type, call.places.values())):
        return []
    written = [key for key, place in call.places.items() if type(place) is ir.Function and key != "self"]
    models = models and [model for model in models if holds(catalogue, model, arguments)]
    results = []
    for model in [*models, _ANY_CALLBACK] if written else models:
        for key in keys_of(arguments, model.argument):
            function = call.places.get(key)
            if key in written and type(function) is ir.Function:
                written.remove(key)
                given = [Value(_RESOLVE)] if is_promise else _given(body, call, model)
                earlier, mark = len(body.resolved), body.scope.mark()
                arguments[key], result = walk_inline(body, function, given, _route(call, model, key))
                if "=self[]" in model.parameters and _descends(body, mark, result, model):
                    given = [
                        result if one == _SO_FAR else value for one, value in zip(model.parameters, given, strict=False)
                    ]
                    _, result = walk_inline(body, function, given, _route(call, model, key))
                results += body.resolved[earlier:] if is_promise else [result]
            elif model is not _ANY_CALLBACK and (result := _call_named(body, call, model, key)) is not UNKNOWN:
                results.append(result)
    if "1" in arguments and not models:
        _follow_unknown(body, call)
    return results


def _descends(body: Body, mark: int, result: Value, model: Callback) -> bool:
    """Whether a round over a list leaves the next one with something that a key has chosen, as `at = at[key]` does."""
    kept = [body.scope.current[name] for name in body.scope.replaced(mark)]
    kept += [result] if _SO_FAR in model.parameters else []
    return len(body.enclosing) < _DEEPEST_REPEATED and any(o.marks & SELECTED for one in kept for o in one.origins)


def _given(body: Body, call: Invocation, model: Callback) -> list[Value]:
    given = []
    for parameter in model.parameters:
        if not parameter.startswith("="):
            given.append(body.known(parameter, call.node.line) if parameter else UNKNOWN)
        elif parameter.endswith(".."):
            given += call.all(parameter[1:])
        else:
            value = call.one(parameter[1:].removesuffix("[]"))
            value = UNKNOWN if value.is_namespace else element_of(value) if parameter.endswith("[]") else value
            given.append(value.varying())
    return given


def _route(call: Invocation, model: Callback, key: str) -> Registration:
    """What the call says of one function that it is given: its URL, its method, and what stands before it."""
    if not model.traits:
        return Registration("", "", ())
    others = [value for other, value in call.arguments.items() if other not in {"self", key}]
    pattern = next((value.text for value in others if value.text is not None and not value.text.isupper()), "")
    guards_before = [
        f"@{last_part(value.name.removesuffix('()'))}" for value in others if value.text is None and value.name
    ]
    return Registration("", pattern, [*model.traits, *http_methods(call.callee.name, call.arguments), *guards_before])


def _call_named(body: Body, call: Invocation, model: Callback, key: str) -> Value:
    """A function that is defined elsewhere, or the one inside a wrapper such as `login_required(view)`."""
    function = call.arguments[key]
    if function.text is not None or function.literal or not function.reference:
        return UNKNOWN
    for reference in filter(body.recorder.is_linkable, (function.reference, function.wraps)) if model.traits else ():
        _, pattern, words = _route(call, model, key)
        wrapper = [f"@{last_part(function.name.removesuffix('()'))}"] if reference == function.wraps else []
        traits = {word for word in words if word[0] != "@"}
        traits.update(trait for word in (*words, *wrapper) for trait in body.catalogue.contagious_traits_of(word))
        if wrapper and function.reference.startswith(THIS_MODULE):
            # A wrapper that is written beside the URLs is given the benefit of the doubt.
            traits.add("guarded")
        body.recorder.registrations.append(Registration(reference, pattern, sorted(traits)))
    given = {str(position): value for position, value in enumerate(_given(body, call, model))}
    if not given:
        return UNKNOWN
    if function.wraps and model.traits:
        invoke(body, Invocation(Value(function.wraps, function.wraps), dict(given), {}, call.node))
    return invoke(body, Invocation(function, given, {}, call.node))


def _follow_unknown(body: Body, call: Invocation) -> None:
    """`submit(work, item)` calls `work(item)`, whatever it is called."""
    positional = [value for key, value in call.arguments.items() if key.isdigit()]
    for position, function in enumerate(positional[:-1][:2]):
        reference = function.reference
        is_function = reference and reference[-1] != ")" and not function.origins and last_part(reference)[:1].islower()
        if is_function and any(value.origins for value in positional[position + 1 :]):
            given = {str(number): value for number, value in enumerate(positional[position + 1 :])}
            body.see_call(function, given, call.node)
            if body.recorder.is_linkable(reference):
                _record(body, Invocation(function, given, {}, call.node), (), 0)


def evaluate_statement(body: Body, node: ir.Call) -> Value:
    """A call whose result is dropped may be a check that raises."""
    call = invocation(body, node)
    result = invoke(body, call)
    if "asserts" in body.catalogue.roles.find(call.callee.name):
        body.scope.assume(guards.proved(body, call.one("0"), outcome=True))
    elif result.proof:
        body.scope.assume(guards.of_return(body, call.callee, call.arguments))
    return result
