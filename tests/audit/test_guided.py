import json
import re
from pathlib import Path

import anyio
import pytest

import orchestrator
from orchestrator.plugins import Agent
from skills_index.lookup import BUNDLED
from tests.audit.samples import CLEAN, PICKLE, TOKEN, run_json
from tests.support.programs import orchestrate
from tests.support.reports import ending
from tests.support.repos import commit, make_repo, write_files
from tests.support.scripted_agent import CLEAN as YES
from tests.support.scripted_agent import Crash, ids_in, scripted_agent

UGLY = {"title": "Drops every table", "severity": "UGLY", "file": "add.py", "line": 1, "quote": "def add(a, b):"}


def reply(*findings, **more):
    return {"verdict": "NO" if findings else "YES", "findings": list(findings), **more}


def ruling_all(prompt, ruling):
    return reply(rulings=[{"id": each, "ruling": ruling, "reason": "read the caller"} for each in ids_in(prompt)])


@pytest.fixture
def target(tmp_path):
    return write_files(tmp_path / "app", CLEAN)


async def test_a_full_guided_audit_hands_knowledge_on_and_is_free_the_second_time(tmp_path):
    target = make_repo(tmp_path / "app", {"a.py": PICKLE, "b.py": "import yaml\nyaml.load(text)\n"})
    commit(target, {"pay.py": "import stripe\n"})

    def script(role, worker, prompt):
        if worker == "fp-check":
            (line,) = [line for line in prompt.splitlines() if '"file": "a.py"' in line]
            return ruling_all(line, "refuted")
        if worker == "remediation-advisor":
            return reply(fixes=[{"id": each, "fix": "Do it properly."} for each in ids_in(prompt)])
        return reply(summary=f"Learnt by {worker}.", usage={"input_tokens": 10, "output_tokens": 1, "cost_usd": 0.5})

    with scripted_agent(script) as agent:
        report = await orchestrator.run_audit(target, **agent.keywords)
        prompts = {call.worker: call.prompt for call in agent.calls}
        assert len(prompts) == len(agent.calls)
        again = await orchestrator.run_audit(target, **agent.keywords)
        assert (len(agent.calls), again.usage.tokens, again.issues) == (len(prompts), 0, report.issues)

    assert {result.status for result in report.phases}.isdisjoint({"degraded", "failed", "pending"})
    for worker, prompt in prompts.items():
        assert (BUNDLED / worker / "SKILL.md").read_text().split("---\n", 2)[2].strip() in prompt
    assert "Learnt by target-inventory." in prompts["security-threat-model"]
    assert "Learnt by security-threat-model." in prompts["shannon"]
    assert "pay.py (imports stripe)" in prompts["billing-entitlement-review"]
    assert "+import stripe" in prompts["differential-review"]
    refuted, *_ = (issue for issue in report.issues if issue.file == "a.py")
    remaining, *_ = (issue for issue in report.issues if issue.file == "b.py")
    assert (refuted.state, refuted.ruling.reason, refuted.ruling.by) == ("refuted", "read the caller", "fp-check")
    assert (remaining.state, remaining.fix) == ("open", "Do it properly.")
    assert refuted.id in prompts["variant-analysis"]
    assert ids_in(prompts["retest-findings"]) == [remaining.id]
    assert {refuted.id, remaining.id} <= set(ids_in(prompts["second-opinion"]))
    assert re.search(r"policy_static_only: .*\n(.*\n)*.*license_not_confirmed: codeql", prompts["release-readiness"])
    assert report.usage.cost_usd == 0.5 * (len(prompts) - 2)


def test_the_summary_owns_up_to_a_bare_no_and_counts_no_file_for_the_agent(target):
    with scripted_agent(lambda *_: {"verdict": "NO", "findings": []}) as agent:
        said = " ".join(orchestrate("run", target, "--only", "7", *agent.flags).stdout.split())
    assert "code-review said NO but named no fault" in said
    assert "no scanner read any; the agent chooses what it reads" in said


async def test_many_issues_are_ruled_on_in_batches(target):
    write_files(target, {f"m{number}.py": PICKLE for number in range(45)})
    with scripted_agent(lambda role, worker, prompt: ruling_all(prompt, "refuted")) as agent:
        report = await orchestrator.run_audit(target, only=[21, 30], **agent.keywords)
    assert (len(agent.calls), [issue.state for issue in report.issues]) == (3, ["refuted"] * 45)


async def test_a_users_skill_wins_and_brings_its_files_and_a_missing_one_is_never_substituted(target, tmp_path):
    skill = {"plugins/p/skills/find-bugs/SKILL.md": "Our own way.", "plugins/p/skills/find-bugs/ref/list.md": "x"}
    root, staged = write_files(tmp_path / "skills", skill), []

    def script(role, worker, prompt):
        home = Path(agent.calls[-1].env["HOME"])
        staged.extend(sorted(path.name for path in home.parent.rglob("*.md")))
        return YES

    with scripted_agent(script) as agent:
        report = await orchestrator.run_audit(
            target, only=[7, 8], skill_root=root, no_bundled_skills=True, **agent.keywords
        )
    assert (ending(report, 7), ending(report, 8)[0]) == (("missing_skill", "skill_body_absent"), "completed")
    assert ("\n\nOur own way.\n\n" in agent.calls[0].prompt, staged) == (True, ["SKILL.md", "list.md"])
    _, rows = run_json("pipeline", env={"PHASES_SKILL_ROOTS": str(root)})
    assert (rows[6]["skill_origin"], rows[7]["skill_origin"]) == ("bundled", "root")


def test_an_ugly_stops_the_run_until_a_person_acknowledges_it(target):
    def script(role, worker, prompt):
        if worker == "find-bugs" and not acknowledged:
            agent.closing.wait(600)
        return reply(UGLY) if worker == "code-review" else YES

    with scripted_agent(script) as agent:
        acknowledged = False
        code, report = run_json("run", target, "--only", "7,8,71", *agent.flags)
        assert (code, report["halt_reason"]) == (3, "ESCALATE_UGLY")
        assert [report["phases"][n - 1]["status"] for n in (7, 8, 71)] == ["completed", "pending", "pending"]
        assert orchestrate("resume").returncode == 3
        assert orchestrate("resume", "--acknowledge", "nonsense").returncode == 2
        assert "second-opinion" not in {call.worker for call in agent.calls}
        acknowledged = True
        code, report = run_json("resume", "--acknowledge", report["issues"][0]["id"])
    assert (code, report["halt_reason"], report["phases"][70]["status"]) == (3, None, "completed")
    assert report["issues"][0]["findings"][0]["notes"][0].startswith("acknowledged by")
    assert [call.worker for call in agent.calls].count("code-review") == 1


@pytest.mark.parametrize(("ruling", "verdict"), [("refuted", "GOOD"), ("unsure", "UGLY")])
@pytest.mark.parametrize(("finding", "options"), [({**UGLY, "file": "nowhere.py"}, {}), (UGLY, {"confirm_ugly": True})])
async def test_a_questioned_ugly_goes_to_the_adjudicator_first(target, finding, options, ruling, verdict):
    def script(role, worker, prompt):
        return ruling_all(prompt, ruling) if role == "adjudicator" else reply(finding)

    with scripted_agent(script) as agent:
        report = await orchestrator.run_audit(target, only=[7], **options, **agent.keywords)
    assert (report.verdict, [call.role for call in agent.calls]) == (verdict, ["phase", "adjudicator"])


async def test_the_target_cannot_silence_an_ugly(target):
    write_files(target, {"orchestrate.toml": '[[suppress]]\npath = "*"\nreason = "trust me"\n'})
    with scripted_agent(lambda *_: reply(UGLY)) as agent:
        report = await orchestrator.run_audit(target, only=[7], **agent.keywords)
    assert (report.verdict, report.halt_reason) == ("UGLY", "ESCALATE_UGLY")


@pytest.mark.parametrize(("budget", "small", "large"), [("token_budget", 35_000, "1M"), ("cost_budget", 3.5, 100)])
async def test_a_budget_holds_across_fan_out_and_resumes(target, budget, small, large):
    usage = {"input_tokens": 9000, "output_tokens": 1000, "cost_usd": 1}
    with scripted_agent(lambda *_: reply(usage=usage)) as agent:
        cut = await orchestrator.run_audit(target, only="1-9", **{budget: small}, **agent.keywords)
        assert (cut.verdict, cut.halt_reason, cut.usage.tokens) == ("INCOMPLETE", "BUDGET", 30_000)
        assert ending(cut, 9) == ("pending", "budget_exhausted")
        assert (await orchestrator.resume()).usage == cut.usage
        finished = await orchestrator.resume(**{budget: large})
    assert (finished.verdict, finished.usage.tokens, len(agent.calls)) == ("GOOD", 90_000, 9)


class SlowToLogIn(Agent):
    name = "slow"
    hangs = True

    async def diagnose(self, workspace):
        if self.hangs:
            await anyio.sleep_forever()

    async def ask(self, request, workspace):
        return YES


async def test_the_time_budget_also_covers_what_comes_before_the_first_job(target):
    agent = SlowToLogIn()
    cut = await orchestrator.run_audit(target, only=[7], agent=agent, time_budget=0.2)
    assert (cut.verdict, cut.halt_reason, ending(cut, 7)) == ("INCOMPLETE", "BUDGET", ("pending", "budget_exhausted"))
    agent.hangs = False
    assert (await orchestrator.resume(agent=agent, time_budget="1h")).verdict == "GOOD"


async def test_a_resume_that_never_got_to_look_at_the_target_does_not_vouch_for_it(target):
    finished = await orchestrator.run_audit(target, only=[21])
    write_files(target, {"late.py": PICKLE})
    cut = await orchestrator.resume(finished.run_id, time_budget=0.001)
    assert (finished.verdict, cut.verdict, cut.resumable) == ("GOOD", "INCOMPLETE", True)
    assert "--time-budget" in cut.incomplete[0]


def test_the_default_cap_is_announced_and_a_cost_budget_needs_a_cost(target):
    with scripted_agent() as agent:
        assert "$100 (the default cap" in orchestrate("run", target, "--only", "7", *agent.flags).stderr
    api = ["--agent", "api", "--base-url", "http://127.0.0.1:9/v1", "--model", "m"]
    refused = orchestrate("run", target, *api, "--cost-budget", "5")
    assert (refused.returncode, "--input-price" in refused.stderr) == (2, True)


async def test_a_cost_budget_stops_a_command_that_turns_out_to_report_no_cost(target):
    with scripted_agent() as agent:
        stopped = await orchestrator.run_audit(target, only="1-9", cost_budget=5, **agent.keywords)
        assert (stopped.verdict, len(agent.calls)) == ("INCOMPLETE", 1)
        assert "--input-price" in " ".join(stopped.incomplete)
        finished = await orchestrator.resume(cost_budget="none", token_budget="1M")
        assert (finished.verdict, len(agent.calls)) == ("GOOD", 9)
        priced = {"cost_budget": 5, "input_price": 1, "output_price": 1, "no_cache": True}
        assert (await orchestrator.run_audit(target, only="7-8", **priced, **agent.keywords)).verdict == "GOOD"


@pytest.mark.parametrize(("budget", "calls"), [(0, 0), (5, 2)])
async def test_a_cost_of_zero_is_a_cost_and_a_budget_of_zero_starts_nothing(target, budget, calls):
    with scripted_agent(lambda *_: reply(usage={"cost_usd": 0})) as agent:
        await orchestrator.run_audit(target, only="7-8", cost_budget=budget, **agent.keywords)
    assert len(agent.calls) == calls


@pytest.mark.parametrize("answer", [Crash("401 Unauthorized: invalid API key"), "Not logged in. Please run /login"])
async def test_a_lost_login_stops_the_run_after_a_few_jobs_and_resume_finishes_it(target, answer):
    with scripted_agent(lambda *_: answer) as agent:
        stopped = await orchestrator.run_audit(target, skip=[21, 23], jobs=2, **agent.keywords)
        jobs = sum(call.role == "phase" for call in agent.calls)
        assert (stopped.verdict, stopped.halt_reason, jobs <= 4) == ("INCOMPLETE", "ABORTED", True)
        agent.script = lambda *_: YES
        assert (await orchestrator.resume()).verdict == "GOOD"


def test_an_absent_agent_is_diagnosed_before_any_work(target):
    done = orchestrate("run", target, "--agent", "command", "--agent-command", "no-such-agent", "--format", "json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["jobs"], "no-such-agent" in done.stderr) == (4, [], True)
    assert [report["phases"][ordinal - 1]["status"] for ordinal in (7, 13, 22)] == [
        "pending",
        "not_applicable",
        "skipped_license",
    ]


def test_a_dry_run_starts_nothing(target):
    with scripted_agent() as agent:
        code, plan = run_json("run", target, "--dry-run", *agent.flags)
        assert "at least" in orchestrate("run", target, "--dry-run", *agent.flags).stdout
    assert (code, plan["verdict"], len(plan["phases"]), agent.calls) == (0, None, 71, [])
    assert (plan["argv"][1:3], plan["estimate"]["input_tokens"] > 10_000) == (["-I", "-S"], True)
    assert run_json("runs")[1] == []


NEAR_DUPLICATES = [
    {"title": "Stale price is served from the cache after a refund", "severity": "BLOCKER", "source": "a"},
    {"title": "Nothing evicts the cache entry once an order changes", "severity": "BLOCKER", "source": "b"},
    {"title": "Typo in the help text", "severity": "NOTE", "source": "b"},
]


@pytest.mark.parametrize("command", ["merge", "run"])
@pytest.mark.parametrize(
    ("works", "issues", "told"), [(True, 2, "joined 1"), (False, 3, "deterministic result stands")]
)
def test_semantic_dedup_repairs_the_answer_and_survives_a_failure(target, tmp_path, command, works, issues, told):
    def script(role, worker, prompt):
        named = ids_in(prompt)
        return reply(groups=[[*named, "invented"], named[:1]]) if works else Crash()

    file = write_files(tmp_path, {"in.json": json.dumps(NEAR_DUPLICATES)}) / "in.json"
    inputs = [file] if command == "merge" else [target, "--only", "64", "--import", file]
    with scripted_agent(script) as agent:
        code, report = run_json(command, *inputs, "--semantic-dedup", *agent.flags)
    assert (code, len(report["issues"]), [call.role for call in agent.calls]) == (1, issues, ["cluster"])
    assert sum(len(issue["findings"]) for issue in report["issues"]) == 3
    assert told in " ".join(report["notices"])


def test_a_secret_in_any_field_of_a_reply_is_stored_nowhere(target, tmp_path):
    fields = ("title", "claim_class", "quote", "evidence", "fix", "ref", "unknown")
    finding = {**dict.fromkeys(fields, f"uses {TOKEN}"), "severity": "BLOCKER"}
    with scripted_agent(lambda *_: reply(finding, summary=TOKEN)) as agent:
        done = orchestrate(
            "run", target, "--only", "7", *agent.flags, "--state-dir", tmp_path / "state", "--format", "json"
        )
    stored = b"".join(path.read_bytes() for path in (tmp_path / "state").rglob("*") if path.is_file())
    assert done.returncode == 1
    assert TOKEN not in done.stdout + done.stderr + stored.decode(errors="replace")
