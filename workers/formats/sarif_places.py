"""From SARIF's URIs to paths relative to the target."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from workers.formats.loose import normalise_path
from workers.formats.sarif_node import Node

_ABSOLUTE = re.compile(r"[/\\]|[A-Za-z][A-Za-z0-9+.-]*:[/\\]")
_FILE_SCHEME = re.compile(r"(?i)^file:(?://localhost(?=/)|//(?=/)|//(?=[a-z]:))?")
_DRIVE = re.compile(r"^/?([A-Za-z]):(?=/|$)")
_MOST_NESTED_BASES = 16


class Places:
    """Resolves the artifact locations of one run."""

    def __init__(self, run: Node, root: Path | None) -> None:
        self._bases = run["originalUriBaseIds"]
        self._artifacts = run["artifacts"]
        self._own_roots = [os.path.abspath(root), os.path.realpath(root)] if root else []  # noqa: PTH100 - keeps links
        named_bases = self._bases.value if isinstance(self._bases.value, dict) else {}
        stated = [self._resolve("", name)[0] for name in named_bases]
        stated += [_path_of(invocation["workingDirectory"]["uri"].text) for invocation in run["invocations"]]
        self._stated_roots = sorted({path for path in stated if _ABSOLUTE.match(path)}, key=lambda p: (len(p), p))
        self._known: dict[tuple[str, str], str | None] = {}

    def file(self, location: Node) -> str | None:
        if not location["uri"]:
            location = self._artifacts[location["index"].index]["location"]
        key = (location["uri"].text, location["uriBaseId"].text)
        if key not in self._known:
            self._known[key] = self._relative(*self._resolve(*key)) if key[0] else None
        return self._known[key]

    def _resolve(self, uri: str, base_name: str) -> tuple[str, str]:
        """The whole path, and the part of it below the outermost base."""
        path = below = _path_of(uri)
        for _ in range(_MOST_NESTED_BASES):
            base = self._bases[base_name]
            if _ABSOLUTE.match(path) or not base["uri"]:
                break
            path = f"{_path_of(base['uri'].text).rstrip('/')}/{path}"
            below = below if _ABSOLUTE.match(path) else path
            base_name = base["uriBaseId"].text
        return path, below

    def _relative(self, path: str, below_base: str) -> str | None:
        """A log from another machine names roots that are not ours; its paths are taken relative to those."""
        roots = self._own_roots + (self._stated_roots if path == below_base else [])
        for root in roots:
            prefix = root.rstrip("/") + "/"
            if prefix != "/" and path.startswith(prefix):
                return normalise_path(path.removeprefix(prefix))
        return below_base if "://" in below_base else normalise_path(below_base)


def _path_of(uri: str) -> str:
    path = unquote(_FILE_SCHEME.sub("", uri), errors="surrogateescape").replace("\\", "/")
    return _DRIVE.sub(lambda drive: f"{drive[1].upper()}:", path)
