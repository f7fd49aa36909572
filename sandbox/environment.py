"""A worker's environment, built from an allow-list so that no credential gets in by accident."""

import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from sandbox.isolation import Confinement
from sandbox.programs import own_script_folders, search_path
from sandbox.stage import Stage

_ALWAYS = ("TZ", "PYENV_VERSION", "LD_LIBRARY_PATH")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")
TRUST_STORES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE")
_WITH_NETWORK = (*_PROXIES, "NO_PROXY", "no_proxy", *TRUST_STORES)
# The discard port. This is all that keeps a well-behaved tool offline under advisory isolation.
_CLOSED_PROXY = "http://127.0.0.1:9"


def inherited(names: Iterable[str]) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}


def worker_environment(stage: Stage, confinement: Confinement, target: Path) -> dict[str, str]:
    network = inherited(_WITH_NETWORK) if confinement.network else dict.fromkeys(_PROXIES, _CLOSED_PROXY)
    return {
        **inherited(_ALWAYS),
        **network,
        "HOME": os.fspath(stage.home),
        "TMPDIR": os.fspath(stage.tmp),
        "PATH": _reachable_path(tuple(confinement.visible()), target, os.environ.get("PATH")),
        "LANG": "C.UTF-8",
        "NO_COLOR": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
    }


@lru_cache(maxsize=64)
def _reachable_path(readable: tuple[str, ...], target: Path, _own_path: str | None) -> str:
    """Under Landlock a shell finds programs that it may not run, so PATH holds only what was let in.

    `_own_path` is there to key the cache.
    """
    visible = [path.rstrip("/") + "/" for path in readable]
    entries = dict.fromkeys([*search_path(avoid=target), "/usr/bin", "/bin", *own_script_folders()])
    return os.pathsep.join(
        entry
        for entry in entries
        if any(f"{entry}/".startswith(path) or path[:-1].rpartition("/")[0] == entry for path in visible)
    )
