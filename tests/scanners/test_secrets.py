"""Credentials in tools' files and in the history. Every value is made up here, and none may be stored or shown."""

import base64
import random
import shutil
import string

import pytest

import orchestrator
from orchestrator.reports import text
from tests.checks.scanning import scan
from tests.scanners.auditing import findings, omissions, phase
from tests.support.repos import commit, git, make_repo, write_files
from workers.contract.records import to_json
from workers.scanners.text_rules import TextRules


def made_up(seed, length=20):
    return "".join(random.Random(seed).choices(string.ascii_letters + string.digits, k=length))


def slack_token(seed):
    return f"xoxb-{7319402856 + seed}-{5820374619 + seed}-{made_up(seed, 24)}"


def stored(report, folder):
    kept = (path for path in folder.rglob("*") if path.is_file() and "target" not in path.parts)
    return report.to_json() + "".join(path.read_text(errors="replace") for path in kept if "programs" not in path.parts)


@pytest.mark.parametrize("value", ["marigold", "!tu:lip^42*kiln"])
def test_a_password_in_a_tools_file_is_found_and_not_repeated(tmp_path, value):
    login = base64.b64encode(f"app:{value}".encode()).decode()
    files = {
        ".netrc": f"# machine old.test login app password {value}2\nmachine a.test login app password {value}\n",
        "b/.netrc": f"machine a.test\r\n\tlogin app\r\n\tpassword\t{value}\r\n",
        ".pgpass": f"#old:5432:shop:app:{value}2\ndb:5432:shop:app:{value}\n",
        ".npmrc": f"//a.test/:_auth={login}\n",
        ".docker/config.json": f'{{"auths": {{"a.test": {{"auth": "{login}"}}}}}}\n',
        "deploy.sh": f"export DB_PASSWORD='{value}'\n",
        "run.sh": f'SHOP_PASSWORD={value} deploy -m "a note"\n',
        "build.gradle": f"credentials {{\n  password '{value}'\n}}\n",
        "src/main/kotlin/com/example/A.kt": f'const val JWT_SECRET_KEY = "{value}"\n',
        "Db.cs": f'var db = new Db("Server=db;User Id=app;Password={value};");\n',
        "app.properties": f"url=jdbc:mysql://db/shop?user=app&password={value}\n",
    }
    found = scan(TextRules(), write_files(tmp_path, files)).findings

    assert sorted(each.file for each in found if each.severity == "NON_BLOCKING") == sorted(files)
    assert [each.excerpt for each in found if value[-6:] in to_json(each) or login in to_json(each)] == []


async def test_history_names_the_commit_of_each_secret_once(bench, tmp_path):
    root, (kept, gone, other, side) = bench.target, map(slack_token, range(4))
    password = f"{made_up(5, 6)}-7"
    make_repo(root, {"old.py": f'a = "{kept}"\n', "README.md": "x\n"})
    first = git(root, "rev-parse", "HEAD").strip()
    git(root, "mv", "old.py", "app.py")
    leaks = f'b = "{gone}"\nc = "{other}"\nDB_PASSWORD = "{password}"\na = "{kept}"\n'
    commit(root, {"app.py": leaks, "skipped/a.py": f'a = "{slack_token(6)}"\n', "logo.png": b"\0\1\0" * 9})
    second = git(root, "rev-parse", "HEAD").strip()
    commit(root, {"app.py": f"import os\n{leaks}"})
    commit(root, {"app.py": f'a = "{kept}"\n'})
    git(root, "checkout", "-qb", "side")
    commit(root, {"odd: näme.txt": f"{side}\n".encode("utf-16")})
    git(root, "checkout", "-q", "-")
    options = {"only": "23", "exclude": ["skipped/"]}

    plain = await bench.audit(**options)
    assert "not scanned for secrets; add --history" in text.render(plain)

    whole = await bench.audit(history=True, **options)
    assert "5 commits scanned for secrets" in text.render(whole)
    places = sorted((issue.file, issue.line or 0) for issue in whole.issues)
    assert places == [("app.py", 0), ("app.py", 0), ("app.py", 0), ("app.py", 1), ("odd: näme.txt", 0)]
    (present,) = (issue for issue in whole.issues if issue.line)
    assert present.id == plain.issues[0].id
    assert f"commit {first[:12]}, on line 1 of old.py" in text.render(whole)
    assert sum(second[:12] in issue.title for issue in whole.issues) == 3

    since = await bench.audit(history=True, base=first, **options)
    assert sorted((issue.baseline, issue.line) for issue in since.issues) == [("new", None)] * 3 + [("persisting", 1)]
    assert since.verdict == "BAD"
    everything = stored(whole, tmp_path)
    assert [value for value in (kept, gone, other, side, password) if value[-8:] in everything] == []


async def test_history_has_what_a_merge_added_within_the_target(bench):
    root = bench.target
    make_repo(root, {"part/a.txt": "a\n"})
    git(root, "checkout", "-qb", "side")
    commit(root, {"b.txt": "b\n"})
    git(root, "checkout", "-q", "-")
    git(root, "merge", "--no-ff", "--no-commit", "side")
    commit(root, {"part/a.txt": slack_token(1), "outside.txt": slack_token(2)})
    commit(root, {"part/a.txt": "a\n"})

    report = await orchestrator.run_audit(root / "part", only="23", history=True)
    assert [(issue.file, issue.line) for issue in report.issues] == [("a.txt", None)]


async def test_history_that_cannot_be_read_is_not_called_clean(bench):
    assert "drop --history" in phase(await bench.audit({"a.txt": "x"}, only="23", history=True), 23).detail
    make_repo(bench.target, {"a.txt": f"{slack_token(1)}\n", "b.txt": "lost\n"})
    blob = git(bench.target, "rev-parse", "HEAD:b.txt").strip()
    (bench.target / ".git" / "shallow").write_text(git(bench.target, "rev-parse", "HEAD").strip() + "\n")
    commit(bench.target, {"a.txt": "x", "b.txt": "y"})
    (bench.target / ".git" / "objects" / blob[:2] / blob[2:]).unlink()

    report = await bench.audit(only="23", history=True)
    assert "git fetch --unshallow" in report.incomplete[0]
    assert [each.file for each in findings(report, "history")] == ["a.txt"]
    assert [name[:6] for name in omissions(report, "history")] == ["b.txt@"]
    assert any("unreviewed: b.txt@" in gap for gap in report.incomplete)


async def test_history_that_was_asked_for_and_not_read_says_why(bench):
    make_repo(bench.target, {"a.txt": "x\n"})
    deselected = await bench.audit(only="57", history=True)
    assert "--history was not used: phase 23 is not selected." in deselected.notices
    staged = await bench.audit(only="23", history=True, staged=True)
    assert any("run it without --staged" in notice for notice in staged.notices)


@pytest.mark.skipif(not shutil.which("gitleaks"), reason="Debian has gitleaks from release 13 on")
async def test_gitleaks_merges_with_kingfisher_and_cannot_be_silenced(bench):
    bench.install("gitleaks")
    token = slack_token(1)
    files = {
        "a b.py": f"import os\nt = '{token}'  # gitleaks:allow\n",
        "first.txt": f"{slack_token(2)}\n",
        ".gitleaksignore": "a_b.py:slack-access-token:2\n",
        ".gitleaks.toml": "[allowlist]\npaths = ['.*']\n",
    }
    report = await bench.audit(files, only="23")
    assert sorted((issue.file, issue.line, issue.sources) for issue in report.issues) == [
        ("a b.py", 2, ("gitleaks", "kingfisher")),
        ("first.txt", 1, ("gitleaks", "kingfisher")),
    ]
    assert token[-8:] not in report.to_json()
