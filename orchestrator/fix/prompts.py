"""What the author of a patch is asked, and what the reviewer who rules on it is."""

from pathlib import Path

from orchestrator.fix import edits
from orchestrator.ledger.issue import Issue
from orchestrator.review import prompts, verification
from orchestrator.review.reviewer import ADJUDICATOR
from workers.agents.contract import Request, Role

AUTHOR = "fix"

_WRITE = """\
Write the smallest patch that removes the cause of the issue below, and keeps all that the code is meant to do. Read the
file and its callers first, and use what the project and its libraries already offer. Change no file yourself: your
patch is applied to a copy. It is refused if the issue is still there, if it brings a new one, if it adds a suppression
or changes a tool's settings, or if it removes or skips a test. Say YES, and raise no findings."""
_REGRESSION_TEST = """\
The project's tests will be run, with no network, and must pass. Add a regression test in a test file, written like the
others, that fails without your fix and passes with it."""
_RULE = """\
Somebody else has patched the code in your working folder to remove the issue below. Decide whether they have. Follow
the path of the fault through the code as it now stands, and look for a way round the patch. Rule `resolved` only if
the fault is gone and the code still does its job, `confirmed` if it remains in any form, and `unsure` if you cannot
tell. Give a reason that a person can check. Raise as findings only the faults that the patch itself brings."""


def patch_request(base: Path, issue: Issue, *, wants_test: bool, rejected: str = "", reason: str = "") -> Request:
    task = prompts.joined(
        prompts.section("The issue", prompts.issue_lines([issue], in_full=True)),
        prompts.section("What its finder suggests", prompts.untrusted(issue.fix or "")),
        prompts.section("The code, with secrets masked", prompts.untrusted(verification.cited_code(base, [issue]))),
        prompts.section("Your first patch, which was not applied", prompts.untrusted(rejected)),
        prompts.section("Why it was rejected; write a whole new one", prompts.untrusted(reason)),
    )
    instructions = prompts.joined(_WRITE, _REGRESSION_TEST if wants_test else "", edits.FORMAT)
    return _request(Role.PHASE, AUTHOR, instructions, task)


def ruling_request(issue: Issue, diff: str) -> Request:
    task = prompts.joined(
        prompts.section("The issue, as it was before the patch", prompts.issue_lines([issue], in_full=True)),
        prompts.section("The patch", prompts.untrusted(diff)),
    )
    return _request(Role.ADJUDICATOR, ADJUDICATOR, _RULE, task)


def _request(role: Role, worker: str, instructions: str, task: str) -> Request:
    shared = prompts.GROUND_RULES
    return Request(role, worker, instructions, prompts.joined(shared, task), shared=shared)
