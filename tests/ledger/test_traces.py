import json
import shlex

import jsonschema
import pytest

import orchestrator
from orchestrator.ledger.inputs import findings_of
from orchestrator.ledger.ledger import build_ledger
from tests.ledger.builders import finding, result, sarif
from tests.support.programs import ROOT
from tests.support.repos import write_files
from workers.citations.checking import ground
from workers.contract.records import to_json

WEB = """\
from flask import request
import db


def view():
    name = request.args["name"]
    return db.find(name)
"""
DB = 'import os\n\n\ndef find(name):\n    os.system("grep " + name)\n'


def steps(found):
    return [(step.file, step.line, step.message) for step in found.trace]


async def test_a_flow_keeps_its_steps_through_json_and_sarif(tmp_path):
    write_files(tmp_path / "app", {"web.py": WEB, "db.py": DB})
    report = await orchestrator.run_audit(tmp_path / "app", only=[21], jobs=1)
    [flow] = [each for issue in report.issues for each in issue.findings if each.trace]
    source, *_, sink = flow.trace
    assert (source.file, source.line, source.code) == ("web.py", 6, 'name = request.args["name"]')
    assert (sink.file, sink.line, sink.code) == ("db.py", 5, 'os.system("grep " + name)')
    assert flow.confidence == "high"
    assert f"web.py:6: {source.message}" in flow.evidence
    schema = json.loads((ROOT / "orchestrator/reports/report.schema.json").read_text())
    jsonschema.validate(json.loads(report.to_json()), schema)
    for text in (report.to_json(), report.to_sarif()):
        [read] = [each for each in findings_of(json.loads(text)).findings if each.trace]
        assert (read.trace, read.confidence, read.extra) == (flow.trace, "high", {})


@pytest.mark.parametrize(
    "trace",
    [
        [{"file": "./web.py", "line": "6", "message": "from args"}, {"path": "src\\db.py", "start_line": 5}],
        [{"location": "web.py:6", "description": "from args"}, {"location": {"path": "src/db.py", "line": 5}}],
        ["web.py:6: from args", "`src/db.py:5`"],
        "- web.py:6 - from args\r\n- src/db.py:5\r\n",
    ],
)
def test_a_trace_is_read_as_people_write_it(trace):
    read = finding(trace=trace)
    assert (steps(read), read.extra) == ([("web.py", 6, "from args"), ("src/db.py", 5, "")], {})


@pytest.mark.parametrize(("trace", "read"), [("it comes from the form", 0), (7, 0), (["a.py:1", {"line": 2}, None], 1)])
def test_a_trace_that_cannot_be_read_whole_is_also_kept_as_it_came(trace, read):
    assert (len(finding(trace=trace).trace), finding(trace=trace).extra) == (read, {"trace": trace})


@pytest.mark.parametrize(
    ("given", "level"), [("very-high", "high"), (0.9, "high"), ("60%", "medium"), (0, "low"), (8, None), ({}, None)]
)
def test_a_confidence_in_other_terms_is_translated_and_kept(given, level):
    assert (finding(confidence=given).confidence, finding(confidence=given).extra) == (level, {"confidence": given})


def test_the_first_code_flow_of_any_tool_is_read(tmp_path):
    def location(uri, line, text):
        return {**result(uri=uri, line=line)["locations"][0], "message": {"text": text}}

    first = [{"index": 0}, {"location": {"message": {"text": "nowhere"}}}, {"location": location("a.py", 3, "sink")}]
    flows = [{"threadFlows": [{"locations": each}]} for each in (first, [{"location": location("b.py", 1, "other")}])]
    log = sarif(
        result(codeFlows=flows),
        rules=[{"id": "R1", "properties": {"precision": "medium"}}],
        threadFlowLocations=[{"location": location(f"file://{tmp_path}/my%20web.py", 6, "source")}],
    )
    [read] = findings_of(log, root=tmp_path).findings
    assert (steps(read), read.confidence) == ([("my web.py", 6, "source"), ("a.py", 3, "sink")], "medium")


def test_a_model_cannot_supply_the_code_of_a_step_nor_reach_outside_the_target(tmp_path):
    write_files(tmp_path, {"app/a.py": "run(name)\n", "outside.py": "private\n"})
    places = [(f"{tmp_path}/app/a.py", 1), ("a.py", 9), ("../outside.py", 1)]
    claim = finding(line=1, trace=[{"file": file, "line": line, "code": "made up"} for file, line in places])
    [checked] = ground([claim], tmp_path / "app", verify=True)
    assert [step.code for step in checked.trace] == ["run(name)", None, None]
    assert checked.notes == ("its trace names lines that do not exist: a.py:9, ../outside.py:1",)


def test_a_step_shows_no_secret(tmp_path):
    write_files(tmp_path, {"a.py": "use(door)\n", "b.py": 'door = "sesame77"\n', "c.env": "PASSWORD=letmein9\n"})
    flow = finding(line=1, trace=["b.py:1: is written here", "c.env:1", "a.py:1"])
    leak = finding("A fixed door code", file="b.py", line=1, cwe=798, source="beta")
    told = finding(line=1, trace=["b.py:1: holds sesame77"])
    apart = build_ledger([*ground([flow], tmp_path, verify=True), *ground([leak], tmp_path, verify=True)])
    written = to_json((apart.issues, ground([told, leak], tmp_path, verify=True)))
    assert "door = " in written
    assert "sesame77" not in written
    assert "letmein9" not in written


async def test_a_reviewer_is_asked_for_a_trace_and_its_steps_are_grounded(tmp_path):
    root = write_files(tmp_path / "app", {"web.py": WEB, "db.py": DB})
    trace = [{"file": "web.py", "line": 6, "message": "from the query"}, "db.py:5: to a shell"]
    claim = {"title": "Shell injection", "severity": "BLOCKER", "file": "db.py", "line": 5, "confidence": "Medium"}
    reply = json.dumps({"verdict": "NO", "findings": [claim | {"trace": trace}]})
    command = shlex.join(["sh", "-c", 'grep -q "source to sink" && echo "$0"', reply])
    report = await orchestrator.run_audit(root, only="find-bugs", agent="command", agent_command=command, jobs=1)
    [read] = [each for issue in report.issues for each in issue.findings if each.title == claim["title"]]
    assert [step.code for step in read.trace] == ['name = request.args["name"]', 'os.system("grep " + name)']
    assert (read.confidence, read.extra) == ("medium", {})
