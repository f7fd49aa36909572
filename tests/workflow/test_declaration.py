"""What `init` accepts."""

import pytest

from tests.support.programs import orchestrate


@pytest.mark.parametrize(
    ("declaration", "named"),
    [
        *[({"proof": proof}, "cannot fail") for proof in ("true", " : ", "exit  0;", "/bin/true && true", "")],
        ({"files": " , "}, "--files is empty"),
        ({"files": "../elsewhere"}, "outside the project"),
    ],
)
def test_a_hollow_declaration_is_refused(phase, declaration, named):
    code, said = phase.init(**declaration)
    assert code == 2
    assert named in said
    assert not (phase.root / ".claude").exists()


def test_the_flags_of_phases_oss_declare_the_phase(phase):
    declared = ["init", "--objective", "x", "--proof", "make", "--audit", "security", "--files", "./a.py, src/*.{c,h}"]
    assert "--full-suite" in phase.refused(*declared)
    phase.ok(*declared, "--files", phase.root / "docs", "--full-suite", "--inherited-from", "ph_1")
    state = phase.status()
    assert state["files_allowed"] == ["a.py", "src/*.c", "src/*.h", "docs"]
    assert (state["risk_level"], state["review_mode"], state["inherited_from"]) == (2, "strict", "ph_1")
    assert "already open" in phase.init()[1]


def test_an_objective_is_shown_in_any_locale(phase):
    phase.ok("init", "--objective", "日付を読む", "--files", "src", "--proof", "make")
    shown = orchestrate("phase", "status", cwd=phase.root, env={"PYTHONIOENCODING": "latin-1"})
    assert shown.returncode == 0, shown.stderr
    assert "Objective: 日付を読む" in shown.stdout
