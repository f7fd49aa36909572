"""An earlier batch as `--baseline`: each target is compared with its own earlier report, and with no other."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from orchestrator.batch.report import batch_report
from orchestrator.batch.targets import BatchTarget
from orchestrator.engine.store import Store
from orchestrator.ledger.baseline import Baseline
from orchestrator.ledger.inputs import read_document
from orchestrator.ledger.ledger import baseline_of
from sandbox.base.errors import UsageError
from sandbox.base.json_files import errors_naming
from sandbox.base.text import counted, some
from workers.formats.json_node import Node

_EXPECTED = "give an earlier batch's run id, its JSON summary, or its --report-dir with JSON reports"


def baseline_topic(number: int) -> str:
    """Of the note in the batch's journal that holds a target's baseline."""
    return f"baseline of {number}"


def read_baselines(given: str, targets: Sequence[BatchTarget], store: Store) -> tuple[list[Baseline], list[str]]:
    """One for each target, and notices about the targets that only one of the two batches has."""
    earlier = dict(_earlier(Path(given), store))
    names = _earlier_names(targets, list(earlier))
    if not any(names):
        has = f"is about {some(list(earlier))}" if earlier else "holds no JSON report of an audit"
        raise UsageError(f"--baseline {given} has none of these targets: it {has}; {_EXPECTED}")
    notices = []
    if added := [str(target) for target, name in zip(targets, names, strict=True) if not name]:
        notices.append(f"The baseline lacks {counted(len(added), 'target')}, whose issues are all new: {some(added)}.")
    if dropped := sorted(earlier.keys() - set(names)):
        notices.append(f"This batch leaves out {counted(len(dropped), 'target')} of the baseline: {some(dropped)}.")
    return [earlier[name] if name else Baseline() for name in names], notices


def _earlier_names(targets: Sequence[BatchTarget], earlier: Sequence[str]) -> list[str | None]:
    """The same target or, failing that, the same URL at another ref, if there is only one."""
    places = {name: name if name.startswith("/") else name.partition("#")[0] for name in earlier}
    refs = Counter(places.values())
    by_place = {place: name for name, place in places.items() if refs[place] == 1}
    return [str(target) if str(target) in places else by_place.get(target.place) for target in targets]


def _earlier(path: Path, store: Store) -> Iterator[tuple[str, Baseline]]:
    """By target. Of two reports of one target, the newer comes last."""
    if path.is_dir():
        found = [saved for file in sorted(path.glob("*.json")) if (saved := _in_file(file))]
        yield from ((target, baseline) for _, target, baseline in sorted(found, key=lambda each: each[0]))
        return
    # The settings have made a path of whatever was given, a run's id too.
    is_file = os.path.lexists(path)
    run_id = _run_id_in(path) if is_file else path.name
    try:
        folder = store.find(run_id)
    except UsageError as error:
        if is_file:
            cause = f"holds no issues, and its run {run_id} is not in {store.root}; give that batch's --report-dir"
        else:
            cause = f"is no file, and no run in {store.root}; {_EXPECTED}"
        raise UsageError(f"--baseline {path} {cause}") from error
    state = folder.load()
    if state.start.kind != "batch":
        raise UsageError(f"--baseline {folder.run_id} is no batch; {_EXPECTED}")
    for report in batch_report(folder, state).target_reports:
        yield report.target or "", baseline_of(report.to_dict())


def _in_file(file: Path) -> tuple[str, str, Baseline] | None:
    """The run's id, which sorts by time, its target and its issues. The folder may hold other files too."""
    with errors_naming(file):
        document: Any = read_document(file)
        report = Node(document)
        if report["kind"].word != "audit" or not report["target"].text:
            return None
        return report["run_id"].text, report["target"].text, baseline_of(document)


def _run_id_in(summary: Path) -> str:
    with errors_naming(summary):
        report = Node(read_document(summary))
        if report["kind"].word != "batch":
            raise ValueError(f"it is not the summary of a batch; {_EXPECTED}")
    return report["run_id"].text
