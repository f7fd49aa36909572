"""Ruby's front end, which also reads ERB, Haml and Slim. All files are one module, since constants are global."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import tree_sitter
import tree_sitter_ruby

from sandbox.base.text import with_unix_line_ends
from workers.contract.paths import is_test_or_example
from workers.flow import ir
from workers.flow.languages.language import Language, Layout
from workers.flow.languages.ruby.definitions import Definitions
from workers.flow.languages.ruby.views import view_as_ruby
from workers.flow.languages.syntax import parse

_GRAMMAR = tree_sitter.Language(tree_sitter_ruby.language())


class _Layout(Layout):
    def is_library(self, path: str) -> bool:
        return any(path.startswith(f"{gemspec.rpartition('/')[0]}/lib/".lstrip("/")) for gemspec in self.manifests)


class Ruby(Language):
    name = "ruby"
    prefix = "rb"
    example = "app/controllers/books_controller.rb"
    layout = _Layout
    overloaded: ClassVar[Mapping[str, str]] = {"/": "Pathname()", "|": "", "%": ""}
    implicit_receiver = True
    finds_classes_by_name = True

    def lower(self, path: str, data: bytes, worth_reading: Sequence[str]) -> ir.Module:
        text = with_unix_line_ends(data.decode(errors="replace"))
        if is_test_or_example(path) and not any(map(text.__contains__, worth_reading)):
            return ir.Module("", ())
        is_view = path.lower().endswith((".erb", ".haml", ".slim"))
        source = (view_as_ruby(path, text) if is_view else text).encode()
        root, skipped = parse(_GRAMMAR, source)
        lowering = Definitions(source)
        return ir.Module("", lowering.view(path, root) if is_view else lowering.script(root), skipped=skipped)

    def read_manifest(self, path: str, data: bytes) -> bool:
        return True


LANGUAGE = Ruby()
