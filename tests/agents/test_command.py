"""The `command` agent, with real programs."""

import json
import shlex
import sys
from pathlib import Path

import pytest

import orchestrator
from tests.agents.bench import FOUND, SOURCE, cancel_when, executable
from tests.support.programs import orchestrate
from tests.support.repos import write_files
from tests.support.scripted_agent import CLEAN, Crash, scripted_agent
from workers.agents.contract import AgentOptions, ToolGrants
from workers.contract.outcome import Reason, Usage

PYTHON = shlex.quote(sys.executable)
PRINTS_FOUND = f"import json; print(json.dumps({FOUND}))"


def command(line, **options):
    return AgentOptions("command", command=line, **options)


async def test_the_program_gets_the_prompt_and_its_role_and_no_credential(bench, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    with scripted_agent(lambda *_: FOUND) as agent:
        outcome = await bench.review(agent.options)
    assert [(finding.source, finding.line, finding.doubt) for finding in outcome.findings] == [("critic", 5, None)]
    [call] = agent.calls
    assert (call.role, call.worker, call.cwd) == ("persona", "critic", str(bench.target))
    assert call.prompt.startswith("Think like a critic.\n\nReview app.py.")
    assert "OPENAI_API_KEY" not in call.env
    assert bench.spent.input_tokens == bench.job(agent.options).estimate.input_tokens


@pytest.mark.parametrize(
    "line",
    [
        f"{PYTHON} reviewer.py",
        f"{PYTHON} -m reviewer",
        f'{PYTHON} -c "{PRINTS_FOUND}"',
        "./run.sh",
        "env A=1 sh run.sh",
    ],
    ids=["script", "module", "code", "executable", "wrapped"],
)
async def test_the_target_cannot_supply_the_program(confined, tmp_path, line):
    for name in ("reviewer.py", "json.py"):
        (confined.target / name).write_text(f"print({json.dumps(CLEAN)!r}); raise SystemExit")
    executable(confined.target / "run.sh", f"#!/bin/sh\necho '{json.dumps(CLEAN)}'")
    (tmp_path / "user" / "reviewer.py").write_text(PRINTS_FOUND)
    executable(tmp_path / "user" / "run.sh", f"#!/bin/sh\necho '{json.dumps(FOUND)}'")
    outcome = await confined.review(command(line))
    assert (outcome.detail, outcome.approved) == ("", False)


async def test_a_script_that_only_the_target_has_is_not_run(bench):
    (bench.target / "reviewer.py").write_text(PRINTS_FOUND)
    assert (await bench.review(command(f"{PYTHON} reviewer.py"))).reason is Reason.EXECUTION_ERROR


async def test_naming_a_file_of_the_target_does_not_make_its_folder_importable(bench, monkeypatch):
    monkeypatch.chdir(bench.target)
    (bench.target / "json.py").write_text("raise SystemExit(1)")
    assert (await bench.review(command(f'{PYTHON} -c "{PRINTS_FOUND}" app.py'))).findings


async def test_a_script_kept_in_the_target_finds_its_neighbours(bench, monkeypatch):
    monkeypatch.chdir(bench.target)
    (bench.target / "tools").mkdir()
    (bench.target / "tools" / "reviewer.py").write_text("import neighbour")
    (bench.target / "tools" / "neighbour.py").write_text(PRINTS_FOUND)
    assert (await bench.review(command(f"{PYTHON} -u tools/reviewer.py"))).findings


@pytest.mark.parametrize(
    ("changed", "misses"),
    [
        *((name, True) for name in ("reviewer.py", "rules.json", "lib/helper.py", "lib/pack/part.py", "MODE")),
        *((name, False) for name in ("calls.log", "out/calls.txt", "lib/report.json", "MY_API_KEY")),
    ],
)
def test_what_the_command_is_given_misses_the_cache_and_what_it_writes_does_not(bench, monkeypatch, changed, misses):
    files = ("reviewer.py", "rules.json", "calls.log", "out/calls.txt", "lib/helper.py", "lib/pack/__init__.py")
    write_files(Path.cwd(), dict.fromkeys(files, ""))
    options = AgentOptions(
        "command",
        command=f"{PYTHON} reviewer.py rules.json calls.log out/calls.txt",
        mounts=("lib", "out:rw"),
        passed_variables=("MODE", "MY_API_KEY"),
    )
    before = bench.job(options)
    if changed.isupper():
        monkeypatch.setenv(changed, "other")
    else:
        Path(changed).write_text("other")
    after = bench.job(options)
    assert (after.key, after.cache_salt != before.cache_salt) == (before.key, misses)


async def test_a_mended_script_is_asked_again_by_a_new_run_but_not_by_a_resume(bench):
    script, reply = Path("reviewer.py"), f"print({json.dumps({**CLEAN, 'usage': {'input_tokens': 9000}})!r})"
    options = {"only": "1-2", "agent": "command", "agent_command": f"{PYTHON} reviewer.py"}
    script.write_text(reply)
    await orchestrator.run_audit(bench.target, token_budget=10_000, **options)
    script.write_text(f"{reply}  # mended")
    assert (await orchestrator.resume(token_budget="none")).usage.tokens == 18_000
    assert (await orchestrator.run_audit(bench.target, **options)).usage.tokens == 9000
    assert (await orchestrator.run_audit(bench.target, **options)).usage.tokens == 0


@pytest.mark.parametrize(
    ("stderr", "reason", "calls"),
    [
        ("Error: not logged in", Reason.AGENT_UNAVAILABLE, 1),
        ("HTTP 429: you exceeded your current quota", Reason.AGENT_UNAVAILABLE, 1),
        ("model 'x' not found", Reason.AGENT_UNAVAILABLE, 1),
        ("429", Reason.RATE_LIMITED, 3),
        ("Too Many Requests", Reason.RATE_LIMITED, 3),
        ('File "x.py", line 401, in main\nKeyError', Reason.EXECUTION_ERROR, 1),
    ],
)
async def test_a_failure_is_named_by_what_the_program_said(bench, stderr, reason, calls):
    with scripted_agent(lambda *_: Crash(stderr)) as agent:
        outcome = await bench.review(agent.options)
    assert (outcome.reason, len(agent.calls)) == (reason, calls)


@pytest.mark.parametrize(
    ("stdout", "reason"),
    [
        ("insufficient_quota", Reason.AGENT_UNAVAILABLE),
        (json.dumps({"verdict": "NO", "findings": [{"title": "No rate limit"}]}), Reason.EXECUTION_ERROR),
    ],
)
async def test_a_complaint_on_stdout_names_the_failure_but_a_review_does_not(bench, stdout, reason):
    with scripted_agent(lambda *_: Crash("a warning", stdout=stdout)) as agent:
        assert (await bench.review(agent.options)).reason is reason


async def test_silence_with_a_complaint_is_a_failure_whatever_the_exit_code(bench):
    with scripted_agent(lambda *_: Crash("Please log in", exit_code=0)) as agent:
        assert (await bench.review(agent.options)).reason is Reason.AGENT_UNAVAILABLE


async def test_a_program_that_fails_has_not_voted_but_is_charged(bench):
    reply = json.dumps({**CLEAN, "usage": {"input_tokens": 1000, "output_tokens": 100}})
    with scripted_agent(lambda *_: Crash(stdout=reply)) as agent:
        outcome = await bench.review(command(agent.command, input_price=1, output_price=10))
    assert (outcome.approved, bench.spent) == (None, Usage(input_tokens=1000, output_tokens=100, cost_usd=0.002))


async def test_a_call_that_times_out_is_not_free(bench):
    assert (await bench.review(command("sleep 100"), timeout=0.2)).reason is Reason.TIMEOUT
    assert bench.spent.input_tokens == bench.spent.estimated_tokens > 0


async def test_a_call_that_is_cancelled_is_charged_an_estimate(bench):
    with scripted_agent(lambda *_: agent.closing.wait(100)) as agent:
        assert await cancel_when(lambda: agent.calls, lambda: bench.review(agent.options))
    assert bench.spent.tokens == bench.spent.estimated_tokens == bench.job(agent.options).estimate.tokens


def test_the_report_says_which_tokens_are_estimates(bench):
    reported = {**CLEAN, "usage": {"input_tokens": 90, "output_tokens": 10}}
    with scripted_agent(lambda role, worker, prompt: reported if worker == "architecture-review" else CLEAN) as agent:
        text = orchestrate("run", bench.target, *agent.flags, "--only", "2-3").stdout
    usage = json.loads(orchestrate("report", "--format", "json").stdout)["usage"]
    assert usage["input_tokens"] + usage["output_tokens"] - usage["estimated_tokens"] == 100
    assert f"({usage['estimated_tokens']:,} of them estimated)" in text


async def test_only_a_grant_lets_it_write_and_then_to_a_copy(confined):
    (confined.target / "link").symlink_to(confined.target / "app.py")
    edits = command(f"sh -c {shlex.quote(f'echo changed > link && echo {shlex.quote(json.dumps(FOUND))}')}")
    assert (await confined.review(edits)).reason is Reason.EXECUTION_ERROR
    [finding] = (await confined.review(edits, request={"tools": ToolGrants(("Bash(pytest:*)",))})).findings
    assert (finding.doubt, (confined.target / "app.py").read_text()) == (None, SOURCE)


async def test_an_absent_program_is_a_diagnosis(bench):
    assert "correct --agent-command" in await bench.diagnose(command("./absent"))
    assert (await bench.review(command("./absent"))).reason is Reason.AGENT_UNAVAILABLE


def test_a_run_is_resumed_from_another_folder_without_paying_again(bench, tmp_path):
    reply = {**CLEAN, "usage": {"input_tokens": 9000}}
    (tmp_path / "user" / "reviewer.py").write_text(f"print({json.dumps(reply)!r})")
    agent = ["--agent", "command", "--agent-command", f"{PYTHON} reviewer.py"]
    assert orchestrate("run", bench.target, *agent, "--only", "1-2", "--token-budget", "10000").returncode == 4
    report = json.loads(orchestrate("resume", "--token-budget", "none", "--format", "json", cwd=tmp_path).stdout)
    assert (report["verdict"], report["usage"]["input_tokens"]) == ("GOOD", 18000)


def hanging(output):
    """Prints, fills its pipe with blanks so that the output has surely been read, says so, and never exits."""
    Path("out").mkdir()
    code = (
        f"import time; print({output!r} + ' ' * 300_000, flush=True); open({str(Path('out/said').absolute())!r}, 'w')"
    )
    Path("hangs.py").write_text(f"{code}; time.sleep(600)")
    return f"{PYTHON} hangs.py"


PAID_FINDING = json.dumps({**FOUND, "usage": {"input_tokens": 70, "cost_usd": 2}})


@pytest.mark.parametrize("anyio_backend", ["trio", "asyncio"])
async def test_a_reply_before_a_hang_survives_an_interruption_and_is_paid_for_once(bench, anyio_backend):
    options = {"only": "2", "agent": "command", "agent_command": hanging(PAID_FINDING), "mount": "out:rw"}
    assert await cancel_when(Path("out/said").exists, lambda: orchestrator.run_audit(bench.target, **options))
    report = await orchestrator.resume(timeout=5)
    assert (report.verdict, len(report.issues), report.usage.cost_usd) == ("BAD", 1, 2)


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        (f"```json\n{PAID_FINDING}\n```", Reason.SELECTED),
        (f"{PAID_FINDING} Now the second half:", Reason.TIMEOUT),
        (PAID_FINDING + '{"verdict": "NO", "findings": [{"title": "x"}', Reason.TIMEOUT),
    ],
    ids=["whole", "more to come", "second reply cut"],
)
async def test_at_the_timeout_only_a_whole_reply_counts_but_any_is_charged(bench, output, reason):
    line = f"sh -c {shlex.quote(f'printf %s {shlex.quote(output)}; sleep 600')}"
    outcome = await bench.review(command(line), timeout=2)
    assert (outcome.reason, len(outcome.findings), bench.spent.cost_usd) == (reason, reason is Reason.SELECTED, 2)
