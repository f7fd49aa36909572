"""Whatever is edited, added, deleted or moved, an audit that builds on the last one reports what a cold one would."""

import random
from pathlib import Path

import pytest

import orchestrator
from tests.audit.samples import TOKEN
from tests.support.repos import write_files
from workers.flow.__main__ import run_stage
from workers.scanners import flows

MODULES = "abcde"
LANGUAGES = {
    "py": {
        "head": "import os, re, shlex\nfrom flask import Flask, request\nimport {0}\n\napp = Flask(__name__)\n",
        "function": "\n\ndef handle(x):\n    {0}\n    return x\n",
        "route": '\n\n@app.route("/{0}")\ndef view():\n    {0}.handle(request.args["x"])\n',
        "bodies": [
            "x = {0}.handle(x)",
            "{0}.handle(x + '!')",
            "{0}.handle(shlex.quote(x))",
            "os.system('ls ' + x)",
            "os.system({0}.kept)",
            "{0}.kept = x",
            "re.match(r'(a+)+$', x)",
            "re.match(r'(a+)$', x)",
        ],
        "comment": "# a remark\n",
    },
    "js": {
        "head": "const cp = require('child_process'), app = require('express')();\nconst {0} = require('./{0}');\n",
        "function": "exports.handle = function (x) {{\n  {0};\n  return x;\n}};\n",
        "route": "app.get('/{0}', (req, res) => {{ {0}.handle(req.query.x); }});\n",
        "bodies": [
            "x = {0}.handle(x)",
            "{0}.handle(x + '!')",
            "{0}.handle(parseInt(x))",
            "cp.exec('ls ' + x)",
            "eval({0}.handle(x))",
            "/(a+)+$/.test(x)",
        ],
        "comment": "// a remark\n",
    },
}


class Project:
    """Modules that call each other at random, in circles too."""

    def __init__(self, root, seed):
        self.root, self.random = root, random.Random(seed)
        for suffix in LANGUAGES:
            for name in MODULES:
                self.write(name, suffix)

    def write(self, name, suffix):
        words, other = LANGUAGES[suffix], self.random.choice(MODULES.replace(name, ""))
        body = self.random.choice(words["bodies"]).format(other)
        route = words["route"].format(other) * (self.random.random() < 0.6)
        write_files(
            self.root, {f"{name}.{suffix}": words["head"].format(other) + words["function"].format(body) + route}
        )

    def change(self):
        file = self.random.choice(sorted(path for path in self.root.rglob("*") if path.suffix[1:] in LANGUAGES))
        name, suffix = self.random.choice(MODULES), file.suffix[1:]
        match self.random.choice(["write", "write", "write", "shift", "delete", "rename", "move", "break"]):
            case "write":
                self.write(name, suffix)
            case "shift":
                file.write_text(LANGUAGES[suffix]["comment"] + file.read_text())
            case "delete":
                file.unlink()
            case "rename":
                file.replace(file.with_stem(name))
            case "move":
                (folder := self.root / self.random.choice(["lib", "tests"])).mkdir(exist_ok=True)
                file.replace(folder / file.name)
            case "break":
                file.write_text(file.read_text() + "def (\n")


def seen(report):
    """All that a user is told, and all that later jobs are given."""
    kept = {
        Path(path).parts[-2:]: Path(path).read_bytes()
        for job in report.jobs
        for path in job.artifacts
        if path.endswith(".jsonl")
    }
    return report.verdict, report.issues, report.coverage, [(each.status, each.summary) for each in report.phases], kept


@pytest.fixture
def linked(monkeypatch, tmp_path):
    """The flow engine alone, in several shards and in this process. Has the languages that each link was asked for."""
    asked = []

    async def run_pass(scan, name, request, readable=()):
        asked.extend([request["languages"]] if name == "link" else [])
        monkeypatch.chdir(scan.target.root)
        return [line.encode() for line in run_stage(name, request, [])]

    monkeypatch.setattr(flows, "_run_pass", run_pass)
    monkeypatch.setattr(flows.FlowSummaries, "shard_files", 4)
    monkeypatch.setattr("orchestrator.audit.scanners.SCANNERS", (flows.FlowSummaries(), flows.Flows()))
    return asked


@pytest.mark.parametrize("seed", range(2))
async def test_flows_after_random_changes_are_those_of_a_cold_run(tmp_path, linked, seed):
    project, across_files = Project(tmp_path / "app", seed), set()
    await orchestrator.run_audit(project.root, only=["21"])
    for step in range(7):
        for _ in range(project.random.randint(1, 2)):
            project.change()
        warm = await orchestrator.run_audit(project.root, only=["21"])
        cold = await orchestrator.run_audit(project.root, only=["21"], state_dir=tmp_path / str(step))

        assert seen(warm) == seen(cold)
        findings = (finding for issue in warm.issues for finding in issue.findings if finding.trace)
        across_files |= {Path(each.file).suffix for each in findings if each.trace[0].file != each.file}
    assert across_files == {".py", ".js"}
    assert min(map(len, linked)) == 1


async def test_a_whole_audit_after_random_changes_is_a_cold_one(tmp_path):
    project = Project(tmp_path / "app", 2)
    main, debug = 'if __name__ == "__main__":\n    print(1)\n', 'import os\nKEY = os.getenv("SECRET_KEY", "dev")\n'
    write_files(project.root, {"kept.py": main + debug, "mended.py": main + debug, "spoilt.py": "x = 1\n"})
    await orchestrator.run_audit(project.root)
    for _ in range(4):
        project.change()
    write_files(project.root, {"mended.py": "x = 1\n", "spoilt.py": f'{main}{debug}TOKEN = "{TOKEN}"\n'})
    warm = await orchestrator.run_audit(project.root)

    assert seen(warm) == seen(await orchestrator.run_audit(project.root, state_dir=tmp_path / "cold"))
    for source, files in {"defaults": {"kept.py", "spoilt.py"}, "kingfisher": {"spoilt.py"}}.items():
        assert {issue.file for issue in warm.issues if source in issue.sources} == files
    assert ["kept.py" in warm.phases[4].summary, "mended.py" in warm.phases[4].summary] == [True, False]
