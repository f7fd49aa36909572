"""`orchestrate doctor`."""

import os

from tests.audit.samples import run_json


def test_doctor_runs_each_part_and_fails_only_for_what_was_asked_for():
    code, checks = run_json(
        "doctor", "--agent", "command", "--agent-command", "no-such-agent", env={"PATH": os.defpath}
    )
    results = {check["check"]: check["result"] for check in checks}
    assert {results[f"scanner {name}"] for name in ("ruff", "ast-grep", "kingfisher", "zizmor")} == {"ok"}
    assert (code, [name for name, result in results.items() if result == "FAILED"]) == (1, ["agent command"])


def test_a_bad_option_is_not_blamed_on_the_state_folder(tmp_path):
    code, checks = run_json("doctor", "--mount", tmp_path / "absent")
    assert (code, [check["check"] for check in checks if check["result"] == "FAILED"]) == (1, ["settings"])
