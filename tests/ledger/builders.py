import json

from orchestrator.ledger.ledger import build_ledger
from workers.formats.loose import parse_finding


def finding(title="SQL built from the user name", **fields):
    return parse_finding({"title": title, "severity": "BLOCKER", "source": "alpha", "file": "a.py", **fields})


def issues_of(*findings, **options):
    return build_ledger(findings, **options).issues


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
