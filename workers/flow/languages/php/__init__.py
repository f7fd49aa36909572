"""PHP's front end, which also reads Blade and Twig templates. A module is a namespace."""

import json
import re
from collections.abc import Collection, Sequence

import tree_sitter
import tree_sitter_php

from sandbox.base.text import with_unix_line_ends
from workers.contract.paths import is_test_or_example
from workers.flow import ir
from workers.flow.languages.language import Language, Layout
from workers.flow.languages.php.declarations import Declarations
from workers.flow.languages.php.names import OWN_FUNCTIONS
from workers.flow.languages.php.templates import as_php, template_name
from workers.flow.languages.syntax import parse
from workers.flow.summary import ROOT

_GRAMMAR = tree_sitter.Language(tree_sitter_php.language_php())
_KEYWORD_AS_KEY = re.compile(
    r"(\$\w+\[(?:class|default|function|list|array|print|case|use|new|as|for|if|do|switch|interface|namespace|return"
    r"|public|private|static|global|final|include|var|match))\]",
    re.IGNORECASE,
)
_BRACED_OFFSET = re.compile(r"(\$\w+)\{(\d+)\}")
_PACKAGE = re.compile(r"(?:(?:packages|src)/(?:[^/]+/)+)?composer\.json")
_BEFORE_8 = re.compile(r"(?<![\d.])[57]\.")
_GLOBAL_NAMESPACE = ir.Import(1, ROOT, ROOT)


class _Layout(Layout):
    def is_library(self, path: str) -> bool:
        return any(path.startswith(folder) for folders, _ in self.manifests.values() for folder in folders)

    def traits(self) -> Collection[str]:
        return {"before_php_8" for _, is_old in self.manifests.values() if is_old}


class Php(Language):
    name = prefix = "php"
    example = "index.php"
    layout = _Layout
    standard_modules = OWN_FUNCTIONS | {"database_row", "<dispatched>"}
    enforces_types = True
    shares_variables = True
    includes_scripts = True

    def lower(self, path: str, data: bytes, worth_reading: Sequence[str]) -> ir.Module:
        text = with_unix_line_ends(data.decode(errors="replace"))
        if is_test_or_example(path) and "TestCase" in text and not any(map(text.__contains__, worth_reading)):
            return ir.Module("", ())
        source = _for_grammar(as_php(path, text)).encode()
        root, skipped = parse(_GRAMMAR, source)
        lowering = Declarations(source, path)
        body = lowering.template(root, name) if (name := template_name(path)) else lowering.script(root)
        return ir.Module(lowering.names.module, body, [_GLOBAL_NAMESPACE], skipped=skipped)

    def read_manifest(self, path: str, data: bytes) -> tuple[list[str], bool]:
        """The folders from which a Composer package offers its classes to others, and whether it runs before PHP 8.

        A package in any other place is a copy of somebody else's.
        """
        try:
            manifest = json.loads(data.decode(errors="replace")) if _PACKAGE.fullmatch(path) else {}
            is_library = manifest.get("type", "library" if "name" in manifest else "").endswith(("library", "bundle"))
            mapped = [one for key in ("psr-4", "psr-0") for one in manifest.get("autoload", {}).get(key, {}).values()]
            folders = [folder for one in mapped for folder in (one if isinstance(one, list) else [one])]
            offered = [path.removesuffix("composer.json") + one.lstrip("./") for one in folders if is_library]
            return offered, _BEFORE_8.search(manifest.get("require", {}).get("php", "")) is not None
        except (ValueError, AttributeError, TypeError):
            return [], False


def _for_grammar(text: str) -> str:
    """Spells out what the grammar lacks: `<?= $a, $b ?>`, a keyword as a bare key in a string, and `$text{0}`."""
    text = _KEYWORD_AS_KEY.sub(r"\1_]", text.replace("<?=", "<?php echo "))
    return _BRACED_OFFSET.sub(r"\1[\2]", text)


LANGUAGE = Php()
