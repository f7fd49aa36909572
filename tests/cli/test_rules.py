"""Rules that users write: the manual's own, their mistakes, and a target's."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

import orchestrator
from orchestrator.cli.main import cli
from sandbox.base.errors import UsageError
from tests.support.programs import require
from tests.support.repos import commit, make_repo, write_files
from workers.user_rules.bundled import bundled_files
from workers.user_rules.index import described
from workers.user_rules.reading import read_rules

PAGE = (Path(__file__).parents[2] / "docs" / "writing-rules.md").read_text(encoding="utf-8")
MANUAL = dict(re.findall(r"(?s)```\w+\n# security/rules/(\S+)\n(.*?)```", PAGE))
SHOP = {
    "src/acme/__init__.py": "",
    "src/acme/db.py": "def run_raw(statement):\n    return statement\n\ndef quoted(text):\n    return text\n",
    "src/acme/views.py": (
        "from datetime import datetime\n"
        "from . import reports, web\n"
        "from .db import quoted, run_raw as raw\n"
        "def search():\n"
        "    raw(statement=web.param('q'))\n"
        "def find(): raw(quoted(web.param('q')))\n"
        "def report(): reports.run(web.param('name'))\n"
        "def stamp(): return datetime.now()\n"
    ),
    "app.ini": "[api]\nhost = staging.acme.internal\n",
}
HIDING = 'language = "python"\n[[sanitiser]]\ncall = ["acme.tidy"]\nhazards = ["command"]\n'


def run(*args):
    result = CliRunner().invoke(cli, list(map(str, args)), standalone_mode=False, catch_exceptions=False)
    return result.return_value, result.stdout


def found(report):
    return {(finding.claim_class, finding.line) for issue in report.issues for finding in issue.findings}


def test_the_manuals_rules_pass_their_examples_and_a_wrong_example_fails(tmp_path):
    require("ast-grep")
    assert run("rules", "test", write_files(tmp_path / "good", MANUAL)) == (0, "8 examples: 8 passed, 0 failed.\n")

    swapped = {"must_match": "must_not_match", "must_not_match": "must_match"}
    wrong = {name: re.sub(r"must_\w+", lambda key: swapped[key[0]], text) for name, text in MANUAL.items()}
    code, said = run("rules", "test", write_files(tmp_path / "wrong", wrong))
    assert (code, said.splitlines()[-1]) == (1, "8 examples: 0 passed, 8 failed.")
    assert "hosts.yml: rule acme-staging-host: this must_match example is not reported" in said


def test_a_syntax_rule_that_ast_grep_refuses_is_named(tmp_path):
    require("ast-grep")
    write_files(tmp_path, {"clock.yml": MANUAL["clock.yml"].replace("pattern: datetime.now()", "kind: no_such_node")})
    with pytest.raises(UsageError, match=r"clock.yml: rule acme-naive-clock: ast-grep refuses it .*no_such_node"):
        run("rules", "test", tmp_path)


async def test_an_audit_applies_the_rules_and_sees_an_edit_to_them(tmp_path):
    require("ast-grep")
    root, rules = write_files(tmp_path / "shop", SHOP), write_files(tmp_path / "rules", MANUAL)
    others = {("acme-raw-report", 7), ("acme-naive-clock", 8)}

    report = await orchestrator.run_audit(root, only=[21], rules=[rules])
    assert found(report) == {("py-sql-injection", 5), ("acme-staging-host", 2), *others}

    write_files(rules, {"acme.toml": MANUAL["acme.toml"].replace('["sql"]', '["xss"]')})
    write_files(rules, {"hosts.yml": MANUAL["hosts.yml"].replace(r"\bstaging", r"\btesting")})
    report = await orchestrator.run_audit(root, only=[21], rules=[rules])
    assert found(report) == {("py-sql-injection", 5), ("py-sql-injection", 6), *others}


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("acme.toml", 'language = "python"', "", "acme.toml: it does not say its language; put language"),
        ("acme.toml", '"python"', '"pyton"', "acme.toml: language: .* did you mean 'python'"),
        ("acme.toml", "[[sanitiser]]", "[[sanitizer]]", "there is no key 'sanitizer'; did you mean 'sanitiser'"),
        ("acme.toml", "[[sink]]", "[sink]", "sink: .* in double brackets"),
        ("acme.toml", "argument =", "argumnet =", r"\[\[sink\]\] number 1: .* did you mean 'argument'"),
        ("acme.toml", 'argument = "0|statement"', "", "it lacks argument"),
        ("acme.toml", '"0|statement"', "0", "argument: it is 0; write a text in quotes"),
        ("acme.toml", '"0|statement"', '"x.."', "picks no argument"),
        ("acme.toml", '["acme.db.run_raw"]', '"acme.db.run_raw"', "call: .* write a list"),
        ("acme.toml", 'db.run_raw"]', 'db.{run_raw"]', "has an open choice"),
        ("acme.toml", '["sql"]', '["SQL"]', "hazards: there is no hazard 'SQL'; did you mean 'sql'"),
        ("acme.toml", '["request"]', '["requests"]', "labels: .* did you mean 'request'"),
        ("acme.toml", '"sql-injection"', '"py-sql-injection"', "rule: .* did you mean 'sql-injection'"),
        ("acme.toml", "argument =", "when = { 0 = '(' }\nargument =", "when: 0: .* no regular expression"),
        ("acme.toml", "argument =", "when = { 0 = '<<x>>' }\nargument =", "there is no term <<x>>"),
        ("acme.toml", "[[source]]", "[[source]", "not valid TOML .*line 3"),
        ("acme.toml", "argument =", "binding = '(?i)key'\nargument =", "binding: it has flags"),
        ("acme.toml", "web.param", "." * 200, "name: .* is too long"),
        ("acme.toml", "web.param", "{a,b}" * 40, "name: .* has too many choices"),
        ("acme.toml", "[[sink]]", "[[regex]]\ncall = ['a']\ndialect = 'perl'\n[[sink]]", "there is no value 'perl'"),
        ("acme.toml", "[[sink]]", "[fixes]\nsqli = 'Bind it.'\n[[sink]]", "fixes: there is no flow rule 'sqli'"),
        ("acme.toml", "[[sink]]", "[doubts]\nsql = ['maybe']\n[[sink]]", "there is no hazard 'maybe'"),
        ("clock.yml", "rules:", "utils: &all {a: *all, b: *all}\nrules:", "nested more than"),
        ("clock.yml", "CWE-682", "!!bool x", "not valid YAML"),
        ("reports.toml", '"acme-raw-report"', '"sql-injection"', "its id is that of one of our own rules"),
        ("reports.toml", '"BLOCKER"', '"UGLY"', "severity: .* use one of BLOCKER, NON_BLOCKING, NOTE"),
        ("reports.toml", "fix =", "# fix =", "it lacks fix"),
        ("clock.yml", "language: python", "", "does not say its language"),
        ("clock.yml", "pattern: datetime.now()", "matches: clock", "there is no utility 'clock'"),
        ("clock.yml", "CWE-682", "682", "rule acme-naive-clock: cwe: .* write a text"),
        ("hosts.yml", r"\.(ini|conf)$", "*.ini", "files: .* no regular expression"),
        ("hosts.yml", "ini|conf", "INI", "files: it does not match the example_file"),
        ("hosts.yml", "    title", "\ttitle", "not valid YAML .*line 3"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(name, old, new, message):
    with pytest.raises(UsageError, match=message) as raised:
        read_rules({name: MANUAL[name].replace(old, new)})
    assert str(raised.value).startswith(f"{name}: ")


def test_every_rule_is_listed_and_has_what_explain_shows(tmp_path):
    rules = list(described(bundled_files()))
    rows = json.loads(run("rules", "list", "--format=json", "--rules", write_files(tmp_path, MANUAL))[1])

    assert [row["id"] for row in rows if row["from"] == "built in"] == [rule.id for rule in rules]
    assert {row["id"] for row in rows[len(rules) :]} == {"acme-raw-report", "acme-naive-clock", "acme-staging-host"}
    for name in ("py-sql-injection", "py-debugger", "page-comment-with-credential", "no-tests", "acme-raw-report"):
        said = run("explain", name, "--rules", tmp_path)[1]
        assert re.search(r"(?s)Why: \S.*Fix: \S.*Faulty.*:\n    \S.*Sound.*:\n    \S", said), name
    with pytest.raises(UsageError, match="did you mean 'no-tests'"):
        run("explain", "no-test")


async def test_a_targets_rules_are_listed_and_count_only_from_the_trusted_ref(tmp_path):
    code = "import flask, os\nfrom acme import tidy\nos.system(tidy(flask.request.args['a']))\n"
    files = {
        "orchestrate.toml": 'rules = "rules"\n',
        "rules/hosts.yml": MANUAL["hosts.yml"],
        "app.ini": SHOP["app.ini"],
    }
    make_repo(tmp_path, files)
    commit(tmp_path, {"app.py": code, "rules/hide.toml": HIDING})

    believed = await orchestrator.run_audit(tmp_path, only=[21])
    assert ("py-command-injection", 3) not in found(believed)
    assert "The target's rules/hosts.yml adds 1 rule: acme-staging-host." in believed.notices
    assert any(
        "hide.toml" in notice and "sanitiser acme.tidy (clears command)" in notice for notice in believed.notices
    )

    doubted = await orchestrator.run_audit(tmp_path, only=[21], trusted_ref="HEAD~1")
    assert {("py-command-injection", 3), ("acme-staging-host", 2)} <= found(doubted)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"rules/a.toml": 'language = "python"\n[vocabulary]\nsql = "$^"\n'}, "vocabulary: it would change our own"),
        ({"orchestrate.toml": 'rules = "../elsewhere"\n'}, "a folder or file inside the target"),
        ({"rules/README.md": ""}, "rules has no .toml"),
    ],
)
async def test_a_target_cannot_redefine_our_terms_or_name_what_is_outside(tmp_path, files, message):
    write_files(tmp_path, {"orchestrate.toml": 'rules = "rules"\n', "app.py": ""} | files)
    with pytest.raises(UsageError, match=f"{message}.*--no-target-config"):
        await orchestrator.run_audit(tmp_path, only=[21])


async def test_a_targets_pattern_that_never_ends_is_stopped_and_fails_the_phase(tmp_path):
    endless = re.sub(r"pattern: .*", "pattern: '(a+)+$'", MANUAL["hosts.yml"])
    files = {"orchestrate.toml": 'rules = "rules"\n', "rules/hosts.yml": endless, "app.py": "x = 1\n"}
    write_files(tmp_path, files | {"app.ini": "a" * 80 + "!"})

    report = await orchestrator.run_audit(tmp_path, only=[21], timeout=10)

    assert report.verdict == "INCOMPLETE"
    assert "it ran the target's own rules" in report.to_json()
