"""A pytest plug-in that lists the tests which fail under mutmut with no mutant active, and leaves them out next time.

Such a test may read the source, which mutmut rewrites, or pass only once in a process. This runs in the user's
interpreter, which has none of our packages.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

_LIST = Path(os.environ.get("ORCHESTRATE_EXCLUDED_TESTS", os.devnull))
_EXCLUDED = frozenset(_LIST.read_text(encoding="utf-8").splitlines() if _LIST.exists() else ())


def _no_mutant_is_active() -> bool:
    return os.environ.get("MUTANT_UNDER_TEST") in ("", "stats")


def pytest_configure(config: Any) -> None:
    if _no_mutant_is_active():
        config.option.maxfail = 0


def pytest_ignore_collect(collection_path: Path, config: Any) -> bool | None:
    return os.path.relpath(collection_path, config.rootpath) in _EXCLUDED or None


def pytest_collection_modifyitems(items: list[Any]) -> None:
    items[:] = [item for item in items if item.nodeid not in _EXCLUDED]


def pytest_runtest_logreport(report: Any) -> None:
    if report.failed and _no_mutant_is_active():
        with _LIST.open("a", encoding="utf-8") as file:
            file.write(f"{report.nodeid}\n")


pytest_collectreport = pytest_runtest_logreport
