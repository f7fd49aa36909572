"""Rust's front end. A file is a module, and `Cargo.toml` says which crates are the project's own."""

import tomllib
from collections.abc import Sequence

from sandbox.base.text import with_unix_line_ends
from workers.contract.paths import is_test_or_example
from workers.flow import ir
from workers.flow.languages.language import Language, Layout, module_of
from workers.flow.languages.rust.expressions import GRAMMAR
from workers.flow.languages.rust.items import RustLowering
from workers.flow.languages.syntax import parse
from workers.flow.summary import ROOT


def _crate_of(path: str) -> str:
    """The folder of the crate's root module."""
    before, found, _ = f"/{path}".rpartition("/src/")
    return f"{before}/src"[1:] if found else path.rpartition("/")[0]


class _Layout(Layout):
    def locate(self, importer: str, specifier: str) -> str | None:
        if specifier == ROOT:
            return ROOT
        folders = (path.removesuffix("Cargo.toml") for path, name in self.manifests.items() if name == specifier)
        return next((module for one in folders if (module := f"{ROOT}.{module_of(one + 'src')}") in self.modules), None)

    def is_library(self, path: str) -> bool:
        roots = self.modules.get(f"{ROOT}.{module_of(_crate_of(path))}", ())
        return [root.rpartition("/")[2] for root in roots] == ["lib.rs"]


class Rust(Language):
    name = "rust"
    prefix = "rust"
    example = "src/main.rs"
    layout = _Layout
    builtins = frozenset({"String", "Vec", "Default", "drop"})
    standard_modules = frozenset({"std", "core", "alloc", "builtins"})
    enforces_types = True
    star_imports_are_members = True

    def lower(self, path: str, data: bytes, worth_reading: Sequence[str]) -> ir.Module:
        folder, _, name = path.rpartition("/")
        module = module_of(folder if name in {"mod.rs", "lib.rs", "main.rs"} else path.removesuffix(".rs"))
        text = with_unix_line_ends(data.decode(errors="replace"))
        if is_test_or_example(path) and not any(map(text.__contains__, worth_reading)):
            return ir.Module(module, ())
        source = text.encode()
        root, skipped = parse(GRAMMAR, source)
        lowering = RustLowering(source, module, module_of(_crate_of(path)))
        return ir.Module(module, lowering.items(root), lowering.star_imports, skipped=skipped)

    def read_manifest(self, path: str, data: bytes) -> str | None:
        try:
            package = tomllib.loads(data.decode(errors="replace")).get("package")
        except tomllib.TOMLDecodeError:
            return None
        return str(package.get("name", "")).replace("-", "_") if isinstance(package, dict) else None


LANGUAGE = Rust()
