"""One small run of each kind, with scanners, findings and rulings. Replies depend on the prompt alone."""

import re
import time

from tests.audit.samples import INJECTION, PICKLE
from tests.support.repos import commit, make_repo, write_files

KINDS = ("audit", "working-tree", "batch", "panel")
FILES = {"app.py": INJECTION, "store.py": PICKLE, "requirements.txt": "flask==3.0.0\n"}


def arguments(kind, folder):
    """Makes the targets under `folder`. Each of these runs ends BAD."""
    target = folder / f"{kind}-target"
    if kind == "audit":
        return ["run", make_repo(target, FILES), "--only", "1,7,8,21,24,30,57,58,65"]
    if kind == "panel":
        commit(make_repo(target, {"README": "A service.\n"}), FILES)
        return ["panel", "--repo", target, "--base", "HEAD^", "--max-epochs", "2", "--no-input"]
    if kind == "working-tree":
        write_files(make_repo(target, {"README": "A service.\n"}), FILES)
        return ["panel", "--repo", target, "--working-tree", "--max-epochs", "1", "--no-input"]
    members = [write_files(target / "plain", FILES), make_repo(target / "cloned", {"app.py": INJECTION}).as_uri()]
    return ["batch", *members, "--only", "7,8,24,30,57"]


def editable_file(kind, folder):
    """One that holds an issue. All runs but the panel on a commit read it in place."""
    return folder / f"{kind}-target" / ("plain/app.py" if kind == "batch" else "app.py")


def script(role, worker, prompt):
    time.sleep(0.1)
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
