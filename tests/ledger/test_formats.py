from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ledger.builders import finding, result, sarif
from workers.formats.loose import parse_finding, parse_severity
from workers.formats.sarif import read_sarif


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
    parsed, note = parse_severity(word)
    assert (parsed.value, note) == (severity, None)


@pytest.mark.parametrize("word", ["spicy", "not low", "", None, 3, ["note", "odd"]])
def test_an_unknown_severity_is_a_blocker_with_a_note(word):
    parsed, note = parse_severity(word)
    assert parsed.value == "BLOCKER"
    assert "counted as BLOCKER" in note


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


def only(document, **options):
    (found,) = read_sarif(document, **options).findings
    return found


def test_a_rule_gives_its_level_message_and_cwe():
    rule = {
        "id": "R9",
        "defaultConfiguration": {"level": "error"},
        "messageStrings": {"m": {"text": "{0} reaches {{sink}}"}},
        "properties": {"tags": ["security", "external/cwe/cwe-089"]},
    }
    for naming in ({"ruleId": "R9"}, {"ruleIndex": 1}, {"rule": {"index": 1}}, {"ruleId": "R9", "ruleIndex": 0}):
        found = only(sarif({**naming, "message": {"id": "m", "arguments": ["q"]}}, rules=[{"id": "R0"}, rule]))
        assert (found.title, found.severity.value, found.cwe) == ("q reaches {sink}", "BLOCKER", "CWE-89")
        assert (found.claim_class, found.file) == ("R9", None)


def test_a_cwe_from_taxa_and_a_score_over_a_level():
    taxa = [{"index": 0, "toolComponent": {"index": 0}}]
    scored = result(level="note", taxa=taxa, properties={"security-severity": "9.8"})
    found = only(sarif(scored, taxonomies=[{"name": "CWE", "taxa": [{"id": "22"}]}]))
    assert (found.cwe, found.severity.value) == ("CWE-22", "BLOCKER")


@pytest.mark.parametrize(
    ("uri", "base"),
    [
        ("src/a%20b.py", None),
        ("src/a%20b.py", "%SRCROOT%"),
        ("a%20b.py", "SRC"),
        ("file:///C:/ci/src/a%20b.py", None),
        ("file:///repo/src/a%20b.py", None),
        (".\\src\\a b.py", None),
    ],
)
def test_paths_become_relative(uri, base):
    bases = {"TOP": {"uri": "file:///c:/ci/"}, "SRC": {"uri": "src/", "uriBaseId": "TOP"}}
    assert only(sarif(result(uri=uri, base=base), originalUriBaseIds=bases), root=Path("/repo")).file == "src/a b.py"


def test_kinds_and_suppressions():
    log = sarif(
        result(kind="pass"),
        result(kind="review", level="error"),
        result(suppressions=[{"kind": "inSource"}]),
        result(suppressions=[{"kind": "external", "status": "rejected"}]),
        result(baselineState="absent"),
    )
    assert [(found.severity.value, found.state) for found in read_sarif(log).findings] == [
        ("NOTE", "open"),
        ("NON_BLOCKING", "suppressed"),
        ("NON_BLOCKING", "open"),
        ("NON_BLOCKING", "resolved"),
    ]


@pytest.mark.parametrize("run", [{"invocations": [{"executionSuccessful": False}]}, {"results": None}])
def test_one_failed_run_fails_the_log_and_keeps_the_others(run):
    log = sarif(result())
    log["runs"] += sarif(tool="beta", **run)["runs"]
    outcome = read_sarif(log)
    assert (outcome.status, len(outcome.findings)) == ("failed", 1)
    assert outcome.detail.startswith("beta failed")


KEYS = "id index uri uriBaseId text rule ruleId message locations physicalLocation artifactLocation properties taxa"
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 2) | st.floats() | st.sampled_from(["", "a", "{0}"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4),
)


@given(st.dictionaries(st.sampled_from(KEYS.split()), JSON), JSON)
def test_a_malformed_result_is_still_a_finding(odd, junk):
    assert only(sarif(odd, rules=[junk], artifacts=junk, originalUriBaseIds=junk, invocations=junk)).title
