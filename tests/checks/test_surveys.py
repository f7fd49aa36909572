import re

import pytest

import orchestrator
from tests.checks.scanning import scan, target_of
from tests.support.repos import commit, git, make_repo, write_files
from workers.contract.workspace import Workspace
from workers.scanners.surveys import SURVEYS
from workers.surveys import worker
from workers.surveys.entry_points import EntryPoints
from workers.surveys.history import History
from workers.surveys.survey import SURVEY_RULES, read_checks

BY_NAME = {survey.name: survey for survey in SURVEYS}
CHECKS = [(path.stem, rule) for path in sorted(SURVEY_RULES.glob("*.yml")) for rule in read_checks(path).values()]
PROJECT = {
    "README.md": "# Shop\n",
    "LICENSE": "MIT\n",
    "CHANGELOG.md": "## 1.0.0\n",
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1.0.0"\n[tool.ruff]\n',
    "uv.lock": "",
    ".github/workflows/release.yml": "on: push\n",
    "shop/web.py": 'import flask\n\n@app.post("/orders")\ndef order():\n    pass\n',
    "tests/test_web.py": '@app.route("/only-in-tests")\ndef fake():\n    pass\n',
    "vendor/lib.js": 'app.get("/only-in-a-library", f)\n',
}


def tree(example):
    _, *parts = re.split(r"(?m)^-- (\S+)(?: \* (\d+))? --\n", example)
    return {path: text * int(times or 1) for path, times, text in zip(*[iter(parts)] * 3, strict=True)}


def findings_of(name, root, files):
    if name == "ownership":
        return scan(BY_NAME["ownership"], make_repo(root, files)).findings
    return worker.BY_NAME[name](History()).survey(target_of(write_files(root, files)))[1]


def commit_as(root, author, files):
    commit(root, files)
    git(root, "commit", "--amend", "--no-edit", "--allow-empty", f"--author={author}")


@pytest.mark.parametrize(("name", "rule"), CHECKS, ids=[rule.id for _, rule in CHECKS])
def test_a_check_reports_its_bad_trees_and_none_of_its_good_ones(tmp_path, name, rule):
    examples = (*rule.must_match, *rule.must_not_match)
    reported = tuple(
        example
        for number, example in enumerate(examples)
        if rule.id in {finding.claim_class for finding in findings_of(name, tmp_path / str(number), tree(example))}
    )

    assert rule.must_match
    assert rule.must_not_match
    assert reported == rule.must_match


def test_a_tidy_project_is_described_and_has_no_findings(tmp_path):
    make_repo(tmp_path, PROJECT)

    outcomes = {survey.phase: scan(survey, tmp_path) for survey in SURVEYS}

    assert list(outcomes) == [1, 5, 9, 27, 56, 62, 67, 70]
    assert {(outcome.status, outcome.findings, outcome.examined) for outcome in outcomes.values()} == {
        ("completed", (), ())
    }
    assert "5 lines of source and 3 of tests" in outcomes[1].summary
    assert outcomes[5].summary.split("\n")[1:] == ["HTTP route:", "  shop/web.py:4  POST /orders (order)"]
    assert "Linting: ruff in pyproject.toml." in outcomes[9].summary
    assert outcomes[27].summary.startswith("0 unsafe defaults")
    assert "Lock files: uv.lock." in outcomes[56].summary
    assert "1 commit by people" in outcomes[62].summary
    assert "Security policy: none." in outcomes[67].summary
    assert "Version: 1.0.0 in pyproject.toml." in outcomes[70].summary


def test_every_way_of_declaring_an_entry_point_is_recognised(tmp_path):
    declarations = enumerate(EntryPoints(History()).declarations)
    files = {f"{number}/a{declaration.suffixes[0]}": declaration.example for number, declaration in declarations}

    lines, _ = EntryPoints(History()).survey(target_of(write_files(tmp_path, files)))

    assert [path for path in files if not any(line.startswith(f"  {path}:1 ") for line in lines)] == []


def test_a_long_list_of_entry_points_says_what_it_left_out(tmp_path):
    lines, _ = EntryPoints(History()).survey(target_of(write_files(tmp_path, {"a.rb": 'get "/" # sinatra\n' * 100})))

    assert lines[0].startswith("100 entry points")
    assert lines[-1] == "  and 40 more, in a.rb"


def test_a_fallback_secret_is_found_and_not_repeated(tmp_path):
    files = {"settings.py": 'import os\nKEY = os.getenv("SECRET_KEY", "marigold")\n'}

    outcome = scan(BY_NAME["defaults"], write_files(tmp_path, files))

    assert "settings.py:2" in outcome.summary
    assert "marigold" not in repr(outcome)


def test_ownership_counts_people_and_shows_no_address(tmp_path):
    root = make_repo(tmp_path, {"app/notes.py": "", "other/login.py": ""})
    commit_as(root, "first <first@example.invalid>", {"app/auth.py": "1", "app/odd\nname.py": ""})
    commit_as(root, "second@example.invalid <second@example.invalid>", {"app/auth.py": "2", "app/billing.py": "1"})
    commit_as(root, "renovate[bot] <bot@example.invalid>", {"app/billing.py": "2"})
    commit_as(root, "first <FIRST@laptop.invalid>", {})
    commit_as(root, "first <FIRST@laptop.invalid>", {"app/auth.py": "3"})

    outcome = scan(BY_NAME["ownership"], root)

    assert "@" not in repr(outcome)
    assert "bot" not in outcome.summary
    assert re.search(r"Authentication and access .*: first 50% .*second 25%", outcome.summary)
    assert [finding.file for finding in outcome.findings] == ["app/billing.py"]


def test_a_shallow_clone_says_so_and_blames_nobody(tmp_path):
    origin = make_repo(tmp_path / "origin", {"auth.py": "1"})
    commit(origin, {"auth.py": "2"})
    git(tmp_path, "clone", "-q", "--depth=1", origin.as_uri(), "clone")

    outcome = scan(BY_NAME["ownership"], tmp_path / "clone")

    assert "shallow" in outcome.summary
    assert outcome.findings == ()


def test_ownership_does_not_apply_without_history(tmp_path):
    assert scan(BY_NAME["ownership"], write_files(tmp_path, {"auth.py": ""})).status == "not_applicable"


async def test_surveys_and_the_licence_audit_read_the_target_in_workers_alone(tmp_path, monkeypatch):
    run_python, modules = Workspace.run_python, []

    def recorded(self, module, *args, **options):
        modules.append(module)
        return run_python(self, module, *args, **options)

    monkeypatch.setattr(Workspace, "run_python", recorded)
    root = write_files(tmp_path, {**PROJECT, "LICENSE": "Apache License\n"})
    report = await orchestrator.run_audit(root, only=[1, 5, 9, 58, 70])
    assert "shop/web.py:4" in report.phases[4].summary
    assert "1.0.0 in pyproject.toml" in report.phases[69].summary
    assert "LICENSE reads as Apache" in report.phases[57].summary
    assert (modules.count("workers.surveys.worker"), modules.count("workers.supply.licence_worker")) == (1, 1)

    modules.clear()
    report = await orchestrator.run_audit(root, only=[5, 21], jobs=2, no_cache=True)
    assert "POST /orders" in report.phases[4].summary
    assert modules.count("workers.flow") == 2
