"""Defines functions and classes, and walks their bodies."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from workers.flow import ir
from workers.flow.names import last_part
from workers.flow.summary import PARAMETER, SOURCE, VALUE, Class, Origin, Registration
from workers.flow.walker import guards
from workers.flow.walker.assignment import instance_of, owner_of, spelling
from workers.flow.walker.body import Body, Owner
from workers.flow.walker.conditions import holds
from workers.flow.walker.entry_points import (
    Decorator,
    classify,
    client_marks,
    declaration,
    declared_labels,
    entries_for,
    guard_words,
)
from workers.flow.walker.recorder import STRUCTURAL_TRAITS, Frame
from workers.flow.walker.values import UNKNOWN, Value, any_of, constant, new_origin, origins_of

_NO_RESULT = constant(None, 0)


class _Signature(NamedTuple):
    """What the definition evaluates where it stands."""

    names: Sequence[str]
    """What the models call each parameter."""
    defaults: dict[str, Value]


def define_function(body: Body, node: ir.Function, label: str = "", owner: Owner | None = None) -> Value:
    """`label` is what a function with no name is assigned to, and `owner` the object that it is a member of."""
    if not (frame := body.walk.frames.get(node)):
        is_member = bool(body.owner and body.owner.reference == body.namespace)
        owner = owner or (body.owner if is_member else None)
        frame = _new_frame(body, node, label)
        decorators = [decorator_of(body, decorator) for decorator in node.decorators]
        named = node if node.name else replace(node, name=label)
        signature = _Signature(classify(body, frame, named, decorators, owner), _defaults(body, node))
        outer = body
        while outer.outer and outer.namespace:
            outer = outer.outer
        body.walk.pending.append(partial(_walk_function, outer, node, frame, signature, owner))
    # It may change the variables around it whenever it is called.
    body.folds = False
    value = Value(frame.name, frame.name)
    if node.name:
        body.declared.add(node.name)
        body.scope.set(node.name, value)
    return value


def _new_frame(body: Body, node: ir.Function, label: str) -> Frame:
    name = node.name or f"{label.replace('.', '_')}<{len(body.recorder.frames)}>"
    frame = body.walk.frames[node] = body.recorder.new_frame(f"{body.namespace or body.frame.name}.{name}", node.line)
    frame.end_line = node.end_line
    frame.words.add("def " + (node.name or label))
    rest, by_keyword = "*", []
    for one in node.parameters:
        if one.kind == "positional":
            frame.parameters.append(one.name)
            frame.required += one.default is None
        elif one.kind != "rest":
            by_keyword.append(one.name if one.kind == "keyword" else "**" + one.name)
        elif rest == "*":
            rest += one.name
    frame.parameters += [rest, *by_keyword]
    if node.is_property:
        frame.traits.add("property")
    if node.body is None:
        frame.traits.add("abstract")
    if node.is_public and node.name:
        frame.traits.add("public_name")
    if node.is_extension:
        frame.traits.add("extension")
    if node.returns and body.language.enforces_types and body.catalogue.says("scalar_type", node.returns.text):
        body.recorder.scalars.append(frame.name)
    return frame


def _defaults(body: Body, node: ir.Function) -> dict[str, Value]:
    defaults = {}
    for parameter in node.parameters:
        if parameter.default:
            defaults[parameter.name] = value = body.evaluate(parameter.default)
            body.see_binding("default", parameter.name, value, parameter.default.line)
    return defaults


def _walk_function(outer: Body, node: ir.Function, frame: Frame, signature: _Signature, owner: Owner | None) -> None:
    body = Body(outer.walk, frame, outer)
    body.owner = owner or outer.owner
    if owner and node.receiver:
        instance = body.instance(owner)
        if body.language.enforces_types:
            # A structure that was filled whole, as from a request's body, has no assignment to each field.
            instance.origins = (Origin(PARAMETER, frame.index, "self", node.line),)
        body.bind(node.receiver, instance, node.line)
    if body.language.text_classes:
        positional = (one.type for one in node.parameters if one.kind == "positional")
        frame.types = [instance_of(body, kind).reference if kind else "" for kind in positional]
    _enter(body, node, signature, ())
    _run(body, node)
    body.finish()


def walk_inline(body: Body, node: ir.Function, given: Sequence[Value], route: Registration) -> tuple[Value, Value]:
    """Walk a function where it is passed, as a branch that may be taken. Returns the function and its result."""
    outer, declared, loops, folds, is_reachable = body.frame, body.declared, body.loops, body.folds, body.is_reachable
    frame = body.walk.frames.get(node) or _new_frame(body, node, "")
    frame.traits.update(trait for trait in route.traits if trait[0] != "@")
    frame.words.update(word for word in route.traits if word[0] == "@")
    frame.route = route.pattern
    if outer.index and not route.traits:
        frame.words = outer.words
        frame.traits |= outer.traits & {"get", "post", "put", "patch", "delete"}
        frame.around = outer.around or outer.index
    namespace, mark = body.namespace, body.scope.mark()
    body.enclosing.append(declared)
    body.frame, body.declared, body.loops, body.folds, body.namespace = frame, set(), [], False, ""
    _enter(body, node, _Signature((), _defaults(body, node)), given)
    _run(body, node)
    changes = body.scope.since(mark)
    body.scope.undo(mark)
    captured = {key: value for key, value in changes.items() if type(key) is str and key not in body.declared}
    body.enclosing.pop()
    body.frame, body.declared, body.loops, body.namespace, body.is_reachable = (
        outer,
        declared,
        loops,
        namespace,
        is_reachable,
    )
    body.folds = folds
    body.scope.meet([captured, {}])
    return Value(frame.name, frame.name), any_of(frame.results)


def _enter(body: Body, node: ir.Function, signature: _Signature, given: Sequence[Value]) -> None:
    for url in body.frame.route.split("\n"):
        body.frame.words.add("at " + url)
    for position, parameter in enumerate(node.parameters):
        name = signature.names[position] if position < len(signature.names) else ""
        value = (
            body.known(name, parameter.line)
            if name
            else _parameter(body, parameter, signature.defaults.get(parameter.name))
        )
        passed = given[position] if position < len(given) else UNKNOWN
        if passed is not UNKNOWN:
            is_named = passed.name and (passed.reference or value.name[0] == "$") and not value.reference.endswith(")")
            known = passed if is_named or (value.name[0] == "$" and not passed.is_nameless) else value
            value = known.named(known.name or value.name, known.reference or value.reference).with_origins(
                origins_of((passed, value))
            )
        body.declared.add(parameter.name)
        body.scope.set(parameter.name, value)


def _run(body: Body, node: ir.Function) -> None:
    frame = body.frame
    if node.returns and (declared := instance_of(body, node.returns)).reference and (passed := body.passed(declared)):
        frame.returns.append(passed)
    if node.body:
        body.is_reachable = True
        body.evaluate(node.body)
        if body.is_reachable:
            guards.note_exit(body, _NO_RESULT)
        elif not frame.results:
            frame.traits.add("never_returns")
        _show_stub(body, node)


def _show_stub(body: Body, node: ir.Function) -> None:
    """A function that does nothing, or only returns a constant, may stand where a library expects a check."""
    only = node.body
    if type(only) is ir.Block and len(only.body) < 2:
        only = only.body[0] if only.body else None
    if only is None:
        result = _NO_RESULT
    elif type(only) is ir.Jump and only.kind == "return" and type(only.value) is ir.Constant:
        result = constant(only.value.value, only.value.line)
    else:
        return
    arguments = {str(place): body.variable(one.name, one.line) for place, one in enumerate(node.parameters)}
    body.see_call(Value(f"<stub {node.name}>"), {**arguments, "result": result}, node, node.name or "a callback")


def _parameter(body: Body, parameter: ir.Parameter, default: Value | None) -> Value:
    catalogue, frame, name, line = body.catalogue, body.frame, parameter.name, parameter.line
    kind = instance_of(body, parameter.type) if parameter.type else UNKNOWN
    value = Value(kind.name or "$" + name, kind.reference or f"{frame.name}.${name}")
    value.items = kind.items
    own: tuple[Origin, ...] = (new_origin(PARAMETER, frame.index, name, line),)
    if kind.name and parameter.type and catalogue.says("loaded_type", parameter.type.text):
        frame.loaded.append(name)
    if (
        origins := _from_client(body, parameter, default)
        if frame.traits - STRUCTURAL_TRAITS or parameter.decorators
        else ()
    ):
        own = origins
    elif "catches_all" in frame.traits:
        own = (Origin(SOURCE, "error", f"the exception {name}", line),)
    elif (meant := catalogue.canonical("$" + name)) != "$" + name and not (kind.name and body.language.enforces_types):
        return body.known(meant, line)
    elif kind.name and (kind.name[-1] != ")" or any(not one.when for one in catalogue.sources.find(kind.name))):
        return body.known(kind.name, line)
    elif parameter.type and body.language.enforces_types and catalogue.says("scalar_type", parameter.type.text):
        own = (own[0].marked(body.numeric),)
    if (own[0].kind == SOURCE or body.language.enforces_types) and body.recorder.is_linkable(kind.reference):
        # Its class may be an enumeration.
        own = tuple([origin.marked(0, ((kind.reference, "", VALUE),)) for origin in own])
    value.origins = own
    if value.items:
        value.items = {key: item.with_origins(own) for key, item in value.items.items()}
    return value if own[0].kind == SOURCE else body.labelled(value, UNKNOWN, name, line)


def _from_client(body: Body, parameter: ir.Parameter, default: Value | None) -> tuple[Origin, ...]:
    catalogue, frame, name = body.catalogue, body.frame, parameter.name
    decorators = [decorator_of(body, decorator) for decorator in parameter.decorators]
    declared = declaration(parameter, default, decorators)
    sources = [
        source
        for one in decorators
        for source in catalogue.decorated.find(one.name)
        if holds(catalogue, source, one.arguments)
    ]
    if labels := [label for source in sources for label in source.labels]:
        is_scalar = (
            body.language.enforces_types and parameter.type and catalogue.says("scalar_type", parameter.type.text)
        )
        safe_for = catalogue.marks(hazard for source in sources for hazard in source.safe_for)
        marks: int | None = safe_for | (body.numeric if is_scalar else 0)
    else:
        marks, labels = client_marks(catalogue, frame, name, declared), ["request"]
    if marks is None:
        if "typed" in frame.traits:
            frame.words.update(guard_words(catalogue, f"{name} {declared} {(default and default.text) or ''}"))
        return ()
    source = Origin(SOURCE, "", f"the parameter {name}", parameter.line)
    others = [*catalogue.labels_of_key(name), *declared_labels(catalogue, declared)]
    return (
        *(source._replace(subject=one, marks=marks) for one in labels),
        *(source._replace(subject=one) for one in others),
    )


def decorator_of(body: Body, node: ir.Node) -> Decorator:
    if type(node) is not ir.Call:
        return Decorator(body.evaluate(node).name, {})
    arguments = {str(position): body.evaluate(argument) for position, argument in enumerate(node.arguments)}
    for name, argument in node.keywords:
        arguments[name] = body.evaluate(argument)
        body.see_binding("keyword", name, arguments[name], argument.line)
    if type(node.callee) is ir.Attribute:
        arguments["self"] = owner_of(body, node.callee.owner)
        callee = body.member(arguments["self"], node.callee.name)
    else:
        callee = owner_of(body, node.callee)
    body.frame.words.add(spelling(node.callee) + "(")
    body.see_call(callee, arguments, node)
    return Decorator(callee.name, arguments)


def define_class(body: Body, node: ir.Class) -> Value:
    recorder = body.recorder
    reference = f"{body.namespace or body.frame.name}.{node.name}"
    bases = [body.evaluate(base) for base in node.bases]
    known = recorder.classes.get(reference, Class(()))
    references = [*known.bases, *(base.reference for base in bases if base.reference)]
    recorder.classes[reference] = Class(references, node.requires or known.requires)
    if node.is_enumeration:
        recorder.scalars.append(reference)
    value = Value(reference, reference, is_namespace=True)
    body.declared.add(node.name)
    body.scope.set(node.name, value)
    body.frame.words.add("defines " + node.name)
    inner = Body(body.walk, body.frame, body, reference)
    inner.owner = owner = _owner(body, node, reference, bases)
    inner.evaluate(ir.Block(node.line, node.body))
    inner.finish()
    members = {name: member for name, member in inner.scope.current.items() if type(name) is str and "." not in name}
    inner.see_call(Value(f"<class {node.name}>"), members, node)
    for name, member in members.items():
        member = inner.scope.proven(member)  # noqa: PLW2901
        is_fixed = name in inner.constants or (name.isupper() and not body.language.enforces_types)
        owner.members[name] = (
            member if is_fixed else Value(member.name, member.reference, text=None if member.literal else member.text)
        )
        if member.items is not None or member.literal:
            owner.words.add(f"@{name} = {member.shown()[:200]}" if owner.instance != reference + "()" else "")
    return value


def _owner(body: Body, node: ir.Class, reference: str, bases: Sequence[Value]) -> Owner:
    """An instance is known by the name of its nearest base from outside, so that a class is judged by its bases."""
    catalogue, owners = body.catalogue, body.walk.owners
    owner = owners[reference + "()"] = owners.setdefault(reference, Owner(reference, reference + "()"))
    decorators = [decorator_of(body, decorator) for decorator in node.decorators]
    for base in bases:
        inherited = owners.get(base.reference)
        owner.bases += [base.name, *(inherited.bases if inherited else ())]
        name = inherited.instance if inherited else catalogue.canonical(base.name + "()")
        is_known = not name.startswith("~") and (name[-1] != ")" or catalogue.knows(name))
        if is_known and owner.instance == reference + "()":
            owner.instance = name
    owner.bases += [decorator.name for decorator in decorators]
    owner.route = owner.route or next((one.url for one in decorators if "/" in one.url), "")
    owner.words |= {"@" + last_part(base.name) for base in bases} | {"class " + node.name}
    owner.words |= {f"@{last_part(one.name)} {one.arguments.get('0', UNKNOWN).name}" for one in decorators}
    for member in node.body if catalogue.names_receivers else ():
        if type(member) is ir.Function:
            named = [entry.receiver for entry, _ in entries_for(body, member, (), owner) if entry.receiver]
            owner.instance = named[0] if named else owner.instance
    return owner
