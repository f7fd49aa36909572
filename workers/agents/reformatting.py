"""The second call that puts a malformed reply into form, and the check on what comes back from it.

The reformatter is a model too. It may add findings to the ledger, but it approves the code or closes an issue only if
the original says so in words. A wrong doubt merely ends in INCOMPLETE or in an issue that stays open, so the patterns
that cast doubt are broad, and those that approve are narrow.
"""

import re

from attrs import evolve

from workers.agents.contract import Request, Role
from workers.agents.reply import ANY_FILE, Reply
from workers.agents.reply_format import reply_instructions
from workers.agents.untrusted_json import as_object, as_text

_INSTRUCTIONS = """\
A reviewer's answer, below, was not in the required form. Copy what it says into that form. Do not review anything \
yourself, and add, drop or soften nothing. If the answer is an error message, a refusal or otherwise no review, give \
the verdict NO with no findings.
"""

# The opening of a refusal or an error message.
_NO_REVIEW = re.compile(
    r"(?i)\b(?:(?:can ?not|can.t|could ?not|couldn.t|unable to|not able to|won.t|will not|did ?not|didn.t|failed to) "
    r"(?:\w+ ){0,3}?(?:help|assist|comply|review|complete|continue|proceed|access|read|open|do th|perform|provide)|"
    r"(?:must|have to|I) (?:decline|refuse)|as an ai\b|sorry|apolog)|"
    r"\A\W*(?:(?:api |fatal |internal |server )*error\b(?! handling)|traceback|exception\b|http\W+[45]\d\d|[45]\d\d\b)"
)
# Any sign, anywhere, that the review was not done in full.
_TROUBLE = re.compile(
    r"(?i)\b(?:can ?not|can.t|unable|not able|won.t|(?:not|n.t) (?:\w+ )?(?:have|given|allowed|permitted|possible)|"
    r"no (?:access|permission|files?|code|input|output|response|results?)|nothing to review|not (?:been )?reviewed|"
    r"(?:is_)?errors?(?![ -]handling)|fail(?:ed|ure)|fatal|exception(?![ -]handling)|traceback|crash(?:ed)?|denied|"
    r"unavailable|unreachable|timed?.?out|exceeded|exhausted|overloaded|rate.?limit\w*|quota|logged (?:in|out)|"
    r"aborted|cancell?ed|interrupted|truncated|skipped|so far|try again|policy|policies|guidelines|declin\w+|"
    r"refus\w+|(?:do|does|did)n.t have)\b"
)
_APPROVAL = re.compile(
    r"(?im)\bverdict\W{1,8}(?:is\W+)?(?:yes|pass|approved?)\W*?(?:[\"'.]|$)|\A\W*yes\W*\Z|\blgtm\b|\ball good\b|"
    r"\b(?:looks?|seems?) (?:good|fine|correct|clean|ok(?:ay)?)\b|\b(?:found|see|saw) (?:no|nothing)\b|"
    r"\bnothing to report\b|\bno (?:\w+ ){0,2}(?:issues|problems|findings|faults|bugs|vulnerabilities|concerns)\b"
)
_NEGATION_IN_CLAUSE = re.compile(r"(?i)(?:\b(?:not|never|nothing|whether|if|unless)|n.t)\b[^.,;:!?\n]*\Z")
_OBJECTION = re.compile(r"(?i)\bverdict\W{1,8}(?:is\W+)?no\b|\b(?-i:BLOCKER|UGLY)\b")
_LEFT_SOMETHING = re.compile(r"""not_reviewed["']?\s*:\s*\[\s*[^\s\]]""")
_CLOSING_WORDS = {
    "refuted": re.compile(r"(?i)\b(?:refuted?|false (?:positive|alarm)s?|not (?:a )?real|does not exist)\b"),
    "resolved": re.compile(r"(?i)\b(?:resolved|fixed|repaired)\b"),
}
_OPENING_CHARACTERS = 400
_CLAUSE_CHARACTERS = 200


def reformat_request(original: Request, answer: str, *, about_issues: bool) -> Request:
    quoted = answer.replace("</answer", "<\\/answer")
    task = f"<answer>\n{quoted}\n</answer>\n\n{reply_instructions(original.role, about_issues=about_issues)}"
    return Request(Role.REFORMAT, original.worker, instructions=_INSTRUCTIONS, task=task, model=original.model)


def supported_part(reformatted: Reply, original: str) -> Reply | None:
    """The reply without any approval or dismissal that the original does not state. None if nothing is left of it."""
    is_no_review = bool(_NO_REVIEW.search(original[:_OPENING_CHARACTERS]))
    is_cut_short = original.count("{") > original.count("}")
    if reformatted.approved and (is_no_review or is_cut_short):
        return None
    if is_no_review:
        reply = Reply(approved=False, findings=reformatted.findings, summary=reformatted.summary)
    else:
        reply = evolve(reformatted, rulings=tuple(item for item in reformatted.rulings if _is_backed(item, original)))
    if _LEFT_SOMETHING.search(original) and not reply.not_reviewed:
        reply = evolve(reply, not_reviewed=(ANY_FILE,))
    if reply.approved:
        dropped_an_objection = not reply.findings and _OBJECTION.search(original)
        if _approves(original) and not dropped_an_objection:
            return reply
        reply = evolve(reply, approved=None)
    return reply if reply.findings or reply.rulings or reply.fixes or reply.groups else None


def _approves(original: str) -> bool:
    return _asserts(_APPROVAL, original) and not _TROUBLE.search(_APPROVAL.sub("", original))


def _is_backed(ruling: object, original: str) -> bool:
    """Only a ruling that closes an issue, or may lower it, needs backing."""
    severity = as_text(as_object(ruling).get("severity")).strip()
    if severity and not re.search(rf"(?i)\b{re.escape(severity)}\b", original):
        return False
    words = _CLOSING_WORDS.get(as_text(as_object(ruling).get("ruling")).strip().lower())
    return words is None or _asserts(words, original)


def _asserts(claim: re.Pattern[str], text: str) -> bool:
    """Whether the claim is in the text at least once with no negation before it in the same clause."""
    starts = (match.start() for match in claim.finditer(text))
    return any(not _NEGATION_IN_CLAUSE.search(text[max(0, start - _CLAUSE_CHARACTERS) : start]) for start in starts)
