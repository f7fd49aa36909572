"""What a step's `behaviour` does: the library functions whose effect is more than passing data on.

A behaviour gives the call's result, or None to have it treated as any other call.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from workers.flow import ir
from workers.flow.models import Step
from workers.flow.names import template_function
from workers.flow.summary import ANY_KEY, FIELD, ROOT, SOURCE, Call, Origin
from workers.flow.walker import guards
from workers.flow.walker.assignment import change, put, put_entry
from workers.flow.walker.body import Body, key_of
from workers.flow.walker.conditions import keys_of, select
from workers.flow.walker.recorder import plain
from workers.flow.walker.texts import brace_parts, percent_parts
from workers.flow.walker.values import (
    HOLE,
    OTHERS,
    UNKNOWN,
    Value,
    constant,
    container,
    either,
    element_of,
    elements,
    origins_of,
    sequence,
)

_RENDERED = "<rendered>"
_MOST_WORDS = 40


@dataclass(slots=True)
class Invocation:
    callee: Value
    arguments: dict[str, Value]
    places: dict[str, ir.Node]
    """The expression that each argument is."""
    node: ir.Node

    def one(self, selector: str) -> Value:
        return self.arguments.get(selector) or next(iter(select(self.arguments, selector)), UNKNOWN)

    def place(self, selector: str) -> ir.Node:
        """Where an argument is held. For one that is absent, a node that nothing can be assigned to."""
        return self.places.get(next(iter(keys_of(self.arguments, selector)), ""), ir.Opaque(self.node.line))

    def all(self, selector: str) -> list[Value]:
        """With what was unpacked taken apart."""
        unpacked = self.arguments.get("*")
        picked = select(self.arguments, selector)
        return [part for value in picked for part in (elements(value) if value is unpacked else [value])]

    def after(self, selector: str) -> list[Value]:
        """The positional arguments that follow one, or all of them if that is the receiver."""
        key = next(iter(keys_of(self.arguments, selector)), "")
        return self.all(f"{int(key) + 1 if key.isdigit() else 0}..")


def _same(_: Body, step: Step, call: Invocation) -> Value | None:
    """The result is the argument, or near enough that what is proved of the one holds for the other."""
    picked = select(call.arguments, step.argument or "self|0")
    return next((value.varying() for value in picked if not value.is_namespace or value is picked[-1]), None)


def _concatenate(body: Body, step: Step, call: Invocation) -> Value:
    """Joins the arguments, with the text `other` between them, as `path.join` does with a slash."""
    separator = constant(step.other, 0)
    parts = [piece for part in call.all(step.argument or "any") for piece in (separator, part)][1:]
    return body.text((part, call.node) for part in parts)


def _percent(body: Body, step: Step, call: Invocation) -> Value:
    selector = step.argument or "0"
    template, values = call.one(selector), call.after(selector)
    operand = call.one(step.other) if step.other else sequence(values)
    parts = percent_parts(template.text or HOLE, operand, body.catalogue)
    return body.text(((part, call.node) for part in parts), carried=template)


def _braces(body: Body, step: Step, call: Invocation) -> Value | None:
    selector = step.argument or "self"
    template = call.one(selector)
    if template.text is None:
        return None
    named = {key: value for key, value in call.arguments.items() if not key.isdigit() and key != "self"}
    arguments = {str(position): value for position, value in enumerate(call.after(selector))} | named
    place = next((node for key, node in call.places.items() if key not in {"self", selector}), call.node)
    return body.text(
        ((part, place) for part in brace_parts(template.text, arguments, body.catalogue)), carried=template
    )


def _join(body: Body, step: Step, call: Invocation) -> Value | None:
    """`argument` is the parts, and `other` the separator."""
    parts, separator = call.one(step.argument), call.one(step.other)
    if separator is UNKNOWN:
        separator = constant(",", 0)
    if separator.string is None:
        return None
    if not parts.items:
        return Value(origins=parts.origins, text=parts.text or HOLE)
    pieces = [(piece, call.node) for part in parts.items.values() for piece in (separator, part)][1:]
    return body.text(pieces, carried=None if parts.origins == origins_of(parts.items.values()) else parts)


def _replace(body: Body, step: Step, call: Invocation) -> Value | None:
    """`template.replace("{name}", value)` is formatting by hand. `other` picks the old text and the new."""
    template, (old, new, *_) = call.one(step.argument or "self"), [*call.all(step.other or "0|1"), UNKNOWN, UNKNOWN]
    if not (template.text and old.string and new.origins and old.string in template.text):
        return None
    before, _, after = template.text.partition(old.string)
    return body.text([(part, call.node) for part in (Value(text=before), new, Value(text=after))], carried=template)


def _builder(body: Body, step: Step, call: Invocation) -> Value:
    """A new string builder, which begins with the argument unless that is its capacity."""
    first = call.one(step.argument or "0")
    start = first if first.origins or first.text is not None else constant("", 0)
    name = body.catalogue.canonical(call.callee.name + "()")
    return Value(name, name, start.origins, start.text if start.text is not None else HOLE)


def _append(body: Body, step: Step, call: Invocation) -> Value:
    """Writes the arguments to the end of a builder, which is also the result."""
    added = body.text((part, call.node) for part in call.all(step.argument or "0"))
    return write(body, call, step.other or "self", added)


def write(body: Body, call: Invocation, selector: str, added: Value) -> Value:
    held, place = call.one(selector), call.place(selector)
    start = held if held.origins or held.text is not None else constant("", 0)
    text = body.text([(start, call.node), (added, call.node)]) if added.text is not None else None
    origins = text.origins if text else origins_of((held, added))
    written = Value(held.name, held.reference, origins, text.text if text else held.text and held.text + HOLE)
    if added.origins or held.text is not None or held.reference[-1:] == ")":
        body.note_write(held, added)
        change(body, place, written)
        body.chained[call.node] = body.chained.get(place, place)
    return written


def _list(body: Body, step: Step, call: Invocation) -> Value:
    """A list of the elements of `other`, and then of `argument`."""
    copied = [element for value in call.all(step.other) if not value.literal for element in elements(value)]
    value = sequence([*copied, *call.all(step.argument)])
    if any(whole.items is None or OTHERS in whole.items for whole in call.all(step.other) if not whole.literal):
        value = container({**(value.items or {}), OTHERS: Value(origins=origins_of(copied))})
    value.name = body.catalogue.canonical(call.callee.name + "()")
    return value


def _mapping(body: Body, step: Step, call: Invocation) -> Value | None:
    """A mapping of the keywords, after the entries of the mappings that `argument` picks."""
    items: dict[str, Value] = {}
    for merged in call.all(step.argument or "0.."):
        if merged.items is not None and merged.is_mapping:
            items |= merged.items
        elif not merged.literal:
            items[OTHERS] = either(items.get(OTHERS, merged), merged)
    items |= {key: value for key, value in call.arguments.items() if key.isidentifier() and key != "self"}
    value = container(items, is_mapping=True)
    value.name = body.catalogue.canonical(call.callee.name + "()")
    return value


def _add(body: Body, step: Step, call: Invocation) -> None:
    """Adds `argument`, and the elements of `other`, to the list `into`."""
    added = [*call.all(step.argument), *(element for value in call.all(step.other) for element in elements(value))]
    held, place = call.one("self"), call.place("self")
    if held.items is None or len(added) > 1:
        whole = sequence([*elements(held), *added]) if held.items and not held.is_mapping else None
        if whole and OTHERS not in (held.items or ()):
            body.note_write(held, whole)
            change(body, place, whole.named(held.name, held.reference).with_origins(origins_of((held, whole))))
            return
        added = [Value(origins=origins_of(added))]
    if added:
        put(body, place, held, added[0], key=None)


def _remove(body: Body, step: Step, call: Invocation) -> Value | None:
    """Takes the element at a position out of a list. Without an argument, the position is `other`."""
    held, position = call.one("self"), key_of(call.one(step.argument or "0")) or step.other
    if not held.items or held.is_mapping or OTHERS in held.items or body.loops:
        return None
    key = str(len(held.items) - 1) if position == "-1" else position
    if key not in held.items:
        return None
    rest = sequence(item for place, item in held.items.items() if place != key)
    change(body, call.place("self"), rest.named(held.name, held.reference))
    return held.items[key]


def _key(call: Invocation, selector: str) -> Value:
    """Several arguments make one key, as a section and an option do."""
    parts = call.all(selector)
    if len(parts) > 1 and all(part.string for part in parts):
        return constant("/".join(part.string or "" for part in parts), 0)
    return parts[0] if len(parts) == 1 else UNKNOWN


def _put(body: Body, step: Step, call: Invocation) -> None:
    """`argument` is the key, and `other` the value."""
    key, value = _key(call, step.argument or "0"), call.one(step.other or "1")
    body.frame.words.add(f"[{key.string or ''}]=")
    body.see_binding("item", key.string or "", value, call.node.line)
    put_entry(body, call.place("self"), call.one("self"), key, value)


def _lookup(body: Body, step: Step, call: Invocation) -> Value | None:
    """`mapping.get(key, default)`, unless it is some other `get`. `argument` is the key, and `other` the default."""
    owner, key, default = call.one("self"), _key(call, step.argument or "0"), call.one(step.other)
    roles = body.catalogue.roles.find(owner.name)
    is_mapping = owner.items is not None or owner.literal or "mixed" in roles or "shared" in roles
    is_data = any(origin.kind == SOURCE for origin in owner.origins)
    is_plain = key.string and "/" not in key.string and not body.language.enforces_types and not owner.is_namespace
    if owner is UNKNOWN or not (is_mapping or is_data or is_plain) or "0" not in call.arguments:
        return None
    value = body.entry(owner, key, call.node.line)
    if default is UNKNOWN and key.string and value.origins and not value.proof:
        # A test of the result is a test of the entry, as after an index, and not of the call.
        entry, value = value, value.with_origins(value.origins)
        value.proof = lambda outcome: guards.proved(body, entry, outcome=outcome)
    if default is UNKNOWN:
        return value
    return either(value, default) if value.literal else value.with_origins(origins_of((value, default)))


def _setting(body: Body, _: Step, call: Invocation) -> Value | None:
    """`getenv(name, default)`: the default is what runs when nobody sets it."""
    key, default = call.one("0"), call.one("1|default")
    if not key.string:
        return None
    body.see_binding("fallback", key.string, default, call.node.line)
    return body.entry(Value("os.environ"), key, call.node.line)


def _binding(body: Body, step: Step, call: Invocation) -> None:
    """`set_header(name, value)` gives a name a value."""
    if name := call.one(step.argument or "0").string:
        body.see_binding("item", name, call.one(step.other or "1"), call.node.line)


def _locals(body: Body, step: Step, call: Invocation) -> Value:
    """The variables, or only those that `argument` names."""
    wanted = [value.string for value in call.all(step.argument)]
    names = (name for name in wanted or body.scope.current if type(name) is str and name in body.scope.current)
    items = {name: body.variable(name, call.node.line) for name in names if name.isidentifier()}
    return container(items, is_mapping=True)


def _attribute(body: Body, step: Step, call: Invocation) -> Value:
    """A name that is partly fixed, as in `getattr(self, "on_" + event)`, may be any attribute that fits."""
    owner, name = call.one(step.argument or "0"), call.one(step.other or "1")
    if name.string:
        return body.attribute(owner, name.string, call.node.line)
    if name.text and name.text.strip(HOLE):
        return body.member(owner, name.text.replace(HOLE, "*"))
    return Value(origins=owner.origins)


def _import(body: Body, _: Step, call: Invocation) -> Value | None:
    name = (call.one("0").text or "").replace(HOLE, "*")
    if not name[:1].isalpha():
        return None
    body.recorder.imports.add(name.partition(".")[0])
    return Value(name, name, is_namespace=True)


def _remember(body: Body, step: Step, call: Invocation) -> Value:
    """The result is shown as the text of `argument`, or with none as all the arguments, for later conditions."""
    given = {key: value for key, value in call.arguments.items() if key != "self"}
    text = call.one(step.argument).text if step.argument else container(given, is_mapping=True).shown()
    name = body.catalogue.canonical(call.callee.name + "()")
    return Value(name, name, origins_of(given.values()), text)


def _process(body: Body, step: Step, call: Invocation) -> Value | None:
    """Starts a program with no shell. Sinks see its `<program>`, and each `<argument>` with what stands `before` it.

    With `other`, the call adds to the command that this picks, if any, and gives that command.
    """
    earlier = list((call.one(step.other).items or {}).values())
    added = [part for value in call.all(step.argument) for part in (elements(value) if value.items else [value])]
    words = [*earlier, *added]
    what, before = plain(call.callee.name), ""
    for position, word in enumerate(words):
        if word.origins and position >= len(earlier):
            shown = {"0": word, "program": words[0], "before": Value(before or "-")}
            body.see_call(Value("<argument>" if position else "<program>"), shown, call.node, what)
        before = f"{before} {word.shown()}"[-300:]
    if not step.other:
        return None
    name = call.one(step.other).name if earlier else body.catalogue.canonical(call.callee.name + "()")
    command, place = sequence(words[:_MOST_WORDS]).named(name, name), call.place(step.other)
    if earlier:
        change(body, place, command)
        body.chained[call.node] = body.chained.get(place, place)
    return command


def _listen(body: Body, step: Step, call: Invocation) -> None:
    """A listener is stored under its event's name, which `emit` then calls."""
    if event := call.one(step.argument or "0").string:
        body.stores.append((ROOT, _event(event), call.node.line, call.one(step.other or "last")))


def _emit(body: Body, step: Step, call: Invocation) -> None:
    selector = step.argument or "0"
    given = {str(n): passed for n, value in enumerate(call.after(selector)) if (passed := body.passed(value))}
    if given and (event := call.one(selector).string):
        callee = f"{ROOT}.{_event(event)}"
        body.recorder.calls.append(Call(callee, call.node.line, body.frame.index, given, -1, (), 0))


def _event(name: str) -> str:
    return "on_" + "".join(letter if letter.isalnum() else "_" for letter in name[:40])


def _element(_: Body, step: Step, call: Invocation) -> Value:
    """Any one element of the argument."""
    return element_of(call.one(step.argument or "self"))


def _keys(_: Body, step: Step, call: Invocation) -> Value:
    """The keys of a container. Those that the program wrote out are its own, whatever their values are."""
    held = call.one(step.argument or "0")
    origins: Sequence[Origin] = held.origins
    if held.items is not None:
        others = held.items.get(OTHERS, UNKNOWN).origins if held.is_mapping else ()
        origins = [origin for origin in others if origin.kind == SOURCE or not origin.key]
    return Value(origins=tuple([origin.at_key("a key") for origin in origins if origin.key != ANY_KEY]))


def _header(body: Body, _: Step, call: Invocation) -> None:
    """A header is given as one line, `Name: value`."""
    line = call.one("0")
    name, colon, text = (line.text or "").partition(":")
    if colon:
        body.frame.words.add(line.shown()[1:60])
        value = constant(text.strip(), line.line) if line.literal else Value(origins=line.origins, text=text.strip())
        body.see_binding("header", name, value, call.node.line)


def _folder(_: Body, __: Step, call: Invocation) -> Value | None:
    """The folder that a fixed path is in, or the one so many levels above that."""
    path, levels = call.one("0"), call.one("1").constant
    if path.string is None:
        return None
    return constant(path.string.rsplit("/", levels if type(levels) is int else 1)[0], path.line)


def _include(body: Body, _: Step, call: Invocation) -> None:
    """Another script runs in this scope. It sees the variables, and may fill those that are still empty."""
    if path := call.one("0").text:
        body.recorder.includes.add(path.replace(HOLE, "*")[-200:])
    body.share_variables()
    body.folds = False
    for name, held in list(body.scope.current.items()):
        if type(name) is str and (held.literal in {"''", "None"} or (held.items == {} and not held.origins)):
            body.scope.set(name, Value("$" + name, origins=(Origin(FIELD, ROOT, name, call.node.line),)))


def _render(body: Body, step: Step, call: Invocation) -> Value | None:
    """Renders the template that `argument` names, with the entries of `other`, or its `keywords`, as its variables."""
    if not (name := call.one(step.argument or "0").string):
        return None
    keywords = {key: value for key, value in call.arguments.items() if key.isidentifier() and key != "self"}
    for variables in [container(keywords, is_mapping=True)] if step.other == "keywords" else call.all(step.other):
        if passed := body.passed(variables):
            callee = f"{ROOT}.{template_function(name)}"
            body.recorder.calls.append(Call(callee, call.node.line, body.frame.index, {"0": passed}, -1, (), 0))
    return Value(_RENDERED, text=name, literal=f"'{name}'")


def _render_with(body: Body, _: Step, call: Invocation) -> Value | None:
    """`view(name).with(key, value)` gives the template more variables."""
    view, first = call.one("self"), call.one("0")
    if view.name != _RENDERED:
        return None
    variables = container({first.string: call.one("1")}, is_mapping=True) if first.string else first
    return _render(body, Step((), "0", other="1"), replace(call, arguments={"0": view, "1": variables}))


def _render_script(body: Body, step: Step, call: Invocation) -> None:
    """The same for a template that is a plain script, which finds the entries as its variables."""
    if (name := call.one(step.argument or "0").string) and (variables := call.one(step.other).items):
        body.recorder.includes.add(f"*/{name.removesuffix('.php')}.ph*")
        body.share_variables(variables)


BEHAVIOURS: dict[str, Callable[[Body, Step, Invocation], Value | None]] = {
    "add": _add,
    "append": _append,
    "attribute": _attribute,
    "binding": _binding,
    "braces": _braces,
    "builder": _builder,
    "concatenate": _concatenate,
    "element": _element,
    "emit": _emit,
    "folder": _folder,
    "header": _header,
    "import": _import,
    "include": _include,
    "join": _join,
    "keys": _keys,
    "list": _list,
    "listen": _listen,
    "locals": _locals,
    "lookup": _lookup,
    "mapping": _mapping,
    "percent": _percent,
    "process": _process,
    "put": _put,
    "remember": _remember,
    "remove": _remove,
    "render": _render,
    "render_script": _render_script,
    "render_with": _render_with,
    "replace": _replace,
    "same": _same,
    "setting": _setting,
}
