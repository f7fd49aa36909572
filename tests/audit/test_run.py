import json

import pytest

import orchestrator
from sandbox.isolation import Isolation
from tests.audit.samples import CLEAN, PICKLE, TOKEN, VULNERABLE, omitted, places, run_json
from tests.support.programs import orchestrate
from tests.support.reports import ending
from tests.support.repos import make_repo, write_files
from tests.support.sandboxes import require_isolation
from workers.scanners.ruff import Ruff


def test_a_default_audit_visits_every_phase_and_each_scanner_finds_its_fault(tmp_path):
    target, state = make_repo(tmp_path / "app", VULNERABLE), tmp_path / "state"
    done = orchestrate("run", target, "--state-dir", state, "-o", tmp_path / "r.json", "-o", tmp_path / "r.sarif")
    report = json.loads((tmp_path / "r.json").read_text())

    assert (done.returncode, report["verdict"], report["halt_reason"]) == (1, "BAD", None)
    assert done.stderr.startswith(report["run_id"])
    assert [phase["ordinal"] for phase in report["phases"]] == list(range(1, 72))
    outcomes = {phase["ordinal"]: (phase["status"], phase["reason"]) for phase in report["phases"]}
    assert {outcomes[ordinal] for ordinal in (21, 23, 60, 63, 64)} == {("completed", "selected")}
    assert outcomes[22] == ("skipped_license", "license_not_confirmed")
    assert outcomes[13] == ("not_applicable", "policy_static_only")
    assert outcomes[1] == outcomes[24] == ("degraded", "model_plane_unavailable")
    assert outcomes[50] == ("not_applicable", "signal_absent:shopify")

    blockers = {(i["file"], i["line"], i["cwe"]) for i in report["issues"] if i["severity"] == "BLOCKER"}
    assert {(file, line) for file, line, _ in blockers} == {
        ("app.py", 10),
        ("web/view.js", 1),
        ("deploy/settings.py", 1),
        (".github/workflows/greet.yml", 7),
    }
    assert ("app.py", 10, "CWE-78") in blockers
    assert sorted(report["coverage"]["files"]) == sorted(VULNERABLE)
    assert "app.py:10" in done.stdout
    assert done.stdout.count("--agent claude") == 1

    written = [path for path in tmp_path.rglob("*") if path.is_file() and not path.is_relative_to(target)]
    assert not [path for path in written if TOKEN.encode() in path.read_bytes()]
    assert TOKEN not in done.stdout + done.stderr
    assert list((state / "stages").iterdir()) == []


async def test_the_result_depends_on_neither_jobs_nor_isolation_nor_the_cache(tmp_path):
    target = make_repo(tmp_path / "app", VULNERABLE)
    reports = [
        await orchestrator.run_audit(target, jobs=jobs, isolation=require_isolation(isolation), no_cache=True)
        for jobs, isolation in zip((1, 8, 3), Isolation, strict=True)
    ]
    assert [report.isolation for report in reports] == list(Isolation)
    reports.append(await orchestrator.run_audit(target))
    assert all(job.cached for job in reports[-1].jobs)
    assert all((report.issues, report.phases) == (reports[0].issues, reports[0].phases) for report in reports)
    ran = [job for job in reports[0].jobs if not job.cached]
    starts = [job.id[:2] for job in sorted(ran, key=lambda job: job.started)]
    assert starts == sorted(starts)
    assert [job.id[:2] for job in ran if job.source in {"flow-summaries", "flows"}] == ["05", "05"]


async def test_an_edit_repeats_only_the_scanners_that_read_the_file(tmp_path):
    target = write_files(tmp_path / "app", VULNERABLE)
    await orchestrator.run_audit(target, only=[21, 60])
    write_files(target, {"app.py": PICKLE})
    report = await orchestrator.run_audit(target, only=[21, 60])
    cached = {job.source: job.cached for job in report.jobs}
    assert (cached["zizmor"], cached["ruff"]) == (True, False)
    assert places(report, "ruff") == {("app.py", 5)}


async def test_clean_code_is_good_without_an_agent_unless_strict(tmp_path):
    target = write_files(tmp_path / "app", CLEAN)
    report = await orchestrator.run_audit(target)
    assert (report.verdict, places(report, "ruff")) == ("GOOD", set())
    assert (await orchestrator.run_audit(target, strict=True)).verdict == "INCOMPLETE"


async def test_phases_are_chosen_by_ordinal_range_name_or_group(tmp_path):
    report = await orchestrator.run_audit(write_files(tmp_path, CLEAN), only="scoping,7-8,shannon", skip=["2", "3-4"])
    assert [p.ordinal for p in report.phases if p.reason != "deselected"] == [1, 5, 6, 7, 8, 29]
    assert report.verdict == "INCOMPLETE", "reviews of the code were asked for, and there is no agent"


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("kill -SEGV $$", "execution_error"),
        ("exit 0", "execution_error"),
        ("echo '[]'; exit 2", "execution_error"),
        ("echo 'all clean'", "execution_error"),
        ('echo \'[{"code": "S307"}]\'', "execution_error"),
        ("sleep 600", "timeout"),
        (None, "tool_absent"),
    ],
)
async def test_a_scanner_that_misbehaves_is_never_clean(tmp_path, script, reason):
    class Broken(Ruff):
        name, phase, program = "broken", 58, str(tmp_path / "broken")

    if script:
        (tmp_path / "broken").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "broken").chmod(0o755)
    target = write_files(tmp_path / "app", CLEAN)
    report = await orchestrator.run_audit(target, only=[58], scanners=[Broken()], timeout=3)
    assert (report.verdict, ending(report, 58), report.resumable) == ("INCOMPLETE", ("failed", reason), True)
    assert "broken" in report.incomplete[0]


async def test_files_that_could_not_be_parsed_are_listed_and_count_when_strict(tmp_path):
    files = {"broken.py": "def (:\n", ".github/workflows/bad.yml": "a: [\n", **CLEAN}
    report = await orchestrator.run_audit(write_files(tmp_path, files), only=[21, 60])
    assert omitted(report) == {"broken.py": "unparsable", ".github/workflows/bad.yml": "unparsable"}
    assert (report.verdict, report.coverage.files) == ("GOOD", ("add.py",))
    assert (await orchestrator.run_audit(tmp_path, only=[21, 60], strict=True)).verdict == "INCOMPLETE"


async def test_signals_are_reported_with_their_evidence(tmp_path):
    report = await orchestrator.run_audit(write_files(tmp_path, {"pay.py": "import stripe\n"}), only=[48, 49])
    evidence = {signal.name: signal.evidence for signal in report.signals}
    assert (evidence["payment"], evidence["commerce"]) == (("pay.py: imports stripe",), ())
    assert (ending(report, 48)[0], ending(report, 49)[1]) == ("degraded", "signal_absent:commerce")


async def test_a_baseline_fails_only_what_is_new_and_resolves_only_what_was_looked_at(tmp_path):
    target = write_files(tmp_path / "app", {"a.py": PICKLE, "b.py": "import yaml\nyaml.load(text)\n"})
    options = {"only": [21], "fail_on": "non-blocking", "baseline": tmp_path / "old.json"}
    first = await orchestrator.run_audit(target, only=[21])
    options["baseline"].write_text(first.to_json())
    write_files(target, {"a.py": "\n\n" + PICKLE})
    (target / "b.py").unlink()

    report = await orchestrator.run_audit(target, **options)
    assert (report.verdict, {issue.baseline for issue in report.issues}) == ("GOOD", {"persisting"})
    assert {issue.baseline for issue in report.vanished} == {"resolved"}
    blind = await orchestrator.run_audit(target, **options | {"only": [60]})
    assert {issue.baseline for issue in blind.vanished} == {"unknown"}


def test_imported_results_join_the_ledger_and_a_failed_tool_makes_it_incomplete(tmp_path):
    target = write_files(tmp_path / "app", {"a.py": PICKLE})
    claim = {"title": "Unsafe pickle.loads", "severity": "high", "file": "a.py", "line": 5, "cwe": 502, "source": "x"}
    failed = {"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "y"}}}]}
    write_files(tmp_path, {"x.json": json.dumps([claim]), "y.sarif": json.dumps(failed)})
    code, report = run_json("run", target, "--only", "21", "--import", tmp_path / "x.json")
    assert (code, [{"x", "ruff"} <= set(issue["sources"]) for issue in report["issues"]]) == (1, [True])
    assert run_json("run", target, "--only", "60", "--import", tmp_path / "y.sarif")[0] == 4
