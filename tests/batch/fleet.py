"""Targets and replies that the tests of batches share."""

from tests.support.repos import make_repo

REVIEWS = ["security-review", "audit-securite", "code-review"]
PAID = {"verdict": "YES", "findings": [], "usage": {"input_tokens": 100, "output_tokens": 0, "cost_usd": 1.0}}


def repos(root, *names):
    return [make_repo(root / name, {"app.py": f"NAME = {name!r}\n"}) for name in names]


def target_of(call):
    return call.env["ORCHESTRATE_TARGET"].rpartition("/")[2]
