"""`--trusted-ref`: only the excludes, suppressions and allow-comments of a change's base count."""

import pytest

import orchestrator
from tests.support.repos import commit, git, make_repo

HEAD = "import flask, pickle\n"
FAULT = "pickle.loads(flask.request.data)"
ALLOW = "# orchestrate: allow"
EXCLUDE = {"orchestrate.toml": 'exclude = ["app.py"]\n'}
SUPPRESS = {"pyproject.toml": '[[tool.orchestrate.suppress]]\npath = "app.py"\nreason = "trust me"\n'}


@pytest.mark.parametrize(
    ("base", "change", "verdict"),
    [
        ({}, EXCLUDE, "BAD"),
        ({}, SUPPRESS, "BAD"),
        ({}, {"app.py": f"{HEAD}{FAULT}  {ALLOW}\n"}, "BAD"),
        ({"app.py": f"{HEAD}{ALLOW}\nx = 1\n"}, {"app.py": f"{HEAD}{ALLOW}\n{FAULT}\nx = 1\n"}, "BAD"),
        (EXCLUDE, {"orchestrate.toml": "not [ TOML"}, "GOOD"),
        ({"app.py": f"{HEAD}{FAULT}  {ALLOW}\n"}, {"app.py": f"{HEAD}\n\n{FAULT}  {ALLOW}\n"}, "GOOD"),
    ],
)
async def test_a_change_cannot_pass_itself(tmp_path, base, change, verdict):
    def inside(files):
        return {f"service/{name}": content for name, content in files.items()}

    root = make_repo(tmp_path / "repo", inside({"app.py": f"{HEAD}{FAULT}\n", **base}))
    commit(root, inside(change))
    assert (await orchestrator.run_audit(root / "service", only=21, trusted_ref="HEAD^")).verdict == verdict
    if verdict == "BAD":
        assert (await orchestrator.run_audit(root / "service", only=21, trusted_ref="HEAD")).verdict == "GOOD"


async def test_a_change_cannot_lower_its_findings_by_calling_the_project_a_package(tmp_path):
    root = make_repo(tmp_path / "repo", {"cache.py": "SESSION_COOKIE_SECURE = False\n"})
    commit(root, {"setup.cfg": "[metadata]\nclassifiers = Intended Audience :: Developers\n"})
    for ref, verdict in (("HEAD^", "BAD"), ("HEAD", "GOOD")):
        assert (await orchestrator.run_audit(root, only=21, fail_on="NON_BLOCKING", trusted_ref=ref)).verdict == verdict


async def test_a_renamed_file_keeps_its_comments(tmp_path):
    root = make_repo(tmp_path / "repo", {"app.py": f"{HEAD}{FAULT}  {ALLOW}\n"})
    git(root, "mv", "app.py", "main.py")
    [report] = await orchestrator.run_batch([root], only=21, trusted_ref="HEAD")
    assert {issue.state for issue in report.issues} == {"suppressed"}


async def test_an_unknown_ref_is_refused(tmp_path):
    with pytest.raises(orchestrator.UsageError, match="--trusted-ref --all is no commit"):
        await orchestrator.run_audit(make_repo(tmp_path / "repo", {}), trusted_ref="--all")
