from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ledger.builders import result, sarif
from workers.formats.sarif import read_sarif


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


@pytest.mark.parametrize(
    ("message", "title"),
    [
        ("Package: flask\nInstalled Version: 1.0", "Cookies leak (Package: flask)"),
        ("Warning: the cookie leaks\nSet the flag.", "Warning: the cookie leaks"),
    ],
)
def test_a_message_that_is_a_form_takes_its_title_from_the_rule(message, title):
    found = only(sarif(result(message), rules=[{"id": "R1", "shortDescription": {"text": "Cookies leak"}}]))
    assert (found.title, found.evidence) == (title, message.partition("\n")[2])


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
        result(kind="informational", level="error"),
        result(kind="review"),
        result(kind="open", level="none"),
        result(kind="review", level="error"),
        result(suppressions=[{"kind": "inSource"}]),
        result(suppressions=[{"kind": "external", "status": "rejected"}]),
        result(baselineState="absent"),
    )
    assert [(found.severity.value, found.state) for found in read_sarif(log).findings] == [
        ("NOTE", "open"),
        ("NOTE", "open"),
        ("NOTE", "open"),
        ("BLOCKER", "open"),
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
