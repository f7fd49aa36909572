import json

import orchestrator
from tests.audit.samples import INJECTION
from tests.support.repos import write_files


async def fates(target, first, **options):
    baseline = target.parent / "old.json"
    baseline.write_text(first.to_json())
    report = await orchestrator.run_audit(target, only=[21], baseline=baseline, **options)
    return {issue.baseline for issue in report.vanished}


async def test_a_flow_is_resolved_once_fixed_but_not_once_out_of_sight(tmp_path):
    target = write_files(tmp_path / "app", {"a.py": INJECTION, "b.py": "x = 1\n"})
    first = await orchestrator.run_audit(target, only=[21])
    assert any("flows" in issue.sources for issue in first.issues)
    assert await fates(target, first, exclude=["a.py"]) == {"unknown"}
    write_files(target, {"a.py": "def (:\n"})
    assert await fates(target, first) == {"unknown"}
    write_files(target, {"a.py": "x = 1\n"})
    assert await fates(target, first) == {"resolved"}


async def test_only_the_outside_tool_resolves_its_issue_though_a_scanner_shares_its_name(tmp_path):
    def imports(line):
        claim = {"title": f"Fault {line}", "severity": "high", "source": "ruff", "file": "a.py", "line": line}
        return [write_files(tmp_path, {"r.json": json.dumps([claim])}) / "r.json"]

    target = write_files(tmp_path / "app", {"a.py": "x = 1\n" + "\n" * 50 + "y = 2\n"})
    first = await orchestrator.run_audit(target, only=[21], imports=imports(1))
    assert await fates(target, first) == {"unknown"}
    assert await fates(target, first, imports=imports(52)) == {"resolved"}
