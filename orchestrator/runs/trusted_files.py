"""The files that options name, such as a baseline. One that a change has edited is read as its base had it."""

import contextlib
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from orchestrator.engine.store import Store
from orchestrator.settings.files import read_settings
from orchestrator.settings.layers import TargetReader, load_settings
from orchestrator.settings.rule_files import load_rules
from orchestrator.settings.table import Settings, flag_of
from orchestrator.target.trees import commit_entries, index_variable, write_tree
from sandbox.base.files import exists, real_path, user_path
from workers.contract.records import digest
from workers.git.repository import Git

_LISTS = ("rules", "semgrep_rules", "skill_root")


@frozen
class TrustedConfig:
    """`--config` as the base of a change has it."""

    text: str | None = None
    """None if the file is read as it is."""
    notices: tuple[str, ...] = ()

    def load(self, flags: Mapping[str, Any], target: TargetReader | None = None) -> Settings:
        text = self.text
        settings = load_settings(flags, target, read_config=read_settings if text is None else lambda _: text)
        return evolve(settings, notices=(*settings.notices, *self.notices))


WITHOUT_CONFIG = TrustedConfig("")


async def trusted_config(config: Path, git: Git, commit: str, store: Store) -> TrustedConfig:
    path = os.fspath(config)
    if (used := await _trusted_path(path, git, commit, store)) == path:
        return TrustedConfig()
    return TrustedConfig(read_settings(Path(used)) if used else "", (_notice_of("--config", path, used),))


async def with_trusted_paths(settings: Settings, git: Git, commit: str, store: Store) -> Settings:
    notices = list(settings.notices)

    async def trusted(name: str, paths: tuple[str, ...]) -> tuple[str, ...]:
        found = {path: await _trusted_path(path, git, commit, store) for path in paths}
        notices.extend(_notice_of(flag_of(name), path, used) for path, used in found.items() if used != path)
        return tuple(filter(None, found.values()))

    baseline = await trusted("baseline", (settings.baseline,) if settings.baseline else ())
    rules, semgrep_rules, skill_root = [await trusted(name, getattr(settings, name)) for name in _LISTS]
    return evolve(
        settings,
        baseline=next(iter(baseline), None),
        rules=rules,
        rule_files=settings.rule_files if rules == settings.rules else load_rules(rules),
        semgrep_rules=semgrep_rules,
        skill_root=skill_root,
        notices=tuple(notices),
    )


def _notice_of(flag: str, path: str, used: str | None) -> str:
    if used:
        return f"The change edits {flag} {path}, so it was read as the base has it."
    return f"The change adds {flag} {path}, so it was ignored."


async def _trusted_path(path: str, git: Git, commit: str, store: Store) -> str | None:
    """The path itself if the change has left it alone, as it does an untracked file; None if the change adds it."""
    top, given = git.location.work_tree, user_path(path).absolute()
    git = evolve(git, cwd=top)
    # The change may have put a link in the place of the file or of a folder above it, or edited what a link leads to.
    spellings = (Path(os.path.normpath(given)), real_path(given.parent) / given.name, real_path(given))
    names = list(dict.fromkeys(each.relative_to(top).as_posix() for each in spellings if each.is_relative_to(top)))
    asked = ("--literal-pathspecs", "diff", "--name-only", "--no-renames", commit, "--", *names)
    if not names or not await git.output(*asked, env=index_variable(git)):
        return path
    entries = await commit_entries(git, commit, *names)
    # A resumed run reads some of these again, so they outlive the session.
    copy = store.root / "trusted" / digest(entries)
    if not copy.exists():
        copy.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=copy.parent) as draft:
            await write_tree(git, entries, Path(draft, "tree"))
            # Another run may have got there first.
            with contextlib.suppress(OSError):
                Path(draft, "tree").rename(copy)
    return next((os.fspath(copy / name) for name in names if exists(copy / name)), None)
