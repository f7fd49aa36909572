"""Finds and reads the rule files that `--rules` names."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from sandbox.base.errors import UsageError
from sandbox.base.files import read_user_text
from workers.contract.rule_file import RuleFile


def is_rule_file(relative: str) -> bool:
    """Editors and version control keep their own files under names that begin with a dot."""
    path = PurePosixPath(relative)
    return path.suffix.lower() in (".toml", ".yml", ".yaml") and not any(part[0] == "." for part in path.parts)


def load_rules(paths: Iterable[str]) -> tuple[RuleFile, ...]:
    from workers.user_rules.reading import read_rules

    files = {file.resolve(): file for path in paths for file in _files_in(Path(path))}
    here = Path.cwd()
    shown = {file: file.relative_to(here) if file.is_relative_to(here) else file for file in files.values()}
    return tuple(read_rules({str(name): read_user_text(file) for file, name in shown.items()}))


def _files_in(path: Path) -> list[Path]:
    if path.is_dir():
        files = [file for file in sorted(path.rglob("*")) if is_rule_file(file.relative_to(path).as_posix())]
    else:
        files = [path] if is_rule_file(path.name.lstrip(".")) else []
    if not files:
        raise UsageError(f"{path} has no rules; name a .toml, .yml or .yaml file, or a folder that holds some")
    return files
