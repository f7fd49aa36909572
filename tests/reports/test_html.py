import re

import pytest
from attrs import evolve
from playwright.sync_api import expect, sync_playwright

from orchestrator.reports.model import Coverage, TargetResult, Verdict
from orchestrator.reports.report import Report
from tests.reports import samples
from tests.support.programs import require
from workers.contract.finding import Confidence, TraceStep
from workers.contract.outcome import Usage

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    chromium = require("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report offline. An error, a refused resource or a request for anything else fails the test."""
    path, trouble, pages = tmp_path / "report.html", [], []

    def show(report, **options):
        path.write_text(report.to_html(), encoding="utf-8")
        page = browser.new_page(offline=True, **options)
        pages.append(page)
        page.on("pageerror", lambda error: trouble.append(error.message))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
        page.goto(path.as_uri())
        return page

    yield show
    for page in pages:
        page.close()
    assert trouble == []


def titles(page):
    return page.locator(".issue .title").all_inner_texts()


def test_the_page_starts_with_verdict_and_scope_and_has_every_part(show):
    page = show(samples.audit())
    assert page.locator("h1, h2").all_inner_texts()[:3] == ["BAD", "Scope", "Issues"]
    assert "no sign of commerce" in page.inner_text("#phases")
    assert "Open redirect" in page.inner_text("#vanished")
    assert "expired" in page.inner_text("#suppressions")
    long, short = (bar.bounding_box() for bar in page.locator("#timeline rect").all())
    assert short["x"] > long["x"]
    assert short["width"] < long["width"] / 3


def test_filters_combine(show):
    page = show(samples.audit())
    page.select_option("#severity", "BLOCKER")
    assert titles(page) == ["SQL built from a request", "No rate limit", "Shell call"]
    page.select_option("#source", "ruff")
    assert titles(page) == ["SQL built from a request", "Shell call"]
    page.select_option("#state", "suppressed")
    assert titles(page) == ["Shell call"]
    page.fill("#search", "nothing like this")
    assert page.inner_text("#count") == "0 of 5 issues"


def test_the_keyboard_finds_and_opens_an_issue(show):
    page = show(samples.audit())
    page.keyboard.type("/UNESCAPED db.py")
    assert titles(page) == ["SQL built from a request"]
    for key in [*["Tab"] * 5, "Enter"]:
        page.keyboard.press(key)
    assert "cursor.execute" in page.inner_text(".cited")
    assert "bound parameter" in page.inner_text(".body")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert "ast-grep" in page.inner_text(".members")


def test_a_panel_shows_rulings_votes_and_spend_in_either_theme(show):
    page = show(samples.panel(), color_scheme="dark")
    page.click(".issue summary")
    assert "no caller holds the lock" in page.inner_text(".body")
    assert "no vote (failed: it timed out)" in page.inner_text("#reviewers")
    assert "$0.42" in page.inner_text("#spend")
    brightness = "Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])"
    assert page.evaluate(brightness) < 50
    page.click("#theme")
    assert page.evaluate(brightness) > 200


def test_ten_thousand_issues_are_drawn_on_demand(show):
    page = show(samples.report(*samples.many(10_000)))
    assert len(titles(page)) == 100
    page.click("#more")
    assert page.inner_text(":focus .title") == "Fault number 100"
    page.fill("#search", "number 9999 m199.py")
    assert titles(page) == ["Fault number 9999"]


def test_hostile_text_stays_text_even_without_the_content_policy(show):
    report = samples.hostile()
    report = evolve(report, jobs=(evolve(report.jobs[0], seconds=1.0),))
    page = show(report, bypass_csp=True, viewport={"width": 390, "height": 800})
    for summary in page.locator(".issue > summary").all():
        summary.click()
    assert page.locator(".members").nth(2).text_content().count("<img src=x") > 5
    assert page.evaluate("window.hacked") is None
    assert page.locator("img, [onerror], a:not([href^='#'])").count() == 0
    assert page.locator("script").count() == 2
    assert not re.search("[\x00\x1b\x9b\u202e]", page.text_content("body"))
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_without_scripts_the_issues_are_still_there(show):
    assert "bound parameter" in show(samples.audit(), java_script_enabled=False).inner_text("#issues")


def test_a_panel_names_the_files_that_it_reviewed(show):
    page = show(evolve(samples.audit(), kind="panel", coverage=Coverage(files=("app/<b>.py",))))
    page.get_by_text("Files reviewed (1)").click()
    assert "app/<b>.py" in page.inner_text("#coverage")


def test_a_batch_shows_its_verdicts_its_scope_and_what_each_target_cost(show):
    paid = TargetResult(target="api", run_id="run_1-1", verdict=Verdict.BAD, commit="ab" * 20, usage=Usage(cost_usd=2))
    free = TargetResult(target="web", run_id="run_1-2", verdict=Verdict.GOOD)
    page = show(Report(run_id="run_1", kind="batch", verdict=Verdict.BAD, targets=(paid, free)))
    assert page.inner_text(".tiles").split() == ["0", "UGLY", "0", "INCOMPLETE", "1", "BAD", "1", "GOOD"]
    assert "guided phases had no model" in page.inner_text("#scope")
    assert "at abababababab" in page.inner_text("#targets")
    assert page.inner_text("#spend tbody").split() == ["api", "0", "0", "$2.00"]


def test_each_step_of_a_trace_shows_its_line_of_code_as_text(show):
    steps = (
        TraceStep(file="web.py", line=4, message="comes from <b>args</b>", code="name = args['</script><i>']"),
        TraceStep(file="db.py", line=9, message="reaches execute"),
    )
    page = show(samples.report(samples.issue(trace=steps, confidence=Confidence.HIGH)))
    page.locator(".issue > summary").click()
    expect(page.locator(".trace li")).to_have_text(
        ["web.py:4 comes from <b>args</b>name = args['</script><i>']", "db.py:9 reaches execute"]
    )
    assert page.locator(".body > .facts [data-label=Confidence] + dd").inner_text() == "high"
