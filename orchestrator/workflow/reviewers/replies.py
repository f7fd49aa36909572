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

# No line of this is itself a fault or a verdict, so an echo of the prompt is no review.
VERDICT_INSTRUCTIONS = """\
## Your reply

Give each fault a line that begins with its severity and a colon, then the file, the line and what is wrong. Severities
are BLOCKER (must be fixed), NON_BLOCKING (worth fixing) and NOTE (a remark). End with a line that holds only the word
VERDICT, a colon, and one of PASS, PASS_WITH_NOTES and REFUS."""

_FAULT = re.compile(r"(?m)^[ \t*-]{0,8}(UGLY|BLOCKER|NON_BLOCKING|NOTE)\**:\**[ \t]*(?!(?i:none|n/a)\W*$)(\S.*)")
_LONGEST_DETAIL = 4000


def read_reply(text: str, project: Project, secrets: tuple[str, ...]) -> Review:
    """The stricter of what the model says and what its findings mean."""
    reply = parse_reply(text)
    findings = [{"severity": severity, "title": title} for severity, title in _FAULT.findall(text)]
    root = project.root
    reader = Reader(worker="cloud", report=None, issues={}, target=root, working_tree=root, secrets=secrets)
    outcome = reader.outcome(reply or Reply(approved=None, findings=tuple(findings), summary=_prose(text)))
    found = Review.of_issues(build_ledger(outcome.findings).issues, strict=project.phase.level.is_strict)
    try:
        said = _said(text, reply)
    except ValueError as error:
        return evolve(found, verdict=Verdict.REVIEW_UNAVAILABLE, detail=redact(f"the reply is no review: {error}"))
    return evolve(found, verdict=strictest([said, found.verdict]), detail=outcome.summary[:_LONGEST_DETAIL])


def _said(text: str, reply: Reply | None) -> Verdict:
    verdicts = [Verdict.PASS if reply.approved else Verdict.REFUS] if reply else []
    if verdict_lines(text) or not reply:
        verdicts.append(parse_verdict(text))
    return Verdict.REFUS if Verdict.EXPLOITED in verdicts else strictest(verdicts)


def _prose(text: str) -> str:
    return "\n".join(line for line in text.splitlines() if not _FAULT.match(line) and not verdict_lines(line)).strip()
