"""A small faulty target, and a reviewer's findings and rulings on it. Replies depend on the prompt alone."""

import re
import time

from tests.audit.samples import INJECTION, PICKLE

FILES = {"app.py": INJECTION, "store.py": PICKLE, "requirements.txt": "flask==3.0.0\n"}


def script(role, worker, prompt):
    time.sleep(0.1)
    return reply_to(role, worker, prompt)


def reply_to(role, worker, prompt):
    if role == "adjudicator" or worker in ("fp-check", "remediation-advisor"):
        return {"verdict": "NO", "findings": [], "rulings": list(_rulings(prompt))}
    findings = [
        {"title": "Command injection in ping", "severity": "BLOCKER", "cwe": "CWE-78", "file": "app.py", "line": 10},
        {"title": "The route name is misleading", "severity": "BLOCKER", "file": "app.py", "line": 1},
    ]
    return {
        "verdict": "NO",
        "findings": findings,
        "summary": worker,
        "usage": {"input_tokens": 90, "output_tokens": 10},
    }


def _rulings(prompt):
    for issue, rest in re.findall(r"\b([0-9a-f]{10,16})\b(.*)", prompt):
        yield {"id": issue, "ruling": "refuted" if "misleading" in rest else "confirmed", "reason": "Read the code."}
