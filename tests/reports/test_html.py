import re

import pytest
from attrs import evolve
from playwright.sync_api import expect, sync_playwright

from orchestrator.ledger.issue import Patch
from orchestrator.reports.model import Coverage, LanguageCoverage, TargetResult, UnreadFile, Verdict
from orchestrator.reports.report import Report
from tests.reports import samples
from tests.support.programs import require
from workers.contract.finding import Confidence, Severity, TraceStep
from workers.contract.outcome import Omission, OmissionReason, Usage

PHONE = {"width": 390, "height": 844}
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


def test_the_page_starts_with_verdict_and_issues_and_has_every_part(show):
    page = show(samples.audit())
    assert page.locator("h1, h2").all_inner_texts()[:3] == ["BAD", "Issues", "Scope"]
    assert "no sign of commerce" in page.inner_text("#phases")
    assert "Open redirect" in page.inner_text("#vanished")
    assert "expired" in page.inner_text("#suppressions")
    long, short = (bar.bounding_box() for bar in page.locator("#timeline rect").all())
    assert short["x"] > long["x"]
    assert short["width"] < long["width"] / 3


def test_the_audit_of_a_change_puts_old_issues_after_new_ones(show):
    shown = titles(show(evolve(samples.audit(), base="abc123")))
    assert shown.index("Debug mode is on") < shown.index("Weak hash")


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
    for key in [*["Tab"] * 7, "Enter"]:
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


def test_the_address_holds_the_open_issue_and_the_filters_also_past_the_first_rows(show):
    issues = [*samples.many(250), samples.issue("A remark", Severity.NOTE)]
    page = show(samples.report(*issues))
    file = page.url
    page.select_option("#severity", "BLOCKER")
    page.click("#more")
    page.get_by_text("Fault number 170").click()
    assert page.url == f"{file}#{issues[170].id}?severity=BLOCKER"
    page.reload()
    expect(page.locator(".issue[open] .title")).to_have_text("Fault number 170")
    expect(page.locator(".issue[open] .title")).to_be_in_viewport()
    assert page.input_value("#severity") == "BLOCKER"
    page.goto(f"{file}#{issues[-1].id[:8]}?severity=BLOCKER")
    expect(page.locator(".issue[open] .title")).to_have_text("A remark")
    page.click(".issue[open] > summary")
    assert page.url == f"{file}#"
    page.goto(f"{file}#no-such-%id")
    expect(page.locator("#missing")).to_contain_text("No issue of this report has the id no-such-%id")


def test_after_back_the_controls_and_the_list_agree(show):
    page = show(samples.audit())
    page.select_option("#severity", "BLOCKER")
    page.locator("#search").press_sequentially("shell")
    page.click("nav >> text=Phases")
    page.goto("about:blank")
    for severity, search, count in [("BLOCKER", "shell", 1), ("BLOCKER", "shell", 1), ("BLOCKER", "", 3), ("", "", 5)]:
        page.go_back()
        expect(page.locator(".issue")).to_have_count(count)
        assert (page.input_value("#severity"), page.input_value("#search")) == (severity, search)


def test_search_knows_a_whole_cwe_a_short_name_and_a_phrase(show):
    page = show(
        samples.report(
            samples.issue("Unescaped output", cwe="CWE-79", evidence="The `name` reaches\nthe page."),
            samples.issue("Fixed password", cwe="CWE-798", evidence="The page reaches the name in this source."),
        )
    )
    for query in ("CWE-79", "cwe 079", "XSS", '"name reaches the page"', "“the name reaches”", '"name reach'):
        page.fill("#search", query)
        assert titles(page) == ["Unescaped output"], query
    page.fill("#search", "rce")
    assert titles(page) == []


def test_counts_follow_the_other_filters_and_tiles_and_clearing_work(show):
    page = show(samples.audit())
    page.select_option("#folder", "app/")
    assert titles(page) == ["SQL built from a request", "Shell call"]
    assert page.locator("#severity option").all_inner_texts() == ["All", "BLOCKER (2)", "NON_BLOCKING (0)", "NOTE (0)"]
    page.click(".tiles >> text=NON_BLOCKING")
    assert (titles(page), page.input_value("#severity")) == (["Weak hash"], "NON_BLOCKING")
    page.click("#clear")
    assert len(titles(page)) == 5
    expect(page.locator("#clear")).to_be_hidden()


def test_issues_are_grouped_by_rule_or_by_file(show):
    page = show(samples.audit())
    page.select_option("#group", "file")
    shown = page.locator(".group, .title").all_inner_texts()
    assert shown[:4] == ["app/db.py 2 issues", "SQL built from a request", "Shell call", "No file 1 issue"]
    page.select_option("#group", "rule")
    assert page.locator(".group").first.inner_text() == "S608 1 issue"


def test_a_row_shows_its_id_and_its_ruling_by_which_it_can_be_filtered(show):
    report = samples.panel()
    page = show(report)
    page.select_option("#ruling", "confirmed")
    assert {report.issues[0].id, "confirmed"} <= set(page.inner_text("#list").split())
    assert titles(page) == ["Lost update"]


@pytest.mark.parametrize("viewport", [PHONE, {"width": 1280, "height": 720}])
def test_the_first_screen_has_the_verdict_what_was_analysed_the_warning_and_an_issue(show, viewport):
    names = ["java", "html", "javascript", "sql", "bash", "ruby", "go"]
    languages = [LanguageCoverage(language=name, files=1, lines=100, analysed_lines=50) for name in names]
    coverage = Coverage(
        languages=(LanguageCoverage(language="perl", files=1, lines=700), *languages),
        unread=(UnreadFile(file="shop.pl", reason="no_code_rules", language="perl", lines=700),),
    )
    page = show(evolve(samples.audit(), coverage=coverage), viewport=viewport)
    for part in ("h1", "#analysed", "#warnings", ".issue"):
        expect(page.locator(part).first).to_be_in_viewport(ratio=1)
    assert "shop.pl" in page.inner_text("#warnings")
    assert "3 others 300 lines, 50% analysed" in page.inner_text("#analysed")
    filled = [bar.bounding_box()["width"] for bar in page.locator("#analysed .unread + rect").all()]
    assert sum(filled) == pytest.approx(page.locator("#analysed").bounding_box()["width"] / 4, abs=6)


def test_an_issue_offers_its_commands_to_copy_and_shows_its_patch(show):
    issue = evolve(samples.issue(), patch=Patch(diff="@@ -1 +1 @@\n-old\n+<b>new</b>\n", checks=("the issue is gone",)))
    page = show(samples.report(issue), permissions=["clipboard-read", "clipboard-write"])
    page.click(".issue > summary")
    assert page.inner_text(".added") == "+<b>new</b>"
    assert f"orchestrate triage {issue.id} --as" in page.inner_text(".commands")
    page.get_by_label("Copy orchestrate fix").click()
    expect(page.get_by_label("Copy orchestrate fix")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == f"orchestrate fix {issue.id}"


def test_files_left_out_are_counted_once_and_backticks_become_code(show):
    omitted = tuple(Omission(file="old.py", reason=OmissionReason.UNPARSABLE, source=by) for by in ("ruff", "flows"))
    page = show(evolve(samples.audit(), coverage=Coverage(omitted=omitted), notices=("see `orchestrate <tools>`",)))
    page.click(".issue > summary")
    assert "Files left out (1)" in page.inner_text("#coverage")
    assert "`" not in page.inner_text("main")
    assert {"name", "orchestrate <tools>"} <= set(page.locator("dd code").all_inner_texts())


def test_printing_has_the_details_of_every_issue_and_leaves_the_page_as_it_was(show):
    page = show(samples.report(*samples.many(101), *samples.audit().issues))
    page.evaluate("addEventListener('beforeprint', () => { window.printed = document.body.innerText })")
    page.pdf(page_ranges="1")
    assert page.evaluate("printed").count("It goes wrong. " * 7) == 101
    assert "allow-comment at app/db.py:40" in page.evaluate("printed")
    expect(page.locator(".issue[open]")).to_have_count(0)


@pytest.mark.parametrize("sample", [samples.audit, samples.panel])
def test_on_a_phone_no_table_hides_a_column(show, sample):
    page = show(sample(), viewport=PHONE)
    page.evaluate("document.querySelectorAll('details.fold').forEach((fold) => { fold.open = true })")
    edges = page.locator("td").evaluate_all("(cells) => cells.map((cell) => cell.getBoundingClientRect().right)")
    assert 0 < max(edges) <= PHONE["width"]
    expect(page.locator("#severity")).to_be_hidden()
    page.click("#choose")
    expect(page.locator("#severity")).to_be_visible()
