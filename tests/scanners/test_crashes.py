"""A file that crashes a scanner costs only its own result."""

from sandbox.base.files import MEBIBYTE
from tests.scanners.auditing import findings, omissions, phase
from workers.scanners.crashes import DEEP_STACK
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


async def test_a_file_that_overflows_ast_greps_stack_is_omitted_and_the_rest_are_scanned(bench, monkeypatch):
    # Filling the usual stack takes it several seconds.
    monkeypatch.setitem(DEEP_STACK, "RUST_MIN_STACK", str(MEBIBYTE))
    files = {"view.js": "eval(location.hash)\n", "sum.js": "eval(" + "+\n".join(["a"] * 5000) + ")\n"}
    report = await bench.audit(files, only="21")
    assert phase(report, 21).status == "completed"
    assert omissions(report, "ast-grep") == {"sum.js": "unparsable"}
    assert [each.file for each in findings(report, "ast-grep")] == ["view.js"]


async def test_a_program_that_crashes_on_anything_fails_its_phase(bench):
    class Aborting(Ruff):
        name = program = "aborting"
        phase = 58

    bench.stand_in("aborting", "import os; os.abort()")
    report = await bench.audit({"a.py": "x = 1\n"}, only="58", scanners=[Aborting()])
    assert (phase(report, 58).status, omissions(report, "aborting")) == ("failed", {})
