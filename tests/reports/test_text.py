import re

import pytest
from attrs import evolve

from orchestrator.reports import text
from orchestrator.reports.model import Verdict
from tests.reports import samples
from workers.contract.finding import Severity


def in_order(output, *phrases):
    return re.search(".*".join(map(re.escape, phrases)), output, re.DOTALL)


def test_an_audit_goes_from_the_worst_issue_to_the_verdict_and_scope():
    assert in_order(
        samples.audit().to_text(),
        *("BLOCKER  app/db.py:12", "unescaped", "bound parameter", "ruff (S608), ast-grep (S608); 2 sources agree"),
        *("NON_BLOCKING", "persisting", "NOTE", "suppressed", "allow-comment at app/db.py:40"),
        *("resolved", "Pickle load", "unknown", "Open redirect", "unused", "S101", "expired", "S324"),
        *(
            "Verdict: BAD",
            "2 not done in full",
            "--enable-codeql",
            "unparsable: old.py",
            "1 binary",
            "bubblewrap",
            "redacted",
        ),
    )


def test_the_missing_model_takes_one_line():
    [line] = [line for line in samples.audit().to_text().splitlines() if "had no model" in line]
    assert in_order(line, "2 guided phases", "--agent claude")


def test_a_panel_reads_like_a_review():
    assert in_order(
        samples.panel().to_text(),
        *("EPOCH in epoch 2", "Lost update", "Two writers race.", "confirmed by adjudicator", "concurrency, critic"),
        *("Invented call", "doubtful citation", "not in the file", "refuted by adjudicator: line 9 checks it"),
        *("critic: no vote", "critic: NO", "security: no vote (failed: it timed out)"),
        *("Verdict: INCOMPLETE", "raise --timeout", "12,000 tokens", "$0.42", "orchestrate resume run_1"),
    )


def test_a_quote_that_is_not_in_the_source_is_not_shown_as_code():
    assert "launch()" not in samples.panel().to_text()


def test_a_note_says_why_a_severity_is_what_it_is():
    note = "unknown severity 'spicy'; counted as BLOCKER"
    assert note in samples.report(samples.issue(notes=(note,))).to_text()


def test_a_finished_run_offers_no_resume():
    assert "resume" not in samples.audit().to_text()


@pytest.mark.parametrize(
    ("verdict", "issues", "headline"),
    [
        (Verdict.GOOD, [], "no open issue at or above BLOCKER"),
        (Verdict.BAD, [], "the panel ended without converging"),
        (Verdict.INCOMPLETE, [], "not a pass"),
        (Verdict.UGLY, [samples.issue(severity=Severity.UGLY), samples.issue()], "1 open UGLY issue"),
    ],
)
def test_the_verdict_comes_with_its_cause(verdict, issues, headline):
    assert in_order(samples.report(*issues, verdict=verdict).to_text(), f"Verdict: {verdict}", headline)


def test_many_notes_fold_unless_they_fail_the_run():
    report = samples.report(*samples.many(60, Severity.NOTE))
    assert "60 issues not shown" in report.to_text()
    assert "pkg/m59.py" not in report.to_text()
    assert "pkg/m59.py" in evolve(report, fail_on=Severity.NOTE).to_text()


def test_every_failing_issue_is_named_and_the_rest_are_counted():
    output = samples.report(*samples.many(70, Severity.NON_BLOCKING), *samples.many(80)).to_text()
    assert len(re.findall(r"(?m)^BLOCKER +pkg/", output)) == 80
    assert "NON_BLOCKING 70 issues not shown" in output


@pytest.mark.parametrize("width", [None, 40, 41, 60])
def test_hostile_text_drives_neither_a_terminal_nor_a_ci_runner(width):
    output = text.render(samples.hostile(), text.Screen(width=width))
    assert output.replace("\n", "").isprintable()
    assert "\\x1b[2J" in output
    assert not re.search(r"(?m)^\s*::|##\[", output)
