"""What a tool call can do, and which of several effects weighs most."""

from __future__ import annotations

from enum import StrEnum

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


class Effect(StrEnum):
    READ = "read"
    WRITE = "write"
    NETWORK = "network"
    EXECUTE = "execute"
    SPAWN = "spawn"
    DESTRUCTIVE = "destructive"


PRECEDENCE = (Effect.DESTRUCTIVE, Effect.SPAWN, Effect.EXECUTE, Effect.NETWORK, Effect.WRITE, Effect.READ)
"""Most restrictive first. This is also the order in which effects are stored."""


def in_precedence(effects: Iterable[Effect | str]) -> tuple[Effect, ...]:
    return tuple(sorted(set(map(Effect, effects)), key=PRECEDENCE.index))


def most_restrictive(effects: Iterable[Effect]) -> Effect:
    """The effect that comes first in `PRECEDENCE`. With none to choose from, it raises ValueError."""
    if ordered := in_precedence(effects):
        return ordered[0]
    raise ValueError("most_restrictive needs at least one effect")
