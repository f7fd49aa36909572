"""`amend`."""

from tests.workflow.driver import EDIT


def test_a_forgotten_file_costs_a_new_approval_and_no_reset(phase):
    phase.begin()
    phase.commit({**EDIT, "pkg/__init__.py": ""})
    phase.ok("prove")
    assert "phase amend --files" in phase.close_refused("HEAD")
    assert "adds nothing" in phase.refused("amend", "--files", "src/")
    assert "outside the project" in phase.refused("amend", "--files", "../elsewhere")
    phase.ok("amend", "--files", "pkg/__init__.py", "--reason", "forgotten")
    event = phase.events()[-1]
    assert (event["event_type"], event["payload"]["added"]) == ("phase_amended", ["pkg/__init__.py"])
    assert "not approved" in phase.refused("prove")
    phase.ok("approve")
    assert phase.unmet() == ["proof"]
    phase.ok("prove")
    assert phase.close("HEAD")[0] == 0


def test_withdrawing_restores_an_approved_scope_and_approves_nothing_else(phase):
    phase.init()
    phase.ok("amend", "--files", "a.py")
    assert "no approved scope" in phase.refused("amend", "--withdraw")
    phase.ok("approve")
    phase.ok("prove")
    phase.ok("amend", "--files", ".")
    phase.ok("amend", "--withdraw")
    assert (phase.status()["files_allowed"], phase.unmet()) == (["src/", "a.py"], [])
