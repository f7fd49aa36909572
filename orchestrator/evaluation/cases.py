"""Known faults: read from a file of labelled cases, or made from the commits that fixed them."""

import enum
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from attrs import frozen

from orchestrator.evaluation.lines import Place, changed_places
from orchestrator.target.revisions import HOW_TO_DEEPEN, commit_of, files_at, find_commit, repository
from sandbox.base.errors import UsageError
from sandbox.base.json_files import errors_naming, read_json
from sandbox.base.text import decode, some
from workers.contract.languages import language_of
from workers.contract.paths import is_test_or_example
from workers.contract.pool import Pool
from workers.git.command import fields

_EXPECTED = 'give an object with a list of "cases"'


class Ecosystem(enum.StrEnum):
    GIT = "git"
    NPM = "npm"
    PYPI = "pypi"
    FOLDER = "folder"


@frozen(kw_only=True)
class Case:
    id: str
    ecosystem: Ecosystem
    package: str
    vulnerable: str
    """A commit, a released version or a folder."""
    fixed: str | None
    locations: tuple[Place, ...]
    """In the vulnerable version."""
    cwe: str | None = None
    language: str | None = None

    @property
    def files(self) -> list[str]:
        return sorted({place.file for place in self.locations})


def read_cases(path: Path) -> list[Case]:
    with errors_naming(path):
        document = read_json(path, _EXPECTED)
        items = document.get("cases") if isinstance(document, dict) else document
        if not isinstance(items, list) or not items:
            raise ValueError(f"it holds no case; {_EXPECTED}")
        cases = []
        for number, item in enumerate(items, 1):
            try:
                cases.append(_case(item, path.absolute().parent))
            except ValueError as error:
                raise ValueError(f"in case {number}, {error}") from error
        if repeated := [name for name, count in Counter(case.id for case in cases).items() if count > 1]:
            raise ValueError(f"several cases have the id {some(repeated)}; give each its own")
    return cases


def _case(item: Any, beside: Path) -> Case:
    kinds = ", ".join(Ecosystem)
    if not isinstance(item, dict) or str(item.get("ecosystem")).strip().lower() not in tuple(Ecosystem):
        raise ValueError(f'"ecosystem" must be one of {kinds}')
    ecosystem = Ecosystem(item["ecosystem"].strip().lower())
    vulnerable, fixed = _text(item, "vulnerable"), _text(item, "fixed") if item.get("fixed") else None
    if ecosystem is Ecosystem.FOLDER:
        package, vulnerable, fixed = "", str(beside / vulnerable), fixed and str(beside / fixed)
    else:
        package = _text(item, "package")
    if not isinstance(locations := item.get("locations"), list) or not locations:
        raise ValueError('"locations" must list where the fault is')
    return Case(
        id=_text(item, "id"),
        ecosystem=ecosystem,
        package=package,
        vulnerable=vulnerable,
        fixed=fixed,
        locations=tuple(map(_place, locations)),
        cwe=_cwe(item.get("cwe")),
        language=_text(item, "language") if item.get("language") else None,
    )


def _text(item: dict[str, Any], key: str) -> str:
    if not isinstance(value := item.get(key), str) or not value.strip() or not value.isprintable():
        raise ValueError(f'"{key}" must be a line of text in quotes')
    return value.strip()


def _place(item: object) -> Place:
    match item:
        case {"file": str(), "lines": [int(first), int(last)]} if isinstance(item, dict) and 0 < first <= last:
            file = Path(_text(item, "file").replace("\\", "/"))
            if not file.is_absolute() and ".." not in file.parts:
                return Place(file.as_posix(), first, last)
    raise ValueError(
        'each location must be like {"file": "src/app.py", "lines": [10, 12]}, '
        "with a path from the top of the tree, and the first and last line as whole numbers without quotes"
    )


def _cwe(value: object) -> str | None:
    if value is None:
        return None
    if not (number := re.fullmatch(r"(?i)(?:CWE-)?([0-9]{1,5})", str(value).strip())):
        raise ValueError('"cwe" must be like 89 or "CWE-89", or be left out')
    return f"CWE-{int(number[1])}"


async def cases_of_fixes(pool: Pool, root: Path, refs: Sequence[str]) -> list[Case]:
    """The fault is in the commit's first parent, where the commit changes source that is no test."""
    cases = {}
    with repository(pool, root, otherwise="give --repo the repository that holds the fixes") as git:
        for ref in refs:
            fixed = await commit_of(git, "--fix", ref)
            if not (parent := await find_commit(git, f"{fixed}^")):
                fix = HOW_TO_DEEPEN if git.location.is_shallow else "name the commit that fixed the fault"
                raise UsageError(f"--fix {ref} has no parent to review; {fix}")
            changed = await git.output("diff-tree", "-r", "-z", "--name-only", "--diff-filter=MD", parent, fixed)
            names = [name for name in fields(changed) if name.isprintable() and not is_test_or_example(name)]
            before = await files_at(git, parent, names) if names else {}
            after = await files_at(git, fixed, names) if names else {}
            texts = {name: decode(content or b"") for name, content in before.items()}
            locations = [
                place
                for name, text in texts.items()
                if language_of(name, text)
                for place in changed_places(name, text, decode(after.get(name) or b""))
            ]
            if not locations:
                raise UsageError(f"--fix {ref} changes no existing source but tests, so it marks no place; drop it")
            cases[fixed] = Case(
                id=fixed[:12],
                ecosystem=Ecosystem.GIT,
                package=str(git.location.work_tree),
                vulnerable=parent,
                fixed=fixed,
                locations=tuple(locations),
            )
    return list(cases.values())


def chosen(cases: Sequence[Case], ids: Sequence[str], languages: Sequence[str]) -> list[Case]:
    for flag, wanted, known in (
        ("--case", ids, [case.id for case in cases]),
        ("--language", languages, sorted({case.language for case in cases if case.language})),
    ):
        if unknown := [name for name in wanted if name not in known]:
            raise UsageError(f"no case matches {flag} {unknown[0]}; the cases have {some(known, 10) or 'none'}")
    kept = [case for case in cases if (not ids or case.id in ids) and (not languages or case.language in languages)]
    if not kept:
        raise UsageError("no case matches both --case and --language; drop one of them")
    return kept
