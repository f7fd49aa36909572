"""The state of a walk through one function, and what names, attributes, entries and texts mean in it."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from workers.flow import ir
from workers.flow.models import Source
from workers.flow.names import as_written
from workers.flow.summary import (
    FIELD,
    FORMATTED,
    PARAMETER,
    ROOT,
    SELECTED,
    SOURCE,
    THIS_MODULE,
    VALUE,
    Origin,
    Passed,
    Pattern,
    Store,
    pattern_ids,
)
from workers.flow.walker.conditions import Arguments
from workers.flow.walker.recorder import Frame, Recorder, stored
from workers.flow.walker.scope import Changes, Scope, before_writes
from workers.flow.walker.values import (
    HOLE,
    LONGEST_TEXT,
    OTHERS,
    UNKNOWN,
    VARIES,
    Constants,
    Value,
    computed,
    constant,
    either,
    element_of,
    mark,
    new_origin,
    united,
)

TEXT_IN_WORDS = 12
"""How much of the start of a text is one of its function's words."""
_TEXT = Value("<text>")
_LONGEST_NAME = 200
_LONGEST_KEY = 60
_LONGEST_PREFIX = 300
_MOST_INHERITED = 23


@dataclass(slots=True)
class Owner:
    """A class, or an object that was written out, as its methods see it."""

    reference: str
    instance: str
    """The name that models know its instances by."""
    bases: list[str] = field(default_factory=list)
    """The names of its bases, of theirs as far as this file shows them, and of its decorators."""
    words: set[str] = field(default_factory=set)
    route: str = ""
    members: dict[str, Value] = field(default_factory=dict)


@dataclass(slots=True)
class Walk:
    """What all the bodies of one file share."""

    recorder: Recorder
    evaluators: "Mapping[type[ir.Node], Callable[[Body, Any], Value]]"
    pending: deque[Callable[[], None]] = field(default_factory=deque)
    """A function is walked after the body around it, whose variables it sees as they finally are."""
    owners: dict[str, Owner] = field(default_factory=dict)
    """By the reference of the class, and by that of its instances."""
    frames: dict[ir.Function, Frame] = field(default_factory=dict)
    """A loop's body may be walked twice, and must not define its functions twice."""
    objects: dict[ir.Node, int] = field(default_factory=dict)
    bodies: "list[Body]" = field(default_factory=list)

    def close(self) -> None:
        """A body holds values, whose proofs hold the body. Without those cycles, all is freed at once."""
        self.pending.clear()
        while self.bodies:
            vars(self.bodies.pop()).clear()


class Body:
    def __init__(self, walk: Walk, frame: Frame, outer: "Body | None", namespace: str = "") -> None:
        walk.bodies.append(self)
        self.walk = walk
        self.recorder = walk.recorder
        self.catalogue = walk.recorder.catalogue
        self.language = walk.recorder.language
        self.numeric = self.catalogue.numeric
        self.frame = frame
        self.outer = outer
        self.namespace = namespace
        """The module or class whose attributes these variables are, or nothing in a function."""
        self.owner: Owner | None = outer.owner if outer else None
        self.scope = Scope()
        self.constants: set[str] = set()
        self.declared: set[str] = set()
        self.enclosing: list[set[str]] = []
        """What the functions declare inside which the current one is being walked in line."""
        self.is_reachable = True
        self.folds = not namespace
        """Whether a variable that holds a constant is sure to hold it when it is read."""
        self.loops: list[tuple[int, list[Changes]]] = []
        """Where each open loop began, and what had changed at each `break` and `continue` of it."""
        self.stores: list[tuple[str, str, int, Value]] = []
        self.resolved: list[Value] = []
        """What has been given to the `resolve` of a promise."""
        self.getters: dict[str, Origin] = {}
        self.chained: dict[ir.Node, ir.Node] = {}
        """For a call that returns its receiver, the variable or attribute that holds that."""
        self._shared: dict[str, Value] = {}
        self._evaluators = walk.evaluators

    def evaluate(self, node: ir.Node) -> Value:
        return self._evaluators[type(node)](self, node)

    def see_call(self, callee: Value, arguments: Arguments, node: ir.Node, what: str = "") -> int:
        return self.recorder.see_call(self.frame, callee, arguments, node, what)

    def see_binding(self, form: str, name: str, value: Value, line: int) -> None:
        self.recorder.see_binding(self.frame, form, name, value, line)

    def variable(self, name: str, line: int, *, is_called: bool = False) -> Value:
        scope = self.scope
        if value := scope.current.get(name):
            return scope.proven(value) if value.origins and scope.checked else value
        if self.language.implicit_receiver and self.owner and name in self.owner.members:
            return self.attribute(self.instance(self.owner), name, line)
        outer = self.outer
        while outer:
            if value := outer.scope.current.get(name) or outer.scope.latest.get(name):
                return scope.proven(outer.captured(name, value, line))
            outer = outer.outer
        return self._undefined(name, line, is_called=is_called)

    def symbol(self, node: ir.Symbol) -> Value:
        is_standard = node.name in self.language.standard_modules
        return self.known(node.name, node.line, node.name if is_standard else f"{THIS_MODULE}.{node.name}")

    def captured(self, name: str, value: Value, line: int) -> Value:
        """One of its variables, as a function sees it that runs at any later time."""
        value = self.scope.proven(value)
        is_fixed = name in self.constants
        can_change = value.items is not None or (
            not is_fixed and (value.literal in {"None", "''"} or value.name[:1] == "$")
        )
        if can_change and (self.namespace or value.literal or not (value.items or value.origins)):
            holder = self.namespace or self.frame.name
            reference = value.reference or f"{holder}.{name}"
            origins = (*value.origins, Origin(FIELD, holder, name, line))
            return Value(value.name, reference, origins, items=value.items or None, is_mapping=value.is_mapping)
        return value if is_fixed else value.varying()

    def _undefined(self, name: str, line: int, *, is_called: bool) -> Value:
        """A star import, or the class's base, is taken to supply a name that the models know there."""
        catalogue, owner = self.catalogue, self.owner
        if name == ir.SUPER and owner:
            return Value(owner.instance, f"{owner.reference}.^")
        if name in self.language.builtins:
            return self.known(name, line, f"builtins.{name}")
        is_member = self.language.implicit_receiver and owner is not None
        is_inherited = is_member and owner is not None and catalogue.knows(f"{owner.instance}.{name}")
        reference = f"{owner.reference}().{name}" if is_member and owner else f"{THIS_MODULE}.{name}"
        if not (is_inherited and is_called):
            for star in self.recorder.module.star_imports:
                if catalogue.knows(qualified := f"{star.path}.{name}"):
                    return self.known(qualified, line, reference if self.recorder.is_linkable(qualified) else "")
        if is_member and owner and (is_inherited or name[:1].islower()):
            return self.attribute(self.instance(owner), name, line)
        value = self.known(name, line, reference)
        if not (value.origins or is_called) and value.reference == reference and self.language.shares_variables:
            value.origins = (Origin(FIELD, reference.rpartition(".")[0], name, line),)
            value.is_namespace &= not self.language.includes_scripts
        return value

    def known(self, name: str, line: int, reference: str = "") -> Value:
        """Something from outside the function: an import, a global, or what a model calls a parameter."""
        meant = self.catalogue.canonical(name)
        if meant != name:
            return Value(meant, meant, self.sources(meant, line), is_namespace=meant[-1] != ")" and "." in meant)
        origins = self.sources(name, line)
        value = Value(name, reference or name, origins)
        value.is_namespace = not (origins or name.endswith(")"))
        return value

    def instance(self, owner: Owner) -> Value:
        return Value(owner.instance, owner.reference + "()")

    def bind(self, name: str, value: Value, line: int, kind: str = "declare") -> None:
        if value.is_nameless:
            value = value.named("$" + name, value.reference)
        if not value.literal and value.items is None:
            value = self.labelled(value, UNKNOWN, name, line)
        namespace = self.namespace
        if kind == "update" and name not in self.declared:
            if self.language.implicit_receiver and self.owner and not namespace and not self._is_captured(name):
                self.set_attribute(self.instance(self.owner), name, value, line)
                return
            namespace = namespace or (self._holder_of(name) if self._is_captured(name) else THIS_MODULE)
        elif kind != "update":
            self.declared.add(name)
        if kind == "constant":
            self.constants.add(name)
        self.scope.set(name, value.assigned(line, name))
        if namespace and not (self.namespace == THIS_MODULE and self.language.includes_scripts):
            self.stores.append((namespace, name, line, value))

    def share_variables(self, variables: Mapping[str, Value] | None = None) -> None:
        """Let the scripts that run in one scope with this one see its variables as they are now, or else these."""
        for name, held in (self.scope.current if variables is None else variables).items():
            is_new = type(name) is str and name.isidentifier() and self._shared.get(name) is not held
            if is_new and (passed := self.passed(self.scope.proven(held))):
                self._shared[name] = held
                first = held.origins[0] if held.origins else None
                line = (first.via[-1][0] if first.via else first.line) if first else 1
                self.recorder.stores.append(Store(ROOT, name, line, passed))

    def _holder_of(self, name: str) -> str:
        """The function whose variable this one sets, for its other closures to see. Nothing if it runs in line."""
        outer = self.outer
        while outer and name not in outer.declared:
            outer = outer.outer
        return outer.frame.name if outer and not any(name in declared for declared in self.enclosing) else ""

    def _is_captured(self, name: str) -> bool:
        if any(name in declared for declared in self.enclosing[0 if self.outer else 1 :]):
            return True
        outer = self.outer
        while outer and not outer.namespace and name not in outer.declared:
            outer = outer.outer
        return outer is not None and not outer.namespace

    def member(self, owner: Value, name: str) -> Value:
        """An attribute's name and reference, without the data that it may hold."""
        reference = owner.reference if len(owner.reference) < _LONGEST_NAME else ""
        spelled = f"{owner.name[-_LONGEST_NAME:] or '?'}.{name}"
        if (meant := self.catalogue.canonical(spelled)) != spelled:
            return Value(meant, meant, is_namespace=owner.is_namespace and meant[-1] != ")" and "." in meant)
        value = Value(spelled, f"{reference or '?'}.{name}")
        value.is_namespace = owner.is_namespace
        return value

    def attribute(self, owner: Value, name: str, line: int) -> Value:
        if owner.reference and (assigned := self.scope.current.get(f"{owner.reference}.{name}")):
            return self.scope.proven(assigned)
        if owner.is_mapping and owner.items and name in owner.items:
            return self.entry(owner, constant(name, line), line)
        if name in {"source", "pattern"} and owner.text and pattern_ids(owner.reference):
            return Value(text=owner.text)
        value = self.member(owner, name)
        is_linkable = self.recorder.is_linkable(owner.reference)
        roles = self.catalogue.roles.find(value.name)
        if "content" in roles:
            return owner
        if origins := self.sources(value.name, line) or self._of_any_member(owner, name, line):
            value.origins, value.is_namespace = origins, False
        elif "mixed" not in roles:
            # A form field's `data` is the field's whole content. Any other attribute of a secret is not the secret.
            marks = (0 if name in {"data", "value"} else self.catalogue.part) | ("identifier" in roles and self.numeric)
            if owner.origins:
                inherited = [origin.at_key(name, marks) for origin in owner.origins if not origin.marks & SELECTED]
                origins = self.typed_by(tuple(inherited), owner, name)
            if is_linkable:
                origins = (*origins[-_MOST_INHERITED:], new_origin(FIELD, owner.reference, name, line))
            value.origins = self.scope.vouched(origins)
        if (known := self.walk.owners.get(owner.reference)) and (declared := known.members.get(name)):
            value = _as_declared(value, declared)
        return self.labelled(value, owner, name, line)

    def _of_any_member(self, owner: Value, name: str, line: int) -> tuple[Origin, ...]:
        """The source `request.<member>` is every attribute of `request`, but none of its methods."""
        sources = self.catalogue.sources.ending_in("<member>") and self.catalogue.sources.find(f"{owner.name}.<member>")
        return self.sourced(sources, f"{owner.name}.{name}", line) if sources else ()

    def typed_by(self, origins: tuple[Origin, ...], owner: Value, member: str) -> tuple[Origin, ...]:
        """The declared type of a member may admit no text, which only the file that declares it can tell."""
        if not (origins and self.recorder.is_linkable(owner.reference)) or owner.reference[0] == "?":
            return origins
        checks = ((f"{owner.reference}.{member}", "", VALUE),)
        is_enforced = self.language.enforces_types
        is_instance = owner.reference[-1] == ")"
        return tuple([o.marked(0, checks) if is_enforced or (is_instance and o.kind == SOURCE) else o for o in origins])

    def set_attribute(self, owner: Value, name: str, value: Value, line: int) -> None:
        known = self.member(owner, name)
        if not owner.reference or known.reference != f"{owner.reference}.{name}":
            return
        self.stores.append((owner.reference, name, line, value))
        declared = (holder := self.walk.owners.get(owner.reference)) and holder.members.get(name)
        if declared and declared.name and self.language.enforces_types:
            value = value.named(declared.name, declared.reference)
        elif value.is_nameless:
            value = value.named(known.name, value.reference)
        self.scope.set(known.reference, value.varying().assigned(line, name))

    def entry(self, owner: Value, key: Value, line: int) -> Value:
        if isinstance(owner.constant, str) and type(key.constant) is int and 0 <= key.constant < len(owner.constant):
            return constant(owner.constant[key.constant], line)
        name = key_of(key)
        if name and (earlier := before_writes(owner)):
            rest = self.entry(earlier, key, line)
            return either(written.varying(), rest) if (written := (owner.items or {}).get(name)) else rest
        if owner.items and name and name in owner.items:
            item = owner.items[name].varying()
            if OTHERS in owner.items:
                item = either(item, owner.items[OTHERS])
            shared = [
                origin.at_key(name)
                for origin in owner.origins
                if origin.kind == FIELD and origin.subject == THIS_MODULE
            ]
            return item.with_origins(united([*item.origins, *shared])) if shared else item
        if name is None or owner.items:
            return self._any_entry(owner, key, line)
        name = name[:_LONGEST_KEY].replace(".", "_")
        self.frame.words.add(f"[{name}]")
        if key.text is None:
            origins = tuple([origin.at_key(name) for origin in owner.origins])
            return Value(owner.name, origins=self.scope.vouched(origins))
        if self.language.entries_are_attributes and name.isidentifier():
            return self.attribute(owner, name, line)
        value = Value(f"{owner.name[-_LONGEST_NAME:]}.[{name}]")
        roles = self.catalogue.roles.find(owner.name)
        origins = self.sources(value.name, line)
        if "shared" in roles:
            origins += (Origin(FIELD, owner.name, f"[{name}]", line),)
            value.reference = value.name
        elif not origins and "mixed" not in roles:
            origins = tuple([origin.at_key(name) for origin in owner.origins])
        value.origins = self.scope.vouched(origins)
        return self.labelled(value, owner, name, line)

    def _any_entry(self, owner: Value, key: Value, line: int) -> Value:
        value = element_of(owner)
        if origins := self.sources(value.name, line):
            value = value.with_origins(origins)
        if key.origins and (marks := self.catalogue.selection):
            value = value.with_origins(united([*value.origins, *computed(key.origins, "chose", marks)]))
            value.literal = None
        return value

    def labelled(self, value: Value, owner: Value, key: str, line: int) -> Value:
        """What a value is called can say what it holds: `form["password"]`."""
        for label in self.catalogue.labels_of_key(key):
            from_request = any(origin.subject == "request" for origin in owner.origins)
            if from_request or label != "password":
                value = value.with_origins((*value.origins, Origin(SOURCE, label, key, line)))
        return value

    def sources(self, name: str, line: int) -> tuple[Origin, ...]:
        if not (sources := self.catalogue.sources.find(name)):
            return ()
        return self.sourced([source for source in sources if not (source.into or source.when)], name, line)

    def sourced(self, sources: Sequence[Source], name: str, line: int, key: str = "") -> tuple[Origin, ...]:
        marks = self.catalogue.marks(hazard for source in sources for hazard in source.safe_for)
        labels = dict.fromkeys(label for source in sources for label in source.labels)
        return self.scope.vouched(
            tuple([Origin(SOURCE, label, as_written(name), line, key, marks) for label in labels])
        )

    def text(self, parts: Iterable[tuple[Value, ir.Node]], carried: Value | None = None) -> Value:
        """Join parts into a text. What stands before a part decides what harm it can do there."""
        text, line, is_certain = "", 0, True
        holes = []
        for value, node in parts:
            if not value.literal:
                holes.append((value, node, len(text)))
            line, is_certain = line or value.line, is_certain and value.constant is not VARIES
            if len(text) < LONGEST_TEXT:
                text += value.text if value.text is not None else value.literal or HOLE
        text = text[:LONGEST_TEXT]
        if not holes and not (carried and carried.origins):
            return constant(text, line) if is_certain else constant(text, line).varying()
        self.frame.words.add(text[:TEXT_IN_WORDS].lstrip())
        whole = Value(text=text)
        placed = [carried] if carried else []
        for value, node, position in holes:
            if value.origins:
                before = text[max(0, position - _LONGEST_PREFIX) : position]
                marks = FORMATTED
                for pattern, bits in self.catalogue.contexts:
                    if pattern.search(before):
                        marks |= bits
                shown = {"0": value.marked(marks & self.catalogue.places), "text": whole, "before": Value(text=before)}
                marks |= self.see_call(_TEXT, shown, node)
                is_built = value.text is not None
                placed.append(
                    Value(origins=mark(value.origins, marks) if is_built else computed(value.origins, "+", marks))
                )
        # A test of one part may come later, and must not lose sight of it because a harmless part has the same origin.
        origins, numeric = [origin for part in placed for origin in part.origins], self.numeric
        harmless = united([origin for origin in origins if origin.marks & numeric == numeric])
        return Value(origins=united([o for o in origins if o.marks & numeric != numeric]) + harmless, text=text)

    def passed(self, value: Value) -> Passed | None:
        """What the other files may know of a value: entry by entry, as far as those are known or were checked."""
        reference = "" if value.reference[:1] == "?" else value.reference
        if not reference and value.text is not None and self.language.text_classes:
            reference = self.language.text_classes[0]
        if not reference and value.literal and value.text and self.catalogue.says("pattern_text", value.text):
            reference = self.recorder.pattern(Pattern(value.text, value.line, is_compiled=False))
        if not value.origins:
            return Passed(reference, ()) if reference else None
        if value.items and type(value.items) is not Constants:
            listed = {origin[:3] for item in value.items.values() for origin in item.origins}
            others = [*value.items.get(OTHERS, UNKNOWN).origins, *(o for o in value.origins if o[:3] not in listed)]
            entries = {
                key: stored(item.origins) for key, item in value.items.items() if key != OTHERS and _is_name(key)
            }
            others += [o for key, item in value.items.items() if not _is_name(key) for o in item.origins]
            return Passed(reference, stored(others), entries)
        keys: set[str] = set()
        for origin in value.origins if self.scope.checked else ():
            if not origin.key:
                keys.update(self.scope.checked_keys(origin[:3]))
        entries = {}
        for key in sorted(keys - {"", "*"}) if keys else ():
            entries[key] = stored(self.scope.vouched(tuple([origin.at_key(key) for origin in value.origins])))
        return Passed(reference, stored(value.origins), entries)

    def note_write(self, held: Value, added: Value) -> None:
        """What is put into a parameter reaches the caller."""
        for origin in held.origins:
            if origin.kind == PARAMETER and origin.subject == self.frame.index and origin.name in self.frame.parameters:
                self.frame.writes.setdefault(origin.name, []).extend(stored(added.origins))

    def finish(self) -> None:
        """What was proved by the end also holds for what was stored on the way, unless the body can return early."""
        is_straight = self.is_reachable and not self.frame.results
        for owner, name, line, value in self.stores:
            is_known = self.recorder.is_linkable(owner) and owner[0] != "?"
            if is_known and (passed := self.passed(self.scope.proven(value) if is_straight else value)):
                self.recorder.stores.append(Store(owner, name, line, passed))


def key_of(key: Value) -> str | None:
    """The name of the entry that a constant picks."""
    if not key.literal or key.literal.startswith("either "):
        return None
    return key.text if key.text is not None else key.literal


def _is_name(key: str) -> bool:
    """Any other key may be a secret, and a summary holds none."""
    return len(key) < _LONGEST_KEY // 2 and (key.isidentifier() or key.isdigit())


def _as_declared(value: Value, declared: Value) -> Value:
    """A member as its class declares it: a constant is itself, and any other keeps what its name and text say."""
    if declared.literal:
        return declared
    if not declared.name and declared.text is None and declared.items is None:
        return value
    name = declared.name if declared.name[:1] not in {"", "$"} else value.name
    reference = declared.reference if declared.reference[-1:] == ")" else value.reference
    return Value(name, reference, value.origins, declared.text, None, declared.items or None, declared.is_mapping)
