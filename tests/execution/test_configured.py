"""A `[[tool]]` of the user's own, in the phases that run the target's code."""

import json

import pytest

from orchestrator.reports.text import render
from sandbox.base.errors import UsageError
from tests.execution.projects import COMPLETED, CRASHED, NO_TESTS, NO_TOOL, audit, contents, places
from tests.support.reports import ending
from tests.support.repos import write_files

PASSED = '<testsuite><testcase name="a"/></testsuite>'
FAILED = '<testsuite><testcase name="b"><failure message="boom">app/main.go:2: wrong</failure></testcase></testsuite>'
LCOV = "SF:app/main.go\nDA:1,4\nDA:2,0\nend_of_record\n"
PLACE = {"physicalLocation": {"artifactLocation": {"uri": "app/main.go"}, "region": {"startLine": 2}}}
RESULT = {"ruleId": "slow", "level": "error", "message": {"text": "Over budget"}, "locations": [PLACE]}
SARIF = json.dumps({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "x"}}, "results": [RESULT]}]})
FILES = {"app/main.go": 'package main\nimport "crypto/aes"\n', "app/main_test.go": "", "app/page.html": "<p>"}


def table(phase, command, kind, more=""):
    return (
        f'[[tool]]\nname = "own-{phase}"\nphase = {phase}\ncommand = {json.dumps(command)}\nformat = "{kind}"\n{more}\n'
    )


async def audit_with(tmp_path, command, kind, report="", more=""):
    root = write_files(tmp_path / "project", FILES | {"report.txt": report})
    write_files(tmp_path, {"mine.toml": table(16, command, kind, more)})
    return await audit(root, 16, config=tmp_path / "mine.toml")


async def test_every_phase_takes_a_command_that_runs_in_the_copy(tmp_path):
    phases = (*range(11, 21), 33)
    root = write_files(tmp_path / "project", FILES | {"report.txt": PASSED})
    script = 'touch made "$2/made-too" && cp report.txt "$1"\n'
    tables = "".join(table(phase, f"sh check.sh {{output}} {root}", "junit") for phase in phases)
    write_files(tmp_path, {"mine.toml": tables, "check.sh": script})
    before = contents(root)
    report = await audit(root, *phases, config=tmp_path / "mine.toml")
    assert {ending(report, phase) for phase in phases} == {COMPLETED}
    assert contents(root) == before


@pytest.mark.parametrize(
    ("kind", "text", "command"),
    [
        ("junit", FAILED, "sh -c 'cat report.txt; exit 1'"),
        ("junit", FAILED, "sh -c 'mkdir {output}; cp report.txt {output}/TEST-b.xml; exit 1'"),
        ("exit-code", "app/main.go:2: wrong", "sh -c 'cat report.txt; exit 1'"),
        ("lcov", LCOV, "cp report.txt {output}"),
        ("sarif", SARIF, "sh -c 'cat report.txt; exit 1'"),
    ],
    ids=["junit", "junit folder", "exit code", "lcov", "sarif"],
)
async def test_each_format_gives_findings_with_a_place(tmp_path, kind, text, command):
    report = await audit_with(tmp_path, command, kind, text)
    assert ending(report, 16) == COMPLETED
    assert places(report) == [("app/main.go", 2)]


@pytest.mark.parametrize(
    ("kind", "text", "command", "expected"),
    [
        ("junit", "<testsuites/>", "cat report.txt", NO_TESTS),
        ("lcov", "", "cat report.txt", ("degraded", "no_tests_collected")),
        ("junit", FAILED, "cat report.txt", CRASHED),
        ("junit", PASSED, "sh -c 'cat report.txt; exit 139'", CRASHED),
        ("exit-code", "", "sh -c 'exit 139'", CRASHED),
        ("junit", PASSED[:-5], "cat report.txt", CRASHED),
        ("junit", PASSED, "true {output}", CRASHED),
        ("lcov", LCOV, "sh -c 'cat report.txt; exit 1'", CRASHED),
        ("sarif", "{}", "cat report.txt", CRASHED),
        ("sarif", SARIF, "no-such-program", ("failed", "tool_absent")),
    ],
)
async def test_a_command_without_a_sound_result_is_never_completed(tmp_path, kind, text, command, expected):
    assert ending(await audit_with(tmp_path, command, kind, text), 16) == expected


async def test_listed_exit_codes_are_no_contradiction(tmp_path):
    report = await audit_with(tmp_path, "cat report.txt", "junit", FAILED, "exit-codes = [0]")
    assert (ending(report, 16), report.verdict) == (COMPLETED, "BAD")


@pytest.mark.parametrize(
    ("kind", "code", "more", "verdict"),
    [("exit-code", 0, "", "GOOD"), ("exit-code", 2, "exit-codes = [2]", "GOOD"), ("junit", 1, "", "BAD")],
)
async def test_the_exit_code_decides_when_no_test_is_known_to_fail(tmp_path, kind, code, more, verdict):
    report = await audit_with(tmp_path, f"sh -c 'cat report.txt; exit {code}'", kind, PASSED, more)
    assert (ending(report, 16), report.verdict) == (COMPLETED, verdict)


async def test_the_target_cannot_name_a_command(tmp_path):
    root = write_files(
        tmp_path / "project", {"orchestrate.toml": table(16, "cat report.txt", "junit"), "report.txt": PASSED}
    )
    assert ending(await audit(root, 16), 16) == NO_TOOL


@pytest.mark.parametrize(("phase", "kind"), [(16, "tap"), (21, "junit")])
async def test_a_format_that_cannot_be_read_there_is_refused(tmp_path, phase, kind):
    write_files(tmp_path, {"mine.toml": table(phase, "true", kind)})
    with pytest.raises(UsageError, match="format"):
        await audit(write_files(tmp_path / "project", FILES), phase, config=tmp_path / "mine.toml")


async def test_a_command_runs_where_its_phase_would_not_apply(tmp_path):
    config = write_files(tmp_path, {"mine.toml": table(18, "cat report.txt", "junit")}) / "mine.toml"
    report = await audit(write_files(tmp_path / "project", {"report.txt": PASSED}), 18, config=config)
    assert ending(report, 18) == COMPLETED


async def test_the_summary_says_how_to_give_a_phase_a_command(tmp_path):
    report = await audit(write_files(tmp_path / "project", FILES), 16)
    assert "name a command in a [[tool]]" in render(report)
