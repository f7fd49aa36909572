"""`prepare-analysis`, and the gate of `--require-analysis`."""

import json
import shutil
from pathlib import Path

import pytest

from tests.multidim.filled import SUBJECT, filled
from tests.support.programs import orchestrate
from tests.support.repos import git


def prepare(phase, level, *flags):
    said = phase.ok("prepare-analysis", "--subject", SUBJECT, "--level", level, *flags)
    return json.JSONDecoder().raw_decode(said)[0]


def flags_for(prepared, **changes):
    values = {"context": prepared["context"], "depth": prepared["depth"], "axes": ",".join(prepared["axes"])}
    values |= {"ref": prepared["analysis_ref"], **changes}
    return ["--require-analysis", *(f"--analysis-{name}={value}" for name, value in values.items())]


def test_the_depth_follows_the_level(phase):
    assert [prepare(phase, level)["depth"] for level in range(4)] == ["core", "core", "deep", "full"]
    assert git(phase.root, "status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"axes": ""}, "ANALYSIS_AXES_MISSING"),
        ({"depth": "full"}, "ANALYSIS_DEPTH_MISMATCH"),
        ({"context": "security"}, "ANALYSIS_CONTEXT_MISMATCH"),
        ({"ref": "artifact://multidim/frame_0"}, "ANALYSIS_REF_MISSING"),
        ({"ref": "artifact://multidim/../../x"}, "ANALYSIS_REF_INVALID"),
    ],
)
def test_init_fails_closed(phase, changes, code):
    assert code in phase.init(*flags_for(prepare(phase, 0), **changes))[1]
    assert phase.status()["status"] == "none"


def test_close_fails_closed_and_the_journal_holds_metadata_only(phase, tmp_path):
    (analysis := tmp_path / "analysis.json").write_text(json.dumps(filled()))
    prepared = prepare(phase, 0, "--analysis", analysis)
    phase.begin(*flags_for(prepared))
    phase.ok("prove")
    shutil.rmtree(Path(prepared["artifact_path"]).parent)
    assert "ANALYSIS_REF_MISSING" in phase.close_refused()
    prepare(phase, 0, "--analysis", analysis)
    Path(prepared["artifact_path"]).with_suffix(".filled.json").write_text('{"analysis": {}}')
    assert "no longer validates" in phase.close_refused()
    prepare(phase, 0, "--analysis", analysis)
    assert phase.close()[0] == 0
    event = phase.events()[1]
    assert (event["event_type"], event["analysis"]["filled"]) == ("analysis.completed", True)
    assert "orders table" not in json.dumps(phase.events())


def test_an_empty_frame_is_called_empty_and_a_hollow_analysis_is_refused(phase, tmp_path):
    (analysis := tmp_path / "analysis.json").write_text(json.dumps(filled(facts=[])))
    assert "facts" in phase.refused("prepare-analysis", "--subject", SUBJECT, "--analysis", analysis)
    assert "not been filled in" in phase.init(*flags_for(prepare(phase, 0)))[1]
    phase.ok("approve")
    phase.ok("prove")
    code, said = phase.close()
    assert code == 0
    assert "never filled in" in said


def test_an_analysis_that_is_filled_in_after_init_must_validate_too(phase, tmp_path):
    prepared = prepare(phase, 0)
    phase.begin(*flags_for(prepared))
    phase.ok("prove")
    Path(prepared["artifact_path"]).with_suffix(".filled.json").write_text("{}")
    assert "no longer validates" in phase.close_refused()
    (analysis := tmp_path / "analysis.json").write_text(json.dumps(filled()))
    orchestrate("phase", "prepare-analysis", "--subject", SUBJECT, "--analysis", analysis, cwd=phase.root / "src")
    code, said = phase.close()
    assert code == 0
    assert "never filled in" not in said
