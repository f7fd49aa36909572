"""`run --base`, `run --staged` and `run FILE`: only what a change brings can fail it, and it cannot approve itself."""

import json
import shutil
from pathlib import Path

import pytest

import orchestrator
from tests.support.programs import orchestrate
from tests.support.repos import commit, git, make_repo, write_files
from tests.support.scripted_agent import CLEAN, scripted_agent

HEAD = "import os\nfrom flask import Flask, request\nimport shell\napp = Flask(__name__)\n"


def route(name, body, variable="value"):
    return f"\n\n@app.route('/{name}')\ndef {name}():\n    {variable} = request.args['{name}']\n    {body}\n"


SINK = "import os\n\n\ndef run(command):\n    os.system(command)\n"
PING = route("ping", "os.system('ping -c 1 ' + value)")
OLD = {"web.py": HEAD + PING + route("first", "shell.run(value)"), "shell.py": SINK, "README.md": "hello\n"}
FAULT = {"new.py": "import flask, pickle\npickle.loads(flask.request.data)\n"}


def audit(root, **options):
    return orchestrator.run_audit(root, only=21, **options)


def marked(report, mark):
    return sorted(each.file for each in (*report.issues, *report.vanished) if each.baseline == mark)


@pytest.fixture
def repo(tmp_path):
    root = make_repo(tmp_path / "repo", OLD)
    git(root, "branch", "trunk")
    return root


def test_old_issues_are_counted_and_the_base_comes_from_the_cache(repo):
    assert orchestrate("run", repo, "--only=21").returncode == 1
    commit(repo, {"README.md": "more\n"})
    done = orchestrate("run", repo, "--only=21", "--base=trunk")
    assert (done.returncode, "2 persisting" in done.stdout, "web.py" in done.stdout) == (0, True, False)

    # The base has moved on, and fixed what the change still has.
    git(repo, "checkout", "-q", "trunk")
    commit(repo, {"web.py": HEAD})
    git(repo, "checkout", "-q", "-")
    write_files(repo, FAULT)
    done = orchestrate("run", repo, "--only=21", "--base=trunk")
    assert (done.returncode, "new.py:2" in done.stdout, "web.py" in done.stdout) == (1, True, False)
    assert orchestrate("report").stdout == done.stdout


async def test_a_new_caller_and_a_copy_are_new(repo):
    write_files(repo, {"web.py": OLD["web.py"] + route("second", "shell.run(value)"), "copy.py": HEAD + PING})
    report = await audit(repo, base="trunk")
    assert (marked(report, "new"), marked(report, "persisting")) == (["copy.py", "shell.py"], ["web.py"])
    assert "now also reached from web.py:22" in report.to_text()


async def test_refactoring_brings_nothing_and_resolves_nothing(repo):
    helper = "\n\ndef tidy(text):\n    return text.strip()\n"
    ping = route("ping", "os.system('ping -c 1 ' + tidy(value))")
    first = route("first", "shell.launch(given)", "given")
    write_files(repo, {"web.py": HEAD + helper + first + ping, "shell.py": SINK.replace("run", "launch")})
    report = await audit(repo, base="trunk")
    assert ({each.baseline for each in report.issues}, report.vanished) == ({"persisting"}, ())


async def test_only_a_proved_fix_resolves(tmp_path):
    def files(*values):
        views = (HEAD + "import magic\n" + route("get", f"return open({value}).read()") for value in values)
        return dict(zip(("cleared.py", "constant.py", "lost.py"), views, strict=True))

    root = make_repo(tmp_path / "repo", files("value", "value", "value"))
    write_files(root, files("os.path.basename(value)", "'index.html'", "magic.fetch()"))
    report = await audit(root, base="HEAD")
    fates = {each.file: each.baseline for each in report.vanished if each.cwe == "CWE-22"}
    assert fates == {"cleared.py": "resolved", "constant.py": "resolved", "lost.py": "unknown"}


async def test_a_suppression_by_id_outlives_a_renamed_variable_but_not_another_one(repo, tmp_path):
    [issue] = [each for each in (await audit(repo)).issues if each.file == "web.py"]
    suppression = {"orchestrate.toml": f'[[suppress]]\nid = "{issue.id}"\nreason = "only admins"\n'}
    renamed = {"web.py": OLD["web.py"].replace("value", "host")}
    commit(repo, suppression)
    commit(repo, renamed)

    async def state(root, **options):
        report = await audit(root, **options)
        return [(each.id == issue.id, each.state) for each in report.issues if each.file == "web.py"]

    # On another machine the history tells; without one, an earlier audit does.
    assert await state(repo, base="HEAD", state_dir=tmp_path / "elsewhere") == [(True, "suppressed")]
    shutil.rmtree(repo / ".git")
    assert await state(repo) == [(True, "suppressed")]
    other = "other = request.form['x']\n    os.system('ping -c 1 ' + other)"
    write_files(repo, {"web.py": HEAD + route("ping", other)})
    assert await state(repo) == [(False, "open")]


async def test_an_allow_comment_outlives_a_renamed_variable(tmp_path):
    allowed = HEAD + PING.replace("value)", "value)  # orchestrate: allow")
    root = make_repo(tmp_path / "repo", {"web.py": allowed})
    write_files(root, {"web.py": allowed.replace("value", "host")})
    assert {each.state for each in (await audit(root, base="HEAD")).issues} == {"suppressed"}


async def test_a_change_cannot_approve_itself(repo, monkeypatch):
    monkeypatch.chdir(repo)
    language, models = 'language = "python"\n', '[[sanitiser]]\ncall = ["acme.quoted"]\nhazards = ["sql"]\n'
    commit(
        repo,
        {"ci/known.json": (await audit(repo)).to_json(), "ci/settings.toml": "", "ci/rules/a.toml": language + models},
    )
    git(repo, "branch", "-f", "trunk")
    commit(repo, {"new.py": FAULT["new.py"].replace("data)", "data)  # orchestrate: allow")})
    regenerated = (await audit(repo, no_target_config=True)).to_json()
    everything = 'exclude = ["new.py"]\n'
    own = {"orchestrate.toml": everything, "ci/settings.toml": everything, "ci/rules/a.toml": language + models * 2}
    commit(repo, own | {"ci/known.json": regenerated, "added.json": regenerated})
    named = {"config": "ci/settings.toml", "rules": "ci/rules"}
    for options in ({"base": "trunk"}, {"trusted_ref": "trunk", "baseline": "ci/known.json"}):
        report = await audit(repo, **options, **named)
        assert (report.verdict, marked(report, "new")) == ("BAD", ["new.py"])
        assert any(notice.startswith("The change edits --rules") for notice in report.notices)
    assert (await audit(repo, trusted_ref="trunk", baseline="added.json")).verdict == "BAD"
    write_files(repo, {"downloaded.json": regenerated})
    assert (await audit(repo, trusted_ref="trunk", baseline="downloaded.json")).verdict == "GOOD"


async def test_staged_reads_the_index_and_not_the_folder(repo):
    write_files(repo, FAULT)
    assert (await audit(repo, staged=True)).verdict == "GOOD"
    git(repo, "add", "new.py")
    write_files(repo, {"new.py": "x = 1\n"})
    report = await audit(repo, staged=True)
    assert (report.verdict, marked(report, "new"), report.target) == ("BAD", ["new.py"], str(repo))


async def test_a_conflict_must_be_resolved_first(repo):
    commit(repo, {"README.md": "ours\n"})
    git(repo, "checkout", "-q", "trunk")
    commit(repo, {"README.md": "theirs\n"})
    git(repo, "read-tree", "-m", "HEAD^", "HEAD", "@{-1}")
    with pytest.raises(orchestrator.UsageError, match=r"README\.md has a merge conflict"):
        await audit(repo, staged=True)


async def test_the_first_commit_and_a_target_that_the_base_lacks(tmp_path, repo):
    git(tmp_path, "init", "-q", "fresh")
    git(write_files(tmp_path / "fresh", FAULT), "add", ".")
    assert marked(await audit(tmp_path / "fresh", staged=True), "new") == ["new.py"]
    assert marked(await audit(write_files(repo / "service", FAULT), base="trunk"), "new") == ["new.py"]


async def test_the_issues_of_a_submodule_are_old(tmp_path, repo):
    outer = make_repo(tmp_path / "outer", {"a.txt": "a\n"})
    git(outer, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(repo), "inner")
    commit(outer, {})
    assert marked(await audit(outer, base="HEAD"), "persisting") == ["inner/shell.py", "inner/web.py"]


async def test_two_folders(tmp_path):
    before = write_files(tmp_path / "before", OLD)
    patch = {"web.py": HEAD + PING.replace("value)", "value)  # orchestrate: allow"), "shell.py": "", **FAULT}
    after = write_files(tmp_path / "after", OLD | patch | {"orchestrate.toml": 'exclude = ["new.py"]\n'})
    report = await audit(after, base=before)
    fates = [marked(report, mark) for mark in ("new", "persisting", "resolved")]
    assert (fates, all(each.is_open for each in report.issues)) == ([["new.py"], ["web.py"], ["shell.py"]], True)


async def test_one_file_is_analysed_within_its_project(repo):
    write_files(repo, {"lib/clean.py": "x = 1\n", ".gitignore": "hidden/\n", "hidden/a.py": FAULT["new.py"]})
    report = await audit(repo / "shell.py")
    assert ([each.file for each in report.issues], report.verdict, report.file) == (["shell.py"], "BAD", "shell.py")
    assert (await audit(repo / "lib/clean.py")).verdict == "GOOD"
    assert "hidden/a.py was not looked at (ignored)" in (await audit(repo / "hidden/a.py")).incomplete[0]
    assert (await audit(write_files(Path.home(), FAULT) / "new.py")).verdict == "BAD"


def test_a_model_reviews_only_what_is_touched(tmp_path):
    functions = "def kept():\n    return 1\n" + "\n" * 9 + "def edited():\n    check()\n" + "    work()\n" * 9
    root = make_repo(tmp_path / "repo", OLD | {"jobs.py": functions})
    write_files(root, {"jobs.py": functions.replace("    check()\n", "")})
    git(root, "add", ".")
    findings = [
        {"title": title, "severity": "BLOCKER", "file": "jobs.py", "line": line}
        for title, line in (("The count is always one", 2), ("Work is done for strangers", 21))
    ]
    exposed = {"title": "Anyone may now read the notes", "severity": "BLOCKER", "file": "README.md", "line": 1}
    replies = {"find-bugs": findings, "differential-review": [exposed]}
    with scripted_agent(lambda role, worker, prompt: CLEAN | {"findings": replies.get(worker, [])}) as agent:
        done = orchestrate("run", root, "--staged", "--agent-command", agent.command, "--format=json")
    report = json.loads(done.stdout)
    assert [each["line"] for each in report["issues"] if each["baseline"] == "new"] == [1, 21], done.stderr
    assert report["verdict"] == "BAD"
    assert [call.worker for call in agent.calls].count("find-bugs") == 1
    assert len(agent.calls) <= 6
    assert not any("ping -c 1" in call.prompt or "always one" in call.prompt for call in agent.calls)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"base": "nowhere"}, "--base nowhere is no commit"),
        ({"base": ""}, "--base takes a branch"),
        ({"base": "trunk", "staged": True}, "exclude each other"),
    ],
)
async def test_a_bad_base_is_refused(repo, options, message):
    with pytest.raises(orchestrator.UsageError, match=message):
        await audit(repo, **options)
