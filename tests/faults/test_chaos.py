import json
import subprocess
import sys

from tests.support.programs import ROOT, missing


def test_runs_of_each_kind_that_are_killed_at_random_end_as_unbroken_ones_do():
    if sys.platform != "linux":
        missing("Linux")
    # In a process of its own, because it adopts every orphan.
    argv = [sys.executable, "-m", "benchmarks.chaos", "--kills", "6"]
    done = subprocess.run(argv, cwd=ROOT, stdout=subprocess.PIPE, check=False)
    figures = json.loads(done.stdout)
    assert figures["faults"] == []
    assert figures["kills"] >= 6
