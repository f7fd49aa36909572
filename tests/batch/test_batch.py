"""A batch on one machine: its reports, its one pool and budget, and resuming it."""

import json
import signal
import subprocess
from importlib import resources
from pathlib import Path

import jsonschema
import pytest

import orchestrator
from orchestrator import events
from tests.batch.fleet import PAID, REVIEWS, repos, target_of
from tests.support.processes import wait_until
from tests.support.programs import BIN, orchestrate
from tests.support.repos import write_files
from tests.support.scripted_agent import CLEAN, scripted_agent


def finding(severity):
    claim = {"title": "Anyone can log in", "severity": severity, "file": "app.py", "line": 1, "quote": "NAME ="}
    return {"verdict": "NO", "findings": [claim]}


def by_name(role, worker, prompt, agent):
    name = target_of(next(call for call in agent.calls if call.prompt is prompt))
    return {"bad": finding("BLOCKER"), "ugly": finding("UGLY")}.get(name, CLEAN)


@pytest.fixture
def agent():
    with scripted_agent(lambda *call: by_name(*call, agent)) as agent:
        yield agent


def test_one_summary_a_report_for_each_target_and_the_worst_exit_code(tmp_path, agent):
    targets = [*repos(tmp_path, "ugly", "bad", "good"), tmp_path / "absent<b>"]
    (tmp_path / "list.txt").write_text("good\nabsent<b>\n")
    outputs = [word for suffix in ("json", "sarif", "md", "html") for word in ("-o", f"all.{suffix}")]
    flags = ["--only", "find-bugs", "--report-dir", "out", "--report-format", "json,markdown", *agent.flags, *outputs]
    done = orchestrate("batch", "ugly", "bad", "--from", "list.txt", *flags, cwd=tmp_path)

    summary = json.loads((tmp_path / "all.json").read_text())
    jsonschema.validate(
        summary, json.loads((resources.files("orchestrator.reports") / "report.schema.json").read_text())
    )
    assert (done.returncode, summary["kind"], summary["verdict"]) == (3, "batch", "UGLY")
    assert [each["target"] for each in summary["targets"]] == list(map(str, targets))
    verdicts = ["UGLY", "BAD", "GOOD", "INCOMPLETE"]
    assert [each["verdict"] for each in summary["targets"]] == verdicts
    assert [json.loads(path.read_text())["verdict"] for path in sorted(tmp_path.glob("out/*.json"))] == verdicts
    assert (tmp_path / "out/2-bad.md").exists()
    assert [len(run["results"]) for run in json.loads((tmp_path / "all.sarif").read_text())["runs"]] == [1, 1, 0, 0]
    for page in (tmp_path / "all.md", tmp_path / "all.html"):
        assert "absent&lt;b&gt;" in page.read_text()
        assert "absent<b>" not in page.read_text()
    assert "No such file or directory" in done.stdout

    own = orchestrate("report", summary["targets"][1]["run_id"], "--format", "json")
    assert json.loads(own.stdout)["issues"][0]["title"] == "Anyone can log in"
    [listed] = json.loads(orchestrate("runs", "--format", "json").stdout)
    assert (listed["run_id"], listed["open_issues"]) == (summary["run_id"], 2)


async def test_reports_come_in_order_even_for_a_repeated_or_absent_target(tmp_path, agent):
    bad, good = repos(tmp_path, "bad", "good")
    reports = await orchestrator.run_batch([good, tmp_path / "absent", bad, good], only="code-review", **agent.keywords)
    assert [report.verdict for report in reports] == ["GOOD", "INCOMPLETE", "BAD", "GOOD"]
    assert "cannot open the target" in reports[1].incomplete[0]
    assert len(agent.calls) == 2
    assert await orchestrator.run_batch([]) == []


async def test_a_targets_own_settings_apply_to_it_alone(tmp_path):
    excluding, plain, broken = repos(tmp_path, "excluding", "plain", "broken")
    write_files(excluding, {"orchestrate.toml": 'exclude = ["app.py"]\n'})
    write_files(broken, {"orchestrate.toml": "exclude = [\n"})
    reports = await orchestrator.run_batch([excluding, plain, broken], only=1)
    assert [[each.file for each in report.coverage.omitted] for report in reports[:2]] == [["app.py"], []]
    assert "not valid TOML" in reports[2].incomplete[0]


async def test_one_budget_holds_for_all_and_resume_pays_for_nothing_twice(tmp_path, agent):
    agent.script = lambda *_: PAID
    await orchestrator.run_batch(repos(tmp_path, "a", "b", "c"), only=REVIEWS, cost_budget=4.5, **agent.keywords)
    stopped = await orchestrator.resume()
    assert (stopped.kind, stopped.halt_reason, stopped.usage.cost_usd, len(agent.calls)) == ("batch", "BUDGET", 4, 4)
    finished = await orchestrator.resume(cost_budget=20)
    assert (finished.verdict, finished.resumable, finished.usage.cost_usd, len(agent.calls)) == ("GOOD", False, 9, 9)


async def test_the_default_cap_is_passed_by_at_most_one_call(tmp_path, agent):
    agent.script = lambda *_: CLEAN | {"usage": {"cost_usd": 20}}
    reports = await orchestrator.run_batch(repos(tmp_path, "a", "b", "c"), only=REVIEWS, **agent.keywords)
    assert sum(report.usage.cost_usd for report in reports) in (100, 120)


async def test_a_cap_stops_each_target_and_one_of_them_can_be_resumed(tmp_path, agent):
    agent.script = lambda *_: PAID
    targets = repos(tmp_path, "a", "b")
    reports = await orchestrator.run_batch(targets, only=REVIEWS, target_cost_budget=2.5, **agent.keywords)
    assert [(report.halt_reason, report.usage.cost_usd) for report in reports] == [("BUDGET", 2)] * 2
    assert "$2.5 for each target" in reports[0].incomplete[0]
    second = await orchestrator.resume(reports[1].run_id, target_cost_budget=5)
    assert (second.run_id, second.verdict, len(agent.calls)) == (reports[1].run_id, "GOOD", 5)


async def test_an_ugly_issue_is_acknowledged_in_the_target_that_has_it(tmp_path, agent):
    options = {"only": REVIEWS, "jobs": 1, **agent.keywords}
    ugly, good = await orchestrator.run_batch(repos(tmp_path, "ugly", "good"), **options)
    assert (ugly.halt_reason, ugly.resumable, good.verdict) == ("ESCALATE_UGLY", True, "GOOD")
    summary = await orchestrator.resume(acknowledge=[ugly.issues[0].id])
    assert (summary.verdict, summary.resumable) == ("UGLY", False)


async def test_one_pool_and_few_open_targets(tmp_path, agent):
    open_now, most = set(), []

    def watch(event):
        if isinstance(event, events.JobStarted):
            open_now.add(event.job)
            most.append(len(open_now))
        elif isinstance(event, events.JobFinished):
            open_now.remove(event.job)

    targets = [write_files(tmp_path / str(number), {"app.py": f"x = {number}\n"}) for number in range(14)]
    await orchestrator.run_batch(targets, only="code-review", jobs=1, on_event=watch, **agent.keywords)
    assert 1 < max(most) < len(most) == 14
    assert all(one.end <= other.start for one, other in zip(agent.calls, agent.calls[1:], strict=False))


async def test_the_time_budget_stops_the_whole_batch(tmp_path, agent):
    agent.script = lambda *_: agent.closing.wait(60) and CLEAN
    await orchestrator.run_batch(repos(tmp_path, "a", "b"), only="code-review", time_budget=0.3, **agent.keywords)
    summary = await orchestrator.resume()
    assert (summary.verdict, summary.halt_reason) == ("INCOMPLETE", "BUDGET")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_plain_resume_finishes_a_batch_that_was_stopped(tmp_path, agent, number):
    agent.script = lambda *_: PAID if len(agent.calls) != 2 else agent.closing.wait(60) and PAID
    first, *others = repos(tmp_path, "a", "b", "c")
    flags = ["--only", "code-review", "--jobs", "1", "--format", "json", "--no-cache", *agent.flags]
    argv = [BIN / "orchestrate", "batch", first, *(path.as_uri() for path in others), *flags]
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: len(agent.calls) == 2)
        assert json.loads(orchestrate("status", "--format", "json").stdout)["state"] == "running"
        [running] = [line for line in orchestrate("status").stdout.splitlines() if line.startswith("Running")]
        assert str(tmp_path) in running
        process.send_signal(number)
    summary = json.loads(orchestrate("resume").stdout)
    assert (summary["verdict"], summary["usage"]["cost_usd"], len(agent.calls)) == ("GOOD", 3, 4)
    assert not list(Path.home().glob(".local/state/orchestrate/stages/*"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"baseline": "old.json"}, "is no file, and no run"),
        ({"baseline": "a"}, "holds no JSON report"),
        ({"only": "nonsense"}, "nonsense"),
        ({"report_format": "html"}, "add --report-dir"),
        ({"report_dir": "a/app.py"}, "cannot write to --report-dir"),
        ({"state_dir": "a/state"}, "inside the target"),
    ],
)
async def test_what_would_fail_every_target_is_refused_at_once(tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(orchestrator.UsageError, match=cause):
        await orchestrator.run_batch(repos(tmp_path, "a"), **options)
    assert not (tmp_path / "a/state").exists()


def test_a_dry_run_starts_nothing(tmp_path, agent):
    flags = ["--dry-run", "--only", "find-bugs", "--format", "json", *agent.flags]
    forecast = json.loads(orchestrate("batch", *repos(tmp_path, "a", "b"), (tmp_path / "c").as_uri(), *flags).stdout)
    assert ([each["calls"] for each in forecast["targets"]], agent.calls) == ([1, 1, 0], [])


def test_a_dry_run_refuses_what_the_batch_would(tmp_path):
    done = orchestrate("batch", *repos(tmp_path, "a"), "--dry-run", "--only", "nonsense")
    assert (done.returncode, "nonsense" in done.stderr) == (2, True)


async def test_a_report_that_cannot_be_written_names_the_run_that_has_it(tmp_path):
    (tmp_path / "out/1-a.json").mkdir(parents=True)
    with pytest.raises(orchestrator.UsageError, match=r"cannot write .*1-a\.json.*orchestrate report run_\w+-1"):
        await orchestrator.run_batch(repos(tmp_path, "a"), only=1, report_dir=tmp_path / "out")
