"""Gives a value to a variable, an attribute, an entry or a pattern, and puts values into containers."""

from workers.flow import ir
from workers.flow.summary import RESULT, pattern_ids
from workers.flow.walker.body import Body, key_of
from workers.flow.walker.scope import as_written_to
from workers.flow.walker.values import (
    MOST_ITEMS,
    OTHERS,
    UNKNOWN,
    Value,
    either,
    element_of,
    origins_of,
    shallow,
    unselected,
)

_SPLITS = ("split()", "partition()", "explode()")


def spelling(node: ir.Node) -> str:
    """A chain of attributes as it is written."""
    if type(node) is ir.Attribute:
        return f"{spelling(node.owner)}.{node.name}"
    return node.name if type(node) is ir.Name or type(node) is ir.Symbol else ""


def owner_of(body: Body, node: ir.Node) -> Value:
    """The start of a longer chain, which is not a word of its own: `request.user` in `request.user.is_active`."""
    if type(node) is ir.Name:
        return body.variable(node.name, node.line)
    if type(node) is ir.Attribute:
        return body.attribute(owner_of(body, node.owner), node.name, node.line)
    return body.evaluate(node)


def assign(body: Body, target: ir.Node, value: Value, kind: str = "declare") -> None:
    if type(target) is ir.Name:
        if body.namespace:
            body.frame.words.add(target.name + "=")
        body.see_binding("variable", target.name, value, target.line)
        body.bind(target.name, value, target.line, kind)
    elif type(target) is ir.Attribute:
        _assign_attribute(body, target, value)
    elif type(target) is ir.Index:
        _assign_entry(body, target, value)
    else:
        _assign_pattern(body, target, value, kind)


def _assign_pattern(body: Body, target: ir.Node, value: Value, kind: str) -> None:
    if type(target) is ir.Sequence:
        _unpack(body, target, value, kind)
    elif type(target) is ir.Mapping:
        for key, part in target.entries:
            assign(body, part, member_or_entry(body, value, body.evaluate(key), part.line) if key else value, kind)
    elif type(target) is ir.Unary:
        assign(body, target.operand, value, kind)
    elif type(target) is ir.Typed and target.value:
        assign(body, target.value, typed(body, value, target.type), kind)
    elif type(target) is ir.Assign:
        # A part of a pattern, with its default.
        assign(body, target.target, either(value, body.evaluate(target.value)), kind)


def member_or_entry(body: Body, owner: Value, key: Value, line: int) -> Value:
    is_member = key.string and not body.language.mappings_are_indexed
    return body.attribute(owner, key.string or "", line) if is_member else body.entry(owner, key, line)


def _assign_attribute(body: Body, target: ir.Attribute, value: Value) -> None:
    owner = owner_of(body, target.owner)
    body.frame.words.add(spelling(target) + "=")
    body.see_binding("attribute", target.name, value, target.line)
    member = body.member(owner, target.name)
    body.see_call(Value(member.name + "=", member.reference + "="), {"self": owner, "0": value}, target)
    if owner.is_mapping or not owner.reference or owner.reference[0] == "?":
        put(body, target.owner, owner, value, key=target.name)
    body.set_attribute(owner, target.name, value, target.line)


def _assign_entry(body: Body, target: ir.Index, value: Value) -> None:
    owner = owner_of(body, target.owner)
    if target.key is None:
        put(body, target.owner, owner, value, key=None)
        return
    key = body.evaluate(target.key)
    body.frame.words.add(f"{spelling(target.owner)}[{key.string or ''}]=")
    body.see_binding("item", key.string or "", value, target.line)
    body.see_call(
        Value(f"{owner.name or spelling(target.owner) or '?'}.[]="), {"self": owner, "0": key, "1": value}, target
    )
    put_entry(body, target.owner, owner, key, value)


def put_entry(body: Body, place: ir.Node, owner: Value, key: Value, value: Value) -> None:
    name = key_of(key)
    if name and "shared" in body.catalogue.roles.find(owner.name):
        body.stores.append((owner.name, f"[{name.replace('.', '_')}]", place.line, value))
        return
    if name and name.isidentifier() and body.language.entries_are_attributes:
        body.set_attribute(owner, name, value, place.line)
    put(body, place, owner, value, key=name or OTHERS)


def _unpack(body: Body, target: ir.Sequence, value: Value, kind: str) -> None:
    if value.name.endswith(_SPLITS):
        # In `name, password = credentials.split(":")`, only its own name says that a part is secret.
        value = value.marked(body.catalogue.marks(["secret"]))
    is_open = any(type(part) is ir.Unary for part in target.items)
    items = value.items if value.items and OTHERS not in value.items and not is_open else {}
    last = len(target.items) - 1
    for position, part in enumerate(target.items):
        unpacked = items.get(str(position)) or _unpacked(body, value, "" if is_open else str(position))
        if body.language.returns_errors and position == last and last and not items:
            unpacked = Value(proof=value.proof)
        assign(body, part, unpacked, kind)


def _unpacked(body: Body, value: Value, position: str) -> Value:
    """A function can say what stands at each position of its result. An element of its result has no positions."""
    if value.items or not position:
        return element_of(value)
    is_result = value.name.endswith("()")
    origins = [o.at_key(position) if o.kind == RESULT and is_result else o.computed(position) for o in value.origins]
    if body.language.returns_errors and position == "0":
        return Value(value.name, value.reference, tuple(origins), value.text)
    return Value(origins=tuple(origins))


def put(body: Body, place: ir.Node, held: Value, added: Value, *, key: str | None) -> None:
    """Put something into the container at `place`: at a key, or with None after its last element."""
    added = added.with_origins(unselected(added.origins))
    if not (added.origins or held.items is not None):
        return
    grown = Value(held.name, held.reference, origins_of((held, added)), is_mapping=held.is_mapping)
    if held.items is None and key and key != OTHERS and not key.isdigit():
        held = as_written_to(held)
    if held.items is not None and len(held.items) < MOST_ITEMS:
        if key is None:
            key = OTHERS if held.is_mapping or OTHERS in held.items else str(len(held.items))
        kept = held.items.get(key) if key == OTHERS else None
        grown.items = held.items | {key: shallow(either(kept, added) if kept else added)}
        grown.is_mapping = held.is_mapping or not (key.isdigit() or key == OTHERS)
        if key in held.items and key != OTHERS:
            replaced = {origin[:3] for origin in held.items[key].origins}
            rest = Value(origins=tuple([origin for origin in held.origins if origin[:3] not in replaced]))
            grown.origins = origins_of([rest, *grown.items.values()])
    body.note_write(held, added)
    change(body, place, grown)


def change(body: Body, place: ir.Node, value: Value) -> None:
    """The object at `place` is now `value`. Unlike an assignment, that reaches whoever else holds it."""
    place = body.chained.get(place, place)
    if type(place) is ir.Name:
        body.bind(place.name, value, place.line, "update")
    elif type(place) is ir.Unary:
        change(body, place.operand, value)
    elif type(place) is ir.Typed and place.value:
        change(body, place.value, value)
    elif type(place) is ir.Attribute and value.origins and spelling(place)[:1] != ".":
        owner = owner_of(body, place.owner)
        if owner.is_mapping:
            put(body, place.owner, owner, value, key=place.name)
        body.set_attribute(owner, place.name, value, place.line)
    elif type(place) is ir.Index and value.origins and spelling(place.owner)[:1] not in {"", "."}:
        key = body.evaluate(place.key) if type(place.key) is ir.Constant else UNKNOWN
        put(body, place.owner, owner_of(body, place.owner), value, key=key_of(key) or OTHERS)


def instance_of(body: Body, kind: ir.Type) -> Value:
    """Some value of a declared type. Naming a type is not something that a function does, so it adds no words."""
    value = UNKNOWN
    if kind.name and (named := owner_of(body, kind.name)).name:
        name = body.catalogue.canonical(named.name + "()")
        is_own = body.recorder.is_linkable(named.reference) and name == named.name + "()"
        value = Value(name, named.reference + "()" if is_own else name)
    if kind.element and (element := instance_of(body, kind.element)).name:
        value = Value(value.name, value.reference, items={OTHERS: element})
    return value


def typed(body: Body, value: Value, kind: ir.Type) -> Value:
    if body.catalogue.says("scalar_type", kind.text):
        return value.marked(body.numeric)
    declared = instance_of(body, kind)
    if (value.literal and value.literal != "None") or "keeps_name" in body.catalogue.roles.find(value.name):
        return value
    if value.literal or not declared.name:
        return declared if value.literal and declared.name else _with_elements(value, declared)
    # What was constructed here is known better than by its declared base.
    made = value.reference[:-2].rpartition(".")[2] if value.reference.endswith("()") else ""
    is_exact = made[:1].isupper() and body.recorder.is_linkable(value.reference) and value.reference[0] != "?"
    value = value.named(
        declared.name, value.reference if is_exact or pattern_ids(value.reference) else declared.reference
    )
    return _with_elements(value, declared)


def _with_elements(value: Value, declared: Value) -> Value:
    if value.items is not None or not declared.items:
        return value
    element = declared.items[OTHERS].with_origins(element_of(value).origins)
    return Value(value.name, value.reference, value.origins, items={OTHERS: element})
