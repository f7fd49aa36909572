"""The first stage: one file in, its summary out."""

import ast
from collections import deque
from typing import NamedTuple

from sandbox.base.text import decode
from workers.contract.paths import is_test_or_example
from workers.flow.catalogue import load_catalogue
from workers.flow.declarations import generated_methods, scalars_of
from workers.flow.entry_points import (
    Decorator,
    Owner,
    class_kind,
    classify,
    client_marks,
    declared_labels,
    guard_words,
)
from workers.flow.expressions import evaluate
from workers.flow.names import last_part
from workers.flow.parsing import UnparsableError, parse
from workers.flow.reader import Reader
from workers.flow.recorder import Recorder
from workers.flow.statements import Definition, Walker
from workers.flow.summary import PARAMETER, SOURCE, THIS_MODULE, Origin, Summary, place_of
from workers.flow.values import UNKNOWN, Value

_Function = ast.FunctionDef | ast.AsyncFunctionDef


class _Pending(NamedTuple):
    """A function is walked after the body around it, whose variables it sees as they finally are."""

    node: _Function
    name: str
    outer: Reader
    owner: Owner | None
    decorators: list[Decorator]
    defaults: dict[str, Value]


def summarise(path: str, data: bytes) -> Summary:
    """Raises `UnparsableError` for a file that is not Python that we can read."""
    if _is_test_suite(path) and not _is_worth_reading(decode(data)):
        return Recorder(path, load_catalogue()).summary()
    try:
        tree, lines = parse(data)
        return _Module(path, lines).read(tree)
    except (RecursionError, MemoryError):
        raise UnparsableError("it is nested too deeply") from None


def _is_test_suite(path: str) -> bool:
    return "test" in path and is_test_or_example(path)


def _is_worth_reading(test_code: str) -> bool:
    """Tests can be most of a project and yield only notes, so only those that mention something dangerous are read."""
    return any(word in test_code for word in load_catalogue().knowledge["worth_reading_in_tests"])


class _Module:
    def __init__(self, path: str, lines: list[str]) -> None:
        self._catalogue = load_catalogue()
        self._recorder = Recorder(path, self._catalogue)
        self._lines = lines
        self._is_test = _is_test_suite(path)
        self._pending: deque[_Pending] = deque()
        self._class_bodies: dict[Reader, tuple[Reader, Owner]] = {}
        self._kinds: dict[str, str] = {}

    def read(self, tree: ast.Module) -> Summary:
        reader = Reader(self._recorder, self._recorder.new_frame(THIS_MODULE, 1), (), THIS_MODULE)
        Walker(reader, self._define).walk(tree.body)
        while self._pending:
            self._read_function(self._pending.popleft())
        return self._recorder.summary()

    def _define(self, reader: Reader, node: Definition) -> None:
        name = f"{reader.namespace or reader.frame.name}.{node.name}"
        reader.variables[node.name] = Value(name, name)
        if self._is_plain_test(node):
            return
        if isinstance(node, ast.ClassDef):
            self._read_class(reader, node, name)
        else:
            outer, owner = self._class_bodies.get(reader, (reader, None))
            decorators = [_decorator(reader, decorator) for decorator in node.decorator_list]
            self._pending.append(_Pending(node, name, outer, owner, decorators, _defaults(reader, node.args)))

    def _is_plain_test(self, node: Definition) -> bool:
        if not self._is_test:
            return False
        is_case = node.name.lower().startswith(("test", "setup", "teardown"))
        is_suite = isinstance(node, ast.ClassDef) and "Test" in node.name
        return (is_case or is_suite) and not _is_worth_reading(
            "\n".join(self._lines[node.lineno - 1 : node.end_lineno])
        )

    def _read_class(self, reader: Reader, node: ast.ClassDef, name: str) -> None:
        bases = [evaluate(reader, base) for base in node.bases]
        reader.frame.words.add("defines " + node.name)
        self._recorder.classes[name] = [base.reference for base in bases if base.reference]
        inherited = next(filter(None, (self._kinds.get(base.reference) for base in bases)), "")
        kind = self._kinds[name] = inherited or class_kind(self._catalogue, [base.name for base in bases], node)
        decorators = [_decorator(reader, decorator) for decorator in node.decorator_list]
        words = {"@" + last_part(base.name) for base in bases} | {"class " + node.name}
        words |= {f"@{last_part(one.name)} {one.arguments.get('0', Value()).name}" for one in decorators}
        words |= {f"@{ast.unparse(line)[:200]}" for line in node.body if kind and isinstance(line, ast.Assign)}
        body = Reader(self._recorder, reader.frame, (reader.variables, *reader.enclosing), name)
        outer = self._class_bodies[reader][0] if reader in self._class_bodies else reader
        self._class_bodies[body] = (outer, Owner(name, kind, frozenset(words)))
        self._recorder.scalars += scalars_of(self._catalogue, node, name, [base.name for base in bases])
        Walker(body, self._define).walk([*generated_methods(node, [one.name for one in decorators]), *node.body])
        body.see_call(Value(f"<class {node.name}>"), body.variables, node)
        # Constants of the class are read as `self.NAME`.
        constants = {key: value for key, value in body.variables.items() if value.text and key.isupper()}
        reader.variables |= {f"{name}().{key}": value for key, value in constants.items()}

    def _read_function(self, pending: _Pending) -> None:
        node, outer, owner = pending.node, pending.outer, pending.owner
        frame = self._recorder.new_frame(pending.name, node.lineno)
        frame.words.add("def " + node.name)
        reader = Reader(self._recorder, frame, (outer.variables, *outer.enclosing), "")
        signature = node.args
        positional = [*signature.posonlyargs, *signature.args]
        if owner and positional and all(decorator.name != "staticmethod" for decorator in pending.decorators):
            instance = owner.reference + "()"
            name = owner.kind if owner.kind in {"handler", "http_handler", "view"} else instance
            reader.variables[positional.pop(0).arg] = Value(name, instance)
        frame.parameters = _parameter_names(positional, signature)
        frame.required = len(positional) - len(signature.defaults)
        classify(self._catalogue, frame, pending.decorators, owner, self._recorder.imports)
        frame.words.add("at " + frame.route)
        for parameter in filter(None, (*positional, signature.vararg, *signature.kwonlyargs, signature.kwarg)):
            reader.variables[parameter.arg] = self._parameter(reader, parameter, pending.defaults.get(parameter.arg))
        Walker(reader, self._define).walk(node.body)

    def _parameter(self, reader: Reader, parameter: ast.arg, default: Value | None) -> Value:
        frame, name, line = reader.frame, parameter.arg, parameter.lineno
        annotation = ast.unparse(parameter.annotation) if parameter.annotation and frame.traits else ""
        kind = _declared_class(reader, parameter.annotation)
        roles = self._catalogue.roles.find(f"{kind.name}()" if kind else "$" + name)
        if "request" in roles or (name == "request" and not ("typed" in frame.traits and kind)):
            return Value("request")
        value = Value("$" + name, f"{kind.reference}()" if kind else f"{frame.name}.${name}")
        marks = client_marks(self._catalogue, frame, name, annotation, default) if frame.traits else None
        if marks is None and "typed" in frame.traits:
            frame.words.update(guard_words(self._catalogue, name, annotation, default))
        if marks is not None:
            source = Origin(SOURCE, "request", f"the parameter {name}", line)
            labels = [*self._catalogue.labels_of_key(name), *declared_labels(self._catalogue, annotation, default)]
            value.origins = (source.marked(marks), *(source._replace(subject=label) for label in labels))
            if kind and "typed" in frame.traits:
                self._recorder.models[place_of(source)] = kind.reference
        elif "catches_all" in frame.traits:
            value.origins = (Origin(SOURCE, "error", f"the exception {name}", line),)
        else:
            value.origins = (Origin(PARAMETER, frame.index, name, line),)
            value = reader.labelled(value, UNKNOWN, name, line)
        return value


def _parameter_names(positional: list[ast.arg], signature: ast.arguments) -> list[str]:
    names = [parameter.arg for parameter in positional]
    names.append("*" + signature.vararg.arg if signature.vararg else "*")
    names += [parameter.arg for parameter in signature.kwonlyargs]
    return [*names, "**" + signature.kwarg.arg] if signature.kwarg else names


def _declared_class(reader: Reader, annotation: ast.expr | None) -> Value | None:
    if not isinstance(annotation, ast.Name | ast.Attribute):
        return None
    # An annotation is not something that the function does, so it adds no words.
    words = set(reader.frame.words)
    kind = evaluate(reader, annotation)
    reader.frame.words = words
    return None if kind.reference.startswith(("builtins.", "typing.")) or not kind.reference else kind


def _decorator(reader: Reader, node: ast.expr) -> Decorator:
    value = evaluate(reader, node)
    if node in reader.operands:
        callee, arguments = reader.operands[node]
        return Decorator(callee.name, arguments)
    return Decorator(value.name, {})


def _defaults(reader: Reader, signature: ast.arguments) -> dict[str, Value]:
    positional = zip(reversed([*signature.posonlyargs, *signature.args]), reversed(signature.defaults), strict=False)
    defaults = {}
    for parameter, node in (*positional, *zip(signature.kwonlyargs, signature.kw_defaults, strict=True)):
        if node:
            defaults[parameter.arg] = evaluate(reader, node)
            reader.see_binding("default", parameter.arg, defaults[parameter.arg], node)
    return defaults
