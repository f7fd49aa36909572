"""A `[[tool]]` of the user's own, in a phase that only reads the target."""

import json
import sys

import pytest

from orchestrator.settings.layers import load_settings
from sandbox.base.errors import UsageError
from tests.scanners.auditing import findings, phase
from tests.support.repos import write_files

LINTER = """
import json, pathlib, sys
results = [
    {"ruleId": "todo", "level": "error", "message": {"text": "Unfinished"}, "suppressions": [{"kind": "inSource"}],
     "locations": [{"physicalLocation": {"artifactLocation": {"uri": path.absolute().as_uri()}}}]}
    for path in sorted(pathlib.Path().glob("*.txt"))
]
log = json.dumps({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "x"}}, "results": results}]})
pathlib.Path(sys.argv[1]).write_text(log) if sys.argv[1:] else print(log)
sys.exit(bool(results))
"""
EMPTY_LOG = 'print(\'{"runs": [{"results": []}]}\')'


def configure(bench, command, ordinal=7, more=""):
    table = f'[[tool]]\nname = "mine"\nphase = {json.dumps(ordinal)}\ncommand = {json.dumps(command)}\n{more}'
    return write_files(bench.folder / "settings", {"own.toml": table, "lint.py": LINTER}) / "own.toml"


@pytest.mark.parametrize("command", [[sys.executable, "lint.py"], f"{sys.executable} -m lint {{output}}"])
async def test_a_tool_reports_in_its_phase_and_the_target_cannot_replace_it(bench, command):
    files = {"a.txt": "x", "left-out.txt": "x", "lint.py": EMPTY_LOG, "json.py": "raise SystemExit(3)"}
    report = await bench.audit(files, only="7", exclude="left-*", config=configure(bench, command, "code-review"))
    assert [(each.file, each.state) for each in findings(report, "mine")] == [("a.txt", "open")]
    assert (report.verdict, phase(report, 7).findings) == ("BAD", 1)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["no-such-linter"], "not installed"),
        ([sys.executable, "-c", "print('hello')"], "not JSON"),
        ([sys.executable, "-c", "print('{}')"], "not a SARIF log"),
        ([sys.executable, "-c", "pass", "{output}"], "wrote nothing"),
        ([sys.executable, "-c", f"{EMPTY_LOG}; exit(1)"], "reported nothing"),
        ([sys.executable, "-c", f"{EMPTY_LOG}; exit(2)"], "exited with 2"),
    ],
)
async def test_a_tool_that_cannot_run_makes_the_run_incomplete(bench, command, cause):
    report = await bench.audit({"a.txt": "x"}, only="7", config=configure(bench, command))
    assert report.verdict == "INCOMPLETE"
    assert cause in phase(report, 7).detail


async def test_its_own_exit_codes_can_be_named(bench):
    config = configure(bench, [sys.executable, "-c", f"{EMPTY_LOG}; exit(2)"], more="exit-codes = [2]")
    assert (await bench.audit({"a.txt": "x"}, only="7", config=config)).verdict == "GOOD"


def test_the_target_cannot_name_a_tool_or_rules(bench):
    text = 'semgrep-rules = "."\n[[tool]]\nname = "x"\nphase = 21\ncommand = "x"\n'
    settings = load_settings({}, write_files(bench.target, {"orchestrate.toml": text}))
    assert (settings.tool, settings.semgrep_rules) == ((), ())
    assert "semgrep-rules, tool" in settings.notices[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[tool]\nname = "a"', "write each tool as a"),
        ('[[tool]]\nname = "a"\nphase = 1', "has no command"),
        ('[[tool]]\nname = "a"\nphase = 72\ncommand = "x"', "no phase 72"),
        ('[[tool]]\nname = "a b"\nphase = 1\ncommand = "x"', "the name takes"),
        ('[[tool]]\nname = "ruff"\nphase = 21\ncommand = "x"', "every audit runs"),
        ('[[tool]]\nname = "a"\nphase = 1\ncommand = "x \'"', "cannot split"),
        ('[[tool]]\nname = "a"\nphase = 1\ncommand = []', "the command takes"),
        ('[[tool]]\nname = "a"\nphase = 1\ncmd = "x"', "no key 'cmd'"),
        ('[[tool]]\nname = "a"\nphase = 1\ncommand = "x"\n' * 2, "used twice"),
    ],
)
def test_a_bad_table_is_named(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause):
        load_settings({"config": write_files(tmp_path, {"own.toml": text}) / "own.toml"})


async def test_a_tool_runs_although_the_target_lacks_the_signal_of_its_phase(bench):
    report = await bench.audit({"a.txt": "x"}, only="59", config=configure(bench, [sys.executable, "lint.py"], 59))
    assert (phase(report, 59).status, len(findings(report, "mine"))) == ("completed", 1)


async def test_a_tool_that_lists_no_file_counts_for_the_languages_that_it_declares(bench):
    async def audit(more):
        config = configure(bench, [sys.executable, "-c", EMPTY_LOG], 21, more)
        return await bench.audit({"a.pl": "use strict;\n"}, only="21", config=config)

    assert ((await audit("")).verdict, (await audit('languages = ["Perl"]')).verdict) == ("INCOMPLETE", "GOOD")
    with pytest.raises(UsageError, match=r"no language 'c\+\+'.* cpp,"):
        await audit('languages = ["c++"]')
