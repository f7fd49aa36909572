"""Targets that are cloned."""

import base64
import http.server
import threading
from functools import partial

import pytest

import orchestrator
from tests.batch.fleet import PAID, REVIEWS, repos
from tests.support.repos import commit, git, write_files
from tests.support.scripted_agent import scripted_agent
from tests.support.servers import serving

PASSWORD = "open" + "-sesame-41"


async def test_a_ref_is_a_branch_a_tag_a_commit_or_any_other(tmp_path):
    [origin] = repos(tmp_path, "origin")
    first = git(origin, "rev-parse", "HEAD")
    git(origin, "tag", "v1")
    git(origin, "checkout", "-qb", "feature/x")
    branch = commit(origin, {"branch.py": "x = 1\n"})
    git(origin, "checkout", "-q", "--detach")
    pull = commit(origin, {"pull.py": "x = 2\n"})
    git(origin, "update-ref", "refs/pull/7/head", pull)
    git(origin, "checkout", "-q", "main")
    main = commit(origin, {"main.py": "x = 3\n"})
    url = origin.as_uri()
    given = [url, f"{url}#v1", f"{url}@feature/x", f"{origin}#{first[:9]}", f"{url}#refs/pull/7/head", f"{url}#gone"]
    await orchestrator.run_batch(given, only=1)
    summary = await orchestrator.resume()
    assert [each.commit for each in summary.targets] == [main, first, branch, first, pull, None]
    assert "has no commit at gone" in summary.targets[-1].detail


async def test_resume_keeps_to_the_commit_and_the_clone_is_removed(tmp_path):
    [origin], state = repos(tmp_path, "origin"), tmp_path / "state"
    pinned = git(origin, "rev-parse", "HEAD")
    with scripted_agent(lambda *_: PAID) as agent:
        options = {"only": REVIEWS, "cost_budget": 1.5, "no_cache": True, **agent.keywords}
        await orchestrator.run_batch([origin.as_uri()], state_dir=state, **options)
        commit(origin, {"later.py": "x = 1\n"})
        summary = await orchestrator.resume(state_dir=state, cost_budget=9)
    assert (summary.verdict, summary.targets[0].commit, len(agent.calls)) == ("GOOD", pinned, 3)
    assert not list(state.glob("stages/*"))


async def test_no_hook_or_filter_runs(tmp_path, private_home):
    [origin], mark = repos(tmp_path, "origin"), tmp_path / "ran"
    commit(origin, {".gitattributes": "* filter=mine\n"})
    for hook in ("post-checkout", "reference-transaction"):
        write_files(private_home, {f"hooks/{hook}": f"#!/bin/sh\ntouch {mark}\n"})
        (private_home / "hooks" / hook).chmod(0o755)
    settings = f'[core]\nhooksPath = {private_home}/hooks\n[filter "mine"]\nsmudge = touch {mark}\n'
    write_files(private_home, {".gitconfig": settings})
    [report] = await orchestrator.run_batch([origin.as_uri()], only=1)
    assert (report.verdict, mark.exists()) == ("GOOD", False)


class _Guarded(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] == "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode():
            return super().do_GET()
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="test"')
        return self.end_headers()

    def log_message(self, *_):
        pass


@pytest.mark.parametrize(("password", "verdict"), [(PASSWORD, "GOOD"), (PASSWORD + "0", "INCOMPLETE")])
async def test_a_login_in_the_url_is_used_and_kept_nowhere(tmp_path, private_home, monkeypatch, password, verdict):
    [origin] = repos(tmp_path, "origin")
    git(origin, "update-server-info")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    write_files(private_home, {".gitconfig": "[credential]\nhelper = store\n"})
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), partial(_Guarded, directory=origin))
    server.closing = threading.Event()
    with serving(server):
        [report] = await orchestrator.run_batch([f"http://me:{password}@127.0.0.1:{server.server_port}/.git"], only=1)
    assert report.verdict == verdict
    stored = [path.read_bytes() for path in private_home.rglob("*") if path.is_file()]
    assert not any(PASSWORD.encode() in data for data in (*stored, report.to_json().encode()))
