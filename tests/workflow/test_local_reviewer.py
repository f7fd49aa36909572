"""The `local` reviewer."""

import json

import pytest

from orchestrator import UsageError
from orchestrator.workflow import get_reviewer
from orchestrator.workflow.reviewers.local import LEFTOVERS
from tests.workflow.driver import TOKEN
from workers.patterns.text import TextPack

FAULTS = {
    "src/token.py": (f"GITHUB = '{TOKEN}'\n", "BLOCKER"),
    "src/password.py": ("PASSWORD = '" + "tulip-42-Harbour" + "'\n", "BLOCKER"),
    "src/deploy.sh": ("export PASSWORD=" + "'tulip42harbour'\n", "BLOCKER"),
    "src/debug.py": ("breakpoint()\n", "BLOCKER"),
    "src/[id]/bare.py": ("try:\n    print(1)\nexcept:\n    print(2)\n", "NON_BLOCKING"),
    "src/shell.py": ("import subprocess\ndef run(line):\n    subprocess.run(line, shell=True)\n", "NON_BLOCKING"),
    "src/wrapped.py": ("launch(line, shell=True)\n", "NON_BLOCKING"),
    "src/eval.py": ("def run(text):\n    return eval(text)\n", "NON_BLOCKING"),
    "src/exec.py": ("def run(text):\n    exec(text)\n", "NON_BLOCKING"),
    "src/todo.py": ("VALUE = 1  # TODO: choose\n", "NOTE"),
}


@pytest.fixture(autouse=True)
def shared_state(tmp_path_factory, monkeypatch):
    """The secret scanner compiles its rules once for each state folder, which takes seconds."""
    monkeypatch.setenv("ORCHESTRATE_STATE_DIR", str(tmp_path_factory.getbasetemp() / "review-state"))


def test_it_finds_each_fault_in_the_phases_files_and_nowhere_else(phase):
    phase.commit({"other.py": "breakpoint()\n", "orchestrate.toml": 'exclude = ["src/"]\n'})
    phase.begin(level=1)
    allowed = "breakpoint()  # phases-oss: allow\n# TODO later  # orchestrate: allow\n# never (shell=True)\n"
    phase.write({"src/allowed.py": allowed, **{name: text for name, (text, _) in FAULTS.items()}})
    said = phase.refused("review", "--format", "json")
    review = json.JSONDecoder().raw_decode(said)[0]
    worst = {issue["file"]: issue["severity"] for issue in reversed(review["issues"])}
    assert (review["verdict"], worst) == ("REFUS", {name: severity for name, (_, severity) in FAULTS.items()})
    assert TOKEN not in said
    assert "tulip" not in said


def test_a_refusal_binds_until_a_new_review_passes(phase):
    phase.begin(level=2)
    phase.write({"src/eval.py": FAULTS["src/eval.py"][0]})
    assert "VERDICT: REFUS" in phase.refused("review")
    phase.write({"src/eval.py": ""})
    phase.sign_off(2)
    assert "the last review ended in REFUS" in phase.close_refused()
    assert "VERDICT: PASS\n" in phase.ok("review")
    assert phase.close()[0] == 0


def test_below_level_two_lesser_issues_pass_with_notes_and_serve_as_the_audit(phase, monkeypatch):
    monkeypatch.setenv("ORCHESTRATE_AGENT", "api")
    phase.begin(level=1)
    phase.write({"src/eval.py": FAULTS["src/eval.py"][0], "src/broken.py": "def (:\n"})
    phase.ok("prove")
    said = phase.ok("review")
    assert "VERDICT: PASS_WITH_NOTES" in said
    assert "src/broken.py  Not checked" in said
    assert phase.unmet() == []
    assert phase.events()[-1]["review_id"].startswith("rev_")


def test_a_mistyped_flag_is_bad_usage_and_no_verdict(phase):
    phase.begin()
    assert "--jobs takes" in phase.refused("review", "--jobs", 0)
    assert phase.status()["review_verdict"] is None


async def test_the_library_reviews_without_recording(phase):
    phase.init(files="missing.py")
    review = await get_reviewer("local").review(phase.root)
    assert (review.verdict, review.passed, len(phase.events())) == ("REVIEW_UNAVAILABLE", False, 1)
    with pytest.raises(UsageError, match="choose from local"):
        get_reviewer("oracle")


@pytest.mark.parametrize("rule", TextPack([LEFTOVERS]).rules, ids=lambda rule: rule.id)
def test_a_rule_holds_to_its_examples(rule):
    assert [text for text in rule.must_match if not list(rule.lines_in(text))] == []
    assert [text for text in rule.must_not_match if list(rule.lines_in(text))] == []


def test_a_lesser_issue_refuses_at_level_two_only_in_a_file_that_the_phase_changed(phase):
    bare_except = FAULTS["src/[id]/bare.py"][0]
    phase.commit({"src/old.py": bare_except})
    phase.begin(level=2)
    phase.write({"src/app.py": "VALUE = 2\n"})
    assert "Next: orchestrate phase review" in phase.ok("prove")
    assert "VERDICT: PASS_WITH_NOTES" in phase.ok("review")
    phase.write({"src/old.py": f"{bare_except}print(3)\n"})
    assert "VERDICT: REFUS" in phase.refused("review")
