"""A caller's own scanners, agents, gates and listeners, as objects and as entry points."""

import pytest

import orchestrator
from orchestrator import Severity, plugins
from tests.support.repos import write_files
from tests.support.scripted_agent import scripted_agent


class Shouts(plugins.Scanner):
    name, phase = "shouts", 27

    def __init__(self, title="Shouting"):
        self.title = title

    def select(self, target):
        return target.ending_in(".py")

    async def scan(self, scan):
        return plugins.Outcome(findings=(plugins.Finding(title=self.title, severity=Severity.BLOCKER, file="app.py"),))


class Agrees(plugins.Agent):
    name = "agrees"

    def __init__(self, options=None):
        pass

    async def ask(self, request, workspace):
        return {"verdict": "YES", "findings": []}


def stop_at_once(checkpoint):
    return orchestrator.Decision(stop=True)


def raising(base, method):
    def fail(*_):
        raise RuntimeError("a bug of the caller's")

    return type("Broken", (base,), {method: fail})()


def install(tmp_path, monkeypatch, **points):
    listed = "".join(f"[orchestrate.{group}]\nmine = {__name__}:{name}\n" for group, name in points.items())
    files = {"mine-1.dist-info/METADATA": "Name: mine\nVersion: 1\n", "mine-1.dist-info/entry_points.txt": listed}
    monkeypatch.syspath_prepend(write_files(tmp_path / "site", files))


async def test_a_scanner_of_ones_own_is_never_answered_from_a_stale_cache(target):
    for title in ("Before", "After"):
        report = await orchestrator.run_audit(target, only=27, scanners=[Shouts(title)])
        assert [(issue.title, issue.sources) for issue in report.issues] == [(title, ("shouts",))]


@pytest.mark.parametrize("method", ["select", "identity", "scan"])
async def test_a_scanner_that_raises_fails_alone(target, method):
    report = await orchestrator.run_audit(target, only=27, scanners=[raising(Shouts, method)])
    assert report.verdict == "INCOMPLETE"
    assert {job.source: job.status for job in report.jobs}["defaults"] == "completed"
    assert "RuntimeError: a bug of the caller's" in report.incomplete[0]


@pytest.mark.parametrize("method", ["diagnose", "identity", "ask"])
async def test_an_agent_that_raises_leaves_a_run_to_resume(target, method):
    report = await orchestrator.run_audit(target, only="find-bugs", agent=raising(Agrees, method))
    assert "RuntimeError" in report.incomplete[0]
    assert (await orchestrator.resume(report.run_id, agent=Agrees())).verdict == "GOOD"


async def test_a_listener_that_raises_is_dropped(target):
    report = await orchestrator.run_audit(target, only=1, on_event=lambda event: 1 / 0)
    assert report.verdict == "GOOD"
    assert any("ZeroDivisionError" in notice for notice in report.notices)


@pytest.mark.parametrize("scanners", [[Shouts], [Shouts(), Shouts()], [type("Lost", (Shouts,), {"phase": 99})()]])
async def test_a_scanner_that_could_not_run_is_refused(target, scanners):
    with pytest.raises(orchestrator.UsageError, match="scanner"):
        await orchestrator.run_audit(target, scanners=scanners)


async def test_packages_register_agents_scanners_and_gates(target, tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, agents="Agrees", scanners="Shouts", gates="stop_at_once")
    audit = await orchestrator.run_audit(target, only=[27, "find-bugs"], agent="mine")
    assert (audit.verdict, audit.issues[0].title) == ("BAD", "Shouting")
    objection = {"title": "Wrong", "severity": "BLOCKER", "file": "app.py", "line": 1, "quote": "x = 1"}
    with scripted_agent(lambda *_: {"verdict": "NO", "findings": [objection]}) as agent:
        panel = await orchestrator.run_panel(target, paths=[target / "app.py"], gate="mine", **agent.keywords)
    assert panel.halt_reason == "ABORTED"


async def test_a_broken_package_is_named(target, tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, scanners="Absent")
    with pytest.raises(orchestrator.UsageError, match="cannot load the scanner 'mine'"):
        await orchestrator.run_audit(target)
