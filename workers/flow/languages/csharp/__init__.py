"""C#'s front end, which also reads the code in Razor and Web Forms pages.

Projects import much of the framework without saying so. So every class of `System.*` and `Microsoft.*` is known as a
member of `System`, whatever its namespace: `System.Process`, `System.Controller`.
"""

from collections.abc import Sequence

import tree_sitter
import tree_sitter_c_sharp

from sandbox.base.text import with_unix_line_ends
from workers.contract.paths import is_test_or_example
from workers.flow import ir
from workers.flow.languages.csharp.declarations import Declarations
from workers.flow.languages.csharp.pages import page_as_csharp
from workers.flow.languages.language import Language, Layout
from workers.flow.languages.syntax import parse

_GRAMMAR = tree_sitter.Language(tree_sitter_c_sharp.language())


class _Layout(Layout):
    def is_library(self, path: str) -> bool:
        return any(is_packed and path.startswith(one.rpartition("/")[0]) for one, is_packed in self.manifests.items())


class CSharp(Language):
    name = "csharp"
    prefix = "cs"
    example = "App.cs"
    layout = _Layout
    enforces_types = True
    implicit_receiver = True
    finds_classes_by_name = True
    has_extension_methods = True

    def lower(self, path: str, data: bytes, worth_reading: Sequence[str]) -> ir.Module:
        text = with_unix_line_ends(data.decode(errors="replace"))
        if not path.lower().endswith((".cs", ".csx")):
            text = page_as_csharp(path, text)
        elif (is_test_or_example(path) or "Tests/" in path) and not any(map(text.__contains__, worth_reading)):
            return ir.Module("", ())
        source = text.encode()
        root, skipped = parse(_GRAMMAR, source)
        return Declarations(source).module(root, skipped)

    def read_manifest(self, path: str, data: bytes) -> bool:
        """Whether the project is packed for others to use."""
        text = data.decode(errors="replace")
        return "<PackageId>" in text or "<GeneratePackageOnBuild>true" in text


LANGUAGE = CSharp()
