"""Walks the statements of one body in order, keeping what is known about its variables on every path."""

import ast
from collections.abc import Callable, Sequence
from typing import Any

from workers.flow.expressions import assign, branch, evaluate
from workers.flow.guards import apply_validator
from workers.flow.names import last_part
from workers.flow.operators import add
from workers.flow.reader import Reader
from workers.flow.scope import Variables, merged, vouch_for
from workers.flow.summary import SOURCE, THIS_MODULE, Origin, module_of
from workers.flow.values import UNKNOWN, Value, element_of, origins_of

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

_MOST_EXITS = 8
_RETURN = Value("<return>")


class Walker:
    """Each step returns whether the statement after it can be reached."""

    def __init__(self, reader: Reader, define: Callable[[Reader, Definition], None]) -> None:
        self._reader = reader
        self._define = define
        self._loops = 0
        self._left: list[Variables] = []
        """The variables at each `return`, `raise`, `break` and `continue`."""

    def walk(self, body: Sequence[ast.stmt]) -> None:
        if not self._block(body):
            # Nested functions see what was assigned on the way to a `return`.
            self._reader.variables = merged(self._left[-_MOST_EXITS:]) or self._reader.variables

    def _block(self, body: Sequence[ast.stmt]) -> bool:
        """Statements that cannot be reached are walked too: the exit before them may be misjudged."""
        reachable = True
        for statement in body:
            if (step := _STEPS.get(type(statement))) and not step(self, statement):
                reachable = False
        return reachable

    def _path(self, variables: Variables, body: Sequence[ast.stmt]) -> Variables | None:
        self._reader.variables = variables
        return self._reader.variables if self._block(body) else None

    def _meet(self, paths: Sequence[Variables | None]) -> bool:
        variables = merged(paths)
        if variables is not None:
            self._reader.variables = variables
        return variables is not None

    def _leave(self, _: ast.stmt) -> bool:
        self._left.append(self._reader.variables)
        return False

    def _expression(self, node: ast.Expr) -> bool:
        if type(node.value) is ast.Constant:
            return True
        evaluate(self._reader, node.value)
        if type(node.value) is ast.Call:
            apply_validator(self._reader, node.value)
            callee, _ = self._reader.operands[node.value]
            if "exit" in self._reader.catalogue.roles.find(callee.name):
                return self._leave(node)
        return True

    def _assign(self, node: ast.Assign | ast.AnnAssign) -> bool:
        if node.value:
            value = evaluate(self._reader, node.value)
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                assign(self._reader, target, value)
                if type(target) is ast.Name:
                    self._reader.results.pop(target.id, None)
                    if type(node.value) is ast.Call:
                        self._reader.results[target.id] = node.value
        return True

    def _augment(self, node: ast.AugAssign) -> bool:
        operands = [(evaluate(self._reader, operand), operand) for operand in (node.target, node.value)]
        combined = Value(origins=origins_of(value for value, _ in operands))
        assign(self._reader, node.target, add(self._reader, operands) if type(node.op) is ast.Add else combined)
        return True

    def _return(self, node: ast.Return) -> bool:
        reader = self._reader
        if node.value:
            value = evaluate(reader, node.value)
            reader.record_return(value)
            if value.name:
                reader.frame.words.add("return " + last_part(value.name))
            if value.origins:
                reader.see_binding("return", last_part(reader.frame.name), value, node)
            if reader.frame.traits & {"route", "error_handler"}:
                # A view may return `body, status`.
                body = value.items["0"] if type(node.value) is ast.Tuple and value.items else value
                reader.see_call(_RETURN, {"0": body}, node)
        return self._leave(node)

    def _raise(self, node: ast.Raise) -> bool:
        if node.exc:
            evaluate(self._reader, node.exc)
        return self._leave(node)

    def _assert(self, node: ast.Assert) -> bool:
        self._reader.variables = branch(self._reader, node.test)[0]
        return True

    def _if(self, node: ast.If) -> bool:
        paths = []
        rest: Sequence[ast.stmt] = [node]
        while len(rest) == 1 and type(rest[0]) is ast.If:
            when_true, when_false = branch(self._reader, rest[0].test)
            paths.append(self._path(when_true, rest[0].body))
            self._reader.variables, rest = when_false, rest[0].orelse
        return self._meet([*paths, self._path(self._reader.variables, rest)])

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> bool:
        reader = self._reader
        if isinstance(node, ast.While):
            inside, skipped = branch(reader, node.test)
        else:
            element = element_of(evaluate(reader, node.iter))
            assign(reader, node.target, element)
            inside, skipped = dict(reader.variables), reader.variables
        exits = len(self._left)
        constants = [name for name, value in inside.items() if value.literal]
        self._loops += 1
        after = self._path(inside, node.body)
        # What one round assigns, the next may use. Only the outermost loop is repeated, or nesting would multiply.
        if after and self._loops == 1 and any(name in after and after[name].origins for name in constants):
            again = dict(after)
            if not isinstance(node, ast.While):
                reader.variables = again
                assign(reader, node.target, element)
            after = merged([after, self._path(again, node.body)])
        self._loops -= 1
        self._meet([skipped, after, *self._left[exits:][-_MOST_EXITS:]])
        self._block(node.orelse)
        return True

    def _with(self, node: ast.With | ast.AsyncWith) -> bool:
        for item in node.items:
            value = evaluate(self._reader, item.context_expr)
            if item.optional_vars:
                assign(self._reader, item.optional_vars, value)
        return self._block(node.body)

    def _try(self, node: ast.Try | ast.TryStar) -> bool:
        reader = self._reader
        before = dict(reader.variables)
        finished = self._path(reader.variables, node.body)
        interrupted = merged([before, reader.variables]) or {}
        paths = [None if finished is None else self._path(dict(finished), node.orelse)]
        for handler in node.handlers:
            reader.variables = dict(interrupted)
            if handler.name and handler.type:
                reader.variables[handler.name] = self._caught(handler.type, handler.name)
            paths.append(self._path(reader.variables, handler.body))
        # After `try: import a`, `except ImportError: a = None`, the import is taken to have worked.
        if paths[0] is not None and any(type(first) in {ast.Import, ast.ImportFrom} for first in node.body[:1]):
            paths = [paths[0], *({**path, **paths[0]} for path in paths[1:] if path is not None)]
        reachable = self._meet(paths)
        return self._block(node.finalbody) and reachable

    def _caught(self, kinds: ast.expr, name: str) -> Value:
        if not self._reader.catalogue.says("internal_error", evaluate(self._reader, kinds).shown()):
            return UNKNOWN
        return Value("$" + name, origins=(Origin(SOURCE, "error", f"the exception {name}", kinds.lineno),))

    def _match(self, node: ast.Match) -> bool:
        reader = self._reader
        subject = evaluate(reader, node.subject)
        before = reader.variables
        paths: list[Variables | None] = []
        for case in node.cases:
            reader.variables = dict(before)
            captured = [getattr(part, "name", None) for part in ast.walk(case.pattern)]
            reader.variables |= dict.fromkeys(filter(None, captured), Value(origins=subject.origins))
            choices = case.pattern.patterns if isinstance(case.pattern, ast.MatchOr) else [case.pattern]
            if all(isinstance(choice, ast.MatchValue) for choice in choices):
                vouch_for(reader.variables, subject, reader.numeric)
            paths.append(self._path(branch(reader, case.guard)[0] if case.guard else reader.variables, case.body))
        last = node.cases[-1]
        is_exhaustive = isinstance(last.pattern, ast.MatchAs) and not (last.pattern.pattern or last.guard)
        return self._meet(paths if is_exhaustive else [*paths, before])

    def _import(self, node: ast.Import) -> bool:
        for alias in node.names:
            package = alias.name.partition(".")[0]
            self._note_import(alias.name)
            self._bind_import(alias.asname or package, alias.name if alias.asname else package, node.lineno)
        return True

    def _import_from(self, node: ast.ImportFrom) -> bool:
        recorder = self._reader.recorder
        module = node.module or ""
        if node.level:
            # The suffix keeps `__init__` a part of the name, so that each dot of the import removes one part.
            package = module_of(recorder.path.rpartition(".")[0] + "_.py").rsplit(".", node.level)[0]
            module = f"{package}.{module}".rstrip(".")
        else:
            self._note_import(module)
        for alias in node.names:
            if alias.name == "*":
                recorder.star_imports.append(module)
            else:
                self._bind_import(alias.asname or alias.name, f"{module}.{alias.name}", node.lineno)
        return True

    def _note_import(self, module: str) -> None:
        self._reader.recorder.imports.add(module if module == "http.server" else module.partition(".")[0])
        self._reader.frame.words.add("import " + module)

    def _bind_import(self, name: str, imported: str, line: int) -> None:
        reader = self._reader
        reader.variables[name] = value = reader.imported(imported, line)
        if reader.namespace == THIS_MODULE:
            reader.recorder.store(THIS_MODULE, name, value, line)

    def _global(self, node: ast.Global) -> bool:
        self._reader.frame.shared.update(node.names)
        return True

    def _definition(self, node: Definition) -> bool:
        self._define(self._reader, node)
        return True


_STEPS: dict[type[ast.stmt], Callable[[Walker, Any], bool]] = {
    ast.AnnAssign: Walker._assign,
    ast.Assert: Walker._assert,
    ast.Assign: Walker._assign,
    ast.AsyncFor: Walker._loop,
    ast.AsyncFunctionDef: Walker._definition,
    ast.AsyncWith: Walker._with,
    ast.AugAssign: Walker._augment,
    ast.Break: Walker._leave,
    ast.ClassDef: Walker._definition,
    ast.Continue: Walker._leave,
    ast.Expr: Walker._expression,
    ast.For: Walker._loop,
    ast.FunctionDef: Walker._definition,
    ast.Global: Walker._global,
    ast.If: Walker._if,
    ast.Import: Walker._import,
    ast.ImportFrom: Walker._import_from,
    ast.Match: Walker._match,
    ast.Raise: Walker._raise,
    ast.Return: Walker._return,
    ast.Try: Walker._try,
    ast.TryStar: Walker._try,
    ast.While: Walker._loop,
    ast.With: Walker._with,
}
