"""Findings, ledgers and SARIF logs to test with."""

import json

from orchestrator.ledger.ledger import build_ledger
from workers.formats.loose import parse_finding

CLAIM = {"title": "The cache key omits the tenant é", "severity": "High", "file": "a.py", "line": "4", "source": "a"}
CODE = "def load(name):\n    return eval('x + ' + name, {}, scope)\n"


def finding(title="SQL built from the user name", **fields):
    return parse_finding({"title": title, "severity": "BLOCKER", "source": "alpha", "file": "a.py", **fields})


def issues_of(*findings, **options):
    return build_ledger(findings, **options).issues


def ids(ledger):
    return [issue.id for issue in ledger.issues]


def sarif(*results, rules=(), tool="alpha", **run):
    driver = {"name": tool, "rules": list(rules)}
    return {"version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": list(results), **run}]}


def result(text="Query built from input", uri="a.py", line=3, base=None, **fields):
    artifact = {"uri": uri, **({"uriBaseId": base} if base else {})}
    place = {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line}}}
    return {"ruleId": "R1", "message": {"text": text}, "locations": [place], **fields}


def saved(path, document):
    path.write_text(document if isinstance(document, str) else json.dumps(document))
    return path
