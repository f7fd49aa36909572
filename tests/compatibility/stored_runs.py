"""Makes the stored runs that later versions must open. A new format gets a new folder; an old one is never rewritten.

python -m tests.compatibility.stored_runs tests/fixtures/v2/state
"""

import shutil
import sys
import tempfile
import zlib
from pathlib import Path

import orchestrator
from orchestrator.engine.store import Store
from tests.faults.scenarios import FILES, script
from tests.support.repos import write_files
from workers.agents.contract import Agent

PLACE = Path("/srv/example")
"""Where the stored runs say that their targets and their state folder were."""


class Scripted(Agent):
    name = "scripted"

    async def ask(self, request, workspace):
        return {**script(request.role, request.worker, request.prompt), "usage": {"input_tokens": 100_000}}


def write_targets(folder):
    return [write_files(folder / name, FILES) for name in ("app", "other")]


def relocate(state, old, new):
    for journal in state.rglob("journal.jsonl"):
        lines = journal.read_bytes().replace(bytes(old), bytes(new)).splitlines()
        bodies = (line.rpartition(b',"crc"')[0] for line in lines)
        journal.write_bytes(b"".join(body + b',"crc":"%08x"}\n' % zlib.crc32(body) for body in bodies))


def record(folder):
    """A budget cuts each run short, so that there is something to resume."""
    app, other = write_targets(folder)
    shared = {"agent": Scripted(), "state_dir": folder / "state", "jobs": 1, "no_cache": True}
    audit = orchestrator.sync.run_audit(app, only=[7, 21, 24, 30, 57, 65], token_budget=300_000, **shared)
    orchestrator.sync.run_panel(app, paths=[app], max_epochs=2, token_budget=850_000, **shared)
    orchestrator.sync.run_batch([app, other], only=[7], token_budget=100_000, **shared)
    return audit


def main(kept):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        audit, store = record(folder), Store(folder / "state")
        shutil.copytree(store.root / "runs", kept / "runs")
        relocate(kept, folder, PLACE)
        (kept / "report.json").write_text(audit.to_json().replace(str(folder), str(PLACE)))
        (cache := kept / "cache" / store.cache.folder.name).mkdir(parents=True)
        key = store.find(audit.run_id).load().results["57.sbom.0"].key
        for entry in store.cache.folder.glob(f"{key}*"):
            shutil.copy(entry, cache)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
