"""Go's front end. A package is a module, and `go.mod` says which import paths are the project's own."""

import re
from collections.abc import Sequence

import tree_sitter
import tree_sitter_go

from sandbox.base.text import with_unix_line_ends
from workers.flow import ir
from workers.flow.languages.go.lowering import GoLowering
from workers.flow.languages.go.packages import STANDARD, unversioned
from workers.flow.languages.language import Language, Layout, module_of
from workers.flow.languages.syntax import parse
from workers.flow.summary import ROOT

_GRAMMAR = tree_sitter.Language(tree_sitter_go.language())
_DEEPEST_FOLDER = 50
_BUILTINS = "append bool byte cap clear close copy delete error float32 float64 len make max min new panic print"
_MORE_BUILTINS = "println recover rune string any int int8 int16 int32 int64 uint uint8 uint16 uint32 uint64"


class _Layout(Layout):
    def locate(self, importer: str, specifier: str) -> str | None:
        """With no `go.mod`, as under GOPATH, an import is the project's own if it ends in one of its folders."""
        if specifier in STANDARD:
            return None
        roots = sorted(self.manifests.items(), key=lambda manifest: -len(manifest[1]))
        folders = [
            path.removesuffix("go.mod") + specifier[len(name) :]
            for path, name in roots
            if f"{specifier}/".startswith(f"{name}/")
        ]
        parts = specifier.split("/")[-_DEEPEST_FOLDER:]
        for folder in folders if roots else ("/".join(parts[start:]) for start in range(1, len(parts))):
            if self.modules.get(module := f"{ROOT}.{module_of(folder)}".rstrip(".")):
                return module
        return None

    def is_library(self, path: str) -> bool:
        return "/internal/" not in f"/{path}" and not any(paths == ["main.go"] for paths in self.modules.values())


class Go(Language):
    name = "go"
    prefix = "go"
    example = "app.go"
    layout = _Layout
    builtins = frozenset(f"{_BUILTINS} {_MORE_BUILTINS}".split())
    standard_modules = STANDARD | {"builtins"}
    enforces_types = True
    returns_errors = True
    shares_variables = True

    def lower(self, path: str, data: bytes, worth_reading: Sequence[str]) -> ir.Module:
        name, text = module_of(path.rpartition("/")[0]), with_unix_line_ends(data.decode(errors="replace"))
        if path.endswith("_test.go") and not any(map(text.__contains__, worth_reading)):
            return ir.Module(name, ())
        source = text.encode()
        root, skipped = parse(_GRAMMAR, source)
        lowering = GoLowering(source)
        return ir.Module(name, lowering.children(root), lowering.star_imports, skipped=skipped)

    def read_manifest(self, path: str, data: bytes) -> str | None:
        declared = re.search(r'^\s*module\s+"?([^\s"]+)', data.decode(errors="replace"), re.MULTILINE)
        return unversioned(declared[1]) if declared else None


LANGUAGE = Go()
