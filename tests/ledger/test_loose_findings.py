import pytest

from tests.ledger.builders import finding
from workers.formats.loose import parse_finding


@pytest.mark.parametrize(
    ("word", "severity"),
    [
        ("critical", "BLOCKER"),
        ("High", "BLOCKER"),
        ("non-blocking", "NON_BLOCKING"),
        ("NON_BLOCKING", "NON_BLOCKING"),
        ("BLOCKER (data loss)", "BLOCKER"),
        ("**UGLY**: drops the table", "UGLY"),
        ("note (not critical)", "NOTE"),
        ("medium/high", "BLOCKER"),
        ("Severity: low", "NON_BLOCKING"),
    ],
)
def test_severity_words(word, severity):
    parsed = finding(severity=word)
    assert (parsed.severity.value, parsed.notes) == (severity, ())


@pytest.mark.parametrize("word", ["spicy", "not low", "", None, 3, ["note", "odd"]])
def test_an_unknown_severity_is_a_blocker_with_a_note(word):
    parsed = finding(severity=word)
    assert parsed.severity.value == "BLOCKER"
    assert "counted as BLOCKER" in parsed.notes[0]


@pytest.mark.parametrize(
    ("line", "expected"),
    [("12", (12, None)), ("10-12", (10, 12)), ("L10-L12", (10, 12)), ([10, 12], (10, 12)), (12.0, (12, None))]
    + [(nothing, (None, None)) for nothing in (0, -1, "n/a", True, float("nan"))],
)
def test_lines(line, expected):
    assert (finding(line=line).line, finding(line=line).end_line) == expected


@pytest.mark.parametrize("cwe", [89, "89", "cwe_089", "CWE-89: SQL injection", ["CWE-89", "CWE-20"], {"id": 89}])
def test_cwe_spellings(cwe):
    assert finding(cwe=cwe).cwe == "CWE-89"


def test_aliases_are_read_and_a_reply_cannot_close_or_sign_its_own_finding():
    raw = {"Message": "m", "level": "low", "path": ".\\src\\a.py:7", "persona": "other", "state": "refuted"}
    parsed = parse_finding(raw, source="alpha")
    assert (parsed.title, parsed.file, parsed.line, parsed.source) == ("m", "src/a.py", 7, "alpha")
    assert (parsed.state, parsed.extra) == ("open", {"state": "refuted"})


def test_a_location_may_be_an_object():
    parsed = parse_finding({"title": "t", "severity": "low", "location": {"path": "a.py", "lines": "3-4"}})
    assert (parsed.file, parsed.line, parsed.end_line) == ("a.py", 3, 4)
