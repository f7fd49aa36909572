import json
import subprocess

import pytest
from attrs import evolve

from orchestrator.ledger.folding import folded, places_of
from orchestrator.runs.merge import merge_files
from orchestrator.settings.table import Settings
from tests.ledger.builders import CLAIM, finding, issues_of, result, sarif, saved
from tests.reports import samples
from tests.support.programs import orchestrate, require
from tests.support.repos import write_files
from workers.contract.dependency import Dependency


def summary(report):
    return [(issue.id, issue.title, issue.severity, issue.state, issue.file, issue.line) for issue in report.issues]


def test_the_command_merges_a_real_scanner_with_a_review(tmp_path):
    write_files(tmp_path, {"a b.py": "def run(text):\n    return eval(text)\n"})
    scan = [require("ruff"), "check", "--isolated", "--no-cache", "--select=S307", "--output-format=sarif"]
    log = subprocess.run(scan, cwd=tmp_path, capture_output=True, text=True, check=False).stdout
    review = {
        "title": "Insecure eval of the text; use ast.literal_eval",
        "severity": "critical",
        "file": "a b.py",
        "line": 2,
        "team": "x",
    }
    saved(tmp_path / "review.json", [review])
    done = orchestrate("merge", "-", "review.json", "--format", "json", "--state-dir", "s", cwd=tmp_path, stdin=log)
    (issue,) = json.loads(done.stdout)["issues"]
    assert (done.returncode, issue["file"], len(issue["findings"])) == (1, "a b.py", 2)
    assert "x" in [member.get("team") for member in issue["findings"]]


def test_the_command_takes_a_baseline_and_suppressions(tmp_path):
    saved(tmp_path / "old.json", merge_files([saved(tmp_path / "a.json", [CLAIM])]).to_json())
    saved(tmp_path / "b.json", [{**CLAIM, "line": 40}, {"title": "Weak seed", "severity": "high", "file": "t/b.py"}])
    saved(tmp_path / "c.toml", '[[suppress]]\npath = "t/"\nreason = "tests"\n')
    done = orchestrate("merge", "b.json", "--baseline=old.json", "--config=c.toml", "--format=json", cwd=tmp_path)
    states = [(issue["state"], issue["baseline"]) for issue in json.loads(done.stdout)["issues"]]
    assert (done.returncode, states) == (0, [("open", "persisting"), ("suppressed", "new")])


def test_the_suppressions_of_the_tree_can_be_ignored(tmp_path):
    entry = '[[suppress]]\npath = "b.py"\nreason = "generated"\n'
    write_files(tmp_path, {"a.py": "eval(x)  # orchestrate: allow\n", "orchestrate.toml": entry})
    saved(tmp_path / "a.json", [{**CLAIM, "line": 1}, {**CLAIM, "file": "b.py"}])
    for flags, state in (([], "suppressed"), (["--no-target-config"], "open")):
        done = orchestrate("merge", "a.json", "--root=.", "--format=json", *flags, cwd=tmp_path)
        assert [issue["state"] for issue in json.loads(done.stdout)["issues"]] == [state, state]


def test_an_input_that_is_also_the_output_is_pointed_out(tmp_path):
    saved(tmp_path / "all.json", [CLAIM])
    assert "all.json is an input as well" in orchestrate("merge", "all.json", "-o", "./all.json", cwd=tmp_path).stdout


def test_one_source_rewording_itself_in_another_file_is_one_issue(tmp_path):
    again = {**CLAIM, "title": "No tenant in the cache key"}
    assert len(merge_files([saved(tmp_path / "1.json", [CLAIM]), saved(tmp_path / "2.json", [again])]).issues) == 1
    assert len(merge_files([saved(tmp_path / "both.json", [CLAIM, again])]).issues) == 2


def test_foreign_fingerprints_are_ignored(tmp_path):
    log = sarif(*(result(line=line, fingerprints={"v1": "requires login"}) for line in (3, 4)))
    assert len(merge_files([saved(tmp_path / "a.sarif", log)]).issues) == 2


def test_our_reports_come_back_as_they_were(tmp_path):
    claims = [
        {**CLAIM, "team": "x"},
        {"title": "Drops {the} table", "severity": "UGLY"},
        {**CLAIM, "file": "b.py", "state": "refuted", "ruling": {"ruling": "refuted", "reason": "a constant"}},
    ]
    report = merge_files([saved(tmp_path / "a.json", claims)])
    path = saved(tmp_path / "report.json", report.to_json())
    assert merge_files([path]).issues == report.issues
    assert summary(merge_files([path, path, tmp_path / "a.json"])) == summary(report)
    assert summary(merge_files([saved(tmp_path / "report.sarif", report.to_sarif())])) == summary(report)


def test_issues_that_we_told_apart_stay_apart_in_our_sarif(tmp_path):
    """Only the source that speaks for an issue is read back, so the log must be evidence enough."""
    hits = [{**CLAIM, "line": line, "source": "scanner", "cwe": 89, "claim_class": "R"} for line in (4, 5)]
    report = merge_files([saved(tmp_path / "a.json", [*hits, {**CLAIM, "line": 5, "severity": "UGLY", "cwe": 89}])])
    assert [issue.findings[0].source for issue in report.issues] == ["a", "scanner"]
    path = saved(tmp_path / "report.sarif", report.to_sarif())
    assert summary(merge_files([path])) == summary(merge_files([path, path])) == summary(report)


def test_a_failed_tool_stays_incomplete_through_a_report(tmp_path):
    report = merge_files([saved(tmp_path / "a.sarif", sarif(results=None))])
    assert report.verdict == merge_files([saved(tmp_path / "r.json", report.to_json())]).verdict == "INCOMPLETE"


@pytest.mark.parametrize(
    ("run", "fate"),
    [
        ({"artifacts": [{"location": {"uri": "a.py"}}]}, "resolved"),
        ({}, "unknown"),
        ({"artifacts": [{"location": {"uri": "a.py"}}], "tool": "beta"}, "unknown"),
        ({"artifacts": [{"location": {"uri": "a.py"}}], "invocations": [{"executionSuccessful": False}]}, "unknown"),
    ],
)
def test_resolved_needs_proof_that_the_tool_saw_the_file(tmp_path, run, fate):
    old, new = saved(tmp_path / "old.sarif", sarif(result())), saved(tmp_path / "new.sarif", sarif(**run))
    assert [issue.baseline for issue in merge_files([new], Settings(baseline=str(old))).vanished] == [fate]


def test_a_file_that_a_tool_could_not_parse_matters_under_strict(tmp_path):
    note = result("syntax error", level="error")
    log = sarif(invocations=[{"executionSuccessful": True, "toolExecutionNotifications": [note]}])
    paths = [saved(tmp_path / "a.sarif", log)]
    assert (merge_files(paths).verdict, merge_files(paths, Settings(strict=True)).verdict) == ("GOOD", "INCOMPLETE")


def test_a_secret_in_a_snippet_does_not_reach_the_report(tmp_path):
    secret = "tangerine" + "sky"
    found = result(f"found {secret}")
    found["locations"][0]["physicalLocation"]["region"]["snippet"] = {"text": secret}
    assert secret not in str(merge_files([saved(tmp_path / "a.sarif", sarif(found, tool="Gitleaks"))]).to_json())


def audit_with_advisories(*numbers, target="/src/shop"):
    package = Dependency(ecosystem="pypi", name="flask", version="1.0", upgrade="3.0")
    advisories = (
        evolve(
            finding(f"flask 1.0 is affected by {name}", rule=name, file="requirements.txt", line=1),
            dependency=evolve(package, advisory_ids=(name,)),
        )
        for name in (f"CVE-2099-{number}" for number in numbers)
    )
    return samples.report(*folded(issues_of(*advisories)), target=target)


@pytest.mark.parametrize("kind", ["to_json", "to_sarif"])
def test_the_advisories_of_a_package_stay_the_one_issue_that_the_audit_made(tmp_path, kind):
    audit = audit_with_advisories(1, 2, 3)
    merged = merge_files([saved(tmp_path / "audit", getattr(audit, kind)())])
    assert summary(merged) == summary(audit)
    assert [issue.title for issue in merged.issues] == ["flask 1.0 is affected by 3 advisories"]


def test_advisories_are_one_issue_in_each_repository_and_still_serve_as_a_baseline(tmp_path):
    def merge(*numbers, **settings):
        audits = {name: audit_with_advisories(*numbers, target=f"/src/{name}") for name in "ab"}
        return merge_files(
            [saved(tmp_path / name, each.to_json()) for name, each in audits.items()], Settings(**settings)
        )

    first = merge(1, 2)
    assert [(issue.file, len(places_of(issue))) for issue in first.issues] == [
        (f"src/{name}/requirements.txt", 2) for name in "ab"
    ]
    alerts = json.loads(first.to_sarif())["runs"][0]["results"]
    assert len({alert["partialFingerprints"]["orchestrateIssue/v1"] for alert in alerts}) == 4
    stored = saved(tmp_path / "first", first.to_json())
    assert summary(merge_files([stored])) == summary(first)
    later = merge(1, 2, 3, baseline=str(stored))
    assert (
        sorted((issue.baseline, len(issue.findings)) for issue in later.issues)
        == [("new", 1)] * 2 + [("persisting", 2)] * 2
    )
    assert {issue.id for issue in later.issues} > {issue.id for issue in first.issues}
