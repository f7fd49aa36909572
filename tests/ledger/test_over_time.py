from datetime import date

import pytest

from orchestrator.ledger.ledger import Baseline, build_ledger, parse_suppressions
from sandbox.errors import UsageError
from tests.ledger.builders import finding, issues_of
from tests.support.repos import write_files
from workers.citations import ground
from workers.finding import State
from workers.records import converter

CODE = "def load(name):\n    return eval('x + ' + name, {}, scope)\n"
REFORMATTED = 'def load(\n  name,\n):\n  return eval(  # why\n    "x + "\n    + name,\n    {},\n    scope,\n  )\n'


@pytest.fixture
def scan(tmp_path):
    def scan(files, needle="eval(", severity="BLOCKER", **options):
        write_files(tmp_path, files)
        hits = [
            finding("Use of eval", file=name, line=number, cwe=95, claim_class="S307", severity=severity)
            for name, text in files.items()
            for number, line in enumerate(text.split("\n"), 1)
            if needle in line
        ]
        return build_ledger(ground(hits, tmp_path, verify=False), **options)

    return scan


def ids(ledger):
    return [issue.id for issue in ledger.issues]


def standings(ledger):
    return [(issue.file, issue.line, issue.baseline) for issue in ledger.issues]


@pytest.mark.parametrize(
    "files",
    [{"a.py": "import os\n\n" + CODE}, {"a.py": REFORMATTED}, {"pkg/b.py": CODE}, {"a.py": CODE.replace("\n", "\r\n")}],
    ids=["inserted lines", "reformatted", "renamed", "CRLF"],
)
def test_an_id_survives(scan, files):
    before = scan({"a.py": CODE})
    assert ids(scan(files)) == ids(before)
    after = scan(files, baseline=Baseline(issues=before.issues))
    assert (ids(after), after.issues[0].baseline, after.vanished) == (ids(before), "persisting", ())


def test_an_id_survives_when_the_cited_line_moves_inside_the_statement(scan):
    assert ids(scan({"a.py": REFORMATTED}, needle="x + ")) == ids(scan({"a.py": CODE}))


def test_an_id_survives_reformatting_where_braces_are_blocks(scan):
    tight = "app.get('/', (req, res) => {\n  res.send(eval(req.query.q));\n});\n"
    loose = 'app.get("/", (req, res) => {\n    log(req);\n    res.send(\n      eval(req.query.q),\n    );\n});\n'
    assert ids(scan({"a.js": tight})) == ids(scan({"a.js": loose}))


def test_an_id_survives_without_a_source_tree():
    before = issues_of(finding("Unsafe query in a.py at line 3", line=3))
    after = issues_of(
        finding("Unsafe query in b.py at line 80", file="b.py", line=80), baseline=Baseline(issues=before)
    )
    assert (after[0].id, after[0].baseline) == (before[0].id, "persisting")
    assert issues_of(finding("Unsafe query in b.py at line 80", file="b.py", line=80))[0].id == before[0].id


@pytest.mark.parametrize(("quote", "standing"), [("run(", "persisting"), ("run(other, shell=True)", "new")])
def test_without_a_source_tree_the_quote_tells_a_reformatted_fault_from_another(quote, standing):
    before = Baseline(issues=issues_of(finding(line=3, claim_class="R", quote="run(command, shell=True)")))
    assert issues_of(finding(line=70, claim_class="R", quote=quote), baseline=before)[0].baseline == standing


def test_a_copy_of_an_old_fault_is_new(scan):
    before = scan({"m.py": CODE})
    after = scan({"a.py": CODE, "m.py": CODE + CODE.replace("load", "save")}, baseline=Baseline(issues=before.issues))
    assert standings(after) == [("a.py", 2, "new"), ("m.py", 2, "persisting"), ("m.py", 4, "new")]
    assert ids(after)[1] == ids(before)[0]
    assert len(set(ids(after))) == 3


def test_twins_that_move_together_keep_their_own_ids(scan):
    before = scan({"a.py": "eval(x)\neval(x)\n"})
    assert ids(scan({"a.py": "\neval(x)\neval(x)\n"}, baseline=Baseline(issues=before.issues))) == ids(before)


def test_a_different_fault_on_the_line_of_a_fixed_one_is_new(scan):
    after = scan({"a.py": "eval(y)\n"}, baseline=Baseline(issues=scan({"a.py": "eval(x)\n"}).issues))
    assert (standings(after), len(after.vanished)) == ([("a.py", 1, "new")], 1)


def test_a_reworded_issue_persists_and_one_that_grew_worse_is_new():
    before = Baseline(issues=issues_of(finding("The cache key omits the tenant", line=4, severity="low")))
    for severity, expected in (("low", "persisting"), ("high", "new")):
        (issue,) = issues_of(finding("Tenant is not in the cache key", line=5, severity=severity), baseline=before)
        assert (issue.id, issue.baseline) == (before.issues[0].id, expected)


def test_a_vanished_issue_is_resolved_only_where_its_source_looked(scan):
    stored = converter.dumps(Baseline(issues=scan({"a.py": CODE, "b.py": CODE}).issues))
    ledger = scan({}, baseline=converter.loads(stored, Baseline), looked_at=lambda *job: job == ("alpha", "a.py"))
    assert {issue.file: issue.baseline for issue in ledger.vanished} == {"a.py": "resolved", "b.py": "unknown"}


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
