"""Phase 55, with made-up advisories."""

import contextlib
import json
import re
import sqlite3
import zipfile

import pytest

from orchestrator.reports import text
from tests.scanners.auditing import CRITICAL, NO_USABLE_MANIFEST, advisory, findings, omissions, phase, write_osv
from tests.support.programs import orchestrate
from tests.support.repos import write_files

GRAVE = {"severity": [{"type": "CVSS_V3", "score": CRITICAL}]}
FLASK = advisory("GHSA-aaaa", "PyPI", "flask", "2.0", aliases=["CVE-2099-0001"], **GRAVE)
PROJECT = {
    "requirements.txt": "six==1.16.0\nFlask==1.0\n",
    "package-lock.json": '{"packages": {"node_modules/JSONStream": {"version": "1.0.0", "dev": true}}}',
}


async def test_without_a_database_the_phase_is_skipped_with_one_hint(bench, database):
    report = await bench.audit(PROJECT, only="55")
    assert (report.verdict, phase(report, 55).reason, report.jobs) == ("GOOD", "database_absent", ())
    assert text.render(report).count("--fetch-advisories") == 1
    bench.install("osv-scanner", "grype")
    result = phase(await bench.audit(only="55"), 55)
    assert (result.status, result.reason) == ("skipped_offline", "database_absent")
    assert "update-db" in result.detail


async def test_each_ecosystem_is_compared_or_listed_as_omitted(bench, database):
    bench.install("osv-scanner")
    write_osv(database, FLASK, advisory("GHSA-gem", "RubyGems", "rack", "3.0.0"))
    steering = {"osv-scanner.toml": '[[IgnoredVulns]]\nid = "GHSA-aaaa"\n[[IgnoredVulns]]\nid = "GHSA-gem"\n'}
    gems = {"Gemfile.lock": "GEM\n  specs:\n    rack (2.0.0)\n", "svc/requirements.txt": "flask>=1\n"}
    report = await bench.audit(PROJECT | steering | gems, only="55")
    flask, rack = findings(report, "osv-scanner")
    assert (flask.title, flask.line, str(flask.severity)) == (
        "flask 1.0 is affected by CVE-2099-0001: A flaw",
        2,
        "BLOCKER",
    )
    assert "fixed in 2.0" in flask.fix
    assert (rack.file, str(rack.severity)) == ("Gemfile.lock", "NON_BLOCKING")
    assert omissions(report, "osv-scanner") == {
        "package-lock.json": "no_database",
        "svc/requirements.txt": "unreviewed",
    }

    write_osv(database, advisory("GHSA-npm", "npm", "JSONStream", "2.0.0", **GRAVE))
    [stream] = [each for each in findings(await bench.audit(only="55"), "osv-scanner") if "JSONStream" in each.title]
    assert str(stream.severity) == "NON_BLOCKING"


async def test_two_scanners_advisories_for_one_release_make_one_issue(bench, database):
    bench.install("osv-scanner")
    module = [advisory(f"GO-2099-000{n}", "Go", "x.invalid/A", "2.0.0") for n in (1, 2)]
    write_osv(database, *module, advisory("MAL-2099-1", "crates.io", "a", "2.0.0"))
    files = {"go.mod": "module m\nrequire x.invalid/A v1.0.0\n", "Cargo.toml": '[dev-dependencies]\na = "=1.0.0"'}
    report = await bench.audit(files, only="55")
    assert [str(issue.severity) for issue in report.issues] == ["BLOCKER", "NON_BLOCKING"]
    assert (len(report.issues[1].findings), len({each.ref for each in report.issues[1].findings})) == (4, 2)


@pytest.mark.parametrize("content", [b"junk", b"PK\x05\x06" + bytes(18)], ids=["damaged", "empty"])
async def test_a_useless_database_is_not_a_clean_result(bench, database, content):
    bench.install("osv-scanner")
    write_files(database, {"PyPI/all.zip": content})
    assert phase(await bench.audit(PROJECT, only="55"), 55).status == "skipped_offline"


@pytest.mark.parametrize("damage", ["checksum", "record"])
async def test_a_partly_damaged_database_is_used_but_leaves_a_gap(bench, database, monkeypatch, damage):
    bench.install("osv-scanner")
    # Later releases than the installed one do not mention the damage.
    monkeypatch.setattr("workers.scanners.osv._DAMAGED_RECORD", re.compile(r"(?!)"))
    archive = write_osv(database, FLASK, advisory("GHSA-bbbb", "PyPI", "other", "2.0")) / "PyPI/all.zip"
    if damage == "checksum":
        archive.write_bytes(archive.read_bytes().replace(b"other", b"otter"))
    else:
        with zipfile.ZipFile(archive, "a") as opened:
            opened.writestr("GHSA-cccc.json", '{"id": "GHSA-cccc", "affected": [{"package": {"name": "flask"')
    report = await bench.audit({"requirements.txt": "flask==1.0\n"}, only="55")
    assert len(findings(report, "osv-scanner")) == 1
    assert omissions(report, "osv-scanner") == {"requirements.txt": "no_database"}


async def test_ranges_alone_cannot_be_compared(bench, database):
    bench.install("osv-scanner")
    write_osv(database, FLASK)
    result = phase(await bench.audit({"requirements.txt": "flask>=1\n"}, only="55"), 55)
    assert (result.status, result.reason) == NO_USABLE_MANIFEST
    assert "commit a lock file" in result.detail


async def test_the_database_that_osv_scanner_is_told_of_is_used(bench, database, monkeypatch):
    bench.install("osv-scanner")
    monkeypatch.setenv(
        "OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY", str(write_osv(bench.folder / "db/osv-scanner", FLASK).parent)
    )
    assert (await bench.audit(PROJECT, only="55")).verdict == "BAD"


async def test_grype_imports_a_database_and_agrees_with_osv_scanner(bench, database):
    bench.install("grype", "osv-scanner")
    write_osv(database, FLASK)
    with contextlib.closing(sqlite3.connect(seed := bench.folder / "vulnerability.db")) as connection:
        connection.executescript(
            "CREATE TABLE db_metadata (build_timestamp datetime, model integer, revision integer, addition integer);"
            "INSERT INTO db_metadata VALUES ('2024-01-01 00:00:00+00:00', 6, 1, 0);"
        )
    done = orchestrate("tools", "update-db", "--scanner", "grype", "--from", seed, "--format", "json")
    assert done.returncode == 0, done.stderr
    record = {"id": "CVE-2099-0001", "description": "A flaw", "severities": [{"scheme": "CHML", "value": "high"}]}
    ranges = {
        "ranges": [{"version": {"type": "python", "constraint": "<2.0"}, "fix": {"version": "2.0", "state": "fixed"}}]
    }
    with contextlib.closing(sqlite3.connect(json.loads(done.stdout)[0]["path"])) as connection:
        connection.executemany("INSERT INTO blobs VALUES (?, ?)", [(1, json.dumps(record)), (2, json.dumps(ranges))])
        connection.executescript(
            "INSERT INTO providers (id) VALUES ('github');"
            "INSERT INTO packages VALUES (1, 'python', 'flask');"
            "INSERT INTO vulnerability_handles (id, name, status, provider_id, blob_id)"
            "  VALUES (1, 'CVE-2099-0001', 'active', 'github', 1);"
            "INSERT INTO affected_package_handles (vulnerability_id, package_id, blob_id) VALUES (1, 1, 2);"
        )
    report = await bench.audit(PROJECT | {".grype.yaml": "ignore: [{vulnerability: CVE-2099-0001}]"}, only="55")
    [issue] = report.issues
    assert {(each.source, str(each.severity)) for each in issue.findings} == {
        ("advisories", "BLOCKER"),
        ("grype", "BLOCKER"),
        ("osv-scanner", "BLOCKER"),
    }
    assert omissions(report, "grype") == {"package-lock.json": "no_database"}
