"""What is known about programs and paths, as data. docs/policy.md gives the format.

The packs are JSON because the TOML reader alone takes longer to import than a hook may. `index.json` lists the
programs of each pack, so that a command loads only the packs that it names.
"""

from __future__ import annotations

import json
import os
from functools import cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

    Table = Mapping[str, Any]

SCHEMA = "orchestrate.pack/1"
ANY_OTHER = "*"
"""Stands in a rule's `programs` for every program that no pack knows."""


@cache
def shipped(name: str) -> Table:
    with open(os.path.join(os.path.dirname(__file__), f"{name}.json"), "rb") as file:
        pack: Table = json.load(file)
    return pack


def packs_for(program: str, added: Iterable[Table] = ()) -> list[Table]:
    """A project's own packs come first, so that their rows win."""
    return [*added, *(shipped(name) for name, programs in shipped("index").items() if program in programs.split())]


def row_for(name: str, table: Table) -> Table | None:
    return next((row for names, row in table.items() if name in names.split()), None)
