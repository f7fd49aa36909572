"""What every target of the fuzzer gives and takes."""

import random
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

Files = dict[str, bytes]


class Trial(NamedTuple):
    name: str
    data: bytes
    run: Callable[[], object]
    """Returns if the input gave a result, or a message that a user could act on."""


class MisreadError(Exception):
    """Nothing crashed, but the result is wrong."""


def samples() -> Files:
    """They are kept in one file, so that an audit of this project does not take them for its own."""
    texts = tomllib.loads(Path(__file__).with_name("samples.toml").read_text(encoding="utf-8"))
    return {path: text.encode() for path, text in texts.items()}


def evenly(files: Files, kind_of: Callable[[str], object], chance: random.Random) -> Iterator[tuple[str, bytes]]:
    """Without end. A rare kind of file is drawn as often as a common one, and a file of no kind never."""
    kinds = defaultdict(list)
    for path in files:
        if kind := kind_of(path):
            kinds[kind].append(path)
    groups = list(kinds.values())
    while True:
        path = chance.choice(chance.choice(groups))
        yield path, files[path]
