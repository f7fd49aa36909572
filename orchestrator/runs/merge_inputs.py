"""Reads the files of a merge, and sorts them by the repository that each is about."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import evolve, frozen

from orchestrator.ledger.baseline import Baseline
from orchestrator.ledger.inputs import read_document
from orchestrator.ledger.repositories import UNNAMED, Part, Repository, parts_of
from sandbox.base.json_files import errors_naming
from sandbox.base.text import counted, some
from sandbox.redaction import redact
from workers.contract.outcome import Outcome, Status


@frozen(kw_only=True)
class Inputs:
    outcomes: Mapping[Repository, Sequence[Outcome]]
    """If all are about one repository, it is `UNNAMED`."""
    baselines: Mapping[Repository, Baseline]
    shares_baseline: bool
    """Whether one baseline, which names no repository, stands for each."""
    root: Path | None
    at_root: Repository
    failures: Sequence[str]
    notices: Sequence[str]


def read_inputs(paths: Sequence[Path], baseline: str | None, root: Path | None) -> Inputs:
    earlier = _read_baseline(Path(baseline)) if baseline else []
    read = [(path, part, outcome) for path in paths for part, outcome in _read(path, root or Path.cwd())]
    parts = [part for _, part, _ in read]
    names = sorted({part.repository.name for part in parts} - {""})
    is_copies = root is not None and len({name.rstrip("/").rpartition("/")[2] for name in names}) == 1
    old_parts = [part for part, _ in earlier]
    is_marked = any(part.is_marked for part in (*parts, *old_parts))
    apart = is_marked or _are_several(old_parts) or (_are_several(parts) and not is_copies)
    at_root = Repository(str(root.resolve())) if apart and root and str(root.resolve()) in names else UNNAMED

    def owner(part: Part) -> Repository:
        return (part.repository if part.repository.name else at_root) if apart else UNNAMED

    outcomes: dict[Repository, list[Outcome]] = {}
    for _, part, outcome in read:
        outcomes.setdefault(owner(part), []).append(outcome)
    issues: dict[Repository, Baseline] = {}
    for part, own in earlier:
        known = issues.get(owner(part), Baseline())
        issues[owner(part)] = evolve(
            own, issues=(*known.issues, *own.issues), old_traces={**known.old_traces, **own.old_traces}
        )
    is_shared = apart and len(earlier) == 1 and not earlier[0][0].repository.name
    if not is_shared:
        outcomes = {repository: [] for repository in issues} | outcomes
    notices = []
    if apart:
        notices.append(f"Issues are kept apart by repository, which their paths and ids show: {some(names)}.")
    elif _are_several(parts):
        notices.append(f"{counted(len(names), 'target')} of one name were taken for copies of --root: {some(names)}.")
    if is_shared:
        notices.append("The baseline names no repository, so it stands for each; use this report as the next one.")
    return Inputs(
        outcomes=dict(sorted(outcomes.items())) or {UNNAMED: []},
        baselines={each: earlier[0][1] if is_shared else issues.get(each, Baseline()) for each in outcomes if earlier},
        shares_baseline=is_shared,
        root=root,
        at_root=at_root,
        failures=[
            redact(f"{path}: {outcome.detail}; run it again, or leave the file out")
            for path, _, outcome in read
            if outcome.status is Status.FAILED
        ],
        notices=notices,
    )


def _are_several(parts: Sequence[Part]) -> bool:
    """One folder of ours beside one URL of another tool's is the usual way to name one repository twice."""
    named = {(part.is_foreign, part.repository) for part in parts if part.repository.name}
    return len(named) > len({is_foreign for is_foreign, _ in named})


def _read(path: Path, root: Path) -> list[tuple[Part, Outcome]]:
    """Each document is dropped once it is read, since it may be large."""
    with errors_naming(path):
        return [(evolve(part, document=None), part.outcome(root)) for part in parts_of(read_document(path))]


def _read_baseline(path: Path) -> list[tuple[Part, Baseline]]:
    with errors_naming(path):
        return [(evolve(part, document=None), part.baseline()) for part in parts_of(read_document(path))]
