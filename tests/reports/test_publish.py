import json
import os
import re
import subprocess
import time

import pytest
from attrs import evolve
from click.testing import CliRunner
from markdown_it import MarkdownIt

from orchestrator.cli.publish import command
from orchestrator.ledger.issue import BaselineState, Patch
from orchestrator.reports.model import Coverage, JobTrace
from sandbox.base.errors import UsageError
from tests.reports import samples
from tests.support.forges import TOKEN, forge
from tests.support.programs import BIN, orchestrate
from tests.support.repos import commit, git, make_repo, write_files
from tests.support.scripted_agent import CLEAN, scripted_agent
from workers.contract.finding import Severity, State, TraceStep
from workers.contract.outcome import Omission, OmissionReason, Status

OLD = [f"line_{number} = {number}" for number in range(1, 41)]
NEW = [*OLD[:9], "first = added()", "second = added()", "third = added()", *OLD[9:]]
FILES = ("app.py", "b.py", "c.py")


def text(lines):
    return "".join(f"{line}\n" for line in lines)


@pytest.fixture(autouse=True)
def outside_ci(monkeypatch):
    """A job that runs this suite has the address of a real server, and perhaps a token."""
    for name in [name for name in os.environ if name.startswith(("GITHUB_", "GH_", "GITLAB_", "CI_"))]:
        monkeypatch.delenv(name)


@pytest.fixture
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(time, "sleep", waited.append)
    return waited


@pytest.fixture(params=["github", "gitlab"])
def service(request):
    return request.param


@pytest.fixture
def server(service, tmp_path):
    """The change adds lines 10 to 12 to a file that it renames, and two files. The target is the folder `api`."""
    repo = make_repo(tmp_path / "repo", {"api/old.py": text(OLD)})
    base = git(repo, "rev-parse", "HEAD")
    (repo / "api/old.py").unlink()
    commit(repo, {"api/app.py": text(NEW), "api/b.py": "b = 1\n", "api/c.py": "c = 1\n"})
    with forge(service, repo, base) as server:
        yield server


def found(title, line, file="app.py", lines=NEW, severity=Severity.BLOCKER, **claim):
    code = {"excerpt": text(lines[line - 2 : line + 1]), "excerpt_line": line - 1} if file == "app.py" else {}
    return samples.issue(title, severity, file=file, line=line, **code, **claim)


def saved(server, *issues, **fields):
    job = JobTrace(id="21.ruff", source="ruff", status=Status.COMPLETED, reason="selected")
    fields = {"target": str(server.repo / "api"), "jobs": (job,), "coverage": Coverage(files=FILES), **fields}
    path = server.repo.parent / "report.json"
    path.write_text(samples.report(*issues, **fields).to_json())
    return str(path)


@pytest.fixture
def publish(service, server):
    def publish(*issues, args=(), env=None, **fields):
        argv = [service, "--report", saved(server, *issues, **fields), *args]
        server.requests.clear()
        environment = server.environment() | (env or {})
        return CliRunner().invoke(command, argv, env=environment, catch_exceptions=False, standalone_mode=False)

    return publish


def places(server):
    return [(each["path"], each["line"]) for each in server.threads]


def test_new_issues_go_on_changed_lines_and_the_summary_holds_the_rest(server, publish):
    caller = (TraceStep(file="app.py", line=12, code=NEW[11]), TraceStep(file="app.py", line=35, code=NEW[34]))
    issues = (
        found("On an added line", 10),
        found("Brought to an old line", 14, baseline=BaselineState.NEW),
        found("Old sink, new caller", 35, trace=caller),
        found("Beside the change", 13),
        found("Far from the change", 30),
        found("A remark", 11, severity=Severity.NOTE),
        samples.issue("No place", file=None, line=None),
        found("In the baseline", 11, baseline=BaselineState.PERSISTING),
    )
    assert "3 posted, 0 updated, 0 closed, 4 in the summary" in publish(*issues).stderr
    assert places(server) == [("api/app.py", 10), ("api/app.py", 14), ("api/app.py", 12)]
    [summary] = server.summaries
    assert [issue.title in summary["body"] for issue in issues] == [False] * 3 + [True] * 4 + [False]
    publish(*issues)
    assert server.writes == []


def test_a_line_is_found_by_its_text_when_a_merge_was_audited(server, publish):
    merged = ["from_main = 1", "also_from_main = 2", *NEW]
    publish(found("Moved by the merge", 12, lines=merged), found("Not in the head", 11, lines=["other = 1"] * 20))
    assert places(server) == [("api/app.py", 10)]
    assert "Not in the head" in server.summaries[0]["body"]


def test_a_thread_is_updated_closed_and_reopened(server, publish):
    issues = [found("One", 10), found("Two", 11), found("Three", 12)]
    publish(*issues)
    one, two, three = server.threads
    allowed = evolve(found("Two", 11, state=State.SUPPRESSED, suppression="accepted by ann"), id=issues[1].id)
    publish(evolve(issues[0], title="Reworded"), allowed)
    assert [each["resolved"] for each in server.threads] == [False, True, True]
    assert "Reworded" in one["body"]
    assert "accepted by ann" in two["body"]
    assert "no longer found" in three["body"]
    one["resolved"] = True
    publish(*issues)
    assert [each["resolved"] for each in server.threads] == [True, False, False], "what a person resolved stays so"
    assert len(server.comments) == 4


def test_a_thread_stays_open_unless_its_file_was_looked_at_again(server, publish):
    issue = found("One", 10)
    publish(issue)
    omitted = (Omission(file="app.py", reason=OmissionReason.UNPARSABLE, source="ruff"),)
    for fields in (
        {"jobs": ()},
        {"file": "b.py"},
        {"incomplete": ("a budget ran out",)},
        {"coverage": Coverage(files=FILES, omitted=omitted)},
        {"coverage": Coverage(files=FILES[1:])},
        {"vanished": (evolve(issue, baseline=BaselineState.UNKNOWN),)},
    ):
        publish(**fields)
        assert not server.threads[0]["resolved"], fields
        assert "cannot tell that they are fixed: 1 thread" in server.summaries[0]["body"]


def push(server, *added):
    lines = [*OLD[:9], *added, *OLD[9:]]
    server.head = commit(server.repo, {"api/app.py": text(lines)})
    return lines


def flow(lines, line=10, **claim):
    trace = (TraceStep(file="app.py", line=line, code=lines[line - 1]),)
    return found(f"A flow into {lines[line - 1]}", line, lines=lines, trace=trace, **claim)


QUERY = 'db.execute("SELECT " + name)'


def test_a_flow_that_is_no_longer_reported_stays_open_while_its_statement_stands(server, publish):
    publish(flow(push(server, QUERY)))
    for added in (
        ["name = hidden(name)", QUERY],
        ['db.execute("SELECT " + hidden(name))'],
        ["db.execute(", "    'SELECT '", "    + renamed", ")"],
    ):
        push(server, *added)
        publish()
        assert not server.threads[0]["resolved"], added
        assert "cannot tell that they are fixed: 1 thread" in server.summaries[0]["body"]
    server.head = commit(server.repo, {"api/app.py": text(NEW), "api/b.py": text([QUERY])})
    publish()
    assert not server.threads[0]["resolved"], "it has moved to another file"
    server.head = commit(server.repo, {"api/b.py": "b = 1\n"})
    publish(flow(push(server, 'db.execute("SELECT ?", [name])', 'db.execute("DROP " + table)'), 11))
    assert [each["resolved"] for each in server.threads] == [True, False]


def test_proof_closes_a_flow_whose_statement_stands(server, publish):
    publish(issue := flow(push(server, QUERY)))
    publish(vanished=(evolve(issue, baseline=BaselineState.RESOLVED),))
    assert server.threads[0]["resolved"]


def test_a_flow_into_an_old_line_stays_open_when_the_diff_no_longer_shows_it(server, publish):
    server.base = commit(server.repo, {"api/app.py": text([QUERY, *OLD])})
    server.head = commit(server.repo, {"api/app.py": text(lines := ["name = read()", QUERY, *OLD])})
    publish(flow(lines, 2, baseline=BaselineState.NEW))
    for lines, is_closed in (([QUERY, *OLD, "name = hidden()"], False), (OLD, True)):
        server.head = commit(server.repo, {"api/app.py": text(lines)})
        publish()
        assert server.threads[0]["resolved"] == is_closed


def test_a_thread_follows_a_renamed_variable_and_a_copy_gets_its_own(server, publish):
    publish(flow(push(server, QUERY), shape="same"))
    lines = push(server, QUERY.replace("name", "user"), QUERY.replace("name", "copy"))
    renamed, copy = flow(lines, shape="same"), flow(lines, 11, shape="same")
    assert "0 posted, 1 updated, 0 closed, 0 in the summary" in publish(renamed).stderr
    assert f"triage {renamed.id}" in server.threads[0]["body"]
    assert "1 posted, 0 updated, 0 closed" in publish(renamed, copy).stderr


def test_only_our_own_comments_of_this_category_are_touched(service, server, publish):
    server.login = "ann"
    issue = found("One", 10)
    publish(issue)
    for comment in server.comments:
        comment["author"] = "someone who copies markers"
    publish(issue)
    publish(kind="panel")
    assert [each["resolved"] for each in server.threads] == [False, False]
    assert len(server.summaries) == 3


def patched(server, issue, files):
    write_files(server.repo / "api", files)
    git(server.repo, "add", "-A")
    diff = git(server.repo / "api", "diff", "--cached", "--relative") + "\n"
    git(server.repo, "reset", "-q", "--hard")
    return evolve(issue, patch=Patch(diff=diff, checks=("the issue is gone",)))


def test_applying_a_suggestion_gives_the_patched_file(server, publish):
    issue = found("One", 11)
    publish(issue)
    for fixed in (
        [*NEW[:10], "second = safe()", *NEW[11:]],
        [*NEW[:8], "import safe", *NEW[8:11], "third = safe()", "fourth = 4", *NEW[12:]],
        [*NEW[:10], *NEW[12:]],
        [*NEW[:10], "check()", *NEW[10:]],
    ):
        publish(with_patch := patched(server, issue, {"app.py": text(fixed), "test_app.py": "assert app\n"}))
        [thread] = server.threads
        [block] = [token for token in MarkdownIt().parse(thread["body"]) if token.info.startswith("suggestion")]
        first = thread["start"] or thread["line"]
        assert [*NEW[: first - 1], *block.content.splitlines(), *NEW[thread["line"] :]] == fixed
        publish(with_patch)
        assert server.writes == []


def test_a_patch_that_no_suggestion_can_hold_is_shown_as_a_diff(server, publish):
    safe = [*NEW[:10], "second = safe()", *NEW[11:]]
    for files in (
        {"app.py": text(["import safe", *safe])},
        {"app.py": text(safe), "b.py": "b = 2\n"},
        {"app.py": text([*NEW[:10], "```", "/merge", *NEW[11:]])},
        {"app.py": text([*NEW[:10], "key = '[REDACTED]'", *NEW[11:]])},
    ):
        publish(patched(server, found("One", 11), files))
        assert [token.info for token in MarkdownIt().parse(server.threads[0]["body"]) if token.info] == ["diff"]


def test_text_from_the_code_or_a_model_stays_text(server, publish):
    nasty = f"/close\n/merge\n{samples.HOSTILE}\n/approve !4 %v1 &5 ~bug @all\n```suggestion\n-->"
    claim = dict.fromkeys(("evidence", "fix", "quote", "source", "claim_class"), nasty)
    publish(found(nasty, 10, **claim), found(nasty, 30, **claim), notices=(nasty,))
    assert len(server.comments) == 2
    for comment in server.comments:
        assert not re.search(r"(?m)^/", comment["body"])
        marker, *tokens = MarkdownIt().parse(comment["body"])
        assert marker.content.count("--") == 2
        assert {token.info for token in tokens} <= {"", "text"}
        spans = [child for token in tokens for child in token.children or ()]
        assert not {span.type for span in spans} & {"link_open", "image", "html_inline"}
        assert not re.search(r"@|[#!&]\d|%v|/close", " ".join(span.content for span in spans if span.type == "text"))


def test_a_refused_place_and_those_past_the_limit_go_to_the_summary(server, publish):
    server.refused_paths = {"api/b.py"}
    issues = [found("One", 10), found("Refused", 1, "b.py"), found("Two", 1, "c.py"), found("Too many", 11)]
    publish(*issues, args=["--max-comments", "3"])
    assert places(server) == [("api/app.py", 10), ("api/c.py", 1)]
    assert [issue.title in server.summaries[0]["body"] for issue in issues] == [False, True, False, True]


def test_a_report_for_a_head_that_has_moved_changes_no_thread(server, publish):
    publish(found("One", 10))
    late = server.environment() | {"GITHUB_EVENT_PATH": None, "CI_COMMIT_SHA": None}
    server.head = commit(server.repo, {"api/c.py": "c = 2\n"})
    git(server.repo, "checkout", "-q", "HEAD~")
    assert "head has moved" in publish(found("Two", 11), env=late, args=["--number", "7"]).stderr
    assert [(each["line"], each["resolved"]) for each in server.threads] == [(10, False)]
    assert "Two" in server.summaries[0]["body"]
    publish(found("One", 10))
    publish(found("Two", 11), env=late, args=["--number", "7"])
    assert server.writes == []


def test_rate_limits_are_waited_out(server, publish, waits):
    reset = str(int(time.time()) + 200)
    limits = [
        (429, {}, {"Retry-After": "7"}),
        (403, {"message": "You have exceeded a secondary rate limit"}, {}),
        (403, {}, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": reset}),
    ]
    server.before = lambda method, path: limits.pop(0) if limits and method == "POST" else None
    publish(found("One", 10))
    assert waits[:2] == [7, 60]
    assert 100 < waits[2] <= 200
    assert len(server.comments) == 2
    server.before = lambda method, path: (429, {}, {"Retry-After": "3600"})
    with pytest.raises(UsageError, match="rate limit, so publish again later"):
        publish()


def test_a_post_that_took_effect_but_was_answered_with_an_error_is_not_repeated(server, publish, waits):
    failing = {1, 2}
    server.after = lambda method, path: (502, {}, {}) if method == "POST" and len(server.writes) in failing else None
    publish(found("One", 10), found("Two", 11))
    assert (len(server.threads), len(server.summaries)) == (2, 1)
    assert {method for method, _ in server.writes} == {"POST"}


def test_after_sigkill_at_each_write_nothing_is_posted_twice(service, server):
    report = saved(server, found("One", 10), found("Two", 1, "b.py"))
    codes = []
    while 0 not in codes:
        with subprocess.Popen(
            [BIN / "orchestrate", "publish", service, "--report", report], env=os.environ | server.environment()
        ) as process:
            server.after = lambda method, path, process=process: process.kill() if method != "GET" else None
        codes.append(process.returncode)
    assert codes == [-9] * len(server.writes) + [0]
    assert (len(server.threads), len(server.summaries)) == (2, 1)
    assert len(server.writes) == {"github": 2, "gitlab": 3}[service]


def test_what_two_jobs_posted_at_once_is_reduced_to_one_and_no_reply_is_lost(server, publish):
    publish(found("One", 10))
    twin, _ = (server.add(each["body"], each["path"], each["line"]) for each in list(server.comments))
    server.add("I disagree", twin["path"], twin["line"], author="ann", parent=twin["id"])
    publish(found("One", 10))
    assert (server.threads, len(server.summaries)) == ([twin], 1)


def test_a_read_only_token_falls_back_to_what_needs_none(service, server, publish):
    server.before = lambda method, path: (403, {"message": "Resource not accessible"}, {}) if method != "GET" else None
    done = publish(found("One", 10))
    assert done.return_value == 0
    assert "may not comment" in done.stderr
    if service == "github":
        assert done.stdout.startswith("::error file=api/app.py,line=10,")
    else:
        assert json.loads(done.stdout)[0]["location"] == {"path": "api/app.py", "lines": {"begin": 10}}


def test_a_token_that_may_not_resolve_still_says_that_the_issue_is_gone(server, publish):
    publish(found("One", 10))
    server.before = lambda method, path: (403, {}, {}) if re.search(r"graphql$|/d\d+$", path) else None
    assert "Could not resolve" in publish().stderr
    assert "no longer found" in server.threads[0]["body"]


def test_mistakes_name_their_cause_and_never_the_token(server, publish):
    for args, env, cause in (
        ([], dict.fromkeys(["GITHUB_TOKEN", "GITLAB_TOKEN"]), "there is no token"),
        ([], dict.fromkeys(["GITHUB_TOKEN", "GITLAB_TOKEN"], f"{TOKEN}-old"), "wrong or has expired"),
        ([], dict.fromkeys(["GITHUB_TOKEN", "GITLAB_TOKEN"], f"{TOKEN}\nx"), "the token alone"),
        ([], dict.fromkeys(["GITHUB_API_URL", "CI_API_V4_URL"]), "--api-url, such as"),
        ([], dict.fromkeys(["GITHUB_EVENT_PATH", "CI_MERGE_REQUEST_IID"]), "--repo and --number"),
        (["--number", "8"], {}, "404.*check --api-url"),
        (["--commit", "main"], {}, "give the hash"),
    ):
        with pytest.raises(UsageError, match=cause) as caught:
            publish(args=args, env=env)
        assert TOKEN not in str(caught.value)
    server.before = lambda method, path: (301, {}, {"Location": f"{server.url}/elsewhere"})
    with pytest.raises(UsageError, match="follows no redirect"):
        publish()
    assert len(server.requests) == 1


def test_an_audit_and_a_panel_from_the_fault_to_its_fix(tmp_path):
    repo = make_repo(tmp_path / "repo", {"README.md": "hello\n"})
    base = git(repo, "rev-parse", "HEAD")
    head = "import os\nfrom flask import request\n\n\ndef ping():\n"
    commit(repo, {"app.py": head + '    os.system("ping " + request.args["host"])\n'})
    fault = {"title": "No answer", "severity": "NON_BLOCKING", "file": "app.py", "line": 5, "quote": "def ping():"}
    reply = json.dumps({"verdict": "YES", "findings": [fault]})
    with forge("github", repo, base) as server, scripted_agent(lambda *call: reply) as agent:
        panel = ["panel", "--base", base, "--agent", "command", "--agent-command", agent.command, "--max-epochs", "1"]

        def run_and_publish():
            for args in (["run", "--only", "21", "--base", base], panel):
                assert orchestrate(*args, cwd=repo, env=server.environment()).returncode in (0, 1)
                done = CliRunner().invoke(command, ["github"], env=server.environment())
                assert done.exit_code == 0, done.output

        run_and_publish()
        assert {("app.py", 5), ("app.py", 6)} == set(places(server))
        server.head = commit(repo, {"app.py": head + '    return request.args["host"] == os.name\n'})
        reply = CLEAN
        run_and_publish()
    assert all(each["resolved"] for each in server.threads)
    assert len(server.summaries) == 2
    assert agent.calls
    assert not any(TOKEN in str(call) for call in agent.calls)


def test_a_real_audit_keeps_one_open_thread_through_a_rename_and_a_lost_trace(tmp_path):
    repo = make_repo(tmp_path / "repo", {"README.md": "hello\n"})
    base = git(repo, "rev-parse", "HEAD")
    code = "from flask import request\n\n\ndef show(db):\n    {0} = {1}\n    db.execute('SELECT ' + {0})\n"
    with forge("github", repo, base) as server:
        for name, value, exit_code in (
            ("name", "request.args['name']", 1),
            ("user", "request.args['name']", 1),
            ("user", "getattr(globals()['request'], 'args')['name']", 0),
        ):
            server.head = commit(repo, {"app.py": code.format(name, value)})
            assert orchestrate("run", "--only", "21", "--base", base, cwd=repo).returncode == exit_code
            assert CliRunner().invoke(command, ["github"], env=server.environment()).exit_code == 0
    assert [each["resolved"] for each in server.threads] == [False]
    assert "cannot tell that they are fixed: 1 thread" in server.summaries[0]["body"]
