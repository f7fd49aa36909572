import json

import pytest

from orchestrator.ledger.inputs import read_findings
from sandbox.base.errors import UsageError
from tests.ledger.builders import CLAIM, saved
from tests.support.repos import write_files


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_encodings_and_line_ends(tmp_path, encoding):
    text = json.dumps([CLAIM], indent=1, ensure_ascii=False).replace("\n", "\r\n")
    write_files(tmp_path, {"a.json": text.encode(encoding)})
    assert read_findings(tmp_path / "a.json").findings[0].title == CLAIM["title"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("<html>", "not JSON"),
        ('[{"title": "a",\n', "line 1"),
        ('[{"title": "a"}, {"severity": "low"}]', "finding 2"),
        ('{"name": "package"}', '"runs"'),
        ('{"runs": [{"results": 3}]}', '"results"'),
        ('{"schema": "orchestrate.report/9"}', "upgrade"),
        ('{"schema": "orchestrate.report/1", "kind": "batch", "verdict": "BAD", "issues": []}', "each target"),
        ('{"title": "a"}\n{"title": "b"}\n{"title": c}', "line 3, column 11"),
        ('{\n"runs": []\n}\n{\n"runs": []\n}', "a file of its own"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_an_unreadable_file_is_named_with_its_cause(tmp_path, text, cause):
    with pytest.raises(UsageError, match=rf"bad\.json: .*{cause}"):
        read_findings(saved(tmp_path / "bad.json", text))


def test_the_three_shapes_of_a_saved_kuang_run(tmp_path):
    findings = [{"persona": "adversary", "severity": "UGLY", "title": "Drops the table", "open": False}]
    run = {"epochs": 2, "findings": findings}
    for text in (f"[panel] start\n--- JSON ---\n[]\n--- JSON ---\n{json.dumps(run)}\nbye", run, findings):
        (found,) = read_findings(saved(tmp_path / "run.txt", text)).findings
        assert (found.source, found.state) == ("adversary", "resolved")


def test_json_lines_and_a_report_cut_down_to_its_issues(tmp_path):
    for text in (f"{json.dumps(CLAIM)}\n\n{json.dumps(CLAIM)}", {"issues": [{"findings": [CLAIM, CLAIM]}]}):
        assert [found.line for found in read_findings(saved(tmp_path / "a.json", text)).findings] == [4, 4]
