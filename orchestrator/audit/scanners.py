"""The scanners that one audit uses."""

from collections.abc import Iterable
from pathlib import Path

from orchestrator.settings.table import Settings
from workers.scanners.codeql import CodeQL
from workers.scanners.contract import Scanner
from workers.scanners.registry import SCANNERS
from workers.scanners.semgrep import Semgrep
from workers.scanners.user_tool import UserTool


def scanners_for(settings: Settings, extra: Iterable[Scanner] = ()) -> tuple[Scanner, ...]:
    """Ours, those that the settings configure, and a library caller's own."""
    configured = (Semgrep(list(map(Path, settings.semgrep_rules))), CodeQL(requested=settings.enable_codeql))
    own: dict[str, Scanner] = {spec.name: UserTool(spec) for spec in settings.tool}
    return (*(scanner for scanner in (*SCANNERS, *configured) if scanner.name not in own), *own.values(), *extra)
