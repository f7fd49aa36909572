"""What `init` accepts."""

import pytest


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
