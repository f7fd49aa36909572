"""What a call returns, and what it tells the other files."""

import ast
from collections.abc import Callable

from workers.flow.names import last_part
from workers.flow.reader import TEXT_IN_WORDS, Reader
from workers.flow.recorder import Arguments, is_linkable, passed
from workers.flow.summary import RESULT, SOURCE, THIS_MODULE, Call, Origin, Passed, Registration
from workers.flow.texts import as_logged, format_parts
from workers.flow.values import HOLE, UNKNOWN, Value, container, either, element_of, mark, origins_of

MUTATORS = frozenset({"append", "appendleft", "add", "extend", "insert", "update", "setdefault", "put"})

_CONSTRUCT = Value("<construct>")
_BUILT_IN_METHODS = frozenset(name for kind in (str, bytes, list, dict, set) for name in dir(kind))


def result_of(reader: Reader, callee: Value, arguments: dict[str, Value], node: ast.Call) -> Value:
    catalogue = reader.catalogue
    roles = catalogue.roles.find(callee.name)
    handled = _show(reader, callee, as_logged(arguments, catalogue) if "log" in roles else arguments, node)
    for role in roles:
        if (model := _MODELS.get(role)) and (modelled := model(reader, arguments, node)):
            return modelled
    name = callee.name + "()"
    origins = reader.sources(name, node.lineno) or _carried(reader, callee, arguments, node.lineno)
    if origins:
        for sanitiser in catalogue.sanitisers.find(callee.name):
            if reader.recorder.holds(sanitiser, arguments):
                handled |= catalogue.marks(sanitiser.hazards)
        origins = mark(origins, handled) if handled else origins
    result = Value(name, callee.reference and callee.reference + "()", origins)
    if "remembers_arguments" in roles:
        result.text = container(arguments, is_mapping=True).shown()
    elif "remembers_pattern" in roles:
        result.text = arguments.get("0", UNKNOWN).text
    return result


def _show(reader: Reader, callee: Value, arguments: Arguments, node: ast.Call) -> int:
    """Let the rules see the call, and any call that it stands for. Returns the marks of the hazards found."""
    reader.operands[node] = (callee, arguments)
    if "**" in arguments and last_part(callee.name)[:1].isupper():
        reader.see_call(_CONSTRUCT, {**arguments, "self": callee}, node)
    if text := arguments.get("0", UNKNOWN).text:
        reader.frame.words.add(text.lstrip()[:TEXT_IN_WORDS])
    _follow_callback(reader, arguments, node)
    return reader.see_call(callee, arguments, node)


def _carried(reader: Reader, callee: Value, arguments: Arguments, line: int) -> tuple[Origin, ...]:
    """What the result is made from. A call that may lead into the project is recorded, for `link` to follow."""
    receiver = arguments.get("self", UNKNOWN)
    # A module's or an object's own attributes do not flow into everything that is called on it.
    origins = tuple(origin for origin in receiver.origins if origin.kind == SOURCE or not _is_namespace(receiver))
    method = last_part(callee.name)
    given = [value for key, value in arguments.items() if key != "self"]
    is_standard_function = bool(callee.reference) and not is_linkable(callee.reference) and "(" not in callee.name
    if is_standard_function or method in reader.catalogue.knowledge["carrying_methods"]:
        return origins_of([Value(origins=origins), *given])
    if not is_linkable(callee.reference) or (callee.reference[0] == "?" and method in _BUILT_IN_METHODS):
        return origins
    if origins and method not in _BUILT_IN_METHODS:
        origins = mark(origins, reader.catalogue.marks(["whole"]))
    is_function = "self" not in arguments or (_is_namespace(receiver) and receiver.name.islower())
    return (*origins, _record(reader, callee, arguments, line, transparent=is_function))


def _is_namespace(value: Value) -> bool:
    """Whether it is something imported, such as a module, rather than an object made here."""
    return value.name == value.reference and value.name[:1].isalpha() and "(" not in value.name


def _record(reader: Reader, callee: Value, arguments: Arguments, line: int, *, transparent: bool) -> Origin:
    given = {key: kept for key, value in arguments.items() if key not in {"self", "**"} and (kept := passed(value))}
    if "*" in given:
        # What was unpacked cannot fill a parameter that has a harmless argument of its own.
        given = {key: Passed("", ()) for key in arguments if key not in {"self", "**"}} | given
    calls = reader.recorder.calls
    calls.append(Call(callee.reference, line, reader.frame.index, given, transparent))
    return Origin(RESULT, len(calls) - 1, "", line)


def _follow_callback(reader: Reader, arguments: Arguments, node: ast.Call) -> None:
    """`submit(work, item)` and `Thread(target=work, args=(item,))` both call `work(item)`."""
    if (target := arguments.get("target")) and (packed := arguments.get("args")):
        _call_back(reader, target, packed.items or {"*": packed}, node)
    if "1" not in arguments:
        return
    positional = [value for key, value in arguments.items() if key.isdigit()]
    for position, function in enumerate(positional[:-1][:2]):
        if function.reference and function.reference[-1] != ")" and not function.origins:
            _call_back(reader, function, {str(n): value for n, value in enumerate(positional[position + 1 :])}, node)


def _call_back(reader: Reader, function: Value, arguments: Arguments, node: ast.Call) -> None:
    if not origins_of(arguments.values()):
        return
    reader.see_call(function, arguments, node)
    if is_linkable(function.reference) and last_part(function.reference).islower():
        _record(reader, function, arguments, node.lineno, transparent=False)


def _lookup(reader: Reader, arguments: Arguments, node: ast.Call) -> Value | None:
    """`mapping.get(key, default)`, unless it is some other `get`."""
    owner, key, default = arguments.get("self"), arguments.get("0"), arguments.get("1") or arguments.get("default")
    if not (owner and key):
        return None
    is_mapping = owner.items is not None or owner.name in reader.catalogue.knowledge["mixed_mappings"]
    if not (is_mapping or (key.string and "/" not in key.string) or any(o.kind == SOURCE for o in owner.origins)):
        return None
    value = reader.entry(owner, key, node.lineno)
    if _asks_for_a_number(arguments):
        return value.marked(reader.numeric)
    if not default:
        return value
    return either(value, default) if value.literal else value.with_origins(origins_of((value, default)))


def _setting(reader: Reader, arguments: Arguments, node: ast.Call) -> Value | None:
    """`os.getenv(name, default)`: the default is what runs when nobody sets it."""
    key, default = arguments.get("0"), arguments.get("1") or arguments.get("default")
    if not (key and key.string):
        return None
    if default:
        reader.see_binding("fallback", key.string, default, node)
    return reader.entry(Value("os.environ"), key, node.lineno)


def _argument_reader(reader: Reader, arguments: Arguments, node: ast.Call) -> Value | None:
    """`self.get_argument("name")` is an entry of the request."""
    callee, _ = reader.operands[node]
    if not (origins := reader.sources(callee.name + "()", node.lineno)):
        return None
    value = reader.entry(Value(callee.name, origins=origins), arguments.get("0", UNKNOWN), node.lineno)
    return value.marked(reader.numeric) if _asks_for_a_number(arguments) else value


def _asks_for_a_number(arguments: Arguments) -> bool:
    return arguments.get("type", UNKNOWN).name in {"int", "float", "bool"}


def _format(reader: Reader, arguments: Arguments, node: ast.Call) -> Value | None:
    template = arguments.get("self", UNKNOWN)
    if template.text is None:
        return None
    place = node.args[0] if node.args else node.keywords[0].value if node.keywords else node
    parts = format_parts(template.text, dict(arguments), reader.catalogue)
    return reader.text(((part, place) for part in parts), carried=template)


def _join(reader: Reader, arguments: Arguments, node: ast.Call) -> Value | None:
    separator, parts = arguments.get("self", UNKNOWN), arguments.get("0", UNKNOWN)
    if separator.string is None:
        return None
    if not parts.items or "*" in parts.items:
        return Value(origins=parts.origins, text=parts.text or HOLE)
    return reader.text([(piece, node) for part in parts.items.values() for piece in (separator, part)][1:])


def _replace(reader: Reader, arguments: Arguments, node: ast.Call) -> Value | None:
    """`template.replace("{name}", value)` is formatting by hand."""
    template, old, new = (arguments.get(key, UNKNOWN) for key in ("self", "0", "1"))
    if not (template.text and old.string and new.origins and old.string in template.text):
        return None
    before, _, after = template.text.partition(old.string)
    return reader.text([(Value(text=before), node), (new, node), (Value(text=after), node)], carried=template)


def _same_text(_: Reader, arguments: Arguments, __: ast.Call) -> Value | None:
    value = arguments.get("self") or arguments.get("0")
    return value if value and value.text is not None else None


def _dictionary(_: Reader, arguments: Arguments, __: ast.Call) -> Value | None:
    return None if "0" in arguments else container(dict(arguments), is_mapping=True)


def _locals(reader: Reader, _: Arguments, __: ast.Call) -> Value:
    return container({name: value for name, value in reader.variables.items() if name.isidentifier()}, is_mapping=True)


def _map(reader: Reader, arguments: Arguments, node: ast.Call) -> Value | None:
    if not {"0", "1"} <= arguments.keys() or not arguments["0"].reference:
        return None
    return Value(origins=result_of(reader, arguments["0"], {"0": element_of(arguments["1"])}, node).origins)


def _get_attribute(reader: Reader, arguments: Arguments, node: ast.Call) -> Value | None:
    """A name that is partly fixed, as in `getattr(self, "on_" + event)`, may be any attribute that fits."""
    owner, name = arguments.get("0", UNKNOWN), arguments.get("1", UNKNOWN)
    if name.string:
        return reader.attribute(owner, name.string, node.lineno)
    if name.text and name.text.strip(HOLE):
        return reader.method(owner, name.text.replace(HOLE, "*"))
    return Value(origins=owner.origins)


def _import(_: Reader, arguments: Arguments, __: ast.Call) -> Value | None:
    name = (arguments.get("0", UNKNOWN).text or "").replace(HOLE, "*")
    return Value(name, name) if name[:1].isalpha() else None


def _super(reader: Reader, _: Arguments, node: ast.Call) -> Value | None:
    owner = reader.frame.name.rpartition(".")[0]
    return Value(reader.variable("self", node.lineno).name, f"{owner}.^") if owner in reader.recorder.classes else None


def _header(reader: Reader, arguments: Arguments, node: ast.Call) -> None:
    if (name := arguments.get("0", UNKNOWN).string) and "1" in arguments:
        reader.see_binding("item", name, arguments["1"], node)


def _register(reader: Reader, arguments: Arguments, node: ast.Call) -> None:
    """`path("users/<name>", view)` makes a route of `view`."""
    given = [value for key, value in arguments.items() if key != "self"]
    patterns = [value.text for value in given if value.text is not None and not value.text.isupper()]
    pattern, registrations = patterns[0] if patterns else "", reader.recorder.registrations
    for view in given:
        if view.text is None and is_linkable(view.reference):
            registrations.append(Registration(view.reference, pattern, is_guarded=False))
    # `login_required(view)`
    for wrapper, wrapped in (reader.operands[call] for call in node.args if isinstance(call, ast.Call)):
        if reference := wrapped.get("0", UNKNOWN).reference:
            registrations.append(Registration(reference, pattern, is_guarded=_may_guard(reader, wrapper)))


def _may_guard(reader: Reader, wrapper: Value) -> bool:
    """A wrapper that is written beside the URLs is given the benefit of the doubt."""
    traits = reader.catalogue.contagious_traits_of("@" + last_part(wrapper.name))
    return wrapper.reference.startswith(THIS_MODULE) or "guarded" in traits


# By role in `frameworks.toml`. A model gives the call's result, or None to have it treated as any other call.
_MODELS: dict[str, Callable[[Reader, Arguments, ast.Call], Value | None]] = {
    "argument_reader": _argument_reader,
    "dictionary": _dictionary,
    "format": _format,
    "get_attribute": _get_attribute,
    "header": _header,
    "import": _import,
    "join": _join,
    "locals": _locals,
    "lookup": _lookup,
    "map": _map,
    "register": _register,
    "replace": _replace,
    "same_text": _same_text,
    "setting": _setting,
    "super": _super,
}
