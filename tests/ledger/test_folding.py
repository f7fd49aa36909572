"""Many notes of one rule are one issue, while ids, suppressions and baselines still work on each place."""

import json

import orchestrator
from orchestrator.reports.formats import render
from tests.support.repos import write_files

FILES = {f"sums{number}.go": f"package sums\nvar sum = md5.Sum(part{number})\n" for number in range(12)}


async def weak_hashes(root, **options):
    report = await orchestrator.run_audit(root, only=21, **options)
    return report, [issue for issue in report.issues if issue.file and issue.file.startswith("sums")]


async def test_many_notes_of_one_rule_are_one_issue_with_places(tmp_path):
    root, saved = write_files(tmp_path / "shop", FILES), tmp_path / "baseline.json"
    report, (issue,) = await weak_hashes(root)
    assert {finding.file for finding in issue.findings} == set(FILES)
    assert all(name in render(report, "markdown") + render(report, "html") for name in FILES)
    assert len(json.loads(render(report, "sarif"))["runs"][0]["results"]) == len(FILES)

    saved.write_text(render(report, "json"))
    one_place = f'[[suppress]]\nid = "{issue.findings[0].ref}"\nreason = "A checksum."\n'
    write_files(root, {"sums_new.go": "package sums\nvar h = md5.New()\n", "orchestrate.toml": one_place})
    report, issues = await weak_hashes(root, baseline=saved)
    assert sorted((len({f.file for f in one.findings}), one.state, one.baseline) for one in issues) == [
        (1, "open", "new"),
        (1, "suppressed", "persisting"),
        (11, "open", "persisting"),
    ]
    assert not report.vanished

    write_files(root, {"orchestrate.toml": f'[[suppress]]\nid = "{issue.id}"\nreason = "All are checksums."\n'})
    assert {one.state for one in (await weak_hashes(root))[1]} == {"suppressed"}
