"""From a model's reply to a review. It may end in a `VERDICT:` line, or be the JSON that our agents answer with."""

import re

from attrs import evolve

from orchestrator.ledger.ledger import build_ledger
from orchestrator.workflow.project import Project
from orchestrator.workflow.reviewers.contract import Review
from orchestrator.workflow.verdicts import Verdict, parse_verdict, strictest, verdict_lines
from sandbox.redaction import redact
from workers.agents.reading import Reader
from workers.agents.reply import Reply, parse_reply

# A severity, a colon and a title, perhaps in a list or in bold. `BLOCKER: none` is no fault.
_FAULT = re.compile(r"(?m)^[ \t*-]{0,8}(UGLY|BLOCKER|NON_BLOCKING|NOTE)\**:\**[ \t]*(?!(?i:none|n/a)\W*$)(\S.*)")
_LONGEST_DETAIL = 4000


def read_reply(text: str, project: Project, secrets: tuple[str, ...]) -> Review:
    """The stricter of what the model says and what its findings mean."""
    reply = parse_reply(text)
    findings = [{"severity": severity, "title": title} for severity, title in _FAULT.findall(text)]
    reader = Reader(
        worker="cloud", report=None, issues={}, target=project.root, working_tree=project.root, secrets=secrets
    )
    outcome = reader.outcome(reply or Reply(approved=None, findings=tuple(findings), summary=_prose(text)))
    found = Review.of_issues(build_ledger(outcome.findings).issues, strict=project.phase.level.is_strict)
    try:
        stated = _stated_verdict(text, reply)
    except ValueError as error:
        return evolve(found, verdict=Verdict.REVIEW_UNAVAILABLE, detail=redact(f"the reply is no review: {error}"))
    return evolve(found, verdict=strictest([stated, found.verdict]), detail=outcome.summary[:_LONGEST_DETAIL])


def _stated_verdict(text: str, reply: Reply | None) -> Verdict:
    """The strictest verdict of the JSON reply and of the `VERDICT:` lines. Raises ValueError if there is none."""
    verdicts = []
    if reply:
        verdicts.append(Verdict.PASS if reply.approved else Verdict.REFUS)
    if verdict_lines(text) or not reply:
        verdicts.append(parse_verdict(text))
    return Verdict.REFUS if Verdict.EXPLOITED in verdicts else strictest(verdicts)


def _prose(text: str) -> str:
    return "\n".join(line for line in text.splitlines() if not _FAULT.match(line) and not verdict_lines(line)).strip()
