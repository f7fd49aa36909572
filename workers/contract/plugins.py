"""Loads what other packages list in our entry-point groups."""

import contextlib
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from sandbox.base.errors import UsageError
from workers.contract.exceptions import described

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint


@cache
def _listed(noun: str, _search_path: tuple[str, ...]) -> Mapping[str, "EntryPoint"]:
    from importlib.metadata import entry_points

    return {point.name: point for point in entry_points(group=f"orchestrate.{noun}s")}


def installed(noun: str) -> Mapping[str, "EntryPoint"]:
    """The group `orchestrate.<noun>s`. A batch asks for each target, and reading every package's metadata is slow."""
    return _listed(noun, tuple(sys.path))


def load(noun: str, name: str, built_in: Iterable[str] = ()) -> Any:
    if name not in (points := installed(noun)):
        names = ", ".join([*built_in, *sorted(points)])
        fix = f"choose one of {names}" if names else "install the package that provides it"
        raise UsageError(f"there is no {noun} named {name!r}; {fix}")
    with _blaming(noun, name):
        return points[name].load()


def build(base: type, name: str, *args: object, built_in: Iterable[str] = ()) -> Any:
    """Call the subclass of `base`, or the function, that the entry point names."""
    noun = base.__name__.lower()
    with _blaming(noun, name):
        built = load(noun, name, built_in)(*args)
    if not isinstance(built, base):
        raise UsageError(f"the entry point {name} returned no {base.__name__}; make it a subclass, or return one")
    return built


@contextlib.contextmanager
def _blaming(noun: str, name: str) -> Iterator[None]:
    try:
        yield
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(
            f"cannot load the {noun} {name!r}: {described(error)}; repair or remove its package"
        ) from error
