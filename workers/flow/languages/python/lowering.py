"""Lowers Python's own syntax tree."""

import ast
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from workers.flow import ir
from workers.flow.summary import ROOT

_BINARY = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Mod: "%", ast.BitOr: "|"}
_COMPARISONS = {
    ast.Eq: "==",
    ast.Is: "==",
    ast.NotEq: "!=",
    ast.IsNot: "!=",
    ast.In: "in",
    ast.NotIn: "in",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}
_CONSTANTS = (str, int, float)
_GENERATE_INIT = frozenset({"dataclass", "define", "frozen"})
_PROPERTIES = frozenset({"property", "cached_property"})
_WRAPPED_TYPES = frozenset({"Optional", "Annotated", "Final", "ClassVar", "Mapped"})

_Function = ast.FunctionDef | ast.AsyncFunctionDef


class Lowering:
    def __init__(self, package: str, is_skipped: Callable[[_Function | ast.ClassDef], bool]) -> None:
        self._package = package
        """The module's full name, with `__init__` if it is one."""
        self._is_skipped = is_skipped
        self._outer: set[str] = set()
        """The names that the function declares `global` or `nonlocal`."""
        self._in_class = False
        self.star_imports: list[ir.Import] = []

    def all(self, nodes: Iterable[ast.AST]) -> list[ir.Node]:
        return [_LOWERINGS[type(node)](self, node) for node in nodes] if nodes else []

    def one(self, node: ast.AST) -> ir.Node:
        return _LOWERINGS[type(node)](self, node)

    def _maybe(self, node: ast.AST | None) -> ir.Node | None:
        return self.one(node) if node else None

    def _block(self, body: Sequence[ast.stmt]) -> ir.Block:
        return ir.Block(body[0].lineno if body else 0, self.all(body))

    def _other(self, node: ast.expr | ast.stmt) -> ir.Node:
        return ir.Opaque(
            node.lineno, self.all(part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr))
        )

    def _constant(self, node: ast.Constant) -> ir.Node:
        if isinstance(value := node.value, _CONSTANTS):
            return ir.Constant(node.lineno, value)
        return ir.Constant(node.lineno, value.decode("latin-1") if isinstance(value, bytes) else None)

    def _name(self, node: ast.Name) -> ir.Node:
        return ir.Name(node.lineno, node.id)

    def _attribute(self, node: ast.Attribute) -> ir.Node:
        return ir.Attribute(node.lineno, self.one(node.value), ir.CONSTRUCTOR if node.attr == "__init__" else node.attr)

    def _subscript(self, node: ast.Subscript) -> ir.Node:
        return ir.Index(
            node.lineno, self.one(node.value), None if type(node.slice) is ast.Slice else self.one(node.slice)
        )

    def _call(self, node: ast.Call) -> ir.Node:
        if type(node.func) is ast.Name and node.func.id == "super":
            return ir.Name(node.lineno, ir.SUPER)
        if type(node.func) is ast.Name and node.func.id == "all" and (test := self._test_of_all(node.args)):
            return test
        keywords = [(one.arg or "**", self.one(one.value)) for one in node.keywords] if node.keywords else ()
        return ir.Call(node.lineno, self.one(node.func), self.all(node.args), keywords, node.end_lineno or 0)

    def _test_of_all(self, arguments: Sequence[ast.expr]) -> ir.Node | None:
        """What holds for every element or letter holds for the whole, so the test is put to the whole."""
        match arguments:
            case [ast.GeneratorExp(test, [ast.comprehension(ast.Name() as part, whole, [])])]:
                line = part.lineno
                truth = ir.Unary(line, "not", ir.Unary(line, "not", self.one(test)))
                return ir.Block(line, [ir.Assign(line, self.one(part), self.one(whole)), truth])
        return None

    def _starred(self, node: ast.Starred) -> ir.Node:
        return ir.Unary(node.lineno, "...", self.one(node.value))

    def _binary(self, node: ast.BinOp) -> ir.Node:
        # A long sum nests to the left, deeper than Python may recurse.
        chain = [node]
        while type(chain[-1].left) is ast.BinOp:
            chain.append(chain[-1].left)
        result = self.one(chain[-1].left)
        for link in reversed(chain):
            result = ir.Binary(link.lineno, _BINARY.get(type(link.op), "^"), result, self.one(link.right))
        return result

    def _boolean(self, node: ast.BoolOp) -> ir.Node:
        result, *rest = self.all(node.values)
        for operand in rest:
            result = ir.Binary(node.lineno, "and" if type(node.op) is ast.And else "or", result, operand)
        return result

    def _comparison(self, node: ast.Compare) -> ir.Node:
        left, right, *rest = self.all([node.left, *node.comparators])
        test = ir.Binary(node.lineno, _COMPARISONS[type(node.ops[0])], left, right)
        if rest:
            return ir.Opaque(node.lineno, [test, ir.Unary(node.lineno, "not", ir.Opaque(node.lineno, rest))])
        return ir.Unary(node.lineno, "not", test) if type(node.ops[0]) is ast.NotIn else test

    def _unary(self, node: ast.UnaryOp) -> ir.Node:
        return ir.Unary(node.lineno, "not" if type(node.op) is ast.Not else "-", self.one(node.operand))

    def _text(self, node: ast.JoinedStr) -> ir.Node:
        return ir.Text(node.lineno, self.all(node.values))

    def _field(self, node: ast.FormattedValue) -> ir.Node:
        value = self.one(node.value)
        if node.format_spec and ast.unparse(node.format_spec)[-2] in "dfxeg%":
            return ir.Typed(value.line, value, ir.Type("int"))
        return (
            ir.Call(value.line, ir.Name(value.line, "repr"), [value])
            if node.conversion in {ord("r"), ord("a")}
            else value
        )

    def _sequence(self, node: ast.List | ast.Tuple | ast.Set) -> ir.Node:
        return ir.Sequence(node.lineno, self.all(node.elts))

    def _dictionary(self, node: ast.Dict) -> ir.Node:
        entries = zip(node.keys, node.values, strict=True)
        return ir.Mapping(node.lineno, [(self._maybe(key), self.one(value)) for key, value in entries])

    def _conditional(self, node: ast.IfExp) -> ir.Node:
        return ir.If(node.lineno, [(self.one(node.test), self.one(node.body))], self.one(node.orelse))

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> ir.Node:
        line = node.lineno
        result = (
            ir.Opaque(line, self.all([node.key, node.value])) if isinstance(node, ast.DictComp) else self.one(node.elt)
        )
        for generator in reversed(node.generators):
            for condition in reversed(generator.ifs):
                result = ir.If(line, [(self.one(condition), result)])
            result = ir.Loop(line, result, self.one(generator.target), self.one(generator.iter))
        return result

    def _lambda(self, node: ast.Lambda) -> ir.Node:
        return ir.Function(
            node.lineno, "", self._parameters(node.args), ir.Jump(node.lineno, "return", self.one(node.body))
        )

    def _inner(self, node: ast.Await | ast.Expr) -> ir.Node:
        return self.one(node.value)

    def _yield(self, node: ast.Yield | ast.YieldFrom) -> ir.Node:
        return ir.Jump(node.lineno, "yield", self._maybe(node.value))

    def _assigned(self, target: ast.expr, value: ir.Node) -> ir.Node:
        is_outer = type(target) is ast.Name and target.id in self._outer
        return ir.Assign(target.lineno, self.one(target), value, "update" if is_outer else "declare")

    def _assign(self, node: ast.Assign) -> ir.Node:
        result = self.one(node.value)
        for target in node.targets:
            result = self._assigned(target, result)
        return result

    def _named(self, node: ast.NamedExpr) -> ir.Node:
        return self._assigned(node.target, self.one(node.value))

    def _annotated(self, node: ast.AnnAssign) -> ir.Node:
        """Only a class's annotations say something that its values do not: what a framework lets a field hold."""
        value, kind = self._maybe(node.value), self._type(node.annotation)
        if self._in_class and kind:
            declared = self._assigned(node.target, ir.Typed(node.lineno, None, kind))
            return ir.Block(node.lineno, [declared, self._assigned(node.target, value)]) if value else declared
        return self._assigned(node.target, value) if value else ir.Opaque(node.lineno)

    def _augmented(self, node: ast.AugAssign) -> ir.Node:
        value = ir.Binary(node.lineno, _BINARY.get(type(node.op), "^"), self.one(node.target), self.one(node.value))
        return self._assigned(node.target, value)

    def _return(self, node: ast.Return) -> ir.Node:
        return ir.Jump(node.lineno, "return", self._maybe(node.value))

    def _raise(self, node: ast.Raise) -> ir.Node:
        return ir.Jump(node.lineno, "raise", self._maybe(node.exc))

    def _leave(self, node: ast.Break | ast.Continue) -> ir.Node:
        return ir.Jump(node.lineno, "break" if type(node) is ast.Break else "continue")

    def _assert(self, node: ast.Assert) -> ir.Node:
        return ir.If(node.lineno, [(self.one(node.test), ir.Opaque(node.lineno))], ir.Jump(node.lineno, "raise"))

    def _if(self, node: ast.If) -> ir.Node:
        arms = []
        rest: Sequence[ast.stmt] = [node]
        while len(rest) == 1 and type(rest[0]) is ast.If:
            arms.append((self.one(rest[0].test), self._block(rest[0].body)))
            rest = rest[0].orelse
        return ir.If(node.lineno, arms, self._block(rest) if rest else None)

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> ir.Node:
        if isinstance(node, ast.While):
            loop = ir.Loop(node.lineno, self._block(node.body), test=self.one(node.test))
        else:
            loop = ir.Loop(node.lineno, self._block(node.body), self.one(node.target), self.one(node.iter))
        otherwise = ir.If(node.lineno, [(ir.Opaque(node.lineno), self._block(node.orelse))])
        return ir.Block(node.lineno, [loop, otherwise]) if node.orelse else loop

    def _with(self, node: ast.With | ast.AsyncWith) -> ir.Node:
        opened = [(item.optional_vars, self.one(item.context_expr)) for item in node.items]
        steps = [self._assigned(target, value) if target else value for target, value in opened]
        return ir.Block(node.lineno, [*steps, *self.all(node.body)])

    def _try(self, node: ast.Try | ast.TryStar) -> ir.Node:
        handlers = [ir.Handler(self._block(one.body), one.name or "", self._maybe(one.type)) for one in node.handlers]
        return ir.Try(
            node.lineno, self._block(node.body), handlers, self._block(node.orelse), self._block(node.finalbody)
        )

    def _match(self, node: ast.Match) -> ir.Node:
        subject = ir.Name(node.lineno, "<subject>")
        arms = []
        for case in node.cases:
            line = case.pattern.lineno
            names = [getattr(part, "name", None) for part in ast.walk(case.pattern)]
            steps: list[ir.Node] = [
                ir.Assign(line, ir.Name(line, name), ir.Opaque(line, [subject])) for name in names if name
            ]
            test = self._pattern_test(subject, case.pattern)
            if case.guard:
                test = ir.Binary(line, "and", test, ir.Block(line, [*steps, ir.Opaque(line), self.one(case.guard)]))
            arms.append((test, ir.Block(line, [*steps, *self.all(case.body)])))
        return ir.Block(
            node.lineno, [ir.Assign(node.lineno, subject, self.one(node.subject)), ir.If(node.lineno, arms)]
        )

    def _pattern_test(self, subject: ir.Node, pattern: ast.pattern) -> ir.Node:
        line = pattern.lineno
        if type(pattern) is ast.MatchValue:
            return ir.Binary(line, "==", subject, self.one(pattern.value))
        if type(pattern) is ast.MatchOr:
            result, *rest = (self._pattern_test(subject, choice) for choice in pattern.patterns)
            for test in rest:
                result = ir.Binary(line, "or", result, test)
            return result
        return ir.Constant(line, True) if type(pattern) is ast.MatchAs and not pattern.pattern else ir.Opaque(line)

    def _import(self, node: ast.Import) -> ir.Node:
        steps: list[ir.Node] = []
        for alias in node.names:
            top = alias.name.partition(".")[0]
            steps.append(ir.Import(node.lineno, alias.name, alias.name if alias.name == "http.server" else top))
            steps.append(_bound(alias.asname or top, ir.Import(node.lineno, alias.name if alias.asname else top, top)))
        return ir.Block(node.lineno, steps)

    def _import_from(self, node: ast.ImportFrom) -> ir.Node:
        module = node.module or ""
        if node.level:
            module = f"{f'{ROOT}.{self._package}'.rsplit('.', node.level)[0]}.{module}".rstrip(".")
        top = module if module == "http.server" else module.partition(".")[0]
        if node.names[0].name == "*":
            self.star_imports.append(ir.Import(node.lineno, module, top))
        names = [alias for alias in node.names if alias.name != "*"]
        return ir.Block(
            node.lineno, [_bound(a.asname or a.name, ir.Import(node.lineno, f"{module}.{a.name}", top)) for a in names]
        )

    def _global(self, node: ast.Global | ast.Nonlocal) -> ir.Node:
        self._outer.update(node.names)
        return ir.Opaque(node.lineno)

    def _function(self, node: _Function) -> ir.Node:
        if self._is_skipped(node):
            return ir.Opaque(node.lineno)
        marks = {_last_name(decorator) for decorator in node.decorator_list}
        parameters, receiver = self._parameters(node.args), ""
        if self._in_class and parameters and parameters[0].kind == "positional" and "staticmethod" not in marks:
            receiver = parameters.pop(0).name
        outer, in_class = self._outer, self._in_class
        self._outer, self._in_class = set(), False
        body = self._block(node.body)
        self._outer, self._in_class = outer, in_class
        is_special = node.name in {"__init__", "__call__"}
        return ir.Function(
            *(node.lineno, ir.CONSTRUCTOR if node.name == "__init__" else node.name, parameters, body, receiver),
            decorators=self.all(one for one in node.decorator_list if _last_name(one) not in _PROPERTIES),
            is_public=is_special or not node.name.startswith("_"),
            is_property=not marks.isdisjoint(_PROPERTIES),
            end_line=node.end_lineno or 0,
        )

    def _parameters(self, signature: ast.arguments) -> list[ir.Parameter]:
        positional = [*signature.posonlyargs, *signature.args]
        parameters = [ir.Parameter(one.lineno, one.arg, self._type(one.annotation)) for one in positional]
        for parameter, default in zip(reversed(parameters), reversed(signature.defaults), strict=False):
            parameter.default = self.one(default)
        if signature.vararg:
            parameters.append(self._parameter(signature.vararg, None, "rest"))
        for one, given in zip(signature.kwonlyargs, signature.kw_defaults, strict=True):
            parameters.append(self._parameter(one, given, "keyword"))
        if signature.kwarg:
            parameters.append(self._parameter(signature.kwarg, None, "keywords"))
        return parameters

    def _parameter(self, node: ast.arg, default: ast.expr | None, kind: Any) -> ir.Parameter:
        return ir.Parameter(node.lineno, node.arg, self._type(node.annotation), self._maybe(default), kind)

    def _type(self, annotation: ast.expr | None) -> ir.Type | None:
        if annotation is None:
            return None
        text = annotation.id if type(annotation) is ast.Name else ast.unparse(annotation)
        while type(annotation) is ast.Subscript and _last_name(annotation.value) in _WRAPPED_TYPES:
            inner: ast.expr = annotation.slice
            annotation = inner.elts[0] if type(inner) is ast.Tuple and inner.elts else inner
        if type(annotation) is ast.BinOp and type(annotation.right) is ast.Constant:
            annotation = annotation.left
        is_class = isinstance(annotation, ast.Name | ast.Attribute) and _last_name(annotation)[:1].isupper()
        return ir.Type(
            text, self.one(annotation) if is_class and _last_name(annotation) not in {"Any", "Callable"} else None
        )

    def _class(self, node: ast.ClassDef) -> ir.Node:
        if self._is_skipped(node):
            return ir.Opaque(node.lineno)
        in_class, self._in_class = self._in_class, True
        body = [*_generated_methods(node), *self.all(node.body)]
        self._in_class = in_class
        bases = [base.value if type(base) is ast.Subscript else base for base in node.bases]
        is_enumeration = any(_last_name(base).endswith(("Enum", "Choices")) for base in bases)
        return ir.Class(node.lineno, node.name, body, self.all(bases), self.all(node.decorator_list), is_enumeration)


def _bound(name: str, value: ir.Import) -> ir.Node:
    return ir.Assign(value.line, ir.Name(value.line, name), value)


def _last_name(node: ast.expr) -> str:
    if type(node) is ast.Call:
        return _last_name(node.func)
    return node.attr if type(node) is ast.Attribute else node.id if type(node) is ast.Name else ""


def _generated_methods(node: ast.ClassDef) -> list[ir.Node]:
    """The constructor of a data class. One with no methods needs none: its instances carry what they were made from."""
    if _GENERATE_INIT.isdisjoint(map(_last_name, node.decorator_list)):
        return []
    fields = [one.target.id for one in node.body if type(one) is ast.AnnAssign and type(one.target) is ast.Name]
    methods = {member.name for member in node.body if isinstance(member, _Function)}
    if not (fields and methods) or "__init__" in methods:
        return []
    line = node.body[0].lineno
    stores = [ir.Assign(line, ir.Attribute(line, ir.Name(line, "self"), name), ir.Name(line, name)) for name in fields]
    return [
        ir.Function(line, ir.CONSTRUCTOR, [ir.Parameter(line, name) for name in fields], ir.Block(line, stores), "self")
    ]


_LOWERINGS: dict[type[ast.AST], Callable[[Lowering, Any], ir.Node]] = {
    **dict.fromkeys((*ast.expr.__subclasses__(), *ast.stmt.__subclasses__()), Lowering._other),
    **dict.fromkeys((ast.List, ast.Set, ast.Tuple), Lowering._sequence),
    **dict.fromkeys((ast.DictComp, ast.GeneratorExp, ast.ListComp, ast.SetComp), Lowering._comprehension),
    **dict.fromkeys((ast.AsyncFor, ast.For, ast.While), Lowering._loop),
    **dict.fromkeys((ast.AsyncFunctionDef, ast.FunctionDef), Lowering._function),
    **dict.fromkeys((ast.AsyncWith, ast.With), Lowering._with),
    **dict.fromkeys((ast.Await, ast.Expr), Lowering._inner),
    **dict.fromkeys((ast.Break, ast.Continue), Lowering._leave),
    **dict.fromkeys((ast.Global, ast.Nonlocal), Lowering._global),
    **dict.fromkeys((ast.Try, ast.TryStar), Lowering._try),
    **dict.fromkeys((ast.Yield, ast.YieldFrom), Lowering._yield),
    ast.AnnAssign: Lowering._annotated,
    ast.Assert: Lowering._assert,
    ast.Assign: Lowering._assign,
    ast.Attribute: Lowering._attribute,
    ast.AugAssign: Lowering._augmented,
    ast.BinOp: Lowering._binary,
    ast.BoolOp: Lowering._boolean,
    ast.Call: Lowering._call,
    ast.ClassDef: Lowering._class,
    ast.Compare: Lowering._comparison,
    ast.Constant: Lowering._constant,
    ast.Dict: Lowering._dictionary,
    ast.FormattedValue: Lowering._field,
    ast.If: Lowering._if,
    ast.IfExp: Lowering._conditional,
    ast.Import: Lowering._import,
    ast.ImportFrom: Lowering._import_from,
    ast.JoinedStr: Lowering._text,
    ast.Lambda: Lowering._lambda,
    ast.Match: Lowering._match,
    ast.Name: Lowering._name,
    ast.NamedExpr: Lowering._named,
    ast.Raise: Lowering._raise,
    ast.Return: Lowering._return,
    ast.Starred: Lowering._starred,
    ast.Subscript: Lowering._subscript,
    ast.UnaryOp: Lowering._unary,
}
