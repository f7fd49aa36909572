"""Tells the code that a project wrote from what it copied or built. A fault in that is noise to its authors."""

import re

_INSTALLED = re.compile(r"(?:^|/)(?:node_modules|bower_components|jspm_packages|site-packages|vendor/\w+\.[a-z.]+)/")
_COPIED = re.compile(r"(?:^|/)(?:vendor|third[_-]?party)/")
# Below these, `vendor` is what the application is about, as in a shop's `routes/vendor/`.
_APPLICATION = re.compile(
    r"(?i)(?:^|/)(?:routes?|routers|controllers?|models?|views?|pages|handlers?|components|features|integrations"
    r"|templates|api|java|app(?=/vendor/))/"
)
_BUILT_NAME = re.compile(r"[.-](?:min|bundle|chunk|umd)\.[cm]?js$")
_SCRIPTS = (".js", ".mjs", ".cjs")
_GENERATED = re.compile(r"^// Code generated .* DO NOT EDIT\.", re.MULTILINE)
_BANNER = re.compile(r"\s*(?:/\*.*?(?:\*/|\Z)|(?://.*?\n)+)", re.DOTALL)
_LICENCE = re.compile(r"(?i)licen[sc]e|copyright|\(c\)|©")
_RELEASE = re.compile(r"(?i)(?:\bv|version:? | )\d+\.\d+\.\d+")
_ASSET_FOLDER = re.compile(r"(?:^|/)(?:static|public|assets|www|webapp|wwwroot|dist|js)/")
_HEAD = 2000
# The mean length of a line. Some minifiers break lines at 500 characters.
_MINIFIED_LINE = 300
# In minified code these marks are a few characters apart. A long line of data or prose has hardly any.
_MARKS, _CHARACTERS_PER_MARK = "({;", 100
_LIBRARY_SIZE = 250_000


def is_third_party(path: str) -> bool:
    copied = _COPIED.search(path)
    return bool(_INSTALLED.search(path) or (copied and not _APPLICATION.search(path, 0, copied.end())))


def why_foreign(path: str, text: str) -> str | None:
    if is_third_party(path):
        return "in a folder of third-party code"
    # Below the package clause, the mark is what a generator writes.
    if path.endswith(".go") and _GENERATED.search(f"\n{text[:_HEAD]}".partition("\npackage ")[0]):
        return "generated"
    if not path.endswith(_SCRIPTS):
        return None
    if _BUILT_NAME.search(path) or _is_minified(text):
        return "minified or bundled"
    if _ASSET_FOLDER.search(path) and _is_released_library(path, text):
        return "a copy of a released library"
    return None


def _is_minified(text: str) -> bool:
    has_long_lines = len(text) > max(_HEAD, _MINIFIED_LINE * (text.count("\n") + 1))
    return has_long_lines and sum(map(text.count, _MARKS)) * _CHARACTERS_PER_MARK > len(text)


def _is_released_library(path: str, text: str) -> bool:
    """Projects put a licence on their own files too. A library's banner also has its version and the file's name."""
    banner = _BANNER.match(text, 0, _HEAD)
    if not (banner and _LICENCE.search(banner[0])):
        return False
    name = re.split(r"[._-]", path.rpartition("/")[2].lower())[0]
    is_named = name not in ("", "app", "main", "index") and name in re.findall(r"[^\W_]+", banner[0].lower())
    return len(text) > _LIBRARY_SIZE or (is_named and _RELEASE.search(banner[0]) is not None)
