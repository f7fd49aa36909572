"""The front end for JavaScript and TypeScript, in files of their own, in components and in pages."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import tree_sitter
import tree_sitter_javascript
import tree_sitter_typescript

from sandbox.base.text import with_unix_line_ends
from workers.contract.paths import is_test_or_example
from workers.flow import ir
from workers.flow.languages.javascript.components import Component, Markup, declared_in, directives_of
from workers.flow.languages.javascript.definitions import DECLARED_SCALAR
from workers.flow.languages.javascript.expressions import HAS, INSTANCEOF, MARKUP, TYPEOF
from workers.flow.languages.javascript.layout import NodeLayout, read_manifest
from workers.flow.languages.javascript.modules import Modules
from workers.flow.languages.language import Language, module_of
from workers.flow.languages.syntax import parse
from workers.patterns.pages import COMPONENTS, PAGES, scripts_of, without_tags

_GLOBALS = """Array Boolean Buffer Date Error Function JSON Map Math Number Object Promise Reflect RegExp Set String
    Symbol URL URLSearchParams WeakMap atob btoa console decodeURI decodeURIComponent document encodeURI
    encodeURIComponent escape eval global globalThis isFinite isNaN location parseFloat parseInt process require
    setInterval setTimeout unescape window"""
_NODE_MODULES = """assert buffer child_process crypto dgram dns events fs fs/promises http http2 https net os path
    process querystring readline stream tls url util vm worker_threads zlib"""
_GRAMMARS = {
    "javascript": tree_sitter_javascript.language,
    "typescript": tree_sitter_typescript.language_typescript,
    "tsx": tree_sitter_typescript.language_tsx,
}


class JavaScript(Language):
    name = "javascript"
    prefix = "js"
    example = "app.js"
    layout = NodeLayout
    builtins = frozenset({*_GLOBALS.split(), MARKUP, TYPEOF, INSTANCEOF, HAS, DECLARED_SCALAR})
    standard_modules = frozenset({"builtins", *_NODE_MODULES.split()})
    mappings_are_indexed = False
    entries_are_attributes = True
    star_imports_are_members = True

    def lower(self, path: str, data: bytes, worth_reading: Sequence[str]) -> ir.Module:
        """Tests can be most of a project and yield only notes, so only those that mention a danger are read."""
        text, name, lowered = with_unix_line_ends(data.decode(errors="replace")), module_of(path), path.lower()
        is_idle = lowered.endswith((".d.ts", ".d.mts", ".d.cts"))
        if is_idle or (is_test_or_example(path) and not any(map(text.__contains__, worth_reading))):
            return ir.Module(name, (), exports=())
        is_component = lowered.endswith(COMPONENTS)
        is_page = lowered.endswith(PAGES) and not is_component
        code = scripts_of(path, text) if is_page or is_component else text
        source = (without_tags(code) if is_page else code).encode(errors="replace")
        try:
            root, skipped = _parsed(lowered, source)
        except ir.UnparsableError:
            if not is_page:
                raise
            # A page's scripts may be made valid only by a template, and are not all that there is to it.
            lines = [number for number, line in enumerate(code.split("\n"), 1) if line.strip(" \t;")]
            return ir.Module(name, (), exports=(), skipped=lines)
        lowering = (Component if is_component else Modules)(source, path)
        body = lowering.program(root)
        if is_component:
            body.append(_markup(path, text, declared_in(list(body))))
        return ir.Module(name, body, lowering.star_imports, list(lowering.exports), skipped)

    def read_manifest(self, path: str, data: bytes) -> Any:
        return read_manifest(path, data.decode(errors="replace"))


@cache
def _grammar(name: str) -> tree_sitter.Language:
    return tree_sitter.Language(_GRAMMARS[name]())


def _parsed(path: str, source: bytes) -> tuple[tree_sitter.Node, list[int]]:
    """What is not plain JavaScript may have Flow's annotations, which are nearly TypeScript's."""
    if path.endswith((".ts", ".mts", ".cts", ".tsx")):
        return parse(_grammar("tsx" if path.endswith(".tsx") else "typescript"), source)
    attempts, failure = [], None
    for grammar in ("javascript", "tsx"):
        try:
            attempts.append(parse(_grammar(grammar), source))
        except ir.UnparsableError as error:
            failure = failure or error
        if attempts and not attempts[-1][0].has_error:
            return attempts[-1]
    if failure and not attempts:
        raise failure
    return min(attempts, key=lambda attempt: len(attempt[1]))


def _markup(path: str, page: str, declared: set[str]) -> ir.Node:
    """A function, since the markup is shown when the scripts have run."""
    source = "".join(directives_of(page)).encode(errors="replace")
    root = tree_sitter.Parser(_grammar("typescript")).parse(source).root_node
    return ir.Function(1, "", (), Markup(source, path, declared).block(root))


LANGUAGE = JavaScript()
