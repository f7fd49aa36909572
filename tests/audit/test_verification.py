"""Each issue is ruled on once, and a ruling may re-rate it or join it to another."""

import json
from collections import Counter

import pytest

import orchestrator
from orchestrator.ledger.consensus import issue_of
from orchestrator.reports import wording
from orchestrator.reports.formats import render
from tests.audit.samples import INJECTION, TOKEN, run_json
from tests.support.repos import write_files
from tests.support.scripted_agent import CLEAN, ids_in, scripted_agent
from workers.agents.reply_rulings import read_rulings
from workers.contract.finding import Finding, Judgement, Ruling, Severity, State

CHECKERS = ("fp-check", "reachability-triage", "retest-findings", "adjudicator")
FINDERS = ("code-review", "variant-analysis", "business-logic-review", "operational-readiness", "second-opinion")


def claim(name, severity="BLOCKER"):
    return {"title": f"{name} loses the total", "severity": severity, "file": f"{name}.py", "line": 2}


def claims_in(prompt):
    return [json.loads(line) for line in prompt.splitlines() if ids_in(line)]


@pytest.fixture
def target(tmp_path):
    code = "def total(rows):\n    return rows[0]\n" + "\n" * 9 + "# far below in {}\n"
    return write_files(tmp_path / "app", {f"{name}.py": code.format(name) for name in (*FINDERS, "a", "b", "c")})


async def test_every_issue_is_ruled_on_once_with_its_code_and_before_its_fix(target):
    write_files(target, {"web.py": f'{INJECTION}\nKEY = "{TOKEN}"\n'})

    def script(role, worker, prompt):
        if worker in CHECKERS:
            words = {each["id"]: "refuted" if "business" in each["file"] else "confirmed" for each in claims_in(prompt)}
            return CLEAN | {"rulings": [{"id": name, "ruling": word, "reason": "read"} for name, word in words.items()]}
        return CLEAN | {"findings": [claim(worker), claim("a", "NOTE")] * (worker in FINDERS)}

    with scripted_agent(script) as agent:
        report = await orchestrator.run_audit(target, only="7,21,28,30,31,40,64-66,69,71", **agent.keywords)
        paid = len(agent.calls)
        assert ((await orchestrator.resume(report.run_id)).issues, len(agent.calls)) == (report.issues, paid)
    checks = [call.prompt for call in agent.calls if call.worker in CHECKERS]
    serious = {issue.file: issue for issue in report.issues if issue.severity != "NOTE"}
    asked = Counter(name for prompt in checks for name in ids_in(prompt))
    assert asked == {issue.id: 1 for issue in report.issues if issue.severity != "NOTE"}
    assert [serious[f"{name}.py"].ruling.by for name in FINDERS] == [
        "fp-check",
        "reachability-triage",
        "adjudicator",
        "retest-findings",
        "adjudicator",
    ]
    assert "  12|# far below in code-review" in checks[0]
    assert any(each.get("trace") for each in claims_in(checks[0]))
    assert TOKEN not in checks[0]
    (fixing,) = (ids_in(call.prompt) for call in agent.calls if call.worker == "remediation-advisor")
    assert (serious["code-review.py"].id in fixing, serious["business-logic-review.py"].id in fixing) == (True, False)


async def test_a_claim_that_is_passed_over_is_asked_about_once_more(target):
    with scripted_agent(lambda _, worker, __: CLEAN | {"findings": [claim("a")] * (worker == "code-review")}) as agent:
        report = await orchestrator.run_audit(target, only="7,30,31,64,69", **agent.keywords)
    assert ([call.worker for call in agent.calls], report.verdict) == (
        ["code-review", "fp-check", "retest-findings"],
        "BAD",
    )


async def ruled(target, rulings, severity="BLOCKER"):
    """An audit with a claim in each of a.py, b.py and c.py. `rulings` names them by those letters."""
    ids = {}

    def script(role, worker, prompt):
        if worker != "fp-check":
            return CLEAN | {"findings": [claim("a", severity), claim("b"), claim("c")]}
        ids.update({each["file"][0]: each["id"] for each in claims_in(prompt)})
        said = [{"id": ids[name], "ruling": "confirmed", "reason": "staff only"} | own for name, own in rulings.items()]
        return CLEAN | {"rulings": [each | {"duplicate_of": ids.get(each.get("duplicate_of"))} for each in said]}

    with scripted_agent(script) as agent:
        return await orchestrator.run_audit(target, only=[7, 30], keep_going=True, **agent.keywords), ids


async def test_duplicates_in_other_files_join_an_issue_that_keeps_its_id_and_takes_its_new_severity(target, tmp_path):
    rulings = {"c": {"severity": "note"}, "a": {"duplicate_of": "c"}, "b": {"duplicate_of": "c", "ruling": "refuted"}}
    report, ids = await ruled(target, rulings)
    (issue,) = report.issues
    assert (issue.id, issue.file, len(issue.findings), report.verdict) == (ids["c"], "c.py", 3, "GOOD")
    assert (issue.severity, issue.original_severity) == ("NOTE", "BLOCKER")
    for name in ("text", "markdown", "html"):
        assert "lowered from BLOCKER to NOTE by fp-check: staff only" in render(report, name)
    assert "a.py:2, b.py:2" in render(report, "text")
    (tmp_path / "saved.json").write_text(report.to_json())
    (merged,) = run_json("merge", tmp_path / "saved.json")[1]["issues"]
    assert (merged["id"], merged["severity"], merged["ruling"]["severity"]) == (issue.id, "NOTE", "NOTE")


async def test_no_ruling_lowers_an_ugly_and_none_lowers_without_a_reason(target):
    rulings = {"a": {"severity": "NOTE"}, "b": {"severity": "NOTE", "reason": ""}, "c": {"severity": "unchanged"}}
    report, _ = await ruled(target, rulings, severity="UGLY")
    assert [issue.severity for issue in report.issues] == ["UGLY", "BLOCKER", "BLOCKER"]
    assert "stays UGLY" in render(report, "text")


async def test_duplicates_cannot_refute_each_other_nor_hide_an_ugly(target):
    circle = {name: {"ruling": "refuted", "duplicate_of": other} for name, other in ("ab", "bc", "cb")}
    report, _ = await ruled(target, circle, severity="UGLY")
    assert [(issue.severity, issue.state) for issue in report.issues] == [("UGLY", "open")]


async def test_the_writer_of_a_fix_cannot_close_the_issue(target):
    def script(role, worker, prompt):
        said = [{"id": each, "ruling": "resolved", "reason": "see my fix", "fix": "Check."} for each in ids_in(prompt)]
        return CLEAN | {"findings": [] if said else [claim("a")], "rulings": said, "fixes": said}

    with scripted_agent(script) as agent:
        report = await orchestrator.run_audit(target, only=[7, 65], **agent.keywords)
    assert [(issue.state, issue.fix, issue.ruling) for issue in report.issues] == [("open", "Check.", None)]


async def test_a_confirmed_claim_does_not_join_a_refuted_one(target):
    report, _ = await ruled(target, {"a": {"duplicate_of": "b"}, "b": {"ruling": "refuted"}})
    assert {issue.file: issue.state for issue in report.issues} == {"a.py": "open", "b.py": "refuted", "c.py": "open"}


@pytest.mark.parametrize(
    ("said", "judgement", "original"),
    [
        ({"reason": f"Duplicate of {'b' * 12}."}, "unsure", "b" * 12),
        ({"duplicate_of": ["B" * 12]}, "unsure", "b" * 12),
        ({"duplicate_of": "bbbb"}, "unsure", None),
        ({"reason": "A duplicate of the one above."}, "unsure", None),
        ({"duplicate_of": "none", "reason": "Duplicate rows cannot occur."}, "refuted", None),
    ],
)
def test_being_called_a_duplicate_closes_nothing(said, judgement, original):
    item = {"id": "a" * 12, "ruling": "refuted", "reason": "one cause"} | said
    (ruling,) = read_rulings([item], {"a" * 12: ["key"]}, "checker", str).values()
    assert (ruling.ruling, ruling.duplicate_of) == (judgement, original)


@pytest.mark.parametrize(("state", "shown"), [(State.OPEN, ("a.py", "")), (State.REFUTED, ("b.py", "b()"))])
def test_an_issue_shows_the_place_and_code_of_a_claim_that_stands(state, shown):
    same = Ruling(ruling=Judgement.CONFIRMED, duplicate_of="a" * 12)
    original = Finding(title="a", severity=Severity.BLOCKER, file="a.py", line=1, state=state)
    issue = issue_of([original, Finding(title="b", severity=Severity.BLOCKER, file="b.py", quote="b()", ruling=same)])
    assert (issue.file, wording.quote(issue)) == shown


async def test_a_duplicate_is_found_across_calls_that_share_their_beginning(target):
    write_files(target, {f"m{number:02}.py": "x = 1\ny = 2\n" for number in range(25)})

    def script(role, worker, prompt):
        if worker != "fp-check":
            return CLEAN | {"findings": [claim(f"m{number:02}") for number in range(25)]}
        first = next(line.split()[0] for line in prompt.splitlines() if " BLOCKER m00.py:2 " in line)
        said = {"ruling": "confirmed", "reason": "one cause", "duplicate_of": first}
        return CLEAN | {"rulings": [said | {"id": name} for name in ids_in(prompt)]}

    with scripted_agent(script) as agent:
        report = await orchestrator.run_audit(target, only=[7, 30], token_budget="none", **agent.keywords)
    assert [(issue.file, len(issue.findings)) for issue in report.issues] == [("m00.py", 25)]
    one, other = (call.prompt.partition("## Rule on each")[0] for call in agent.calls[1:])
    assert one == other
