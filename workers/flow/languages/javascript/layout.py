"""Finds the file that an import means, through `package.json`, workspaces and the `paths` of `tsconfig.json`."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from workers.flow.languages.language import Layout, module_of
from workers.flow.summary import ROOT

_SUFFIXES = ("", "_ts", "_tsx", "_js", "_jsx", "_mjs", "_cjs", "_mts", "_cts", "_vue", "_svelte")
_COMPILED = re.compile(r"_[cm]?jsx?$")
_BUILD_FOLDER = re.compile(r"^(?:dist|lib|build|out)/(?:(?:esm?|cjs|src)/)?")
_COMMENT_OR_LAST_COMMA = re.compile(r'("(?>(?:[^"\\]|\\.)*)")|//[^\n]*|/\*.*?\*/|,(?=\s*[}\]])', re.DOTALL)
# What Vite, Nuxt, Next and SvelteKit projects mean by these, in settings that are code or are generated.
_CONVENTIONS = {"@/*": ["src/*", "*", "app/*"], "@@/*": ["*"], "@lib/*": ["src/lib/*"], "@lib": ["src/lib"]}
_MOST_EXTENDED = 8


def spelled(specifier: str) -> str:
    """Without the marks that have a meaning in a reference."""
    return re.sub(r"[~$%]", "@", specifier)


def read_manifest(path: str, text: str) -> dict[str, Any] | None:
    for _ in range(2):
        text = _COMMENT_OR_LAST_COMMA.sub(r"\1", text)
    try:
        settings = json.loads(text)
    except ValueError:
        return None
    if not isinstance(settings, dict):
        return None
    if not path.endswith("package.json"):
        options = _table(settings.get("compilerOptions"))
        base = next(_texts(options.get("baseUrl")), None)
        return {"base": base, "paths": _aliases(options.get("paths")), "extends": list(_texts(settings.get("extends")))}
    entries = [entry for key in ("source", "main", "module", "exports") for entry in _texts(settings.get(key))]
    exports = {key: value for key, value in _table(settings.get("exports")).items() if key.startswith(".")}
    return {
        "name": next(_texts(settings.get("name")), ""),
        "entries": entries or ["index"],
        "exports": _aliases(exports),
        "paths": _aliases(settings.get("imports")) | _folders(settings.get("_moduleAliases")),
        "is_published": "name" in settings and not settings.get("private"),
    }


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _texts(value: object) -> Iterator[str]:
    """All the strings in it, whatever conditions they stand under."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)


def _aliases(table: object) -> dict[str, list[str]]:
    return {spelled(pattern): list(_texts(targets)) for pattern, targets in _table(table).items()}


def _folders(table: object) -> dict[str, list[str]]:
    return {f"{name}/*": [f"{folder}/*" for folder in folders] for name, folders in _aliases(table).items()}


def _mapped(specifier: str, aliases: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """The longest fixed beginning counts first."""
    for pattern in sorted(aliases, key=lambda pattern: -len(pattern.partition("*")[0])):
        before, star, after = pattern.partition("*")
        if (star and specifier.startswith(before) and specifier.endswith(after)) or specifier == pattern:
            middle = specifier[len(before) :].removesuffix(after)
            yield from (target.replace("*", middle) for target in aliases[pattern])


class NodeLayout(Layout):
    def __init__(self, modules: Mapping[str, Sequence[str]], manifests: Mapping[str, Any]) -> None:
        super().__init__(modules, manifests)
        self._packages = {posixpath.dirname(path): one for path, one in manifests.items() if "name" in one}
        self._by_name = {package["name"]: folder for folder, package in sorted(self._packages.items(), reverse=True)}
        self._by_module = {module_of(folder): folder for folder in self._packages}
        self._configured_folders = set(map(posixpath.dirname, manifests))
        self._located: dict[tuple[str, str], str | None] = {}

    def locate(self, importer: str, specifier: str) -> str | None:
        key = (posixpath.dirname(importer), specifier)
        if key not in self._located:
            paths = [specifier[1:]] if specifier.startswith("/") else self._candidates(*key)
            self._located[key] = next(filter(None, map(self._module_at, paths)), None)
        return self._located[key]

    def _candidates(self, folder: str, specifier: str) -> Iterator[str]:
        for above in filter(self._configured_folders.__contains__, _upwards(folder)):
            for name in ("tsconfig.json", "jsconfig.json", "tsconfig.app.json", "tsconfig.base.json", "package.json"):
                yield from self._configured(posixpath.join(above, name), specifier, _MOST_EXTENDED)
        name = "/".join(specifier.split("/")[: 1 + specifier.startswith("@")])
        if (home := self._by_name.get(name)) is not None:
            inner = "." + specifier[len(name) :]
            listed = [*_mapped(inner, self._packages[home]["exports"]), inner, f"src/{inner}"]
            yield from _with_sources(home, listed)
        for above in _upwards(folder):
            if above in self._packages or not above:
                yield from (posixpath.join(above, path) for path in _mapped(specifier, _CONVENTIONS))

    def _configured(self, path: str, specifier: str, depth: int) -> Iterator[str]:
        if not (depth and (settings := self.manifests.get(path))):
            return
        folder = posixpath.dirname(path)
        base = posixpath.join(folder, settings.get("base") or "")
        yield from (posixpath.join(base, target) for target in _mapped(specifier, settings["paths"]))
        if settings.get("base") is not None:
            yield posixpath.join(base, specifier)
        for other in settings.get("extends", ())[:2]:
            extended = posixpath.normpath(posixpath.join(folder, other.removesuffix(".json") + ".json"))
            yield from self._configured(extended, specifier, depth - 1)

    def _module_at(self, path: str) -> str | None:
        """A file, with or without its suffix, or a folder that has an entry."""
        path = posixpath.normpath(path) if path else "."
        name = module_of(path) if path != "." else ""
        folder = self._by_module.get(name)
        entries = _with_sources(folder, self._packages[folder]["entries"]) if folder is not None else ()
        return next(filter(None, map(self._file, [name, *map(module_of, entries), f"{name}.index"])), None)

    def _file(self, name: str) -> str | None:
        """TypeScript imports its own files by the names that they have once compiled."""
        names = (f"{ROOT}.{stem.lstrip('.')}{end}" for stem in (name, _COMPILED.sub("", name)) for end in _SUFFIXES)
        return next((module for module in names if self.modules.get(module)), None)

    def is_library(self, path: str) -> bool:
        """A module that belongs to no package exports what it does for some other program."""
        folder = next((above for above in _upwards(posixpath.dirname(path)) if above in self._packages), None)
        return folder is None or (self._packages[folder]["is_published"] and folder in self._entries.values())

    def is_entry(self, path: str) -> bool:
        return f"{ROOT}.{module_of(path)}" in self._entries

    @cached_property
    def _entries(self) -> dict[str, str]:
        """The folder of each module that its package offers."""
        return {
            module: folder
            for folder, package in self._packages.items()
            for path in _with_sources(folder, package["entries"])
            if (module := self._file(module_of(path)) or self._file(module_of(path) + ".index"))
        }


def _upwards(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = posixpath.dirname(folder)
    yield ""


def _with_sources(folder: str, paths: Sequence[str]) -> Iterator[str]:
    """What a package names is often built from `src`, and not kept in the repository."""
    for path in map(posixpath.normpath, paths):
        for choice in dict.fromkeys((path, _BUILD_FOLDER.sub("src/", path))):
            yield posixpath.normpath(posixpath.join(folder, choice))
