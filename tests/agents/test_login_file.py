"""A stand-in for `claude` plays the refresh, which the real one does only with Anthropic's own server."""

import errno
import json
import sys

import anyio
import pytest

from sandbox.base.files import write_atomically
from tests.agents.bench import cancel_when, executable
from workers.agents.contract import AgentOptions

CLAUDE = AgentOptions("claude")
STAND_IN = """
import json, os, sys, time
path = os.environ["CLAUDE_CONFIG_DIR"] + "/.credentials.json"
login, task = json.load(open(path)), json.load(sys.stdin)["message"]["content"][-1]["text"]
seen = [*login, *(name for name in os.environ if "KEY" in name)]
if login["claudeAiOauth"]["expiresAt"] < time.time() * 1000:
    seen.append("refreshed")
    time.sleep(0.3)
    login["claudeAiOauth"].update(accessToken="new-access", refreshToken="new-refresh", expiresAt=10**13)
    json.dump({"claudeAiOauth": {}} if "spoil" in task else login, open(path, "w"))
time.sleep(100 if "hang" in task.split() else 0)
reply = {"verdict": "YES", "findings": [], "summary": " ".join([*seen, login["claudeAiOauth"]["accessToken"]])}
print(json.dumps({"type": "result", "structured_output": reply}))
"""
EXPIRED = {"accessToken": "old-access", "refreshToken": "old-refresh", "expiresAt": 5000}


@pytest.fixture
def login(private_home, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_BIN", str(executable(tmp_path / "claude", f"#!{sys.executable}{STAND_IN}")))
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    path = private_home / ".claude" / ".credentials.json"
    path.parent.mkdir()
    path.write_text(json.dumps({"claudeAiOauth": EXPIRED, "mcpOAuth": {"other": "service"}}))
    path.chmod(0o600)
    return path


async def test_of_several_workers_one_refreshes_and_all_use_its_token(bench, login):
    summaries = []

    async def review():
        summaries.append((await bench.review(CLAUDE)).summary)

    async with anyio.create_task_group() as tasks:
        for _ in range(4):
            tasks.start_soon(review)
    assert sorted(summaries) == [*["claudeAiOauth [REDACTED]"] * 3, "claudeAiOauth refreshed [REDACTED]"]
    kept = json.loads(login.read_text())
    assert (kept["claudeAiOauth"]["refreshToken"], kept["mcpOAuth"]) == ("new-refresh", {"other": "service"})
    assert login.stat().st_mode & 0o777 == 0o600


async def test_a_refresh_goes_home_while_the_worker_still_runs(bench, login):
    assert await cancel_when(lambda: "new-refresh" in login.read_text(), lambda: bench.review(CLAUDE, task="hang"))


async def test_a_spoilt_login_never_replaces_the_users(bench, login):
    assert (await bench.review(CLAUDE, task="spoil")).approved
    assert json.loads(login.read_text())["claudeAiOauth"] == EXPIRED


async def test_a_refresh_that_cannot_be_saved_is_a_notice_and_prints_nothing(bench, login, monkeypatch, capfd):
    def full_disk(path, data, **options):
        if path == login.resolve():
            raise OSError(errno.ENOSPC, "No space left on device")
        write_atomically(path, data, **options)

    monkeypatch.setattr("workers.agents.login_file.write_atomically", full_disk)
    [notice] = (await bench.review(CLAUDE)).notices
    assert f"{login} up to date: No space left on device" in notice
    assert capfd.readouterr() == ("", "")
