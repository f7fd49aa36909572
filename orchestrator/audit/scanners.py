"""The scanners that one audit uses."""

from collections.abc import Iterable

from orchestrator.settings.table import Settings
from workers.scanners.contract import Scanner
from workers.scanners.registry import SCANNERS


def scanners_for(settings: Settings, extra: Iterable[Scanner] = ()) -> tuple[Scanner, ...]:
    """Ours, those that the settings configure, and a library caller's own."""
    return (*SCANNERS, *extra)
