"""From SARIF's URIs to paths relative to the target."""

import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from workers.formats.json_node import Node
from workers.formats.loose import normalise_path

_ABSOLUTE = re.compile(r"[/\\]|[A-Za-z][A-Za-z0-9+.-]*:[/\\]")
_FILE_SCHEME = re.compile(r"(?i)^file:(?://localhost(?=/)|//(?=/)|//(?=[a-z]:))?")
_DRIVE = re.compile(r"^/?([A-Za-z]):(?=/|$)")
_MOST_NESTED_BASES = 16


class _Resolved(NamedTuple):
    whole: str
    below_base: str
    """The part below the outermost absolute base; the whole path, if it has no such base."""


class Places:
    """Resolves the artifact locations of one run."""

    def __init__(self, run: Node, root: Path | None) -> None:
        self._bases = run["originalUriBaseIds"]
        self._artifacts = run["artifacts"]
        self._own_roots = [os.path.abspath(root), os.path.realpath(root)] if root else []  # noqa: PTH100 - keeps links
        named_bases = self._bases.value if isinstance(self._bases.value, dict) else {}
        stated = [self._resolve("", name).whole for name in named_bases]
        stated += [_path_of(invocation["workingDirectory"]["uri"].text) for invocation in run["invocations"]]
        absolute = {path for path in stated if _ABSOLUTE.match(path)}
        self._stated_roots = sorted(absolute, key=lambda path: (len(path), path))
        self._known: dict[tuple[str, str], str | None] = {}

    def file(self, location: Node) -> str | None:
        if not location["uri"]:
            location = self._artifacts[location["index"].number]["location"]
        uri, base_name = location["uri"].text, location["uriBaseId"].text
        if not uri:
            return None
        if (uri, base_name) not in self._known:
            self._known[uri, base_name] = self._relative(self._resolve(uri, base_name))
        return self._known[uri, base_name]

    def _resolve(self, uri: str, base_name: str) -> _Resolved:
        path = below_base = _path_of(uri)
        for _ in range(_MOST_NESTED_BASES):
            base = self._bases[base_name]
            if _ABSOLUTE.match(path) or not base["uri"]:
                break
            path = f"{_path_of(base['uri'].text).rstrip('/')}/{path}"
            if not _ABSOLUTE.match(path):
                below_base = path
            base_name = base["uriBaseId"].text
        return _Resolved(path, below_base)

    def _relative(self, resolved: _Resolved) -> str | None:
        """A log from another machine names roots that are not ours; its paths are taken relative to those."""
        whole, below_base = resolved
        roots = self._own_roots + (self._stated_roots if whole == below_base else [])
        for root in roots:
            prefix = root.rstrip("/") + "/"
            if prefix != "/" and whole.startswith(prefix):
                return normalise_path(whole.removeprefix(prefix))
        return below_base if "://" in below_base else normalise_path(below_base)


def _path_of(uri: str) -> str:
    path = unquote(_FILE_SCHEME.sub("", uri), errors="surrogateescape").replace("\\", "/")
    return _DRIVE.sub(lambda drive: f"{drive[1].upper()}:", path)
