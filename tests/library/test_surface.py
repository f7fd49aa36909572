"""What is public. Names may be added here, and never removed."""

import inspect
import pickle
import re
import subprocess
import sys
from importlib import resources

import attrs
import pytest

import orchestrator
from tests.support.programs import ROOT
from tests.support.repos import commit, git, make_repo

PUBLIC = {
    orchestrator: "Checkpoint Decision Issue Report Severity UsageError Verdict events get_reviewer plugins"
    " resume run_audit run_batch run_panel sync",
    orchestrator.sync: "resume run_audit run_batch run_panel",
    orchestrator.events: "Event JobCut JobFinished JobStarted Notice RunStarted Spent Stopping",
    orchestrator.plugins: "Agent AgentError AgentOptions Finding Outcome Request Scan ScanError Scanner"
    " Target TargetFile Usage Workspace",
}
PARAMETERS = {
    "run_audit": "path state_dir agent scanners on_event options",
    "run_panel": "repo state_dir agent scanners gate on_event options",
    "run_batch": "targets state_dir agent scanners on_event client options",
    "resume": "run_id state_dir acknowledge agent scanners gate on_event client options",
}
EXAMPLES = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/library.md").read_text(), re.DOTALL | re.MULTILINE)


def test_the_names():
    for module, names in PUBLIC.items():
        assert module.__all__ == names.split()
        assert all(hasattr(module, name) for name in module.__all__)
    assert (resources.files("orchestrator") / "py.typed").is_file()


@pytest.mark.parametrize("name", PARAMETERS)
def test_the_signatures(name):
    function, twin = getattr(orchestrator, name), getattr(orchestrator.sync, name)
    assert set(inspect.signature(function).parameters) == set(PARAMETERS[name].split())
    assert inspect.signature(twin) == inspect.signature(function)
    assert (inspect.iscoroutinefunction(function), inspect.iscoroutinefunction(twin)) == (True, False)
    assert pickle.loads(pickle.dumps(twin)) is twin


def test_a_report_cannot_be_changed():
    report = orchestrator.Report(run_id="run_1", kind="audit", verdict=orchestrator.Verdict.BAD)
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        report.verdict = orchestrator.Verdict.GOOD


def test_a_severity_equals_its_name_and_is_ordered_by_rank():
    note, non_blocking, blocker, ugly = orchestrator.Severity
    assert blocker == "BLOCKER"
    assert sorted([ugly, blocker, note, non_blocking]) == [note, non_blocking, blocker, ugly]
    assert note <= "BLOCKER" <= ugly
    assert blocker > "NON_BLOCKING"


def test_importing_the_package_imports_nothing_else():
    script = "import sys; before = set(sys.modules); import orchestrator; print(*set(sys.modules) - before)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["orchestrator"]


def test_the_documented_examples_run(tmp_path, monkeypatch, capsys):
    app = make_repo(tmp_path / "app", {"app.py": "x = 1\n"})
    git(app, "checkout", "-qb", "work")
    commit(app, {"app.py": "import flask, pickle\npickle.loads(flask.request.data)  # FIXME\n"})
    make_repo(tmp_path / "web", {"notes.txt": "nothing\n"})
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for example in EXAMPLES:
        exec(example, namespace)
        printed = capsys.readouterr().out
        assert all(line in printed for line in re.findall(r"# prints: (.*)", example)), printed
    assert len(EXAMPLES) >= 5
