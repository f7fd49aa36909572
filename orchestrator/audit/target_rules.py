"""The rules that a target brings. They are data, as far believed as its suppressions, and always listed."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from orchestrator.audit.trust import trusted_names, trusted_texts
from orchestrator.settings.rule_files import is_rule_file
from orchestrator.settings.table import Settings
from sandbox.base.errors import UsageError
from sandbox.base.files import MEBIBYTE, read_within, real_path
from sandbox.base.text import counted, decode, with_unix_line_ends
from workers.contract.job import Job
from workers.contract.outcome import Outcome
from workers.contract.pool import Pool
from workers.contract.records import converter, to_json
from workers.contract.rule_file import RuleFile
from workers.contract.workspace import Workspace

_MOST_FILES = 200
_MOST_BYTES = MEBIBYTE
_SECONDS_TO_READ = 60


async def target_rules(root: Path, settings: Settings, pool: Pool) -> tuple[RuleFile, ...]:
    if not settings.target_rules:
        return ()
    try:
        texts = await _texts(root, settings, pool)
        return await _read_in_sandbox(root, texts, settings, pool)
    except UsageError as error:
        raise UsageError(f"the target's rules: {error}; or pass --no-target-config") from error


async def _texts(root: Path, settings: Settings, pool: Pool) -> dict[str, str]:
    commit, names = settings.trusted_ref, set[str]()
    for folder in settings.target_rules:
        listed = await trusted_names(root, folder, commit, pool) if commit else _names_in(root, folder)
        if not (found := [name for name in listed if is_rule_file(_below(folder, name))]):
            raise UsageError(f"{folder} has no .toml, .yml or .yaml file; correct the key rules")
        names.update(found)
    if len(names) > _MOST_FILES:
        raise UsageError(f"there are more than {_MOST_FILES} files; join some")
    try:
        texts = (
            await trusted_texts(root, sorted(names), commit, pool)
            if commit
            else {name: decode(read_within(root, name, _MOST_BYTES)) for name in sorted(names)}
        )
    except OSError as error:
        raise UsageError(f"a file cannot be read ({error.strerror}); correct or remove it") from error
    if sum(map(len, texts.values())) > _MOST_BYTES:
        raise UsageError("they are larger than 1 MiB; shorten them")
    return {name: with_unix_line_ends(text) for name, text in texts.items()}


def _below(folder: str, name: str) -> str:
    path = PurePosixPath(name)
    return path.name if name == folder else path.relative_to(folder).as_posix()


def _names_in(root: Path, folder: str) -> list[str]:
    if not real_path(root / folder).is_relative_to(real_path(root)):
        raise UsageError(f"{folder} leads out of the target; put the rules inside it")
    if (root / folder).is_file():
        return [folder]
    return [
        Path(inner, name).relative_to(root).as_posix() for inner, _, names in os.walk(root / folder) for name in names
    ]


async def _read_in_sandbox(root: Path, texts: dict[str, str], settings: Settings, pool: Pool) -> tuple[RuleFile, ...]:
    answers = []

    async def work(workspace: Workspace) -> Outcome:
        done = await workspace.run_python("workers.user_rules", stdin=to_json([texts, settings.rule_files]).encode())
        if not done.ok:
            return Outcome.failed(done.explain())
        answers.append(json.loads(done.stdout))
        return Outcome()

    job = Job(id="target-rules", source="target-rules", key="", work=work, target=root)
    timeout = min(settings.timeout, _SECONDS_TO_READ)
    outcome = await pool.execute(job, job_folder=pool.scratch.root / job.id, timeout=timeout)
    if not answers:
        raise UsageError(f"they could not be read ({outcome.detail}); simplify them")
    if isinstance(answers[0], str):
        raise UsageError(answers[0])
    return converter.structure(answers[0], tuple[RuleFile, ...])


def notices_of(files: Sequence[RuleFile]) -> Iterator[str]:
    for file in (file for file in files if file.from_target):
        if file.rules:
            names = ", ".join(rule["id"] for rule in file.rules)
            yield f"The target's {file.name} adds {counted(len(file.rules), 'rule')}: {names}."
        if file.models:
            yield f"The target's {file.name} changes what flows are found, and may hide some: {'; '.join(file.models)}."
