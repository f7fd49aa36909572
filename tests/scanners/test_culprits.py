"""A file that stalls, exhausts or crashes a scanner costs only its own result."""

from tests.scanners.auditing import artifact, findings, omissions, phase
from workers.contract.finding import Finding, Severity
from workers.contract.outcome import Outcome
from workers.scanners import culprits
from workers.scanners.contract import Scanner, json_output
from workers.scanners.ruff import Ruff


async def test_a_file_that_overflows_ruffs_stack_is_omitted_and_the_rest_are_scanned(bench):
    files = {
        "a.py": "breakpoint()\n",
        "deep name.py": "x = a" + ".b" * 400_000,
        "long.py": "breakpoint()\nx = " + " + ".join(["'a'"] * 3000),
    }
    report = await bench.audit(files, only="21")
    assert phase(report, 21).status == "completed"
    assert omissions(report, "ruff") == {"deep name.py": "unparsable"}
    assert {each.file for each in findings(report, "ruff")} == {"a.py", "long.py"}


async def test_a_program_that_crashes_on_anything_fails_its_phase(bench):
    class Aborting(Ruff):
        name = program = "aborting"
        phase = 58

    bench.stand_in("aborting", "import os; os.abort()")
    report = await bench.audit({"a.py": "x = 1\n"}, only="58", scanners=[Aborting()])
    assert (phase(report, 58).status, omissions(report, "aborting")) == ("failed", {})


PICKY = """
import json, sys, time
text = "".join(open(path).read() for path in sys.argv[1:])
hoard = b"x" * (400 << 20) if "hungry" in text else None
time.sleep(600 if hoard or "slow" in text else 0)
print(json.dumps(sys.argv[1:]))
"""


class Picky(Scanner):
    name = program = "picky"
    phase = 27
    quick = True

    def select(self, target):
        return target.files

    def identity(self, target):
        return 1

    async def scan(self, scan):
        paths = json_output(await scan.workspace.run([scan.program, *scan.paths]))
        scan.workspace.keep("count.txt", str(len(paths)).encode())
        return Outcome(findings=tuple(Finding(title="Seen", severity=Severity.NOTE, file=path) for path in paths))


async def test_a_slow_file_and_a_hungry_one_are_named_and_tried_again_in_the_next_run(bench, monkeypatch):
    monkeypatch.setattr(culprits, "_LEAST_FILE_SECONDS", 5)
    bench.stand_in("picky", PICKY)
    files = {"a.txt": "the largest file is innocent\n", "b c.txt": "slow\n", "d.txt": "hungry\n", "e.txt": "fine\n"}
    options = {"only": "27", "scanners": [Picky()], "timeout": 100, "memory_limit": 300}
    report = await bench.audit(files, **options)
    assert [job.status for job in report.jobs if job.source == "picky"] == ["completed"]
    assert omissions(report, "picky") == {"b c.txt": "over_limit", "d.txt": "over_limit"}
    assert {each.file for each in findings(report, "picky")} == {"a.txt", "e.txt"}
    assert artifact(report, "count.txt").read_text() == "2"
    causes = {each.file: each.detail for each in report.coverage.omitted}
    assert "--timeout" in causes["b c.txt"]
    assert "--memory-limit" in causes["d.txt"]

    again = await bench.audit(**options)
    assert not any(job.cached for job in again.jobs if job.source == "picky")


async def test_a_huge_python_file_is_named_and_not_parsed_even_when_it_is_the_only_one(bench):
    report = await bench.audit({"data.py": "ROWS = [\n" + "(1, 2, 3),\n" * 200_000 + "]\n"}, only="21")
    assert phase(report, 21).status == "completed"
    assert omissions(report, "flow-summaries") == {"data.py": "too_large"}

    report = await bench.audit({"web.py": "import flask, os\nos.system(flask.request.args['c'])\n"}, only="21")
    assert omissions(report, "flow-summaries") == {"data.py": "too_large"}
    assert [each.file for each in findings(report, "flows")] == ["web.py"]
