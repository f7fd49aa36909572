"""The gates of each level, and what voids them."""

import json
import re

import pytest

from tests.support.repos import git, make_repo, write_files
from tests.workflow.driver import EDIT, FILES, PROSE, Driver


@pytest.mark.parametrize(
    ("level", "steps"),
    [(0, []), (1, ["audit"]), (2, ["audit"]), (3, ["audit", "runtime", "human-approve"])],
)
def test_each_level_closes_after_its_own_steps_and_no_sooner(phase, level, steps):
    phase.init(level=level)
    phase.write(EDIT)
    sha = phase.commit()
    flags = {"audit": ["--report", phase.report()], "runtime": ["--report", phase.report()]}
    for step in ["approve", "prove", *steps]:
        assert phase.status()["next_step"] == step
        assert phase.close("HEAD")[0] == 2
        phase.ok(step, *(["--validator", "owner"] if step == "human-approve" else flags.get(step, [])))
    assert phase.close("HEAD") == (0, f"PHASE_COMPLETE\nVerified commit {sha}.\n")
    state = phase.status()
    assert (state["status"], state["commit_sha"], state["verify_passed"]) == ("complete", sha, True)
    assert git(phase.root, "status", "--porcelain") == ""
    assert not (phase.root / ".gitignore").exists()
    assert len(git(phase.root, "worktree", "list").splitlines()) == 1


def test_steps_out_of_order_are_refused(phase):
    assert "no phase is open" in phase.refused("approve")
    phase.init(level=3)
    assert "not approved" in phase.refused("prove")
    phase.ok("approve")
    assert "already approved" in phase.refused("approve")
    assert "no passing proof" in phase.refused("audit", "--report", phase.report())
    phase.ok("prove")
    assert "needs a report" in phase.refused("audit")
    assert "no runtime proof" in phase.refused("human-approve", "--validator", "owner")


def test_an_edited_declaration_needs_a_new_approval(phase):
    phase.begin()
    phase.ok("prove")
    path = phase.root / ".claude/phase-state.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"files_allowed": ["."]}))
    assert "declaration changed" in phase.refused("prove")
    phase.ok("approve")
    assert phase.unmet() == ["proof"]


def test_any_later_change_or_new_proof_voids_the_evidence(phase):
    phase.begin(level=3)
    phase.sign_off(3)
    app = phase.root / "src/app.py"
    for change in (lambda: phase.write(EDIT), lambda: app.chmod(0o755), app.unlink):
        change()
        assert phase.unmet() == ["proof", "audit", "runtime", "human_validation"]
        git(phase.root, "checkout", "--", "src")
        assert phase.unmet() == []
    phase.ok("prove")
    assert phase.unmet() == ["audit", "runtime", "human_validation"]


def test_commits_reports_and_caches_void_nothing(phase):
    phase.begin(level=1)
    phase.write({**EDIT, "src/new file é.py": ""})
    phase.sign_off(1)
    phase.commit()
    phase.write({".claude/phase-reviews/more.md": "notes", "__pycache__/a.pyc": "x"})
    assert phase.close("HEAD")[0] == 0


def test_an_ignored_file_that_is_named_outright_is_bound_too(phase):
    phase.commit({".gitignore": ".env\n", ".env": "A=1"})
    phase.begin(files=".env")
    phase.ok("prove")
    phase.write({".env": "A=2"})
    assert phase.unmet() == ["proof"]


@pytest.mark.parametrize("kind", ["no commit", "untracked", "committed", "broken"])
def test_a_change_inside_a_nested_repository_voids_the_proof(phase, kind):
    nested = write_files(phase.root / "src/library", {"a.py": "A = 1\n"})
    if kind == "no commit":
        git(nested, "init", "-q")
    else:
        make_repo(nested, {})
    if kind in ("committed", "broken"):
        phase.commit()
    if kind == "broken":
        (nested / ".git/HEAD").unlink()
    phase.begin()
    phase.ok("prove")
    assert phase.unmet() == []
    write_files(nested, {"a.py": "A = 2\n"})
    assert phase.unmet() == ["proof"]


@pytest.mark.parametrize("level", [0, 1])
def test_a_refusal_outlives_a_new_proof(phase, level):
    phase.begin(level=level)
    phase.sign_off(level)
    assert "REFUS" in phase.refused("audit", "--report", phase.report(), "--report", phase.report("REFUS"))
    phase.ok("prove")
    phase.refused("audit")
    assert "refused the phase" in phase.close_refused()
    phase.ok("audit", "--report", phase.report("PASS_WITH_NOTES"))
    assert phase.close()[0] == 0


def test_exploited_findings_block_until_a_clean_audit(phase):
    phase.begin(level=1)
    phase.ok("prove")
    assert "--open-exploited" in phase.refused("audit", "--report", phase.report("EXPLOITED"))
    phase.refused("audit", "--report", phase.report("EXPLOITED"), "--open-exploited", 2)
    assert "still open (2)" in phase.close_refused()
    phase.ok("audit", "--report", phase.report())
    assert phase.close()[0] == 0


@pytest.mark.parametrize(
    "text",
    [
        "VERDICT: PASS\n",
        "VERDICT: PASS".ljust(300),
        "\nVERDICT: PASS".rjust(199, "x"),
        PROSE,
        f"{PROSE}\nVERDICT: PASSABLE\n",
    ],
    ids=["short", "padded", "199 bytes", "no verdict", "unknown verdict"],
)
def test_a_hollow_report_records_nothing(phase, text):
    phase.begin(level=1)
    phase.ok("prove")
    phase.refused("audit", "--report", phase.write({".claude/phase-reviews/r": text}) / ".claude/phase-reviews/r")
    assert phase.events()[-1]["event_type"] == "proof_completed"


@pytest.mark.parametrize("step", ["audit", "runtime"])
def test_a_report_that_voids_the_proof_is_named(phase, step):
    phase.begin(level=3)
    phase.ok("prove")
    report = phase.write({"review.md": "\nVERDICT: PASS\n".rjust(200, "x")}) / "review.md"
    assert "move it to .claude/phase-reviews/" in phase.refused(step, "--report", report)
    phase.ok(step, "--report", report.rename(phase.report()))


def test_a_folder_without_git_has_the_same_gates(tmp_path):
    phase = Driver(write_files(tmp_path.resolve(), FILES))
    phase.begin()
    phase.write(EDIT)
    phase.ok("prove")
    (phase.root / "other.py").unlink()
    assert "other.py" in phase.close_refused()
    phase.write({"other.py": FILES["other.py"]})
    assert "not tracked by git" in phase.close_refused("HEAD")
    assert "not verified" in phase.close()[1]


def test_the_skill_names_only_commands_and_flags_that_exist(phase):
    skill = phase.attempt("--print-skill")[1]
    uses = re.findall(r"orchestrate phase ([a-z-]+)([^`\n]*)", skill)
    assert {"init", "amend", "prove", "review", "close"} <= {name for name, _ in uses}
    for name, rest in uses:
        usage = phase.attempt(name, "--help")[1]
        assert [flag for flag in re.findall(r"--[a-z-]+", rest) if flag not in usage] == []
