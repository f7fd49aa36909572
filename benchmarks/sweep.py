"""How much of a project the sweep shows to its reviewers, and what a guided audit pays for after an edit."""

import json
import random
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean

from benchmarks.figures import Figure
from orchestrator import sync
from workers.agents.contract import Agent, Answer, Request, tokens_in
from workers.agents.read_log import ReadLog
from workers.contract.workspace import Workspace

_LARGE, _SMALL, _EDITS, _FILES_READ = 2000, 240, 4, 10
_FUNCTION = '''
def total_{name}(orders, rate):
    """What the open orders come to, with tax."""
    amounts = [order.amount for order in orders if order.is_open]
    if not amounts:
        return 0
    return round(sum(amounts) * (1 + rate), {digits})

'''
_ROUTE = """from flask import Blueprint
from {package} import module_{used}

views = Blueprint("views_{number}", __name__)

@views.get("/totals/{number}")
def show():
    return str(module_{used}.total_{used}_0([], 0.2))
"""
_PERL = "sub total_{name} {{\n    my ($orders, $rate) = @_;\n    return @$orders * (1 + $rate) + {digits};\n}}\n\n"


class _Reviewer(Agent):
    """It words each summary anew, as a model does. Each phase reads ten of `files`, if it is given any."""

    name = "counting"

    def __init__(self, files: Sequence[str] = ()) -> None:
        self._files, self._calls = files, 0
        self.prompts: list[str] = []

    async def ask(self, request: Request, workspace: Workspace) -> Answer:
        self.prompts.append(request.prompt)
        self._calls += 1
        log = ReadLog() if self._files else None
        if log and "# Your unit" not in request.task:
            for path in random.Random(request.worker).sample(self._files, _FILES_READ):
                log.add(path, [1])
        reply = {"verdict": "YES", "findings": [], "summary": f"The summary of call {self._calls}."}
        return Answer(json.dumps(reply), read_log=log)

    def tokens_of_audit(self, target: Path, state: Path, only: Sequence[int] = ()) -> int:
        self.prompts = []
        sync.run_audit(target, agent=self, state_dir=state, only=only, token_budget="none")
        return sum(map(tokens_in, self.prompts))


def _project(root: Path, count: int) -> list[str]:
    """Packages of twenty files, each of 2 to 30 functions. A tenth have a route, and a tenth are in Perl."""
    rng, paths = random.Random(count), []
    for number in range(count):
        package, is_perl = f"package_{number // 20}", number % 10 == 9
        path = root / package / f"module_{number}.{'pl' if is_perl else 'py'}"
        head = _ROUTE.format(package=package, number=number, used=number + 1) if number % 10 == 0 else ""
        functions = (
            (_PERL if is_perl else _FUNCTION).format(name=f"{number}_{each}", digits=each % 4)
            for each in range(rng.randint(2, 30))
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(head + "".join(functions))
        paths.append(path.relative_to(root).as_posix())
    return paths


def _lines_shown(scratch: Path) -> Figure:
    target, agent = scratch / "large", _Reviewer()
    lines = {
        (path, f"{number:>4}|{line}")
        for path in _project(target, _LARGE)
        for number, line in enumerate((target / path).read_text().splitlines(), 1)
    }
    agent.tokens_of_audit(target, scratch / "large-state", only=[8])
    blocks = re.findall(r"^=== (\S+).* ===\n((?: *\d+\|.*\n)+)", "".join(agent.prompts), re.MULTILINE)
    shown = lines & {(path, row) for path, block in blocks for row in block.splitlines()}
    basis = f"{len(shown):,} of {len(lines):,} lines, in {len(agent.prompts)} units"
    return Figure(f"Source lines shown, of {_LARGE:,} files", 100 * len(shown) / len(lines), "%", basis, at_least=100)


def _after_an_edit(scratch: Path, reads: str, at_most: float) -> Figure:
    target, state = scratch / reads, scratch / f"{reads}-state"
    paths = _project(target, _SMALL)
    agent = _Reviewer(paths if reads == "visible" else ())
    first, later = agent.tokens_of_audit(target, state), []
    for path in random.Random(0).sample(paths, _EDITS):
        (target / path).write_text(f"# Totals include tax.\n{(target / path).read_text()}")
        later.append(agent.tokens_of_audit(target, state))
    basis = f"mean of {', '.join(f'{each:,}' for each in later)} / {first:,}"
    measure = f"Prompt tokens after editing one of {_SMALL} files / first run, reads {reads}"
    return Figure(measure, mean(later) / first, "x", basis, at_most=at_most)


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        yield _lines_shown(Path(scratch))
        yield _after_an_edit(Path(scratch), "hidden", 0.25)
        yield _after_an_edit(Path(scratch), "visible", 0.1)
