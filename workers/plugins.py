"""Loads what other packages list in our entry-point groups."""

import sys
from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from sandbox.errors import UsageError
from workers.mishaps import described

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint


@cache
def _listed(noun: str, _search_path: tuple[str, ...]) -> Mapping[str, "EntryPoint"]:
    from importlib.metadata import entry_points

    return {point.name: point for point in entry_points(group=f"orchestrate.{noun}s")}


def installed(noun: str) -> Mapping[str, "EntryPoint"]:
    """The group `orchestrate.<noun>s`. A batch asks for each target, and reading every package's metadata is slow."""
    return _listed(noun, tuple(sys.path))


def build(noun: str, name: str, fits: Callable[[object], bool], *args: object) -> Any:
    """Call the class or function that the entry point names."""
    point = installed(noun)[name]
    try:
        built = point.load()(*args)
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(
            f"cannot load the {noun} {name!r}: {described(error)}; reinstall or remove its package"
        ) from error
    if not fits(built):
        raise UsageError(f"{point.value} returned no {noun}; make it a subclass, or a function that returns one")
    return built
