import json
import os
import sys
import zipfile
from pathlib import Path

import pytest

from orchestrator.evaluation.blinding import masked
from orchestrator.evaluation.lines import Place, changed_places, moved
from sandbox.base.errors import UsageError
from tests.host.reviewers import CLEAN, call, serve, take
from tests.support.programs import orchestrate, require
from tests.support.repos import commit, git, make_repo, write_files

PADDING = "".join(f"LIMIT_{number} = {number}\n" for number in range(20))
FAULTY = "def invoice(store, user, number):\n    return store.load(number)\n"
REPAIRED = PADDING + "def invoice(store, user, number):\n    user.require(number)\n    return store.load(number)\n"
LABEL = {"cwe": 639, "locations": [{"file": "billing.py", "lines": [2, 2]}]}


def evaluation(*args):
    return json.loads(call("eval", *args, "--format", "json"))


def cases_file(folder, *cases):
    (folder / "cases.json").write_text(json.dumps({"cases": cases}))
    return folder / "cases.json"


def results(document):
    return {case["id"]: (case["vulnerable"]["result"], case["fixed"]["result"]) for case in document["cases"]}


def reviewer(*, even_if_checked=False, **claim):
    def reply_to(task):
        lines = Path(task["folder"], "billing.py").read_text().splitlines()
        if "    user.require(number)" in lines and not even_if_checked:
            return CLEAN
        finding = {"title": "Any user can load any invoice", "severity": "BLOCKER", "cwe": "CWE-862"}
        place = {"file": "billing.py", "line": len(lines), "quote": lines[-1]}
        return {"verdict": "NO", "findings": [finding | place | claim]}

    return reply_to


def answer(document, side, reply_to):
    return serve(reply_to, "--all-runs", queue=("--state-dir", document["state_dirs"][side]))[0]


def test_each_side_is_reviewed_blind_and_then_scored(tmp_path):
    shop = make_repo(tmp_path / "shop", {"billing.py": FAULTY, "setup.py": 'setup(version="4.8.15")\n'})
    before = git(shop, "rev-parse", "HEAD")
    after = commit(shop, {"billing.py": f"# CVE-2031-4242\n{REPAIRED}", "CHANGELOG.md": "Check the owner."})
    git(tmp_path, "clone", "-q", "--bare", "shop", "clones/acme+shop/repo")
    case = {"id": "CVE-2031-4242", "ecosystem": "git", "package": "acme/shop", "vulnerable": before, "fixed": after}
    file = cases_file(tmp_path, case | LABEL, case | LABEL | {"id": "lost", "package": "acme/gone"})
    command = (file, "--repos", tmp_path / "clones", "--cache", tmp_path / "cache", "--agent", "host")

    waiting = evaluation(*command)
    assert results(waiting) == {"CVE-2031-4242": ("waiting", "waiting"), "lost": ("unfinished", "not_run")}
    assert "--repos" in waiting["cases"][1]["vulnerable"]["detail"]
    [first], [second] = answer(waiting, "vulnerable", reviewer()), answer(waiting, "fixed", reviewer())

    assert ("user.require" in first["prompt"], "user.require" in second["prompt"]) == (False, True)
    for task in (first, second):
        tree = "".join(f"{path.name}{path.read_text()}" for path in Path(task["folder"]).iterdir())
        paths = json.dumps(task | {"prompt": ""})
        hints = ("2031", "4.8.15", "CHANGELOG", "acme", before[:7], after[:7])
        assert [hint for hint in hints if hint in task["prompt"] + tree] == []
        assert [hint for hint in ("vulnerable", "fixed", "acme", "CVE") if hint in paths] == []
    scored = evaluation(*command)
    assert results(scored)["CVE-2031-4242"] == ("found", "silent")
    totals = scored["totals"]
    assert (totals["scored"], totals["found"], totals["silent_after_fix"], totals["unfinished"]) == (1, 1, 1, 1)
    assert totals["usage"]["input_tokens"] > 0


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (reviewer(), reviewer(even_if_checked=True), ("found", "still_reported")),
        (reviewer(cwe="CWE-89"), lambda _: CLEAN | {"not_reviewed": ["billing.py"]}, ("missed", "unfinished")),
    ],
)
def test_only_the_same_kind_of_fault_counts_and_unread_code_is_not_silent(tmp_path, before, after, expected):
    write_files(tmp_path, {"old/billing.py": FAULTY, "new/billing.py": REPAIRED})
    file = cases_file(tmp_path, {"id": "a", "ecosystem": "folder", "vulnerable": "old", "fixed": "new"} | LABEL)
    waiting = evaluation(file, "--agent", "host")
    answer(waiting, "vulnerable", before)
    answer(waiting, "fixed", after)
    assert results(evaluation(file, "--agent", "host")) == {"a": expected}


def test_a_queue_counts_the_open_tasks_of_all_its_runs(tmp_path):
    write_files(tmp_path, {"a/billing.py": FAULTY, "b/billing.py": FAULTY})
    cases = ({"id": name, "ecosystem": "folder", "vulnerable": name} | LABEL for name in "ab")
    queue = evaluation(cases_file(tmp_path, *cases), "--agent", "host")["state_dirs"]["vulnerable"]
    offer = take("--all-runs", "--state-dir", queue)
    assert (len(offer["tasks"]), offer["unanswered"]) == (1, 2)


def test_a_panel_on_a_fix_commit_keeps_to_one_budget_and_goes_on_with_a_larger(tmp_path):
    shop = make_repo(tmp_path / "shop", {"billing.py": FAULTY, "tests/test_billing.py": "pass\n"})
    commit(shop, {"billing.py": REPAIRED, "tests/test_billing.py": "assert True\n"})
    agent = tmp_path / "agent.py"
    agent.write_text(
        "import json\n"
        "finding = {'title': 'Anybody gets any invoice', 'severity': 'NON_BLOCKING', 'file': 'billing.py', 'line': 2}\n"
        "findings = [] if 'require' in open('billing.py').read() else [finding]\n"
        "print(json.dumps({'verdict': 'YES', 'findings': findings, 'usage': {'input_tokens': 9, 'cost_usd': 1}}))\n"
    )
    command = ["eval", "--fix", "HEAD", "--repo", shop, "--cache", tmp_path / "cache", "--panel"]
    command += ["--personas", "correctness", "--agent-command", f"{sys.executable} {agent}", "--jobs", "1"]

    cut = orchestrate(*command, "--cost-budget", "2")
    assert (cut.returncode, "Unfinished, and so not counted: 2 versions" in cut.stdout) == (4, True), cut
    assert "$2.00" in cut.stdout
    done = orchestrate(*command, "--cost-budget", "20")
    assert done.returncode == 0, done
    assert "Found: 1 of 1" in done.stdout
    assert "silent after the fix: 1 of 1" in done.stdout


def test_a_release_is_downloaded_by_its_own_client_and_scanned_without_a_model(tmp_path, monkeypatch):
    require("pip")
    code = "import os\nfrom flask import request\n\n\ndef ping():\n    os.system('ping ' + request.args['host'])\n"
    with zipfile.ZipFile(tmp_path / "pinger-1.2.3-py3-none-any.whl", "w") as wheel:
        wheel.writestr("pinger.py", code)
        wheel.writestr("pinger-1.2.3.dist-info/METADATA", "Metadata-Version: 2.1\nName: pinger\nVersion: 1.2.3\n")
        wheel.writestr("pinger-1.2.3.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    for name, value in {"NO_INDEX": "1", "FIND_LINKS": tmp_path, "CONFIG_FILE": os.devnull}.items():
        monkeypatch.setenv(f"PIP_{name}", str(value))
    case = {"id": "a", "ecosystem": "PyPI", "package": "pinger", "vulnerable": "1.2.3", "fixed": None, "cwe": "CWE-78"}
    case["locations"] = [{"file": "pinger.py", "lines": [6, 6]}]
    file = cases_file(tmp_path, case, case | {"id": "b", "ecosystem": "npm", "vulnerable": "file:../elsewhere"})

    scored = evaluation(file, "--only", "21", "--cache", tmp_path / "cache")

    assert results(scored) == {"a": ("found", "not_run"), "b": ("unfinished", "not_run")}
    assert "is no release" in scored["cases"][1]["vulnerable"]["detail"]
    assert (tmp_path / "cache" / "pinger@1.2.3" / "pinger.py").is_file()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ecosystem": "cpan"}, '"ecosystem" must be one of'),
        ({"vulnerable": 1.2}, "in quotes"),
        ({"cwe": "XSS"}, '"cwe" must be like'),
        ({"locations": [{"file": "../up.py", "lines": [1, 1]}]}, "from the top of the tree"),
        ({"locations": [{"file": "a.py", "lines": [5, 1]}]}, "each location must be like"),
        ({}, "several cases have the id a"),
    ],
)
def test_a_bad_case_is_named_before_any_work(tmp_path, change, message):
    case = {"id": "a", "ecosystem": "folder", "vulnerable": "old"} | LABEL
    with pytest.raises(UsageError, match=message):
        call("eval", cases_file(tmp_path, case, case | change))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('{"version": "2.7.1", "port": 2.7}', '{"version": "0.0.0", "port": 2.7}'),
        ("VERSION = (5, 2, 1)\nTLS_VERSION = '1.2.0'", "VERSION = (0, 0, 0)\nTLS_VERSION = '1.2.0'"),
        ("/*! tool v2.7.1 */ host = '10.2.7.1'", "/*! tool v0.0.0 */ host = '10.2.7.1'"),
        ("__version__ = '3.2'\nscale = 3.2", "__version__ = '0.0'\nscale = 3.2"),
        ("# See GHSA-abcd-efgh-jkmp\n", "# See \n"),
    ],
)
def test_versions_and_advisories_are_hidden_and_other_numbers_stay(text, shown):
    assert masked(text.encode(), ["2.7.1", "3.2"]).decode() == shown


def test_places_follow_an_edit():
    before, after = "a\nb\nc\nd\n", "new\na\nb\nx\ny\nd\n"
    assert changed_places("f", before, after) == [Place("f", 1, 1), Place("f", 3, 3)]
    assert list(moved([Place("f", 3, 3)], before, after)) == [Place("f", 4, 5)]
    assert list(moved([Place("f", 1, 1)], before, after)) == [Place("f", 1, 1), Place("f", 2, 2)]
