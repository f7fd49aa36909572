"""Calls that compile or apply a regular expression, or that search for plain text.

A compiled pattern has a reference of its own, so the linker finds it wherever it is stored, passed or returned. What a
pattern of this file proves is worked out at once; for any other, a check is left to the linker.
"""

from collections.abc import Iterator

from workers.flow import ir
from workers.flow.models import Regex
from workers.flow.names import last_part
from workers.flow.regex import effects
from workers.flow.regex.effects import Use
from workers.flow.regex.parser import with_flags
from workers.flow.summary import FALSE, REGEX, TRUE, VALUE, Case, Check, Pattern, pattern_ids, pattern_reference
from workers.flow.walker.body import Body
from workers.flow.walker.conditions import Arguments, holds, keys_of, select
from workers.flow.walker.scope import both, facts_about
from workers.flow.walker.values import HOLE, LONGEST_TEXT, UNKNOWN, Facts, Proof, Value, computed, united

_UNKNOWN_FLAGS = "m"
"""Of all flags, this one lets the most past a test."""
_LONGEST_REPLACEMENT = 12
_LONGEST_HARMLESS = 20_000


def _models(body: Body, name: str, arguments: Arguments) -> Iterator[tuple[int, Regex, Value]]:
    """Each with its number, and the value that may be its pattern."""
    for number in body.catalogue.regex_calls.find(name):
        model = body.catalogue.regexes[number]
        pattern = _one(arguments, model.pattern)
        is_text = pattern.text is not None and not pattern_ids(pattern.reference)
        is_elsewhere = body.recorder.is_linkable(pattern.reference) and pattern.reference[0] != "?"
        may_be = (
            model.strings != "none" if is_text else model.compiled and (is_elsewhere or pattern_ids(pattern.reference))
        )
        if may_be and holds(body.catalogue, model, arguments):
            yield number, model, pattern


def _one(arguments: Arguments, selector: str) -> Value:
    return next(iter(select(arguments, selector)), UNKNOWN)


def _flags(body: Body, model: Regex, arguments: Arguments, places: dict[str, ir.Node]) -> str:
    table, letters = body.catalogue.tables["regex_flags"], ""
    for key in keys_of(arguments, model.flags):
        value, pending = arguments[key], [places.get(key)]
        if value.literal:
            is_number = value.literal.isdigit() and value.literal != "0"
            letters += _UNKNOWN_FLAGS if is_number else "".join(filter(str.isalpha, value.string or ""))
            continue
        while pending:
            node = pending.pop()
            if type(node) is ir.Binary:
                pending += [node.left, node.right]
            else:
                written = node.name if isinstance(node, ir.Name | ir.Attribute) else ""
                letters += table.get(written, table.get(last_part(value.name), _UNKNOWN_FLAGS))
    return letters


def _registered(body: Body, model: Regex, pattern: Value, flags: str, line: int) -> str:
    """The reference of the pattern as the call has it."""
    if pattern.choices and all(choice.string for choice in pattern.choices):
        each = (_registered(body, model, choice, flags, line) for choice in pattern.choices)
        return pattern_reference([one for reference in each for one in pattern_ids(reference)])
    if pattern.text is None and not flags and model.does != "compile":
        return pattern.reference
    if pattern_ids(pattern.reference) and not flags:
        return pattern.reference
    if pattern.text is None:
        return body.recorder.pattern(Pattern("", line, flags, pattern.reference, model.dialect))
    is_whole = len(pattern.text) < LONGEST_TEXT and not (pattern.literal or "").startswith("either ")
    # An alternative that is a hole keeps the pattern from proving anything.
    text = pattern.text if is_whole else f"{pattern.text}|{HOLE}"
    return body.recorder.pattern(Pattern(text, pattern.line or line, flags, "", model.dialect))


def apply(
    body: Body, callee: Value, arguments: dict[str, Value], places: dict[str, ir.Node], node: ir.Node
) -> tuple[Value | None, tuple[Check, ...]]:
    """The result if the call is sure to be one that a model describes, or else what the linker must ask about it."""
    if not body.catalogue.regex_calls.find(callee.name):
        return None, ()
    if "self" not in arguments and pattern_ids(owner := callee.reference.rpartition(".")[0]):
        # `is_name = re.compile(...).match`
        arguments["self"] = Value(reference=owner)
    for number, model, given in _models(body, callee.name, arguments):
        pattern, text = given, _one(arguments, model.text)
        if model.strings != "literal" or given.text is None or pattern_ids(given.reference):
            flags = _flags(body, model, arguments, places)
            pattern = given.named(given.name, _registered(body, model, given, flags, node.line))
            if flags and (keys := keys_of(arguments, model.pattern)):
                # What the call proves is asked later, of its arguments alone.
                arguments[keys[0]] = pattern
            # Most calls of `x.split(",")` are on a string, and are not worth the linker's time.
            is_idle = text.literal and not pattern_ids(pattern.reference)
            if model.does not in {"compile", "bind"} and select(arguments, model.text) and not is_idle:
                body.recorder.see_match(body.frame, callee, text, node, (pattern.reference, number))
        name = body.catalogue.canonical(callee.name + "()")
        if model.does == "compile":
            return Value(name, pattern.reference, pattern.origins, pattern.text), ()
        if model.does == "bind":
            return Value(name, pattern.reference, text.origins), ()
        if text.origins and model.does in {"replace", "extract"}:
            reference = "" if body.recorder.is_linkable(callee.reference) else callee.reference + "()"
            return _result(body, number, Value(name, reference), pattern, arguments)
    return None, ()


def is_modelled(body: Body, name: str, arguments: Arguments) -> bool:
    return any(_models(body, name, arguments))


def _uses(body: Body, model: Regex, pattern: Value) -> list[Use] | None:
    """What the pattern may be, or None if only the linker can tell."""
    known = [body.recorder.patterns[one] for one in pattern_ids(pattern.reference)]
    if any(one.base for one in known) or not (known or pattern.text is not None):
        return None
    uses = [
        effects.use_of(body.catalogue, model, with_flags(one.text, one.flags), is_compiled=True, dialect=one.dialect)
        for one in known
    ]
    if not known and pattern.string and not (pattern.literal or "").startswith("either "):
        uses = [effects.use_of(body.catalogue, model, pattern.string, is_compiled=False)]
    return [use for use in uses if use]


def _result(
    body: Body, number: int, made: Value, pattern: Value, arguments: Arguments
) -> tuple[Value | None, tuple[Check, ...]]:
    catalogue = body.catalogue
    model = catalogue.regexes[number]
    uses, text, new = _uses(body, model, pattern), _one(arguments, model.text), _one(arguments, model.replacement)
    # A function is taken to give something other than what it was given, as one that looks up an entity does.
    replacement = new.string if new.string is not None else HOLE
    if uses is None and model.does == "replace" and len(replacement) <= _LONGEST_REPLACEMENT and not new.origins:
        return None, ((pattern.reference, f"{REGEX}{number} {replacement}", VALUE),)
    if not uses or len(uses) > 1 or (text.text and new.origins):
        return None, ()
    if model.does == "extract":
        gained, lost = effects.of_match(catalogue, uses[0]) | catalogue.part, 0
    else:
        gained, lost = effects.of_replacement(catalogue, number, uses[0], replacement)
    kept = body.scope.vouched(computed(text.origins, f"{model.does}({hash((uses[0], replacement))})"))
    changed = [origin._replace(marks=origin.marks & ~lost | gained) for origin in kept]
    return made.with_origins(united([*changed, *new.origins])), ()


def facts(body: Body, name: str, arguments: Arguments, *, outcome: bool) -> Facts:
    """What it proves that the call found a match, or found none."""
    catalogue = body.catalogue
    proved: Facts = {}
    for number, model, pattern in _models(body, name, arguments):
        if model.does not in {"test", "extract"} or not (origins := _one(arguments, model.text).origins):
            continue
        uses = _uses(body, model, pattern)
        if uses is None:
            case: Case = (0, ((pattern.reference, f"{REGEX}{number} ", TRUE if outcome else FALSE),))
            proved = both(proved, facts_about(origins, case))
        elif uses and (marks := effects.of_tests(catalogue, uses, matched=outcome)):
            for origin in body.scope.vouched(origins):
                # Where the value will be put is not known yet, so nothing may be cleared that depends on it.
                held = origin.marks | marks
                anywhere = catalogue.completed(held) & catalogue.completed(held | catalogue.marks(["attributes"]))
                cleared = anywhere & ~origin.marks | marks
                proved = both(proved, facts_about([origin], (cleared, ())))
    return proved


def length_limit(body: Body, node: ir.Binary, left: Value, right: Value) -> Proof | None:
    """What an inequality proves if it is between a text's length and a limit."""
    for measure, limit, sign in ((node.left, right, "<"), (node.right, left, ">")):
        if (measured := _measured(body, measure)) and _is_limit(body, limit):
            within, is_less = (body.catalogue.marks(["length"]), ()), sign in node.operator
            proved = facts_about(body.evaluate(measured).origins, within)
            return {is_less: proved, not is_less: {}}.__getitem__
    return None


def _is_limit(body: Body, value: Value) -> bool:
    if value.literal and value.literal.isdigit():
        return 1 < int(value.literal) <= _LONGEST_HARMLESS
    return body.catalogue.says("length_limit", last_part(value.name))


def _measured(body: Body, node: ir.Node) -> ir.Node | None:
    """The `x` of `len(x)`, `x.length` or `x.size()`, if it can be evaluated again to no effect."""
    function, given = (node.callee, node.arguments) if type(node) is ir.Call else (node, ())
    if (
        not isinstance(function, ir.Name | ir.Symbol | ir.Attribute)
        or function.name not in body.catalogue.lists["measures"]
    ):
        return None
    subject = given[0] if given else function.owner if type(function) is ir.Attribute else None
    inner = subject
    while isinstance(inner, ir.Attribute | ir.Index):
        inner = inner.owner
    return subject if type(inner) is ir.Name else None
