"""A small change, scripts for its reviewers, and ways to read what came of it."""

from tests.support.scripted_agent import CLEAN, ids_in

PANEL = ("panel", "--base", "main", "--personas", "correctness")
SAFE = "def parse(text):\n    return int(text)\n"
UNSAFE = "def parse(text):\n    return eval(text)\n"
BLOCKER = {
    "title": "Request text is passed to eval",
    "severity": "BLOCKER",
    "file": "app.py",
    "line": 2,
    "quote": "return eval(text)",
    "evidence": "The caller passes a query parameter.",
}
UGLY = BLOCKER | {"severity": "UGLY"}


def objection(*findings):
    return {"verdict": "NO", "findings": list(findings)}


def ruling(word, prompt, reason="see app.py"):
    return CLEAN | {"rulings": [{"id": each, "ruling": word, "reason": reason} for each in ids_in(prompt)]}


def finding_once(finding=BLOCKER, *, adjudicator="confirmed", later=lambda worker, prompt: CLEAN):
    """`correctness` raises it while the ledger is empty; `later` answers for every persona after that."""

    def script(role, worker, prompt):
        if role == "adjudicator":
            return ruling(adjudicator, prompt)
        if ids_in(prompt):
            return later(worker, prompt)
        return objection(finding) if worker == "correctness" else CLEAN

    return script


def prompts_of(agent, worker="correctness"):
    return [call.prompt for call in agent.calls if call.worker == worker]


def ending(report):
    """Why it halted, the verdict, and in which epoch."""
    return report.halt_reason, report.verdict, max(reviewer.epoch for reviewer in report.reviewers)


def states(report):
    return [issue.state for issue in report.issues]
