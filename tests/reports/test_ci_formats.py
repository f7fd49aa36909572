import json
import re
from urllib.parse import unquote

from attrs import evolve

from orchestrator.reports.formats import render
from tests.reports import samples
from tests.support.repos import make_repo


def commands(report):
    """As the runner reads them: the level, the properties and the message."""
    lines = re.findall(r"(?m)^::(\w+) (.*?)::(.*)$", render(report, "github"))
    return [
        (
            level,
            {name: unquote(value) for name, value in (pair.split("=", 1) for pair in pairs.split(","))},
            unquote(text),
        )
        for level, pairs, text in lines
    ]


def test_annotations_are_the_new_open_issues_with_paths_from_the_top_of_the_repository(tmp_path):
    repo = make_repo(tmp_path, {"api/a.py": ""})
    found = commands(evolve(samples.audit(), target=str(repo / "api")))
    places = [(level, properties.get("file"), properties.get("line")) for level, properties, _ in found]
    assert places == [("error", "api/app/db.py", "12"), ("error", None, None), ("notice", "api/settings.py", "3")]
    assert "\nFix: Pass the name" in found[0][2]


def test_no_text_can_add_a_command_or_a_property():
    [(_, properties, _)] = commands(samples.report(samples.issue("a,line=9::b %0A", file="x,y:%.py")))
    assert properties == {"file": "x,y:%.py", "line": "12", "title": "BLOCKER: a,line=9::b %0A"}
    text = render(samples.hostile(), "github")
    assert len(text.splitlines()) == 4
    assert not re.search(r"##\[|[\x00\x1b\x9b\u202e\udcff]", text)


def test_code_quality_has_what_gitlab_requires_and_keeps_old_issues():
    entries = json.loads(render(samples.audit(), "gitlab"))
    assert [entry["severity"] for entry in entries] == ["critical", "critical", "major", "info"]
    assert len({entry["fingerprint"] for entry in entries}) == 4
    assert all(each["description"] and each["check_name"] and each["location"]["lines"]["begin"] for each in entries)
    assert entries[2]["location"]["path"] == "a b/é.py"


def test_a_gap_is_never_an_empty_list():
    report = samples.report(incomplete=("ruff timed out",))
    assert commands(report) == [("error", {"title": "INCOMPLETE"}, "ruff timed out")]
    assert "ruff timed out" in json.loads(render(report, "gitlab"))[0]["description"]
