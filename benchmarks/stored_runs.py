"""`runs`, and `resume` with nothing to resume, with ten times the stored runs."""

import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.figures import Figure, cpu_ratio
from benchmarks.timing import GOOD_OR_BAD, ORCHESTRATE, by_turns, timed
from orchestrator.engine.store import Store
from tests.support.repos import write_files

FEW, MANY = 50, 500
FILES = 20
ROUNDS = 5
FAULTY = "import os\nfrom flask import request\n\n\ndef ping_{}():\n    os.system('ping ' + request.args['host'])\n"

# The arguments of each command, and its exit code.
COMMANDS = {
    "`runs`": (["runs"], 0),
    f"`runs --limit {MANY}`": (["runs", "--limit", str(MANY)], 0),
    "`resume` with nothing to resume": (["resume"], 2),
}


def _audit(folder: Path) -> Path:
    """The journal of a finished audit."""
    write_files(folder / "target", {f"view_{number}.py": FAULTY.format(number) for number in range(FILES)})
    timed([ORCHESTRATE, "run", folder / "target", "--state-dir", folder / "state"], exit_codes=GOOD_OR_BAD)
    return Store(folder / "state").find(None).journal


def _store_of(count: int, journal: Path, folder: Path) -> Path:
    """The runs have only their journals, like those of a release that stored no summaries."""
    store = Store(folder / str(count))
    for _ in range(count):
        (run := store.new_run()).path.mkdir(parents=True)
        shutil.copyfile(journal, run.journal)
    return store.root


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        journal = _audit(Path(name))
        stores = {str(count): _store_of(count, journal, Path(name)) for count in (FEW, MANY)}
        first = timed([ORCHESTRATE, "resume", "--state-dir", stores[str(MANY)]], exit_codes=[2])
        yield Figure(f"CPU time to summarise {MANY} runs that have no summary yet, once", first.cpu, " s")
        for command, (arguments, code) in COMMANDS.items():
            cases = {
                count: partial(timed, [ORCHESTRATE, *arguments, "--state-dir", root], exit_codes=[code])
                for count, root in stores.items()
            }
            few, many = by_turns(cases, ROUNDS).values()
            yield cpu_ratio(f"{command}, {MANY} stored runs / {FEW}", many, few, at_most=2)
