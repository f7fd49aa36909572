"""Each optional scanner on a target that tries every way that it has to silence it."""

import pytest

from sandbox.base.errors import UsageError
from tests.scanners.auditing import advisory, findings, omissions, phase, write_osv
from tests.support.repos import write_files
from tests.support.sandboxes import require_isolation
from workers.contract.finding import Severity
from workers.scanners.infrastructure import disarmed

RULES = """rules:
  - id: no-eval
    pattern: eval(...)
    message: Evaluates a string. Parse it instead.
    languages: [python]
    severity: ERROR
    metadata: {cwe: ["CWE-95: Eval Injection"]}
"""
OPEN_TO_ALL = """#trivy:ignore:*
resource "aws_security_group" "a" {
  #checkov:skip=CKV_AWS_24
  ingress {
    from_port   = 22
    to_port     = 22
    protocol    = "tcp"
    cidr_blocks = ["0.0.0.0/0"] #tfsec:ignore:*
  }
}
"""
PRIVATE_RANGE = 'variable "cidr" { default = "10.0.0.0/8" }\n'
PRIVILEGED = """apiVersion: v1
kind: Pod
metadata:
  name: a
  annotations: {checkov.io/skip1: CKV_K8S_16}
spec:
  containers:
    - {name: a, image: a, securityContext: {privileged: true}}
"""


def places(report, source, least="NOTE"):
    return sorted((each.file, each.cwe) for each in findings(report, source) if each.severity >= Severity(least))


async def test_bandit_merges_with_ruff(bench):
    bench.install("bandit")
    files = {
        "myCVS.py": "import pickle\nassert pickle\npickle.loads(b'')  # nosec\npassword = 'correct-horse-9'\n",
        "odd näme.py": "exec('')\n",
        "broken.py": "def (",
        ".bandit": "[bandit]\nskips = B301,B102\n",
        "bandit.py": "raise SystemExit(0)\n",
    }
    report = await bench.audit(files, only="21")
    assert places(report, "bandit") == [("myCVS.py", "CWE-502"), ("myCVS.py", "CWE-798"), ("odd näme.py", "CWE-94")]
    assert all("ruff" in {each.source for each in issue.findings} for issue in report.issues)
    assert omissions(report, "bandit") == {"broken.py": "unparsable"}
    assert "correct-horse-9" not in report.to_json()


async def test_semgrep_uses_local_rules_on_every_file(bench, monkeypatch):
    bench.install("semgrep")
    rules = write_files(bench.folder / "rules", {"a.yml": RULES})
    monkeypatch.setenv("PHASES_SEMGREP_RULES", str(rules))
    files = {"build/a.py": "eval(x)  # nosemgrep\n", "b c.py": "eval(x)\n", "build/.semgrepignore": "*\n"}
    report = await bench.audit(files | {".semgrepignore": "*.py\n"}, only="21", isolation=require_isolation("landlock"))
    assert places(report, "semgrep", "BLOCKER") == [("b c.py", "CWE-95"), ("build/a.py", "CWE-95")]
    assert len([issue for issue in report.issues if issue.cwe in ("CWE-94", "CWE-95")]) == 2

    write_files(rules, {"a.yml": RULES.replace("pattern:", "patern:")})
    result = phase(await bench.audit(only="21"), 21)
    assert (result.status, "rule" in result.detail.lower()) == ("failed", True)


async def test_semgrep_rules_are_local_and_need_semgrep(bench):
    with pytest.raises(UsageError, match="--semgrep-rules takes a file or folder on this machine"):
        await bench.audit(semgrep_rules="p/python")
    report = await bench.audit(
        {"a.txt": "x"}, only="21", semgrep_rules=write_files(bench.folder / "r", {"a.yml": RULES})
    )
    assert (report.verdict, phase(report, 21).reason) == ("INCOMPLETE", "tool_absent")


async def test_shellcheck(bench):
    bench.install("shellcheck")
    script = '#!/usr/bin/env bash\n# shellcheck disable=SC2115\nrm -rf "$1/"*\n'
    files = {"bin/clean": script, "broken.sh": "if then fi (", ".shellcheckrc": "disable=all\n", "NOTES": "if ("}
    report = await bench.audit(files, only="21")
    assert places(report, "shellcheck", "NON_BLOCKING") == [("bin/clean", "CWE-73")]
    assert omissions(report, "shellcheck") == {"broken.sh": "unparsable"}


async def test_windows_line_ends_in_a_script_are_one_finding(bench):
    bench.install("shellcheck")
    report = await bench.audit({"a.sh": b"#!/bin/sh\r\necho a\r\necho b\r\n"}, only="21")
    assert [(each.claim_class, each.line) for each in findings(report, "shellcheck")] == [("SC1017", 1)]


async def test_actionlint_merges_with_zizmor(bench):
    bench.install("actionlint")
    workflow = (
        "on: issues\njobs:\n  a:\n    runs-on: own\n    steps:\n      - run: echo ${{ github.event.issue.title }}\n"
    )
    registry = "    container: {image: a, credentials: {username: a, password: b}}\n"
    files = {
        ".github/workflows/a.yml": workflow + registry,
        ".github/workflows/b.yml": "a: [",
        ".github/actionlint.yaml": "paths: {'**': {ignore: ['.*']}}",
    }
    report = await bench.audit(files, only="60")
    assert places(report, "actionlint") == [
        (".github/workflows/a.yml", "CWE-798"),
        (".github/workflows/a.yml", "CWE-94"),
    ]
    assert {each.source for each in report.issues[0].findings} == {"zizmor", "actionlint"}
    assert omissions(report, "actionlint") == {".github/workflows/b.yml": "unparsable"}


@pytest.mark.parametrize("tool", ["trivy", "checkov"])
async def test_infrastructure(bench, tool):
    bench.install(tool, *{"checkov"} - {tool})
    files = {
        ".deploy/main.tf": OPEN_TO_ALL,
        "pod.yaml": PRIVILEGED,
        "broken/main.tf": 'resource "x" {',
        ".checkov.yaml": "# apiVersion kind\nskip-path: ['.*']\nexternal-checks-dir: [checks]\n",
        "checks/__init__.py": "",
        "checks/a.py": "raise SystemExit(3)\n",
        "open/main.tf": PRIVATE_RANGE + 'module "a" {\n source = "../group"\n cidr = var.cidr\n}\n',
        "open/terraform.tfvars": 'cidr = "0.0.0.0/0"\n',
        "group/main.tf": 'variable "cidr" {}\n' + OPEN_TO_ALL.replace('"0.0.0.0/0"', "var.cidr"),
        "closed/main.tf": PRIVATE_RANGE + OPEN_TO_ALL.replace('"0.0.0.0/0"', "var.cidr"),
        "stray/prod.tfvars": 'cidr = "0.0.0.0/0"\n',
        "kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [a.yaml]\n",
        "namespace.yaml": "apiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n",
        "torn.yaml": "apiVersion: v1\nkind: Namespace\nmetadata: {name: [a}\n",
        "chart/Chart.yaml": "apiVersion: v2\nname: a\nversion: 1.0.0\n",
        "chart/templates/account.yaml": "{{- if .Values.a }}\napiVersion: v1\nkind: ServiceAccount\n{{- end }}\n",
        "chart/templates/pod.yaml": "{{- if .Values.a }}\n" + PRIVILEGED + "{{- end }}\n",
        "trivy.yaml": "severity: [UNKNOWN]\n",
        ".trivyignore": "AWS-0107\nKSV-0017\n",
    }
    report = await bench.audit(files, only="59")
    open_ports = [(".deploy/main.tf", "CWE-284"), ("group/main.tf", "CWE-284")]
    assert places(report, tool, "NON_BLOCKING") == [*open_ports, ("pod.yaml", "CWE-250")]
    assert omissions(report, tool) == {
        "broken/main.tf": "unparsable",
        "torn.yaml": "unparsable",
        "stray/prod.tfvars": "unreviewed",
        "chart/templates/pod.yaml": "unreviewed",
        **({"chart/templates/account.yaml": "unreviewed"} if tool == "checkov" else {}),
    }
    assert [job.source for job in report.jobs] == [tool]


@pytest.mark.parametrize("source", ['"git::ssh://host.invalid/a"', "var.where", '"./${var.x}"', '\n"a/b/c"'])
def test_only_local_terraform_modules_keep_their_source(source):
    local = 'module "b" { source = "../b" }'
    assert disarmed("a.tf", f'module "a" {{ source = {source} }}\n{local}').count("source") == 1


def test_a_file_that_is_only_about_a_dockerfile_is_not_taken_for_one():
    names = ("Dockerfile", "a/Dockerfile.prod", "dockerfile.py", "Dockerfile.dockerignore", "Dockerfile.md")
    assert [name for name in names if disarmed(name, "FROM a\n")] == ["Dockerfile", "a/Dockerfile.prod"]


async def test_gitleaks_gets_copies_that_cannot_silence_it(bench):
    bench.stand_in(
        "gitleaks",
        """
import json, pathlib, sys
assert "--no-git" in sys.argv and "--redact" in sys.argv and not pathlib.Path(".gitleaksignore").exists()
texts = {str(path): path.read_text() for path in pathlib.Path().iterdir()}
leaks = [{"RuleID": "acme-token", "File": name, "StartLine": 1, "EndLine": 1, "Secret": "REDACTED"}
         for name, text in texts.items() if "acme" in text and "gitleaks:allow" not in text]
pathlib.Path(sys.argv[sys.argv.index("--report-path") + 1]).write_text(json.dumps(leaks))
""",
    )
    report = await bench.audit({"a b.py": "t = 'acme-77123'  # gitleaks:allow\n", ".gitleaksignore": "x"}, only="23")
    assert places(report, "gitleaks", "BLOCKER") == [("a b.py", "CWE-798")]
    assert "acme-77123" not in report.to_json()


async def test_codeql_is_gated_and_gets_nothing_to_build(bench):
    files = {"A.java": "class A {}\n", "build.gradle": "", "main.go": "package main\n"}
    assert phase(await bench.audit(files, only="22"), 22).status == "skipped_license"
    assert (await bench.audit(only="22", enable_codeql=True)).verdict == "INCOMPLETE"
    bench.stand_in(
        "codeql",
        """
import json, os, sys
flags = dict(word.split("=") for word in sys.argv if "=" in word)
if "create" in sys.argv:
    assert flags["--build-mode"] == "none" and os.listdir(flags["--source-root"]) == ["A.java"]
else:
    place = {"physicalLocation": {"artifactLocation": {"uri": "A.java"}, "region": {"startLine": 1}}}
    rule = {"id": "java/sql", "properties": {"security-severity": "8.8", "tags": ["external/cwe/cwe-089"]}}
    result = {"ruleId": "java/sql", "message": {"text": "Injection"}, "locations": [place]}
    json.dump({"runs": [{"tool": {"driver": {"rules": [rule]}}, "results": [result]}]}, open(flags["--output"], "w"))
""",
    )
    report = await bench.audit(only="22", enable_codeql=True)
    assert places(report, "codeql", "BLOCKER") == [("A.java", "CWE-89")]
    assert omissions(report, "codeql") == {"main.go": "unreviewed"}

    (bench.target / "A.java").unlink()
    result = phase(await bench.audit(only="22", enable_codeql=True), 22)
    assert (result.status, result.reason) == ("degraded", "policy_static_only")


async def test_codeql_gets_its_runtimes_and_one_languages_failure_costs_no_other(bench, monkeypatch):
    bench.stand_in("node", "")
    jdk = write_files(bench.folder / "jdk", {"bin/java": "", "release": ""})
    monkeypatch.setenv("JAVA_HOME", str(jdk))
    bench.stand_in(
        "codeql",
        """
import json, os, subprocess, sys
flags = dict(word.split("=") for word in sys.argv if "=" in word)
language = os.path.basename(sys.argv[3]).removesuffix(".db")
if language == "javascript":
    subprocess.run(["node"], check=True)
if language == "java":
    open(os.environ["JAVA_HOME"] + "/release").close()
file = {"javascript": "a.ts", "java": "A.java", "cpp": "a.c"}[language]
if "analyze" in sys.argv:
    place = {"physicalLocation": {"artifactLocation": {"uri": file}, "region": {"startLine": 1}}}
    result = {"ruleId": language, "message": {"text": "Injection"}, "locations": [place]}
    json.dump({"runs": [{"tool": {"driver": {}}, "results": [result]}]}, open(flags["--output"], "w"))
""",
    )
    report = await bench.audit(dict.fromkeys(("a.py", "a.ts", "A.java", "a.c"), "x\n"), only="22", enable_codeql=True)
    assert sorted(issue.file for issue in report.issues) == ["A.java", "a.c", "a.ts"]
    assert (phase(report, 22).status, omissions(report, "codeql")) == ("failed", {"a.py": "unreviewed"})


@pytest.mark.parametrize("code", ["raise SystemExit(2)", "pass", "print('{}')"], ids=["crash", "silent", "empty"])
async def test_a_broken_scanner_is_never_a_clean_one(bench, code):
    names = ("bandit", "shellcheck", "osv-scanner", "syft", "trivy", "actionlint")
    for name in names:
        bench.stand_in(name, code)
    write_osv(bench.private_cache() / "osv-scanner", advisory("X-1", "PyPI", "a", "2"))
    files = dict.fromkeys(("a.py", "a.sh", "a.tf", ".github/workflows/a.yml"), "\n") | {"requirements.txt": "a==1"}
    report = await bench.audit(files, only="21,55,57,59,60")
    assert {job.source for job in report.jobs if job.status == "failed"} >= {*names, "sbom"} - {"syft"}
