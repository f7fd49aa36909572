"""Several repositories side by side: a batch against an earlier one, its summary, and merging its reports."""

import json
import shutil
from datetime import UTC, datetime, timedelta
from importlib import resources

import jsonschema
import pytest

import orchestrator
from orchestrator.cli.output import Destination
from orchestrator.engine.store import Store
from orchestrator.ledger.suppressions import Suppression
from orchestrator.reports.formats import render
from orchestrator.runs.merge import merge_files
from orchestrator.settings.table import Settings
from orchestrator.stored_runs.issues import find_issues
from orchestrator.stored_runs.kinds import report_of
from tests.reports.test_html import browser  # noqa: F401 - a fixture
from tests.scanners.auditing import advisory, write_osv
from tests.support.repos import write_files

PICKLE = "import flask, pickle\n\ndef load():\n    return pickle.loads(flask.request.data)\n"
SHELL = "import flask, os\n\ndef ping():\n    os.system('ping ' + flask.request.args['host'])\n"
NAMES = ("web", "api #1", "docs")


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Two batches. Between them `web` is fixed, `api` gains the fault that `web` had, and `docs` joins."""
    root = tmp_path_factory.mktemp("fleet")
    write_osv(root / "tools/osv-scanner", *(advisory(f"PYSEC-{n}", "PyPI", "leaky", "2.0") for n in (1, 2)))
    common = {"load.py": PICKLE, "requirements.txt": "leaky==1.0\n"}
    web, api = write_files(root / NAMES[0], common | {"ping.py": SHELL}), write_files(root / NAMES[1], common)
    options = {"only": [21, 55], "jobs": 1, "state_dir": root / "state", "report_dir": root / "out"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ORCHESTRATE_TOOL_CACHE", str(root / "tools"))
        orchestrator.sync.run_batch([web, api], **options)
        for file in root.glob("out/*.json"):
            long_ago = (datetime.now(UTC) - timedelta(days=40)).isoformat()
            file.write_text(json.dumps(json.loads(file.read_text()) | {"started_at": long_ago}))
        shutil.copytree(root / "out", root / "first")
        write_files(web, {"ping.py": "def ping():\n    pass\n"})
        write_files(api, {"ping.py": SHELL})
        targets = [write_files(root / NAMES[2], {"conf.py": "x = 1\n"}), web, api]
        orchestrator.sync.run_batch(targets, baseline=root / "out", report_format="json,html", **options)
        yield root, targets, report_of(Store.at(root / "state").find(None))


def test_each_target_is_compared_with_its_own_earlier_report(fleet):
    *_, summary = fleet
    jsonschema.validate(
        summary.to_dict(), json.loads((resources.files("orchestrator.reports") / "report.schema.json").read_text())
    )
    figures = [(each.verdict, each.figures.new, each.figures.fixed) for each in summary.targets]
    assert figures == [("GOOD", 0, 0), ("GOOD", 0, 1), ("BAD", 1, 0)]
    assert [(each.name, each.targets, each.issues) for each in summary.recurring_packages] == [("leaky (pypi)", 2, 2)]
    assert [(each.targets, each.issues) for each in summary.recurring_rules] == [(2, 2)]
    text = summary.to_text()
    assert text.index("api #1 -") < text.index("web -") < text.index("docs -")
    for words in ("1 new, 0 fixed; oldest 40 days", "leaky (pypi): 2 issues in 2 targets", "baseline lacks 1 target"):
        assert words in text
    assert "1 new, 0 fixed; oldest 40 days" in render(summary, "github")
    assert "| 1 | 0 | 40 days | 100% |" in summary.to_markdown()
    assert json.loads(summary.to_sarif())["properties"]["targets"][2]["figures"]["new"] == 1


def test_ages_outlive_a_chain_of_baselines_given_as_a_summary_or_an_id(fleet):
    root, targets, summary = fleet
    (root / "summary.json").write_text(summary.to_json())
    options = {"only": 21, "jobs": 1, "state_dir": root / "state"}
    for baseline in (root / "summary.json", summary.run_id):
        [api] = orchestrator.sync.run_batch(targets[2:], baseline=baseline, **options)
        assert api.verdict == "GOOD"
        assert min(api.first_seen.values()) == summary.targets[2].figures.oldest_seen < max(api.first_seen.values())
    with pytest.raises(orchestrator.UsageError, match="give that batch's --report-dir"):
        orchestrator.sync.run_batch(targets, baseline=root / "summary.json", state_dir=root / "other")


def test_an_id_that_two_targets_have_needs_its_target_named(fleet):
    root, _, summary = fleet
    store, shared = Store.at(root / "state"), summary.target_reports[1].issues[0].id
    with pytest.raises(orchestrator.UsageError, match=f"--run {summary.run_id}-3 for"):
        find_issues(store, [shared], summary.run_id)
    assert find_issues(store, [shared], f"{summary.run_id}-3")[0].root.name == "api #1"


def test_the_page_puts_the_worst_first_sorts_and_leads_to_each_report(fleet, browser, tmp_path):  # noqa: F811
    root, _, summary = fleet
    (root / "out/2-web.html").write_text("The page of a later batch.")
    Destination.checked(None, [tmp_path / "all.html"]).write_files(summary, root / "state")
    assert [path.name for path in tmp_path.glob("all-reports/*")] == ["2.html"]
    with browser.new_page(offline=True) as page:
        errors = []
        page.on("pageerror", lambda error: errors.append(error.message))
        page.goto((tmp_path / "all.html").as_uri())

        def order(column=None):
            if column:
                page.get_by_role("button", name=column).click()
            return [name.rpartition("/")[2] for name in page.locator("#targets a").all_inner_texts()]

        assert order() == ["api #1", "web", "docs"]
        assert order("Fixed") == ["web", "api #1", "docs"]
        assert order("Target") == ["api #1", "docs", "web"]
        assert order("Target") == ["web", "docs", "api #1"]
        assert "leaky (pypi)" in page.inner_text("#recurring")
        for name in NAMES:
            page.locator("#targets a", has_text=str(root / name)).click()
            page.wait_for_selector("#phases")
            assert page.title().endswith(name)
            page.go_back()
        assert errors == []


def saved(report, path):
    path.write_text(report.to_json())
    return path


def test_a_merge_keeps_repositories_apart_also_when_merged_again(fleet, tmp_path):
    root, _, summary = fleet
    files = sorted(root.glob("first/*.json"))
    alone = [issue for file in files for issue in merge_files([file]).issues]
    merged = merge_files(files)
    ids = {issue.id for issue in merged.issues}
    assert len(ids) == len(merged.issues) == len(alone) > len({issue.id for issue in alone})
    assert sorted(each.partition("-")[0] for each in ids) == sorted(issue.id for issue in alone)
    assert {issue.file.split("/")[-2] for issue in merged.issues} == {"web", "api #1"}
    assert "kept apart" in merged.notices[0]
    again = merge_files([saved(merged, tmp_path / "all.json"), files[0]])
    assert {(each.id, each.file) for each in again.issues} == {(each.id, each.file) for each in merged.issues}
    (tmp_path / "batch.sarif").write_text(summary.to_sarif())
    results = sum(len(run["results"]) for run in json.loads(summary.to_sarif())["runs"])
    from_sarif = merge_files([tmp_path / "batch.sarif"])
    assert (sum(len(issue.findings) for issue in from_sarif.issues), len(from_sarif.repositories)) == (results, 3)
    # Each advisory is a result of its own, and a package's two are one issue again.
    assert [len(issue.findings) for issue in from_sarif.issues if issue.findings[0].dependency] == [2, 2]


def test_suppressions_and_baselines_of_a_merge_hold_in_their_own_repository(fleet, tmp_path):
    root, *_ = fleet
    files = sorted(root.glob("first/*.json"))
    merged = merge_files(files)
    marked = next(issue.id for issue in merged.issues if issue.file.endswith("web/load.py"))
    for name, count in ((marked, 1), (marked.partition("-")[0], 2)):
        report = merge_files(files, Settings(suppress=(Suppression(id=name, reason="Signed input."),)))
        assert sum(not issue.is_open for issue in report.issues) == count
        assert [(each.status, each.issues) for each in report.suppressions] == [("used", count)]
    now = [root / "out/2-web.json", root / "out/3-api__1.json"]
    later = merge_files(now, Settings(baseline=str(saved(merged, tmp_path / "all.json"))))
    changes = [(each.baseline, *each.file.split("/")[-2:]) for each in (*later.issues, *later.vanished)]
    assert [each for each in changes if each[0] != "persisting"] == [
        ("new", "api #1", "ping.py"),
        ("resolved", "web", "ping.py"),
    ]
    # The fault that `api` gained is one that `web` had: it is new even when `api` is merged alone.
    runs = [run for file in files for run in json.loads(merge_files([file]).to_sarif())["runs"]]
    for run, file in zip(runs, files, strict=True):
        run["properties"]["target"] = json.loads(file.read_text())["target"]
    (tmp_path / "both.sarif").write_text(json.dumps({"version": "2.1.0", "runs": runs}))
    report = merge_files(now[1:], Settings(baseline=str(tmp_path / "both.sarif")))
    assert [each.baseline for each in report.issues if each.file.endswith("ping.py")] == ["new"]
    # As the first release wrote a merge: with no word of repositories.
    (tmp_path / "old.json").write_text(json.dumps(json.loads(files[0].read_text()) | {"target": None}))
    assert merge_files(files, Settings(baseline=str(tmp_path / "old.json"))).verdict == "GOOD"
