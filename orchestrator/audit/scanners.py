"""The scanners that one audit uses."""

from collections.abc import Iterable
from pathlib import Path

from orchestrator.audit.selection import selected_ordinals, skills_for
from orchestrator.settings.table import Settings
from sandbox.base.errors import UsageError
from skills_index.catalogue import PHASES
from workers.contract import plugins
from workers.scanners.codeql import CodeQL
from workers.scanners.contract import Scanner
from workers.scanners.registry import SCANNERS
from workers.scanners.semgrep import Semgrep
from workers.scanners.surveys import sharing_one_worker
from workers.scanners.user_tool import UserTool

_EXECUTING = {phase.ordinal: phase.skill for phase in PHASES if phase.runs_target_code}


def scanners_for(settings: Settings, extra: Iterable[Scanner] = ()) -> tuple[Scanner, ...]:
    """Ours, those that the settings configure, and a library caller's own."""
    configured = (Semgrep(list(map(Path, settings.semgrep_rules))), CodeQL(requested=settings.enable_codeql))
    own: dict[str, Scanner] = {spec.name: UserTool(spec) for spec in settings.tool}
    scanners = [*(scanner for scanner in (*SCANNERS, *configured) if scanner.name not in own), *own.values()]
    if settings.allow_local_test_execution:
        scanners = [*(scanner for scanner in scanners if scanner.phase not in _EXECUTING), *_runners(settings)]
    for scanner in (*_plugged_in(), *extra):
        scanners.append(_checked(scanner, scanners))
    return tuple(sharing_one_worker(scanners, selected_ordinals(settings)))


def _plugged_in() -> list[Scanner]:
    return [plugins.build(Scanner, name) for name in sorted(plugins.installed("scanner"))]


def _checked(scanner: Scanner, others: Iterable[Scanner]) -> Scanner:
    if not isinstance(scanner, Scanner):
        raise UsageError(f"{scanner!r:.80} is no scanner; pass an instance of a subclass of Scanner")
    name, phase = getattr(scanner, "name", None), getattr(scanner, "phase", None)
    if not (isinstance(name, str) and name) or phase not in range(1, len(PHASES) + 1):
        raise UsageError(
            f"the scanner {type(scanner).__name__} lacks a name or a phase; give it both, such as phase 21"
        )
    if any(other.name == name for other in others):
        raise UsageError(f"two scanners are named {name!r}; rename yours")
    return scanner


def _runners(settings: Settings) -> list[Scanner]:
    from workers.execution.registry import runners_for

    skills = skills_for(settings)
    phases = [ordinal for ordinal in selected_ordinals(settings) if _EXECUTING.get(ordinal) in skills]
    tools = [spec for spec in {spec.name: spec for spec in settings.tool}.values() if spec.phase in _EXECUTING]
    return runners_for(phases, tools, Path(settings.test_env) if settings.test_env else None)
