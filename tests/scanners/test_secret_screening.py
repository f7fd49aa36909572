"""After an edit, kingfisher's bare patterns are tried first. They must match wherever its rules find a secret."""

import base64
import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import orchestrator
from orchestrator.engine import events
from tests.audit.samples import TOKEN
from tests.scanners.auditing import findings
from tests.support.repos import make_repo, write_files
from workers.contract.outcome import Outcome
from workers.contract.workspace import Workspace
from workers.flow.regex import tree
from workers.flow.regex.parser import parse
from workers.scanners.flows import Flows, FlowSummaries
from workers.scanners.kingfisher import Kingfisher, numbered
from workers.scanners.mirror import Mirror

SETTINGS = [
    (".txt", "{}\n"),
    (".py", "x = 1\n# {}\n"),
    (".js", "const example = `\n{}\n`;\n"),
    (".yml", "a: |\n  {}\n"),
    (".xml", "<a>\n{}\n</a>"),
    (".tf", "{}\n"),
    (".config", "{}\n"),
]


def text_matching(node, rng):
    match node:
        case tree.Characters(ranges):
            fitting = [chr(code) for first, last in ranges for code in range(max(first, 9), min(last, 126) + 1)]
            return rng.choice([each for each in fitting if each.isalnum()] or fitting or ["a"])
        case tree.Sequence(parts):
            return "".join(text_matching(part, rng) for part in parts)
        case tree.Choice(parts):
            return text_matching(rng.choice(parts), rng)
        case tree.Repeat(body, least, most):
            return "".join(text_matching(body, rng) for _ in range(rng.randint(least, min(most, least + 4))))
        case tree.Group(body):
            return text_matching(body, rng)
    return ""


class BothWays(Kingfisher):
    """Scans a made-up secret for each rule, as it stands and in Base64."""

    async def scan(self, scan):
        listing = [Path(sys.executable).with_name("kingfisher"), "rules", "list", "--no-update-check", "-f", "json"]
        mirror, rng = Mirror(scan.workspace.stage.work / "made-up", numbered), random.Random(1)
        for rule in json.loads(subprocess.run(listing, capture_output=True, check=True).stdout):  # noqa: ASYNC221
            secret, (suffix, setting) = text_matching(parse(rule["pattern"], "java"), rng), rng.choice(SETTINGS)
            mirror.write(rule["id"] + suffix, setting.format(secret))
            mirror.write(rule["id"] + ".json", json.dumps([base64.b64encode(f"{secret}\n".encode()).decode()]))
        self.screened = {mirror.original(each["finding"]["path"]) for each in await self.bare_matches(scan, mirror)}
        self.found = {finding.file for finding in (await self.scan_copies(scan, mirror)).findings}
        return Outcome()


async def test_the_bare_patterns_match_every_file_in_which_a_rule_finds_a_secret(bench, monkeypatch):
    monkeypatch.setattr("orchestrator.audit.scanners.SCANNERS", (scanner := BothWays(),))
    await bench.audit({"a.txt": "a"}, only=["23"])

    assert sum(path.endswith(".json") for path in scanner.found) > 300 < len(scanner.found) / 2
    assert scanner.found <= scanner.screened


async def test_the_rules_are_loaded_after_an_edit_only_if_a_pattern_matches_or_cannot_be_tried(bench, monkeypatch):
    await bench.audit({"a.txt": "a", "b.txt": "b"}, only=["23"])
    compiled, cache = Path(os.environ["ORCHESTRATE_TOOL_CACHE"], "kingfisher"), bench.private_cache()
    shutil.copytree(compiled, cache / "kingfisher")
    full_scans, run = [], Workspace.run

    async def counting(self, argv, **options):
        full_scans.append("scan" in argv and "--rules-path" not in argv)
        return await run(self, argv, **options)

    monkeypatch.setattr(Workspace, "run", counting)
    assert not findings(await bench.audit({"b.txt": "harmless"}, only=["23"]), "kingfisher")
    assert not any(full_scans)

    encoded = base64.b64encode(f"token = {TOKEN}\n".encode()).decode()
    assert [each.file for each in findings(await bench.audit({"b.txt": encoded}, only=["23"]), "kingfisher")] == [
        "b.txt"
    ]

    (patterns,) = cache.glob("kingfisher-patterns-*/*")
    patterns.write_bytes(patterns.read_bytes()[:5000])
    assert len(findings(await bench.audit({"a.txt": TOKEN}, only=["23"]), "kingfisher")) == 2
    assert not patterns.exists()
    assert not Kingfisher().preparation(cache)


class NeverCompiling(Kingfisher):
    async def scan(self, scan):
        return Outcome()


async def test_on_a_new_machine_the_rules_are_compiled_first_and_the_user_is_told(bench, monkeypatch):
    monkeypatch.setattr("orchestrator.audit.scanners.SCANNERS", (FlowSummaries(), Flows(), NeverCompiling()))
    monkeypatch.setattr("workers.contract.pool.cpu_count", lambda: 1)
    bench.private_cache()
    heard = []
    report = await orchestrator.run_audit(write_files(bench.target, {"a.py": "x = 1\n"}), on_event=heard.append)

    assert [each.source for each in heard if isinstance(each, events.JobStarted)] == [
        "kingfisher",
        "flow-summaries",
        "flows",
    ]
    assert sum(isinstance(each, events.Notice) and "compiling its rules" in each.text for each in heard) == 1
    assert not any("compiling" in notice for notice in report.notices)


async def test_the_user_is_told_of_the_rules_while_the_base_of_a_change_waits_for_them(bench, monkeypatch):
    monkeypatch.setattr("orchestrator.audit.scanners.SCANNERS", (NeverCompiling(),))
    bench.private_cache()
    heard = []
    await orchestrator.run_audit(make_repo(bench.target, {"a.txt": "a"}), base="HEAD", on_event=heard.append)

    first = next(each for each in heard if isinstance(each, events.Notice | events.JobStarted))
    assert "compiling its rules" in first.text
