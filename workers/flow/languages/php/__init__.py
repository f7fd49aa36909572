"""PHP's front end, which also reads Blade and Twig templates. A module is a namespace."""

import json
from collections.abc import Sequence

import tree_sitter
import tree_sitter_php

from sandbox.base.text import decode
from workers.contract.paths import is_test_or_example
from workers.flow import ir
from workers.flow.languages.language import Language, Layout
from workers.flow.languages.php.declarations import Declarations
from workers.flow.languages.php.names import OWN_FUNCTIONS
from workers.flow.languages.php.templates import as_php, template_name
from workers.flow.languages.syntax import parse
from workers.flow.summary import ROOT

_GRAMMAR = tree_sitter.Language(tree_sitter_php.language_php())
_GLOBAL_NAMESPACE = ir.Import(1, ROOT, ROOT)


class _Layout(Layout):
    def is_library(self, path: str) -> bool:
        return any(path.startswith(folder) for folders in self.manifests.values() for folder in folders)


class Php(Language):
    name = prefix = "php"
    example = "index.php"
    layout = _Layout
    standard_modules = OWN_FUNCTIONS
    enforces_types = True
    shares_variables = True
    includes_scripts = True

    def lower(self, path: str, data: bytes, worth_reading: Sequence[str]) -> ir.Module:
        text = decode(data)
        if is_test_or_example(path) and "TestCase" in text and not any(map(text.__contains__, worth_reading)):
            return ir.Module("", ())
        source = as_php(path, text).encode()
        root, skipped = parse(_GRAMMAR, source)
        lowering = Declarations(source, path)
        body = lowering.template(root, name) if (name := template_name(path)) else lowering.script(root)
        return ir.Module(lowering.names.module, body, [_GLOBAL_NAMESPACE], skipped=skipped)

    def read_manifest(self, path: str, data: bytes) -> list[str]:
        """The folders from which a Composer package offers its classes to other programs."""
        try:
            manifest = json.loads(decode(data))
            is_library = manifest.get("type", "library" if "name" in manifest else "").endswith(("library", "bundle"))
            mapped = [one for key in ("psr-4", "psr-0") for one in manifest["autoload"].get(key, {}).values()]
            folders = [folder for one in mapped for folder in (one if isinstance(one, list) else [one])]
            return [path.removesuffix("composer.json") + one.lstrip("./") for one in folders if is_library]
        except (ValueError, KeyError, AttributeError, TypeError):
            return []


LANGUAGE = Php()
