"""A guided audit with an agent that takes two seconds: how well it fans out, and how soon an UGLY reply ends it."""

import json
import shlex
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks.figures import Figure, duration
from benchmarks.timing import GOOD_OR_BAD, ORCHESTRATE, Cost, median, timed
from orchestrator.audit.step_ids import ordinal_of
from skills_index.catalogue import PHASES

_CALL_SECONDS, _JOBS, _ROUNDS, _UGLY_EXIT_CODE = 2, 8, 5, 3
_SHOP = {
    "requirements.txt": "flask==3.0.0\nflask-login==0.6.3\nsqlalchemy==2.0.0\nstripe==8.0.0\ncryptography==42.0.0\n",
    "api/webhooks.py": 'import os\nfrom flask import request\n\ndef ping():\n    os.system(request.args["host"])\n',
    "cart/models.py": "class Order:\n    tenant_id: int\n    email: str\n    coupon_code: str\n",
    "templates/index.html": "<h1>{{ title }}</h1>\n",
    "Dockerfile": "FROM python:3.12\n",
}
_CONTENT_AGENT = f"""import sys, time
sys.stdin.read()
time.sleep({_CALL_SECONDS})
print('{{"verdict": "YES", "findings": []}}')"""
# The first phase puts the time of its reply in an UGLY finding, while every other is still at work.
_ALARMED_AGENT = f"""import json, os, sys, time
sys.stdin.read()
time.sleep({_CALL_SECONDS} if os.environ["ORCHESTRATE_WORKER"] == {PHASES[0].skill!r} else 10)
finding = dict(title=f"Replied at {{time.time():.3f}}", severity="UGLY", file="Dockerfile", line=1)
print(json.dumps(dict(verdict="NO", findings=[finding])))"""


def _audit(target: Path, agent: str, jobs: int, exit_codes: Sequence[int] = GOOD_OR_BAD) -> Cost:
    command = shlex.join([sys.executable, "-I", "-S", "-c", agent])
    state = tempfile.mkdtemp(dir=target.parent)
    flags = ["--agent=command", f"--agent-command={command}", f"--jobs={jobs}", f"--state-dir={state}", "--format=json"]
    return timed([ORCHESTRATE, "run", str(target), *flags], exit_codes=exit_codes)


def _least_seconds(jobs: Sequence[Mapping[str, Any]]) -> tuple[float, float]:
    """The critical path and the total work. A call counts as its two seconds alone, so all overhead is ours."""
    scans, calls = defaultdict(list), defaultdict(list)
    for job in jobs:
        if ".review." in job["id"]:
            calls[ordinal_of(job["id"])].append(_CALL_SECONDS)
        else:
            scans[ordinal_of(job["id"])].append(job["seconds"])
    ends: dict[int, float] = {}
    for ordinal in (phase.ordinal for phase in PHASES):
        ready = max([0, *scans[ordinal], *(ends[need] for need in PHASES[ordinal - 1].needs)])
        ends[ordinal] = ready + max(calls[ordinal], default=0)
    return max(ends.values()), sum(map(sum, (*scans.values(), *calls.values())))


def _from_ugly_to_exit(target: Path) -> Cost:
    cost, ended = _audit(target, _ALARMED_AGENT, _JOBS, [_UGLY_EXIT_CODE]), time.time()
    (title,) = (issue["title"] for issue in json.loads(cost.stdout)["issues"] if issue["severity"] == "UGLY")
    return Cost(ended - float(title.split()[-1]))


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        target = Path(scratch, "shop")
        for name, text in _SHOP.items():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (target / name).write_text(text)
        # It also warms the scanners' rule cache.
        timed([ORCHESTRATE, "run", target, f"--state-dir={scratch}/state"], exit_codes=GOOD_OR_BAD)
        wides = [_audit(target, _CONTENT_AGENT, _JOBS) for _ in range(_ROUNDS)]
        wide, narrow = median(wides), _audit(target, _CONTENT_AGENT, 1)
        ugly = median(_from_ugly_to_exit(target) for _ in range(_ROUNDS))
    path, work = _least_seconds(json.loads(narrow.stdout)["jobs"])
    slowest = duration(max(cost.wall for cost in wides))
    basis = f"{duration(wide.wall)}, slowest {slowest}; critical path {duration(path)}, work {duration(work)}"
    bound = max(path, work / _JOBS)
    yield Figure(f"Guided audit at `--jobs {_JOBS}` / its bound", wide.wall / bound, "x", basis, at_most=1.25)
    basis = f"{duration(narrow.wall)} / {duration(wide.wall)}"
    yield Figure(f"Guided audit at `--jobs 1` / `--jobs {_JOBS}`", narrow.wall / wide.wall, "x", basis, at_least=3)
    yield Figure("Guided audit, from an UGLY reply to exit", ugly.wall, " s", at_most=1)
