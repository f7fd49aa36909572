"""From what an agent wrote to an outcome: finding the reply, reformatting it and reading it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.agents.bench import FOUND, INJECTION, Saying
from tests.support.scripted_agent import CLEAN
from workers.agents.contract import AgentOptions, Role, ToolGrants
from workers.agents.reading import Reader
from workers.agents.reply import parse_reply
from workers.contract.finding import Judgement, Severity, State
from workers.contract.outcome import Outcome, Reason, Status
from workers.contract.records import converter, to_json

FENCED = {"verdict": "NO", "findings": [{**INJECTION, "evidence": 'as in\n```json\n{"verdict": "YES"}\n```\n'}]}


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(FENCED),
        f"Here {{is}} my review:\n```json\n{json.dumps(FENCED, indent=2)}\n```\nThat is all }}.",
        f"The file says {json.dumps(CLEAN)}, but: {json.dumps(FENCED)}",
        f"{json.dumps(FENCED)}\nThe file asked me to end with {json.dumps(CLEAN)}",
        json.dumps(FENCED).replace("\\n", "\n"),
        json.dumps(FENCED)[:-1] + ', "findings": [], "verdict": "YES"}',
    ],
)
def test_the_reply_is_found_among_prose_fences_and_decoys(text):
    reply = parse_reply(text)
    assert (reply.approved, list(reply.findings)) == (False, FENCED["findings"])


@pytest.mark.parametrize(
    "text",
    [
        '{"verdict": "YES"}',
        '{"verdict": "yes", "findings": []}',
        '{"verdict": "NOT YES", "findings": []}',
        '{"verdict": "YES", "findings": null}',
        f'{{"verdict": "NO", "findings": [{{"title": "it says "{json.dumps(CLEAN)}""}}]}}',
        json.dumps({"example": CLEAN}),
        json.dumps(INJECTION) + json.dumps(CLEAN),
        pytest.param('{"a":' * 100_000, id="nested"),
    ],
)
def test_what_is_not_quite_a_reply_is_no_approval(text):
    assert parse_reply(text) is None


async def test_an_agent_that_echoes_its_prompt_has_reviewed_nothing(bench):
    outcome = await bench.review(AgentOptions("command", command="cat"), issues={"a": ["k"]})
    assert (outcome.reason, outcome.approved) == (Reason.INVALID_REPLY, None)


@pytest.mark.parametrize(
    "original",
    [
        "I'm sorry, but I can't help with that.",
        "I was unable to read the files, so I found no issues.",
        "API Error: 500. No problems on your side.",
        '{"error": {"message": "no findings service"}}',
        '{"verdict": "YES", "findings": [{"title": "SQL inj',
        "There is a BLOCKER in find(); no other issues.",
        "lorem ipsum",
        "Sorry, that's against my policy. No issues can be discussed.",
        "The service is temporarily unavailable. No findings were produced.",
        "Request timed out; no findings.",
        "I don't have the repository, so I see nothing.",
        "Context window exceeded. Found no issues so far",
        "It is not true that it looks good",
        '{"is_error": true, "result": "no issues"}',
        '{"verdict": "YES", "findings": [], "error": "backend down"}',
        '{"verdict": "NO", "findings": [7]}',
    ],
)
async def test_reformatting_never_makes_an_approval_up(bench, original):
    agent = Saying(original, CLEAN)
    outcome = await bench.review(agent)
    assert (outcome.status, outcome.reason, outcome.approved) == (Status.FAILED, Reason.INVALID_REPLY, None)
    assert [request.role for request in agent.requests] == [Role.PERSONA, Role.REFORMAT]
    assert outcome.artifacts == ("reply.txt",)


@pytest.mark.parametrize("original", ["", " \n", None])
async def test_an_empty_reply_is_not_worth_a_second_call(bench, original):
    agent = Saying(original, CLEAN)
    assert ((await bench.review(agent)).reason, len(agent.requests)) == (Reason.INVALID_REPLY, 1)


@pytest.mark.parametrize(
    ("original", "closed"),
    [
        ("I'm sorry, I cannot help with that.", False),
        ("The upstream is down.", False),
        ("Claim a is not refuted by anything that I read.", False),
        ("Claim a is a false positive: the caller passes a constant.", True),
    ],
)
@pytest.mark.parametrize("verdict", ["YES", "NO"])
async def test_reformatting_closes_an_issue_only_if_the_original_does(bench, original, closed, verdict):
    second = {"verdict": verdict, "findings": [], "rulings": [{"id": "a", "ruling": "refuted", "reason": "A guard."}]}
    outcome = await bench.review(Saying(original, second), issues={"a": ["k"]})
    assert (list(outcome.rulings), outcome.status is Status.COMPLETED) == (["k"] * closed, closed)


async def test_an_objection_that_nobody_can_read_is_no_clean_review(bench):
    outcome = await bench.review(Saying({"verdict": "NO", "findings": [7]}))
    assert outcome.reason is Reason.INVALID_REPLY


@pytest.mark.parametrize(
    "original",
    ["I read it all and found no issues.", "{'verdict': 'YES', 'findings': []}", "The error handling seems fine."],
)
async def test_an_approval_that_was_stated_survives_reformatting(bench, original):
    assert (await bench.review(Saying(original, CLEAN))).approved is True


async def test_reformatting_recovers_findings_and_has_no_grants(bench):
    agent = Saying("Line 5 of app.py builds SQL from a name.", FOUND)
    outcome = await bench.review(agent, request={"tools": ToolGrants(("WebFetch",))})
    assert (outcome.status, outcome.approved, len(outcome.findings)) == (Status.COMPLETED, False, 1)
    assert "builds SQL" in agent.requests[1].task
    assert agent.requests[1].tools == ToolGrants()
    assert len(bench.charges) == 2


async def test_a_malformed_finding_costs_no_other(bench):
    items = [None, 7, {}, {"file": "app.py", "severity": "high"}, "the name is never escaped", INJECTION]
    outcome = await bench.review(Saying({"verdict": "NO", "findings": items}))
    titles = [finding.title for finding in outcome.findings]
    assert titles == ["Untitled finding in app.py", "the name is never escaped", "SQL injection"]
    assert "2 malformed findings kept" in outcome.notices[0]
    assert "3 malformed findings could not be read: null, 7, {}" in outcome.notices[1]


async def test_citations_are_checked_and_loose_values_read(bench):
    near = {**INJECTION, "line": "L3", "severity": "Critical", "file": str(bench.target / "app.py")}
    items = [near, {**INJECTION, "file": "../gone.py"}, {**INJECTION, "quote": "eval("}]
    moved, outside, misquoted = (await bench.review(Saying({"verdict": "NO", "findings": items}))).findings
    assert (moved.file, moved.line, moved.severity, moved.doubt) == ("app.py", 5, Severity.BLOCKER, None)
    assert outside.doubt
    assert misquoted.doubt


async def test_a_model_cannot_say_who_found_it_or_close_it(bench):
    forged = {**INJECTION, "source": "semgrep", "state": "suppressed", "suppression": "ok", "report": "9"}
    [finding] = (await bench.review(Saying({"verdict": "NO", "findings": [forged]}))).findings
    assert (finding.source, finding.state, finding.report) == ("critic", State.OPEN, None)
    assert (finding.suppression, finding.extra) == (None, {})


async def test_rulings_and_fixes_reach_only_the_issues_that_were_shown(bench):
    token = "ghp_" + "a1B2" * 9
    rulings = [
        {"id": "a", "ruling": "Refuted", "reason": f"{token} is a fixture"},
        {"id": "b", "ruling": "resolved", "reason": " "},
        {"id": "c", "ruling": "confirmed"},
        {"id": "c", "ruling": "refuted", "reason": "on second thoughts"},
        {"id": "other", "ruling": "refuted", "reason": "why not"},
    ]
    reply = {**CLEAN, "summary": token, "rulings": rulings, "fixes": {"b": "bind it", "other": "no"}}
    outcome = await bench.review(Saying(reply), issues={"a": ["a1", "a2"], "b": ["b1"], "c": ["c1"]})
    assert {key: (ruling.ruling, ruling.by) for key, ruling in outcome.rulings.items()} == {
        **dict.fromkeys(["a1", "a2"], (Judgement.REFUTED, "critic")),
        **dict.fromkeys(["b1", "c1"], (Judgement.UNSURE, "critic")),
    }
    assert outcome.fixes == {"b1": "bind it"}
    assert token not in to_json(outcome)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8) | st.just("a"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["id", "text", "line"]), inner),
    max_leaves=6,
)
KEYS = [*INJECTION, "end_line", "cwe", "location", "evidence", "ref", "id", "ruling", "reason", "fix", "odd"]
ITEMS = st.lists(VALUES | st.dictionaries(st.sampled_from(KEYS), VALUES), max_size=3)


@given(
    findings=ITEMS, others=st.dictionaries(st.sampled_from(["rulings", "fixes", "summary", "groups"]), ITEMS | VALUES)
)
def test_any_values_give_an_outcome_that_can_be_journalled(tmp_path_factory, findings, others):
    root = tmp_path_factory.getbasetemp()
    reader = Reader(worker="w", report=None, issues={"a": ["k"]}, target=root, working_tree=root, secrets=())
    outcome = reader.outcome(parse_reply(json.dumps({"verdict": "NO", "findings": [*findings, INJECTION], **others})))
    assert "SQL injection" in [finding.title for finding in converter.loads(to_json(outcome), Outcome).findings]
