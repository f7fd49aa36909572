"""Phases 57 and 58."""

import json

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from tests.scanners.auditing import NO_USABLE_MANIFEST, artifact, findings, omissions, phase
from tests.support.programs import orchestrate
from tests.support.repos import write_files
from workers.supply.licences import family_of

GEMS = "GEM\n  remote: https://gems.invalid/\n  specs:\n    rack (2.0.0)\n"


def lock(**licences):
    entries = {f"node_modules/{name}": {"version": "1.0.0", "license": licences[name]} for name in licences}
    return json.dumps({"packages": entries}, indent=1)


def purls(report):
    text = artifact(report, "sbom.cdx.json").read_text()
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
    return [component["purl"] for component in json.loads(text)["components"]]


@pytest.mark.parametrize(
    ("family", "spellings"),
    [
        ("permissive", "MIT|Apache 2.0|The MIT License|BSD-3-Clause|MIT/Apache-2.0|(GPL-2.0-only OR MIT)|Unlicense"),
        ("permissive", "Apache Software License|Apache License, Version 2.0|ISC License (ISCL)|BSD License"),
        ("weak copyleft", "LGPL-2.1+|MPL-2.0 AND MIT|GPL-2.0-only WITH Classpath-exception-2.0"),
        ("weak copyleft", "GNU Lesser General Public License v3 (LGPLv3)"),
        ("strong copyleft", "GPL-3.0-or-later|MIT AND GPL-2.0|GPLv3|GNU General Public License v2 (GPLv2)"),
        ("network copyleft", "AGPL-3.0-only|GNU Affero General Public License v3"),
        ("restricted", "SSPL-1.0|BUSL-1.1|UNLICENSED|CC-BY-NC-4.0|Apache-2.0 WITH Commons-Clause"),
        ("unknown", "|SEE LICENSE IN x|Mine-1.0|MIT AND Mine-1.0|MIT AND|()|MIT-like|not MIT"),
    ],
)
def test_families(family, spellings):
    assert {each: str(family_of(each)) for each in spellings.split("|")} == dict.fromkeys(spellings.split("|"), family)


async def test_the_bill_feeds_the_licence_audit_and_both_are_cached(bench):
    files = {
        "package.json": '{"name": "app", "license": "MIT"}',
        "package-lock.json": lock(kind="ISC", viral="AGPL-3.0-only", vague=None),
        "setup.py": "open('ran', 'w')\nsetup(install_requires=['six==1.16.0'])",
        "pubspec.lock": "packages: {}\n",
    }
    report = await bench.audit(files, only="57,58")
    assert purls(report) == ["pkg:npm/kind@1.0.0", "pkg:npm/vague@1.0.0", "pkg:npm/viral@1.0.0", "pkg:pypi/six@1.16.0"]
    assert omissions(report, "sbom") == {"pubspec.lock": "unreviewed"}
    viral, unknown = findings(report, "licences")
    assert (str(viral.severity), viral.file, viral.line) == ("NON_BLOCKING", "package-lock.json", 7)
    assert "vague 1.0.0, six 1.16.0" in unknown.evidence
    assert "1 permissive, 2 unknown, 1 network copyleft" in phase(report, 58).summary
    assert "npm,vague,1.0.0,,unknown" in artifact(report, "licences.csv").read_text()
    assert not (bench.target / "ran").exists()

    again = await bench.audit({"app.py": ""}, only="57,58")
    assert [job.cached for job in again.jobs] == [True, True]
    assert purls(again) == purls(report)


async def test_copyleft_is_no_conflict_in_a_copyleft_project(bench):
    report = await bench.audit(
        {"COPYING": "GNU GENERAL PUBLIC LICENSE", "package-lock.json": lock(a="GPL-3.0")}, only="58"
    )
    assert [str(finding.severity) for finding in findings(report, "licences")] == ["NOTE"]


async def test_installed_packages_supply_licences_for_their_own_version(bench):
    site = ".venv/lib/python3.11/site-packages"
    files = {
        "requirements.txt": "left-pad==1.0\nother==2.0\n",
        ".venv/pyvenv.cfg": "",
        f"{site}/left_pad-1.0.dist-info/METADATA": "Version: 1.0\nLicense-Expression: GPL-3.0-only\n",
        f"{site}/other-1.0.dist-info/METADATA": "Version: 1.0\nLicense: MIT\n",
        "package.json": '{"dependencies": {"a": "^1"}}',
    }
    assert "2 unknown, 1 strong copyleft" in phase(await bench.audit(files, only="57,58"), 58).summary
    report = await bench.audit({"node_modules/a/package.json": '{"version": "1.1.0", "license": "MIT"}'}, only="57,58")
    assert "1 permissive, 1 unknown, 1 strong copyleft" in phase(report, 58).summary


async def test_a_project_without_dependencies_is_told_so(bench):
    report = await bench.audit({"app.py": ""}, only="57,58")
    assert phase(report, 57).reason == "signal_absent:dependencies"
    assert (phase(report, 58).status, report.issues) == ("completed", ())
    assert "no third-party licence was checked. The project states no licence" in phase(report, 58).summary


async def test_a_bill_from_nothing_but_a_broken_manifest_is_not_complete(bench):
    report = await bench.audit({"package.json": "{"}, only="57,58")
    for result in (phase(report, 57), phase(report, 58)):
        assert (result.status, result.reason) == NO_USABLE_MANIFEST
        assert "package.json" in result.detail


async def test_syft_adds_ecosystems_and_the_target_cannot_configure_it(bench):
    bench.install("syft")
    files = {"Gemfile.lock": GEMS, "requirements.txt": "six==1.16.0\nidna\n", ".syft.yaml": "exclude: ['**/*']"}
    report = await bench.audit(files, only="57")
    assert purls(report) == ["pkg:gem/rack@2.0.0", "pkg:pypi/idna", "pkg:pypi/six@1.16.0"]
    assert omissions(report, "sbom") == {}


def test_the_user_is_told_where_the_bill_is(bench):
    done = orchestrate("run", write_files(bench.target, {"requirements.txt": "six\n"}), "--only", "57")
    assert done.returncode == 0
    assert "SBOM" in done.stdout
    assert "sbom.cdx.json" in "".join(done.stdout.split())
