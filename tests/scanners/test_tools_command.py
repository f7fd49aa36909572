"""`orchestrate tools`, and its `update-db`."""

import functools
import http.server
import json
import os
import threading
import time

import pytest

from tests.scanners.auditing import advisory, write_osv
from tests.support.programs import orchestrate
from tests.support.repos import write_files

FLASK = advisory("GHSA-aaaa", "PyPI", "flask", "2.0")


def test_tools_says_how_to_get_each(bench):
    bench.install("semgrep")
    rows = {row["name"]: row for row in json.loads(orchestrate("tools", "--format", "json").stdout)}
    assert (rows["semgrep"]["found"], rows["semgrep"]["ready"], rows["ruff"]["ready"]) == (True, False, True)
    for name in ("bandit", "gitleaks", "trivy", "checkov", "actionlint", "shellcheck", "codeql", "syft", "grype"):
        assert rows[name]["where"].startswith("install: ")


@pytest.fixture
def mirror(bench, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder = write_osv(bench.folder / "mirror", FLASK)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_update_db_takes_what_a_mirror_has_and_keeps_it_when_the_mirror_breaks(database, mirror):
    folder, url = mirror
    done = orchestrate("tools", "update-db", "--from", url, "--format", "json")
    assert [row["database"] for row in json.loads(done.stdout) if row["updated"]] == ["PyPI"]
    good = (folder / "PyPI/all.zip").read_bytes()
    for damaged in (good[:-30], good.replace(b"flask", b"flusk")):
        write_files(folder, {"PyPI/all.zip": damaged})
        done = orchestrate("tools", "update-db", "--from", url)
        assert (done.returncode, "not a whole archive" in done.stderr) == (2, True)
        assert [path.read_bytes() for path in (database / "PyPI").iterdir()] == [good]


def test_update_db_from_a_folder(bench, database):
    folder = write_osv(bench.folder / "my mirror", FLASK)
    assert orchestrate("tools", "update-db", "--from", folder, "--ecosystem", "pypi").returncode == 0
    assert (database / "PyPI/all.zip").exists()
    for arguments, cause in [((folder, "--ecosystem", "npm"), "no npm/all.zip"), ((folder / "x",), "no such folder")]:
        done = orchestrate("tools", "update-db", "--from", *arguments)
        assert (done.returncode, cause in done.stderr) == (2, True)


def test_options_before_the_subcommand_count(bench, database):
    done = orchestrate("tools", "--format", "json", "update-db", "--from", write_osv(bench.folder / "mirror", FLASK))
    assert json.loads(done.stdout)[0] == {"database": "PyPI", "updated": True, "path": str(database / "PyPI/all.zip")}


def test_a_url_may_be_typed_without_escapes(database, mirror):
    folder, url = mirror
    write_osv(folder / "mein bündel", FLASK)
    assert orchestrate("tools", "update-db", "--from", f"{url}mein bündel").returncode == 0
    assert (database / "PyPI/all.zip").exists()


def test_grypes_own_error_is_passed_on_as_plain_text(bench, database):
    bench.install("grype")
    done = orchestrate("tools", "update-db", "--from", bench.folder / "absent.db")
    assert (done.returncode, "no such file" in done.stderr, "x1b" in done.stderr) == (2, True, False)


async def test_an_audit_fetches_what_its_target_needs_when_that_is_absent_or_stale(bench, database, mirror):
    folder, url = mirror
    write_osv(folder, advisory("GHSA-npm", "npm", "a", "2.0.0"))

    async def audit(**options):
        report = await bench.audit({"requirements.txt": "flask==1.0\n"}, only="55", advisory_source=url, **options)
        return report, sum(len(issue.findings) for issue in report.issues)

    assert (await audit())[1] == 0
    assert (await audit(fetch_advisories=True))[1] == 1
    assert [path.parent.name for path in database.glob("*/all.zip")] == ["PyPI"]
    write_osv(folder, advisory("GHSA-bbbb", "PyPI", "flask", "2.0"))
    assert (await audit(fetch_advisories=True))[1] == 1

    whole = (folder / "PyPI/all.zip").read_bytes()
    write_files(folder, {"PyPI/all.zip": whole[:-30]})
    os.utime(database / "PyPI/all.zip", (0, time.time() - 3 * 24 * 3600))
    report, found = await audit(fetch_advisories=True)
    assert (found, "(3 days ago)" in report.phases[54].summary) == (1, True)
    assert any("PyPI were not fetched" in notice for notice in report.notices)
    write_files(folder, {"PyPI/all.zip": whole})
    assert (await audit(fetch_advisories=True))[1] == 2
