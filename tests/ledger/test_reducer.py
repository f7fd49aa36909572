from collections import Counter
from unittest import mock

import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import ledger_scale
from orchestrator.ledger.reducer import clustering, doubtful_pairs, reduce_findings
from orchestrator.ledger.reducer.words import read_wording
from tests.ledger.builders import finding, issues_of
from workers.contract.finding import Finding, Judgement, Ruling, Severity, State
from workers.formats.loose import parse_finding

NOWHERE = {"file": None}
OTHER = {"source": "beta"}

SAME = {
    "a line apart": (
        finding("SQL injection in get_user", line=9),
        finding("Query in get_user is open to SQL injection", line=10, **OTHER),
    ),
    "two scanners with no word in common": (
        finding("Starting a shell", line=5, cwe=78, claim_class="S602"),
        finding("Request data reaches subprocess", line=5, cwe=78, claim_class="flow", **OTHER),
    ),
    "ruff and bandit": (
        finding("Probable use of a shell", line=5, claim_class="S602"),
        finding("subprocess call identified", line=5, cwe=78, claim_class="B602", **OTHER),
    ),
    "built and run in one function": (
        evolve(finding("String-built query", line=5, cwe=89), anchor="login:build"),
        evolve(finding("Request data reaches execute", line=17, cwe=89, **OTHER), anchor="login:run"),
    ),
    "related CWEs": (finding("MD5", line=5, cwe=327), finding("Fast digest", line=6, cwe=916, **OTHER)),
    "a CWE and its name": (finding("Unescaped output", line=5, cwe=79), finding("Reflected XSS", line=5, **OTHER)),
    "reworded in a later epoch": (
        finding("parse_header may return None, which is dereferenced", line=8, epoch=1),
        finding("Null result of parse_header is not checked", line=8, epoch=2),
    ),
    "no place and no CWE": (
        finding("The retry loop never sleeps between attempts", **NOWHERE),
        finding("Attempts are retried in a tight loop, without backoff", **NOWHERE, **OTHER),
    ),
    "one without a place": (
        finding("The cacheKey omits the tenant id", line=4),
        finding("Tenant is missing from the cache key", **NOWHERE, **OTHER),
    ),
    "one claim about a quoted line": (
        finding("Deletion is no longer logged", line=5, quote="def record_removal(account_id, actor): pass"),
        finding("Removing an account leaves no log", line=5, quote="def record_removal(account_id, actor)", **OTHER),
    ),
    "an absolute path": (finding(line=3), finding(line=3, file="/home/ci/repo/a.py", **OTHER)),
    "no spaces between words": (
        finding("缓存键没有包含租户编号导致数据泄露", **NOWHERE),
        finding("租户编号不在缓存键里，会导致数据泄露", **NOWHERE, **OTHER),  # noqa: RUF001
    ),
}
DIFFERENT = {
    "two claims that quote one line": (
        finding(
            "Deletion is no longer logged",
            line=5,
            quote="def record_removal(account_id, actor): pass",
            evidence="record_removal used to write the account and the actor to the audit trail.",
        ),
        finding(
            "record_removal ignores both arguments",
            line=5,
            quote="def record_removal(account_id, actor): pass",
            evidence="Neither account_id nor actor is read, so the signature misleads.",
            **OTHER,
        ),
    ),
    "two claims with a catch-all CWE": (
        finding("A negative amount is accepted", line=5, cwe=20, quote="charge(order)"),
        finding("The currency is never compared", line=5, cwe=20, quote="charge(order)", **OTHER),
    ),
    "a licence and an advisory": (
        finding("PyPI mysql-connector-python 8.0.1 is under GPL-2.0", line=2, claim_class="licence-strong-copyleft"),
        finding("PyPI mysql-connector-python 8.0.1 is affected by GHSA-aaaa-bbbb-cccc", line=2, cwe=1395, **OTHER),
    ),
    "nine lines apart": (
        finding("SQL injection in login", line=10, cwe=89),
        finding("SQL injection in search", line=19, cwe=89, **OTHER),
    ),
    "neighbouring functions": (
        evolve(finding("Possible SQL injection", line=5, cwe=89), anchor="count:build"),
        evolve(finding("SQL injection", line=10, cwe=89, **OTHER), anchor="search:run"),
    ),
    "two weaknesses on a line": (
        finding("SQL injection through user_id", line=5),
        finding("Missing authorization check on user_id", line=5, **OTHER),
    ),
    "two bugs on a line": (
        finding("No timeout is set in fetch", line=5),
        finding("fetch logs the whole response body", line=5, **OTHER),
    ),
    "one rule on two lines": (finding(line=5, cwe=89, claim_class="R"), finding(line=6, cwe=89, claim_class="R")),
    "two rules on a line": (finding(line=5, cwe=78, claim_class="R1"), finding(line=5, cwe=78, claim_class="R2")),
    "two files": (finding(line=5, cwe=89), finding(line=5, cwe=89, file="b.py", **OTHER)),
    "one weakness, no place": (
        finding("SQL injection in login", **NOWHERE),
        finding("SQL injection in search", **NOWHERE, **OTHER),
    ),
    "two advisories": (
        finding("urllib3 1.0 has CVE-2020-1111", line=2, cwe=1395),
        finding("urllib3 1.0 has CVE-2021-2222", line=2, cwe=1395, **OTHER),
    ),
    "secrets on adjacent lines": (
        evolve(finding("Password", line=2, cwe=798), anchor="one"),
        evolve(finding("Cloud key", line=3, cwe=798, **OTHER), anchor="two"),
    ),
}


@pytest.mark.parametrize("pair", SAME.values(), ids=SAME)
def test_one_fault_is_one_issue(pair):
    assert len(issues_of(*pair)) == 1


@pytest.mark.parametrize("pair", DIFFERENT.values(), ids=DIFFERENT)
def test_two_faults_stay_two_issues(pair):
    assert len(issues_of(*pair)) == 2


def test_other_scanners_do_not_bridge_two_hits_of_one_rule():
    hits = [finding(line=line, cwe=89, claim_class="R") for line in (5, 6)]
    others = [finding(line=5, cwe=89, source=name) for name in "bcd"]
    assert sorted((issue.line, len(issue.findings)) for issue in issues_of(*hits, *others)) == [(5, 4), (6, 1)]


def test_a_finding_without_a_place_does_not_bridge_two_files():
    assert len(issues_of(finding(), finding(file="b.py", **OTHER), finding(source="gamma", **NOWHERE))) == 2


def test_an_issue_takes_the_majority_place_and_cwe_and_the_worst_severity():
    (issue,) = issues_of(
        finding(line=9, cwe=943, severity="UGLY"),
        finding(line=10, cwe=89, source="beta", severity="NOTE"),
        finding(line=10, cwe=89, source="gamma"),
    )
    assert (issue.line, issue.cwe, issue.severity) == (10, "CWE-89", Severity.UGLY)
    assert issue.sources == ("alpha", "beta", "gamma")


def test_with_no_majority_an_issue_stands_where_its_worst_finding_does():
    (issue,) = issues_of(finding(line=9, cwe=89, severity="NOTE"), finding(line=10, cwe=89, severity="UGLY", **OTHER))
    assert issue.line == 10


def test_an_issue_is_open_while_any_member_is():
    ugly, note = finding(line=9, severity="UGLY"), finding(line=9, severity="NOTE", **OTHER)
    refuted = Ruling(ruling=Judgement.REFUTED, reason="a constant")
    (half,) = issues_of(ugly, note, rulings={ugly.key: refuted}, fixes={ugly.key: "bind it"})
    (whole,) = issues_of(ugly, note, rulings={ugly.key: refuted, note.key: refuted})
    assert (half.state, half.severity, half.ruling, half.fix) == (State.OPEN, Severity.NOTE, None, "bind it")
    assert (whole.state, whole.ruling, whole.id) == (State.REFUTED, refuted, half.id)


def test_a_near_miss_is_offered_for_a_second_opinion_and_a_link_settles_it():
    pair = DIFFERENT["two bugs on a line"]
    ((one, other),) = doubtful_pairs([*pair, finding(file="c.py")], limit=5)
    assert {one, other} == set(pair)
    assert len(issues_of(*pair, links=[(one.key, other.key), ("stale", one.key)])) == 1
    assert doubtful_pairs(DIFFERENT["one rule on two lines"], limit=5) == []


def test_likely_pairs_in_different_files_are_offered_too_but_not_the_hits_of_one_rule():
    cause = finding("load_invoice no longer filters by tenant", file="store.py", line=4)
    effect = finding("Any tenant can fetch an invoice, as load_invoice has no filter", file="api.py", line=90, **OTHER)
    unrelated = finding("The retry loop never sleeps", file="jobs.py", line=4, **OTHER)
    hits = [finding(file=f"{name}.py", line=1, claim_class="R", source="scanner") for name in "xyz"]
    assert list(map(set, doubtful_pairs([cause, effect, unrelated, *hits], limit=5))) == [{cause, effect}]


@pytest.mark.parametrize("shape", ["one-file", "no-place"])
def test_comparisons_grow_in_step_with_findings(shape):
    def comparisons(count):
        with mock.patch.object(clustering, "affinity", wraps=clustering.affinity) as affinity:
            reduce_findings(map(parse_finding, ledger_scale.findings(shape, count)))
        return affinity.call_count

    assert comparisons(2000) < 8 * comparisons(400)


WORDS = st.sampled_from(["SQL injection", "cache", "tenant", "retry", "getUser", "null", "lock", "header"])
LEDGERS = st.lists(
    st.builds(
        Finding,
        title=st.lists(WORDS, min_size=1, max_size=4).map(" ".join),
        severity=st.sampled_from(Severity),
        source=st.sampled_from([None, "a", "b", "c"]),
        report=st.sampled_from([None, "2"]),
        file=st.sampled_from([None, "a.py", "b.py", "/x/a.py"]),
        line=st.sampled_from([None, 1, 2, 9]),
        cwe=st.sampled_from([None, "CWE-89", "CWE-943", "CWE-20"]),
        evidence=st.sampled_from([None, "seen"]),
        state=st.sampled_from([State.OPEN, State.OPEN, State.REFUTED]),
    ),
    max_size=25,
)


@given(LEDGERS)
def test_nothing_is_lost_and_ids_are_unique(findings):
    issues = issues_of(*findings)
    assert Counter(member for issue in issues for member in issue.findings) == Counter(findings)
    assert len({issue.id for issue in issues}) == len(issues)


@given(LEDGERS, st.randoms())
def test_order_does_not_matter(findings, chance):
    assert issues_of(*chance.sample(findings, len(findings))) == issues_of(*findings)


@given(LEDGERS)
def test_merging_findings_with_themselves_changes_no_count(findings):
    assert len(issues_of(*findings, *findings)) == len(issues_of(*findings))


@given(LEDGERS)
def test_severity_never_drops(findings):
    for issue in issues_of(*findings):
        severities = [member.severity for member in issue.findings if member.state is State.OPEN]
        assert issue.is_open == bool(severities)
        assert not severities or issue.severity == max(severities)


@pytest.mark.parametrize("title", ["SQL Injection in login", "login (sql-injection)", "é: SQL injection in login"])
def test_a_weakness_is_named_in_any_case_and_is_not_counted_among_the_words(title):
    words, weaknesses = read_wording(Finding(title=title, severity=Severity.NOTE))
    assert (list(words), weaknesses) == (["login"], {"CWE-89"})
