import json
import subprocess

import pytest

from orchestrator.runs.merge import merge_files
from orchestrator.settings.table import Settings
from tests.ledger.builders import CLAIM, result, sarif, saved
from tests.support.programs import orchestrate, require
from tests.support.repos import write_files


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
