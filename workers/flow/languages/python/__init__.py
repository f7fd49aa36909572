"""Python's front end."""

import ast
import builtins
import re
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

from sandbox.base.text import decode_python
from workers.contract.paths import is_test_or_example
from workers.flow import ir
from workers.flow.languages.language import Language, Layout, module_of
from workers.flow.languages.python import templates
from workers.flow.languages.python.lowering import Lowering
from workers.flow.languages.python.parsing import parse
from workers.flow.names import last_part
from workers.flow.summary import ROOT
from workers.formats.notebook import NotebookError, is_notebook, python_source

_MANIFEST = re.compile(r"(?:[^/]*\.(?:dist|egg)-info/)?[^/]*$")
_DISTRIBUTED = re.compile(r"\AMetadata-Version:|Intended Audience :: Developers|Development Status :: [4-6]")


class _Layout(Layout):
    def locate(self, importer: str, specifier: str) -> str | None:
        """An import finds the module nearest to the importer, or else one that begins a package, as under `src`."""
        own = package = f"{ROOT}.{_package_of(importer)}"
        while package := package.rpartition(".")[0]:
            nearby = f"{package}.{specifier}"
            if nearby in self.modules and nearby != own:
                return nearby
        return self._top_level.get(specifier)

    @cached_property
    def _top_level(self) -> dict[str, str]:
        packages = (module for module in self.modules if module != ROOT and not self.modules[module.rpartition(".")[0]])
        return {last_part(module): module for module in sorted(packages, reverse=True)}

    def is_library(self, path: str) -> bool:
        """A module at the root can be imported as it is, with no packaging."""
        folders = (folder for folder, is_distributed in self.manifests.values() if is_distributed)
        return "/" not in path or path.startswith(tuple(folders))

    def is_entry(self, path: str) -> bool:
        """The package itself, and the public modules directly in it."""
        package, _, module = path.removeprefix("src/").partition("/")
        is_public = module == "__init__.py" or not module.startswith("_")
        return is_public and package.isidentifier() and module.endswith(".py") and "/" not in module


class Python(Language):
    name = "python"
    prefix = "py"
    example = "app.py"
    layout = _Layout
    builtins = frozenset(dir(builtins)) | {"execfile", "raw_input", "unicode", "file", "long"}
    standard_modules = sys.stdlib_module_names
    star_imports_are_members = True
    overloaded: ClassVar[Mapping[str, str]] = {"/": "pathlib.Path()", "|": "", "%": ""}

    def lower(self, path: str, data: bytes, worth_reading: Sequence[str]) -> ir.Module:
        """Tests can be most of a project and yield only notes, so only those that mention a danger are read."""
        if path.lower().endswith(templates.SUFFIXES):
            function = ast.parse(templates.as_python(path, data.decode(errors="replace")))
            return ir.Module("", Lowering("", lambda _: False).all(function.body))
        package = _package_of(path)
        name = package.removesuffix("__init__").rstrip(".")
        is_test = "test" in path and is_test_or_example(path)
        if is_test and not any(map(decode_python(data).__contains__, worth_reading)):
            return ir.Module(name, ())
        try:
            tree, lines, skipped = parse(
                python_source(data.decode(errors="replace")).encode() if is_notebook(path) else data
            )
        except NotebookError as error:
            raise ir.UnparsableError(str(error)) from None

        def is_skipped(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
            is_case = is_test and (node.name.lower().startswith(("test", "setup", "teardown")) or "Test" in node.name)
            return is_case and not any(
                map("\n".join(lines[node.lineno - 1 : node.end_lineno]).__contains__, worth_reading)
            )

        lowering = Lowering(package, is_skipped)
        return ir.Module(name, lowering.all(tree.body), lowering.star_imports, skipped=skipped)

    def read_manifest(self, path: str, data: bytes) -> tuple[str, bool]:
        """The folder that it speaks for, and whether that is distributed."""
        text = data.decode(errors="replace")
        return _MANIFEST.sub("", path, count=1), _DISTRIBUTED.search(text) is not None and "Private :: " not in text


def _package_of(path: str) -> str:
    """`app.wsgi`, `app.ipynb` and `app` cannot be imported, and must not pass for `app.py`."""
    return module_of(path.rpartition(".")[0] if path.lower().endswith((".py", ".pyw")) else f"{path}.script")


LANGUAGE = Python()
