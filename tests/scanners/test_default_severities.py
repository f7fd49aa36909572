"""Where the default scanners' findings are ranked below their rule's usual severity."""

import base64
import json

import pytest

from tests.scanners.auditing import findings
from workers.contract.paths import is_test_or_example
from workers.contract.released import WHY_LOWERED
from workers.scanners.leaks import secret_severity


async def test_ruff_ranks_the_ordinary_twin_of_a_fault_as_a_note(bench):
    marked = 'DATE = "d\u200f/m"\n'
    files = {
        "locale/ar/formats.py": marked,
        "pay.py": marked,
        "patches.py": "import pdb\n",
        "left.py": "breakpoint()\n",
    }
    report = await bench.audit(files, only="21")
    assert {each.file: each.severity.value for each in findings(report, "ruff")} == {
        "locale/ar/formats.py": "NOTE",
        "pay.py": "NON_BLOCKING",
        "patches.py": "NOTE",
        "left.py": "NON_BLOCKING",
    }


def test_in_prose_only_a_providers_token_or_a_private_key_is_more_than_a_note():
    severities = [secret_severity(rule, "high", "README.rst").value for rule in ("jwt", "github-pat", "private-key")]
    assert severities == ["NOTE", "BLOCKER", "BLOCKER"]
    assert secret_severity("jwt", "high", "settings.py").value == "BLOCKER"


@pytest.mark.parametrize(
    ("path", "is_test"),
    [
        ("docs_src/first/app.py", True),
        ("testing/helpers.py", True),
        ("t/unit/keys.py", True),
        ("benchmarks/run.py", True),
        ("mock_server/certs/server.key", True),
        ("kiln/testing.py", False),
        ("tutorials/views.py", False),
    ],
)
def test_which_folders_hold_tests_and_examples(path, is_test):
    assert is_test_or_example(path) is is_test


async def test_releasing_a_package_lowers_its_hints_in_spite_of_cached_results(bench):
    files = {
        "kiln/cache.py": "SESSION_COOKIE_SECURE = False\n",
        "kiln/panel.html": "<p>{{ comment|safe }}</p>\n",
        "kiln/echo.html": "<p>{{ request.args.q|safe }}</p>\n",
    }
    before = await bench.audit(files, only="21")
    assert {issue.file for issue in before.issues if issue.severity.value != "NOTE"} == set(files)

    after = await bench.audit(files | {"PKG-INFO": "Metadata-Version: 2.4\n"}, only="21")
    assert {issue.file for issue in after.issues if issue.severity.value != "NOTE"} == {"kiln/echo.html"}
    explained = {each.file for issue in after.issues for each in issue.findings if WHY_LOWERED in (each.evidence or "")}
    assert explained == set(files) - {"kiln/echo.html"}
    for option in ("as_application", "no_target_config"):
        assert (await bench.audit(only="21", **{option: True})).issues == before.issues


def workflow(trigger, script):
    return f"on: {trigger}\njobs:\n  job:\n    runs-on: ubuntu-latest\n    steps:\n      - run: {script}\n"


async def test_a_workflow_is_at_fault_only_where_an_outsider_takes_part(bench):
    with_input = "\n  {}:\n    inputs:\n      word:\n        type: string"
    workflows = {
        "tag": workflow("push", "echo é ${{ github.ref_name }}"),
        "manual": workflow(with_input.format("workflow_dispatch"), "echo ${{ inputs.word }}"),
        "label": workflow("pull_request_target", "echo labelled"),
        "reusable": workflow(with_input.format("workflow_call"), "echo ${{ inputs.word }}"),
        "title": workflow("issues", "echo ${{ github.ref_name }} ${{ github.event.issue.title }}"),
        "build": workflow("pull_request_target", "gh pr checkout 1 && make"),
    }
    report = await bench.audit({f".github/workflows/{name}.yml": text for name, text in workflows.items()}, only="60")
    serious = {each.file for each in findings(report, "zizmor") if each.severity.value != "NOTE"}
    assert serious == {f".github/workflows/{name}.yml" for name in ("reusable", "title", "build")}


async def test_a_jwt_that_is_only_shown_is_a_note(bench):
    parts = (json.dumps({"alg": "HS256", "typ": "JWT"}), json.dumps({"sub": "4471", "name": "kiln"}), "q8Zr2LmX0v" * 3)
    token = ".".join(base64.urlsafe_b64encode(part.encode()).decode().rstrip("=") for part in parts)
    files = {
        "used.py": f'token = "{token}"\n',
        "comment.py": f'# token = "{token}"\n',
        "api.yaml": f"openapi: 3.1.0\ntoken: {token}\n",
    }
    report = await bench.audit(files, only="23")
    is_note = {each.file: each.severity.value == "NOTE" for each in findings(report, "kingfisher")}
    assert is_note == {"used.py": False, "comment.py": True, "api.yaml": True}


async def test_what_only_looks_dangerous_is_not_reported_above_a_note(bench):
    frame = '"-----{} PRIVATE KEY-----\\n"'
    encoded = 'new String(Base64.getEncoder().encode(pair.getPrivate().getEncoded()), Charset.forName("UTF-8"))'
    files = {
        "Pem.java": f"class P {{ String s = {frame.format('BEGIN')}\n+ {encoded}\n+ {frame.format('END')}; }}",
        ".github/workflows/a.yml": workflow("push", "echo ${{ github.ref_type }} ${{ github.actor }}"),
        "Dockerfile.db": "FROM postgres:16\nUSER postgres\n",
    }
    report = await bench.audit(files)
    assert [issue.title for issue in report.issues if issue.severity != "NOTE" or issue.file == "Dockerfile.db"] == []
