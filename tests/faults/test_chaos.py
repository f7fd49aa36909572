import json
import subprocess
import sys

import pytest

from tests.support.programs import ROOT, missing


@pytest.mark.parametrize("scenarios", ["audit panel working-tree batch", "panel-tasks apply triage"])
def test_commands_that_are_killed_at_random_end_as_unbroken_ones_do(scenarios):
    if sys.platform != "linux":
        missing("Linux")
    names = scenarios.split()
    # In a process of its own, because it adopts every orphan.
    argv = [sys.executable, "-m", "benchmarks.chaos", "--kills", str(2 * len(names)), "--only", *names]
    done = subprocess.run(argv, cwd=ROOT, stdout=subprocess.PIPE, check=False)
    figures = json.loads(done.stdout)
    assert figures["faults"] == []
    assert all(figures["scenarios"][name]["kills"] >= 2 for name in names)
