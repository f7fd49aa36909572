"""Phase 55 with no other program."""

import json

from orchestrator.reports import json_report, text
from tests.scanners.auditing import CRITICAL, advisory, findings, omissions, phase, write_osv
from tests.support.repos import write_files

GRAVE = {"severity": [{"type": "CVSS_V3", "score": CRITICAL}]}


def in_go(name, module, path, *symbols, fixed="2.0.0"):
    record = advisory(name, "Go", module, fixed, **GRAVE)
    record["affected"][0]["ecosystem_specific"] = {"imports": [{"path": path, "symbols": symbols}]}
    return record


async def test_go_advisories_are_ranked_by_use_and_lowered_only_on_evidence(bench, database):
    write_osv(
        database,
        in_go("GO-1", "x.invalid/kit", "x.invalid/kit/yaml", "Load"),
        in_go("GO-2", "x.invalid/kit", "x.invalid/kit/yaml", "Dump"),
        in_go("GO-3", "x.invalid/kit", "x.invalid/kit/ssh"),
        in_go("GO-9", "x.invalid/kit", "x.invalid/kit/ssh") | {"severity": []},
        in_go("GO-4", "x.invalid/kit", "x.invalid/kit/driver"),
        in_go("GO-5", "x.invalid/deep", "x.invalid/deep"),
        in_go("GO-6", "stdlib", "net/http", fixed="1.24.4"),
        in_go("GO-7", "stdlib", "net/http", fixed="1.24.9"),
        in_go("GO-8", "x.invalid/kit", "x.invalid/kit/yaml") | {"withdrawn": "2024-01-02T00:00:00Z"},
    )
    files = {
        "go.mod": "module m\ngo 1.24.1\ntoolchain go1.24.5\n"
        "require (\nx.invalid/kit v1.0.0\nx.invalid/deep v1.0.0 // indirect\n)\n",
        "main.go": 'package main\nimport (\ny "x.invalid/kit/yaml"\n_ "x.invalid/kit/driver"\n)\n'
        "func main() { y.Load() }\n",
    }

    def ranks(report):
        return {each.claim_class: f"{each.dependency.use} {each.severity}" for each in findings(report, "advisories")}

    report = await bench.audit(files, only="21,55")
    expected = {
        "GO-1": "called BLOCKER",
        "GO-2": "imported BLOCKER",
        "GO-3": "not_imported BLOCKER",
        "GO-9": "not_imported NOTE",
        "GO-4": "imported BLOCKER",
        "GO-5": "unknown BLOCKER",
        "GO-7": "unknown BLOCKER",
    }
    assert ranks(report) == expected
    first = report.issues[0]
    assert (first.title, first.fix, first.findings[0].claim_class) == (
        "x.invalid/kit v1.0.0 is affected by 5 advisories",
        "Upgrade x.invalid/kit to v2.0.0, which clears them all.",
        "GO-1",
    )
    assert "fetched on" in text.render(report)
    hidden = await bench.audit(
        {"tool/ssh.go": 'package tool\nimport "x.invalid/kit/ssh"\n'}, only="55", exclude=["tool"]
    )
    assert ranks(hidden) == expected | {"GO-3": "unknown BLOCKER", "GO-9": "unknown NON_BLOCKING"}


async def test_a_baseline_or_suppression_of_one_advisory_does_not_cover_the_next(bench, database):
    def lock(*names):
        entries = {f"node_modules/{name}": {"version": "1.0.0"} for name in names}
        return {"package-lock.json": json.dumps({"packages": entries}, indent=2)}

    names = {"CVE-2099-1": "a", "CVE-2099-2": "a", "CVE-2099-3": "b", "CVE-2099-4": "c", "CVE-2099-5": "c"}
    write_osv(database, *(advisory(name, "npm", package, "2.0.0", **GRAVE) for name, package in names.items()))
    before = await bench.audit(lock("a", "b"), only="55")
    ids = {each.claim_class: each.ref for each in findings(before, "advisories")}
    entry = f'[[suppress]]\nid = "{ids["CVE-2099-1"]}"\nsource = "osv-scanner"\nreason = "Accepted."'
    write_files(bench.folder, {"baseline.json": json_report.render(before), "config.toml": entry})
    report = await bench.audit(only="55", config=bench.folder / "config.toml")
    assert [issue.findings[0].claim_class for issue in report.issues if not issue.is_open] == ["CVE-2099-1"]

    write_osv(database, advisory("CVE-2099-0", "npm", "a", "3.0.0", **GRAVE))
    after = await bench.audit(lock("a", "c"), only="55", baseline=bench.folder / "baseline.json")
    assert sorted((issue.baseline, issue.title) for issue in (*after.issues, *after.vanished)) == [
        ("new", "a 1.0.0 is affected by CVE-2099-0: A flaw"),
        ("new", "c 1.0.0 is affected by 2 advisories"),
        ("persisting", "a 1.0.0 is affected by 2 advisories"),
        ("resolved", "b 1.0.0 is affected by CVE-2099-3: A flaw"),
    ]


async def test_a_version_range_makes_only_a_strict_audit_incomplete(bench, database):
    write_osv(database, advisory("GHSA-1", "PyPI", "a", "2.0"))
    report = await bench.audit({"requirements.txt": "a==2.0\nb>=1\n"}, only="55")
    assert (report.verdict, omissions(report, "advisories")) == ("GOOD", {"requirements.txt": "unreviewed"})
    strict = await bench.audit(only="55", strict=True)
    assert strict.incomplete == ("--strict: 1 file not fully read: requirements.txt.",)


async def test_what_could_not_be_compared_is_listed(bench, database):
    write_osv(database, advisory("GHSA-1", "Packagist", "v/a", "2.0"), advisory("GHSA-2", "Maven", "g:a", "2.0"))
    write_files(bench.private_cache(), {"advisory-index-1": "in the way"})
    files = {
        "composer.lock": '{"packages": [{"name": "v/a", "version": "dev-main"}]}',
        "build.gradle": "dependencies {\n  api 'g:a:1.0'\n  api 'g:b'\n}\n",
        "Gemfile.lock": "GEM\n  specs:\n    a (1.0)\n",
        "bun.lock": "{}",
    }
    report = await bench.audit(files, only="55")
    assert [issue.title for issue in report.issues] == ["g:a 1.0 is affected by GHSA-2: A flaw"]
    unreviewed = dict.fromkeys(("composer.lock", "build.gradle", "bun.lock"), "unreviewed")
    assert omissions(report, "advisories") == unreviewed | {"Gemfile.lock": "no_database"}
    assert phase(report, 55).status == "completed"
