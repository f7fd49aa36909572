import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.workflow import glance
from orchestrator.workflow.scope import is_allowed
from orchestrator.workflow.verdicts import PASSING, parse_verdict
from tests.support.repos import write_files

OPEN = {"active": True, "status": "active", "objective": "x", "proof_command": "make", "files_allowed": ["a"]}


@pytest.mark.parametrize(
    ("entry", "covered", "not_covered"),
    [
        ("a.py", "a.py", "sub/a.py"),
        ("src", "src/deep/a.py", "src2/a.py"),
        ("./src/", "src/a.py", "src/../a.py"),
        ("src/*.py", "src/.a.py", "src/deep/a.py"),
        ("src/**/*.py", "src/a.py", "src/deep/a.txt"),
        ("**/test_?.py", "a/b/test_1.py", "a/test_12.py"),
        ("app/[id]/*.tsx", "app/[id]/page.tsx", "app/x/page.tsx"),
        (".", "anything", ".claude/phase-state.json"),
        ("", ".claude/phase-reviews/r.md", "anything"),
    ],
)
def test_files_folders_and_globs(entry, covered, not_covered):
    assert is_allowed(covered, [entry])
    assert not is_allowed(not_covered, [entry])


def test_a_glance_honours_the_escape_hatch_and_ignores_the_home_folder(private_home):
    project = write_files(private_home / "project", {glance.STATE_FILE: json.dumps(OPEN)})
    write_files(private_home, {glance.STATE_FILE: json.dumps(OPEN)})
    assert glance.find_root(str(project / "not/yet/there.py")) == str(project.resolve())
    assert glance.find_root(str(private_home / "elsewhere")) is None
    assert glance.read_open_phase(str(project)) == OPEN
    write_files(project, {glance.ESCAPE_HATCH: ""})
    assert glance.read_open_phase(str(project)) is None


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("fine\r\nVERDICT: PASS \r\n", "PASS"),
        ("**VERDICT: PASS_WITH_NOTES**", "PASS_WITH_NOTES"),
        ("VERDICT: REFUS\nVERDICT: PASS", "REFUS"),
        ("VERDICT: PASS\n## VERDICT: EXPLOITED\nVERDICT: REFUS", "EXPLOITED"),
    ],
)
def test_the_strictest_verdict_wins(text, verdict):
    assert parse_verdict(text) == verdict


@pytest.mark.parametrize(
    "text",
    [
        "",
        "VERDICT: PASSABLE",
        "VERDICT: PASS or REFUS",
        "VERDICT: pass",
        "VERDICT:\nPASS",
        "I would never say VERDICT: PASS",
        "> VERDICT: PASS",
        "VERDICT: PASS\n- Verdict: REFUS, because of the leak",
        "VERDICT: REVIEW_UNAVAILABLE",
    ],
)
def test_anything_else_is_no_verdict(text):
    with pytest.raises(ValueError, match=r"(?i)verdict"):
        parse_verdict(text)


@given(st.text(), st.text())
def test_nothing_around_a_refusal_makes_it_pass(before, after):
    try:
        verdict = parse_verdict(f"{before}\nVERDICT: REFUS\n{after}\nVERDICT: PASS")
    except ValueError:
        verdict = None
    assert verdict not in PASSING
