from datetime import date

import pytest

from orchestrator.ledger.suppressions import parse_suppressions
from sandbox.base.errors import UsageError
from tests.ledger.builders import CODE, finding, ids, issues_of
from workers.contract.finding import State
from workers.scanners.text_rules import TextRules


@pytest.mark.parametrize(
    ("code", "state"),
    [
        ("eval(x)  # phases-oss: allow", "suppressed"),
        ("eval(x); // orchestrate: allow - it's trusted", "suppressed"),
        ("/* orchestrate: allow */\neval(x)", "suppressed"),
        ("<!-- orchestrate: allow -->\neval(x)", "suppressed"),
        ("eval(x) -- Orchestrate:allow", "suppressed"),
        ("eval(x) ' orchestrate: allow", "suppressed"),
        ("y = 1  # orchestrate: allow\neval(x)", "open"),
        ("eval('# orchestrate: allow')", "open"),
        ("eval(x)  # orchestrate: allowed", "open"),
    ],
)
def test_allow_comments(scan, code, state):
    assert scan({"a.py": code}).issues[0].state == state


def test_comments_are_accounted_for_and_never_silence_an_ugly(scan):
    files, comments = {"a.py": "eval(x)  # orchestrate: allow\n"}, [("a.py", 1), ("z.py", 7)]
    assert [result.status for result in scan(files, allow_comments=comments).suppressions] == ["used", "unused"]
    ledger = scan(files, severity="UGLY", allow_comments=comments)
    assert (ledger.issues[0].state, ledger.issues[0].findings[0].suppression) == (State.OPEN, None)
    assert ledger.suppressions[0].status == "refused"


def test_a_comment_in_documentation_is_listed_only_if_it_covers_a_finding(scan):
    comments = [("docs/guide.md", 1), ("README.md", 4)]
    ledger = scan({"docs/guide.md": "eval(x)  # orchestrate: allow\n"}, allow_comments=comments)
    assert [(result.rule, result.status) for result in ledger.suppressions] == [("docs/guide.md:1", "used")]


@pytest.mark.parametrize(
    ("table", "severity", "from_target", "status"),
    [
        ({"rule": "s307", "path": "src/"}, "BLOCKER", True, "used"),
        ({"cwe": 95, "source": "alpha", "expires": "2030-01-01"}, "BLOCKER", True, "used"),
        ({"path": "./src/*.py"}, "UGLY", False, "used"),
        ({"path": "*.py"}, "UGLY", True, "refused"),
        ({"rule": "S307", "path": "tests/"}, "BLOCKER", True, "unused"),
        ({"rule": "S307", "expires": date(2029, 12, 31)}, "BLOCKER", True, "expired"),
    ],
)
def test_config_entries(scan, table, severity, from_target, status):
    entries = parse_suppressions([{"reason": "trusted", **table}], origin="x.toml", from_target=from_target)
    ledger = scan({"src/a.py": CODE}, severity=severity, suppressions=entries, today=date(2030, 1, 1))
    assert [result.status for result in ledger.suppressions] == [status]
    assert ledger.issues[0].state == ("suppressed" if status == "used" else "open")


def test_suppressing_by_id_keeps_the_id(scan):
    (issue_id,) = ids(scan({"a.py": CODE}))
    entries = parse_suppressions([{"id": issue_id, "reason": "trusted"}], origin="x.toml", from_target=True)
    (issue,) = scan({"a.py": CODE}, suppressions=entries).issues
    assert (issue.id, issue.state) == (issue_id, "suppressed")


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ([{"rule": "R"}], "no reason"),
        ([{"reason": "x"}], "what to suppress"),
        ([{"reason": "x", "rul": "R"}], "unknown key 'rul'"),
        ([{"reason": "x", "rule": "R", "expires": "01/02/2030"}], "YYYY-MM-DD"),
        ([{"reason": "x", "cwe": "sql"}], "CWE-89"),
        ({"reason": "x"}, r"\[\[suppress]]"),
    ],
)
def test_a_bad_entry_names_its_file_and_fault(tables, cause):
    with pytest.raises(UsageError, match=rf"^x\.toml: .*{cause}"):
        parse_suppressions(tables, origin="x.toml", from_target=False)


@pytest.mark.parametrize(
    ("rule", "guess_line", "state"), [("token", 3, "suppressed"), ("token", 4, "open"), ("any-guess", 3, "open")]
)
def test_a_text_rule_does_not_reopen_a_suppressed_secret_nor_hide_a_known_one(rule, guess_line, state):
    known = finding("Hard-coded token", source="kingfisher", rule="token", cwe=798, line=3)
    guess = finding("Hard-coded token", source=TextRules.name, rule="any-guess", cwe=798, line=guess_line)
    entries = parse_suppressions([{"rule": rule, "reason": "Revoked."}], origin="", from_target=False)
    assert [issue.state for issue in issues_of(known, guess, suppressions=entries)] == [state]
