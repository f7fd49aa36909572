import gzip
import json
import random
import re
from operator import attrgetter
from urllib.parse import unquote_to_bytes

import pytest
from attrs import evolve

from orchestrator.ledger.ledger import baseline_of, build_ledger
from orchestrator.reports import sarif
from orchestrator.reports.model import Verdict
from tests.reports import samples
from workers.contract.finding import Severity, Site
from workers.formats.sarif import read_sarif


def run_of(report):
    log = json.loads(report.to_sarif())
    assert log["version"] == "2.1.0"
    [run] = log["runs"]
    return run


def result_titled(run, title):
    return next(
        result for result in (*run["results"], *run["properties"]["closed"]) if result["properties"]["title"] == title
    )


@pytest.mark.parametrize("sample", [samples.audit, samples.panel, samples.hostile, lambda: samples.hostile(" ")])
def test_code_scanning_has_what_it_requires(sample):
    run = run_of(sample())
    rules = run["tool"]["driver"]["rules"]
    assert len(run["results"]) == sum(issue.is_open for issue in sample().issues)
    assert len({rule["id"] for rule in rules}) == len(rules)
    for rule in rules:
        assert len(rule["name"]) <= 255
        assert all(0 < len(rule[key]["text"]) <= 1024 for key in ("shortDescription", "fullDescription", "help"))
        assert 0 < float(rule["properties"].get("security-severity", 1)) <= 10
    for result in run["results"]:
        [location] = result["locations"]
        assert rules[result["ruleIndex"]]["id"] == result["ruleId"]
        assert result["message"]["text"].strip()
        assert all(result["partialFingerprints"].values())
        assert re.fullmatch(r"[\w./%~-]+", location["physicalLocation"]["artifactLocation"]["uri"], re.ASCII)
        assert location["physicalLocation"]["region"]["startLine"] >= 1


def test_severity_cwe_baseline_and_sources_are_kept():
    run = run_of(samples.audit())
    result = result_titled(run, "SQL built from a request")
    assert (result["ruleId"], result["level"], result["baselineState"]) == ("S608", "error", "new")
    assert (result["properties"]["severity"], result["properties"]["sources"]) == ("BLOCKER", ["ruff", "ast-grep"])
    assert "bound parameter" in result["message"]["text"]
    assert "external/cwe/cwe-089" in run["tool"]["driver"]["rules"][result["ruleIndex"]]["properties"]["tags"]
    assert result_titled(run, "Weak hash")["baselineState"] == "unchanged"


def test_an_alert_has_its_own_score_and_a_fault_without_a_cwe_has_none():
    run = run_of(
        samples.report(
            samples.issue("Untraced", Severity.NOTE, claim_class="sql"),
            samples.issue("Traced", claim_class="sql"),
            samples.issue("Undefined name", claim_class="F821", cwe=None),
            samples.issue("Perhaps undefined", Severity.NOTE, claim_class="F821", cwe=None),
        )
    )
    rules = [run["tool"]["driver"]["rules"][result["ruleIndex"]] for result in run["results"]]
    scores = {rule["id"]: rule["properties"].get("security-severity") for rule in rules}
    assert scores == {"sql": "8.0", "sql/note": "2.0", "F821": None}


@pytest.mark.parametrize("targets", [20, 21, 45])
def test_a_batch_keeps_every_issue_and_gap_within_twenty_runs(targets):
    parts = [samples.report(samples.issue(), target=f"/src/t{n}", incomplete=("timed out",)) for n in range(targets)]
    runs = json.loads(samples.report(kind="batch", target_reports=parts).to_sarif())["runs"]
    assert len({run["automationDetails"]["id"] for run in runs}) == len(runs) == 20
    assert sum(len(run["results"]) for run in runs) == targets
    assert len({str(result["locations"]) for result in runs[-1]["results"]}) == targets - 19
    assert json.dumps(runs[-1]["invocations"]).count("timed out") == targets - 19


def test_issues_that_are_not_open_are_kept_but_raise_no_alert():
    assert "Shell call" not in json.dumps(run_of(samples.audit())["results"])
    assert result_titled(run_of(samples.audit()), "Shell call")["suppressions"][0]["kind"] == "inSource"
    refuted = result_titled(run_of(samples.panel()), "Null owner")
    assert refuted["properties"]["state"] == "refuted"
    assert "line 9 checks it" in refuted["suppressions"][0]["justification"]


def test_vanished_issues_and_stale_suppressions_are_reported_without_alerts():
    run = run_of(samples.audit())
    assert [issue["baseline"] for issue in run["properties"]["vanished"]] == ["resolved", "unknown"]
    assert "Pickle load" not in json.dumps(run["results"])
    assert "expired suppression: S324" in json.dumps(run["invocations"])


def test_a_gap_is_an_unsuccessful_execution_even_behind_an_ugly():
    reports = (samples.audit(), samples.panel(), evolve(samples.panel(), verdict=Verdict.UGLY))
    assert [run_of(report)["invocations"][0]["executionSuccessful"] for report in reports] == [True, False, False]


def test_any_file_name_becomes_a_relative_uri():
    [result] = run_of(samples.report(samples.issue(file="c:a b/100%#?\n\udcff.py")))["results"]
    uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert ":" not in uri
    assert unquote_to_bytes(uri) == b"c:a b/100%#?\n\xff.py"


def test_text_is_no_link_placeholder_or_broken_character():
    title = "[a](https://evil.example) {0} \udcff \\udcff \U0001f600"
    [result] = run_of(samples.report(samples.issue(title)))["results"]
    assert result["message"]["text"].startswith(r"\[a\](https://evil.example) {{0}}")
    assert result["properties"]["title"].encode().endswith("\\udcff \\udcff \U0001f600".encode())


@pytest.mark.parametrize(("limit", "value"), [("MOST_RESULTS", 40), ("MOST_COMPRESSED_BYTES", 20_000)])
def test_the_least_severe_go_to_fit_a_limit(monkeypatch, limit, value):
    monkeypatch.setattr(sarif, limit, value)
    noise = random.Random(0)
    notes = [samples.issue(noise.randbytes(200).hex(), Severity.NOTE) for _ in range(200)]
    report = samples.report(*notes, samples.issue("The worst", Severity.UGLY))
    run = run_of(report)
    assert run["results"][0]["properties"]["title"] == "The worst"
    assert 1 < len(run["results"]) < 100
    assert len(gzip.compress(report.to_sarif().encode())) < 20_100
    assert f"left out {201 - len(run['results'])} issues" in json.dumps(run["invocations"])


def test_our_reader_gets_back_what_we_wrote():
    issues = (
        samples.issue("Wipes the disk", Severity.UGLY, line=None),
        *samples.audit().issues,
        *samples.panel().issues,
    )
    read = read_sarif(json.loads(samples.report(*issues).to_sarif())).findings
    claim = attrgetter("title", "severity", "state", "source", "claim_class", "cwe", "file", "line", "evidence", "fix")
    assert set(map(claim, read)) == {claim(issue.findings[0]) for issue in issues}


def test_as_a_baseline_it_follows_a_renamed_variable_and_sees_a_new_caller():
    def finding(variable, *callers):
        sites = tuple(Site(file=caller, line=3, shape=f"{caller}:call") for caller in callers)
        return samples.issue(anchor=f"run:{variable}", quote=variable, shape="run:call", sites=sites).findings[0]

    before = samples.report(*build_ledger([finding("name", "a.py")]).issues)
    baseline = baseline_of(json.loads(before.to_sarif()))
    for callers, expected in ((["a.py"], "persisting"), (["a.py", "b.py"], "new")):
        ledger = build_ledger([finding("who", *callers)], baseline=baseline)
        assert ([issue.baseline for issue in ledger.issues], ledger.vanished) == ([expected], ())
