import json
import subprocess
import sys
from importlib import resources

import jsonschema
import pytest

from orchestrator.reports.report import Report
from tests.reports import samples
from tests.support.programs import ROOT
from workers.contract.records import converter

SCHEMA = json.loads(resources.files("orchestrator.reports").joinpath("report.schema.json").read_text())


@pytest.mark.parametrize("sample", [samples.report, samples.audit, samples.panel, samples.hostile])
def test_reports_follow_the_published_schema(sample):
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    assert not list(jsonschema.Draft202012Validator(SCHEMA).iter_errors(sample().to_dict()))


def test_the_schema_refuses_a_wrong_report():
    document = samples.audit().to_dict()
    document["issues"][0]["findings"][0]["severity"] = "high"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document, SCHEMA)


@pytest.mark.parametrize("sample", [samples.audit, samples.panel])
def test_nothing_is_lost(sample):
    assert converter.structure(sample().to_dict(), Report) == sample()


def test_empty_values_keep_their_keys():
    document = samples.report(samples.issue(file=None, line=None, cwe=None)).to_dict()
    issue = document["issues"][0]
    assert document["schema"] == "orchestrate.report/1"
    assert document["coverage"] == {"files": [], "omitted": [], "unread": [], "languages": []}
    assert document["usage"] == {"input_tokens": 0, "output_tokens": 0, "cost_usd": 0.0, "estimated_tokens": 0}
    assert [document["halt_reason"], issue["cwe"], issue["file"], issue["line"]] == [None] * 4
    assert [issue["findings"][0][key] for key in ("end_line", "quote", "evidence", "fix", "ref")] == [None] * 5


def test_a_callers_keys_come_back_and_cannot_replace_ours():
    extra = {"ticket": {"id": 7}, "state": "triaged", "score": float("nan")}
    member = samples.report(samples.issue(extra=extra)).to_dict()["issues"][0]["findings"][0]
    assert (member["ticket"], member["state"], member["extra"]) == ({"id": 7}, "open", {"state": "triaged"})
    assert member["score"] == "NaN"


def test_hostile_text_survives_in_printable_ascii():
    text = samples.hostile(samples.HOSTILE + "\x7f").to_json()
    assert text.isascii()
    assert text.replace("\n", "").isprintable()
    assert json.loads(text)["coverage"]["files"] == [samples.HOSTILE + "\x7f"]


def test_machine_formats_import_no_slow_library():
    script = (
        "import sys; from tests.reports import samples; r = samples.audit();"
        "r.to_json(), r.to_sarif(), r.to_text(); print({'rich', 'jinja2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True) == "set()\n"
