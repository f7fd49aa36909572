"""Which phases `--only` and `--skip` leave, and where their skills come from."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from orchestrator.settings.table import Settings
from sandbox.base.errors import UsageError
from sandbox.base.files import user_path
from skills_index.catalogue import PHASES
from skills_index.lookup import Skill, SkillError, find_skills


def selected_ordinals(settings: Settings) -> frozenset[int]:
    chosen = _ordinals(settings.only, "--only") if settings.only else {phase.ordinal for phase in PHASES}
    if not (left := chosen - _ordinals(settings.skip, "--skip")):
        raise UsageError("--only and --skip leave no phase to run; drop one of them")
    return frozenset(left)


def _ordinals(selectors: Iterable[str], flag: str) -> set[int]:
    return {ordinal for selector in selectors for ordinal in _matching(selector.lower().replace("_", "-"), flag)}


def _matching(selector: str, flag: str) -> list[int]:
    if span := re.fullmatch(r"(\d{1,3})(?:-(\d{1,3}))?", selector):
        first, last = int(span[1]), int(span[2] or span[1])
        if not 1 <= first <= last <= len(PHASES):
            raise UsageError(f"{flag} {selector}: phases are numbered 1 to {len(PHASES)}; see `orchestrate pipeline`")
        return list(range(first, last + 1))
    if named := [phase.ordinal for phase in PHASES if selector in (phase.skill, phase.group)]:
        return named
    import difflib

    close = difflib.get_close_matches(selector, {name for phase in PHASES for name in (phase.skill, phase.group)}, n=1)
    hint = f"did you mean {close[0]}?" if close else "see `orchestrate pipeline`"
    raise UsageError(f"{flag} {selector}: there is no such phase or group; {hint}")


def with_environment_roots(roots: Iterable[str]) -> tuple[str, ...]:
    """`PHASES_SKILL_ROOTS` comes after the roots that were given. One that this machine lacks is passed over."""
    entries = re.split(f"[{os.pathsep},]", os.environ.get("PHASES_SKILL_ROOTS", ""))
    folders = (user_path(entry.strip()).absolute() for entry in entries if entry.strip())
    return tuple(dict.fromkeys([*roots, *(str(folder) for folder in folders if folder.is_dir())]))


def skills_for(settings: Settings) -> dict[str, Skill]:
    try:
        return find_skills(
            (phase.skill for phase in PHASES),
            roots=list(map(Path, with_environment_roots(settings.skill_root))),
            home=Path.home(),
            bundled=not settings.no_bundled_skills,
            prefer_installed=settings.prefer_installed_skills,
        )
    except SkillError as error:
        raise UsageError(str(error)) from error
