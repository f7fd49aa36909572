"""The first stage: one file in, its summary out."""

from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

from workers.flow import ir
from workers.flow.catalogue import Catalogue
from workers.flow.languages import is_manifest
from workers.flow.languages.language import Language
from workers.flow.summary import THIS_MODULE, Summary
from workers.flow.walker import calls, control, definitions, expressions
from workers.flow.walker.body import Body, Walk
from workers.flow.walker.recorder import Recorder
from workers.flow.walker.values import Value

_EVALUATORS: Mapping[type[ir.Node], Callable[[Body, Any], Value]] = {
    ir.Assign: expressions.assignment,
    ir.Attribute: expressions.attribute,
    ir.Binary: expressions.binary,
    ir.Block: control.block,
    ir.Call: calls.evaluate_call,
    ir.Class: definitions.define_class,
    ir.Constant: expressions.literal,
    ir.Function: definitions.define_function,
    ir.If: control.choice,
    ir.Import: expressions.imported,
    ir.Index: expressions.index,
    ir.Jump: control.jump,
    ir.Loop: control.loop,
    ir.Mapping: expressions.mapping,
    ir.Name: expressions.name,
    ir.Opaque: expressions.opaque,
    ir.Sequence: expressions.listed,
    ir.Symbol: Body.symbol,
    ir.Text: expressions.text,
    ir.Try: control.attempt,
    ir.Typed: expressions.cast,
    ir.Unary: expressions.unary,
}


def summarise(path: str, data: bytes, language: Language, catalogue: Catalogue) -> Summary:
    """`data` is UTF-8, as in a scanner's copies. Raises `UnparsableError` for a file that its front end cannot read."""
    try:
        if is_manifest(language.name, path):
            return Summary(path, language.name, manifest=language.read_manifest(path, data))
        return _walk(path, language.lower(path, data, catalogue.lists["worth_reading_in_tests"]), language, catalogue)
    except (RecursionError, MemoryError):
        raise ir.UnparsableError("it is nested too deeply") from None


def _walk(path: str, module: ir.Module, language: Language, catalogue: Catalogue) -> Summary:
    walk = Walk(Recorder(path, module, language, catalogue), _EVALUATORS)
    with closing(walk):
        body = Body(walk, walk.recorder.new_frame(THIS_MODULE, 1), None, THIS_MODULE)
        body.folds = language.shares_variables
        body.evaluate(ir.Block(1, module.body))
        if language.includes_scripts:
            body.share_variables()
        body.finish()
        while walk.pending:
            walk.pending.popleft()()
        return walk.recorder.summary()
