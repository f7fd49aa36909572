"""The state of a walk through one function, and what names, attributes, entries and texts mean in it."""

import ast
from collections.abc import Iterable

from workers.flow.recorder import Arguments, Frame, Recorder, is_linkable, passed
from workers.flow.scope import BUILTINS, Variables, checked_key
from workers.flow.summary import FIELD, FORMATTED, SOURCE, THIS_MODULE, Origin, Passed
from workers.flow.values import (
    HOLE,
    LONGEST_TEXT,
    UNKNOWN,
    Value,
    constant,
    element_of,
    mark,
    origins_of,
    united,
)

_TEXT = Value("<text>")
_LONGEST_NAME = 200
_LONGEST_KEY = 60
_LONGEST_PREFIX = 300
TEXT_IN_WORDS = 12
"""How much of the start of a text is one of its function's words."""


class Reader:
    def __init__(self, recorder: Recorder, frame: Frame, enclosing: tuple[Variables, ...], namespace: str) -> None:
        self.recorder = recorder
        self.catalogue = recorder.catalogue
        self.frame = frame
        self.enclosing = enclosing
        """Innermost first; the last is the module's."""
        self.namespace = namespace
        """The module or class whose attributes these variables are, or nothing in a function."""
        self.variables: Variables = {}
        self.operands: dict[ast.expr, tuple[Value, Arguments]] = {}
        """The callee and arguments of each call and comparison, in case it turns out to be a guard."""
        self.results: dict[str, ast.Call] = {}
        """The call that each variable was last assigned from, for a guard whose result is tested later."""
        self.numeric = self.catalogue.numeric

    def see_call(self, callee: Value, arguments: Arguments, node: ast.expr | ast.stmt) -> int:
        return self.recorder.see_call(self.frame, callee, arguments, node)

    def see_binding(self, form: str, name: str, value: Value, node: ast.expr | ast.stmt) -> None:
        self.recorder.see_binding(self.frame, form, name, value, node)

    def variable(self, name: str, line: int) -> Value:
        if value := self.variables.get(name):
            return value
        for variables in self.enclosing:
            if value := variables.get(name):
                can_change = value.items is not None or value.literal in {"None", "''"}
                if can_change and variables is self.enclosing[-1]:
                    shared = Origin(FIELD, THIS_MODULE, name, line)
                    return Value(
                        origins=(*value.origins, shared), items=value.items or None, is_mapping=value.is_mapping
                    )
                return value
        if name in BUILTINS:
            return Value(name, "builtins." + name)
        return self._undefined(name, line)

    def _undefined(self, name: str, line: int) -> Value:
        """A star import is taken to supply a name that the catalogue knows in its module."""
        reference = f"{THIS_MODULE}.{name}"
        for module in self.recorder.star_imports:
            if self.catalogue.knows(f"{module}.{name}"):
                value = self.imported(f"{module}.{name}", line)
                return Value(value.name, reference, value.origins) if is_linkable(value.reference) else value
        return Value(name, reference)

    def imported(self, name: str, line: int) -> Value:
        if "request" in self.catalogue.roles.find(name):
            return Value("request")
        return Value(name, name, self.sources(name, line))

    def bind(self, name: str, value: Value, line: int) -> None:
        if value.is_nameless:
            value = Value("$" + name, value.reference, value.origins)
        if not value.literal and value.items is None:
            value = self.labelled(value, UNKNOWN, name, line)
        self.variables[name] = value.assigned(line, name)
        if owner := THIS_MODULE if name in self.frame.shared else self.namespace:
            self.recorder.store(owner, name, value, line)

    def change(self, name: str, value: Value, line: int) -> None:
        """Unlike assignment, changing a container reaches the module's variable."""
        if name not in self.variables and self.enclosing and name in self.enclosing[-1]:
            self.frame.shared.add(name)
        self.bind(name, value, line)

    def method(self, owner: Value, name: str) -> Value:
        """An attribute's name and reference, without the data that it may hold."""
        reference = owner.reference if len(owner.reference) < _LONGEST_NAME else ""
        return Value(f"{owner.name[-_LONGEST_NAME:] or '?'}.{name}", f"{reference or '?'}.{name}")

    def attribute(self, owner: Value, name: str, line: int) -> Value:
        if assigned := self.variables.get(f"{owner.reference}.{name}"):
            return assigned
        value = self.method(owner, name)
        if roles := self.catalogue.roles.find(value.name):
            if "request" in roles:
                return Value("request")
            if "identifier" in roles:
                owner = owner.marked(self.numeric)
        if origins := self.sources(value.name, line):
            value.origins = origins
        else:
            # A form field's `data` is the field's whole content. Any other attribute of a secret is not the secret.
            part = owner if name in {"data", "value"} else owner.marked(self.catalogue.marks(["whole"]))
            value.origins = self.keyed(part.origins, name)
            if is_linkable(owner.reference):
                value.origins += (Origin(FIELD, owner.reference, name, line),)
        return self.labelled(value, owner, name, line)

    def set_attribute(self, owner: Value, name: str, value: Value, line: int) -> None:
        if owner.reference and name != "request":
            known = self.method(owner, name)
            if value.is_nameless:
                value = Value(known.name, value.reference, value.origins)
            self.variables[known.reference] = value.assigned(line, name)
            self.recorder.store(owner.reference, name, value, line)

    def entry(self, owner: Value, key: Value, line: int) -> Value:
        name = key.string or key.literal
        if owner.items and name in owner.items and "*" not in owner.items:
            item = owner.items[name]
            return item.with_origins(united(item.origins, [o for o in owner.origins if o.subject == THIS_MODULE]))
        if name is None or owner.items:
            return element_of(owner)
        name = name[:_LONGEST_KEY].replace(".", "_")
        self.frame.words.add(f"[{name}]")
        if key.text is None:
            return Value(owner.name, origins=owner.origins).assigned(line, "")
        value = Value(f"{owner.name[-_LONGEST_NAME:]}.[{name}]", origins=self.keyed(owner.origins, name))
        if owner.name in self.catalogue.knowledge["mixed_mappings"]:
            value.origins = self.sources(value.name, line)
        return self.labelled(value, owner, name, line)

    def keyed(self, origins: tuple[Origin, ...], key: str) -> tuple[Origin, ...]:
        """The origins of the entry `key`, with what an earlier test of that entry has proved."""
        keyed = []
        for origin in origins:
            narrowed = origin if origin.key else origin.at_key(key)
            checked = self.variables.get(checked_key(narrowed))
            keyed.append(narrowed.marked(checked.origins[0].marks) if checked else narrowed)
        return tuple(keyed)

    def labelled(self, value: Value, owner: Value, key: str, line: int) -> Value:
        """What a value is called can say what it holds: `form["password"]`."""
        for label in self.catalogue.labels_of_key(key):
            from_request = any(origin.subject == "request" for origin in owner.origins)
            if from_request or label != "password":
                value = value.with_origins((*value.origins, Origin(SOURCE, label, key, line)))
        return value

    def sources(self, name: str, line: int) -> tuple[Origin, ...]:
        labels = self.catalogue.sources.find(name)
        if not labels:
            return ()
        marks = self.catalogue.marks(h for site in self.catalogue.sanitisers.find(name) for h in site.hazards)
        return tuple(Origin(SOURCE, label, _as_written(name), line, marks=marks) for label in labels)

    def text(self, parts: Iterable[tuple[Value, ast.expr]], carried: Value | None = None) -> Value:
        """Join parts into a text. What stands before a part decides what harm it can do there."""
        text, line = "", 0
        holes = []
        for value, node in parts:
            if not value.literal:
                holes.append((value, node, len(text)))
            line = line or value.line
            if len(text) < LONGEST_TEXT:
                text += value.text if value.text is not None else value.literal or HOLE
        text = text[:LONGEST_TEXT]
        if not holes and not (carried and carried.origins):
            return constant(text, line)
        self.frame.words.add(text[:TEXT_IN_WORDS].lstrip())
        whole = Value(text=text)
        placed = [carried] if carried else []
        for value, node, position in holes:
            if value.origins:
                before = text[max(0, position - _LONGEST_PREFIX) : position]
                marks = FORMATTED | self.see_call(
                    _TEXT, {"0": value, "text": whole, "before": Value(text=before)}, node
                )
                marks |= sum(bits for pattern, bits in self.catalogue.safe_prefixes if pattern.search(before))
                placed.append(Value(origins=mark(value.origins, marks)))
        return Value(origins=origins_of(placed), text=text)

    def record_return(self, value: Value) -> None:
        """Record a returned value; entry by entry if its entries are all that it holds."""
        items = value.items or {}
        if value.origins and "*" not in items and value.origins == origins_of(items.values()):
            self.frame.returns += [(key, passed(item) or Passed("", ())) for key, item in items.items()]
        elif returned := passed(value):
            self.frame.returns.append(("", returned))


def _as_written(name: str) -> str:
    return ".".join(name.replace(".[", "[").replace("$", "").lstrip("~@?.").split(".")[-3:])
