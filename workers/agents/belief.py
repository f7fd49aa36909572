"""How far a reformatted reply can be believed: it may add to the ledger, but clears only what the original clears.

The reformatter is a model too. Every doubt here ends in INCOMPLETE or in an issue that stays open, so the words that
cast doubt are many, and those that approve are few.
"""

import re

from attrs import evolve

from workers.agents.reply import Reply
from workers.agents.untrusted_json import as_object, as_text

_NO_REVIEW = re.compile(
    r"(?i)\b(?:(?:can ?not|can.t|could ?not|couldn.t|unable to|not able to|won.t|will not|did ?not|didn.t|failed to) "
    r"(?:\w+ ){0,3}?(?:help|assist|comply|review|complete|continue|proceed|access|read|open|do th|perform|provide)|"
    r"(?:must|have to|I) (?:decline|refuse)|as an ai\b|sorry|apolog)|"
    r"\A\W*(?:(?:api |fatal |internal |server )*error\b(?! handling)|traceback|exception\b|http\W+[45]\d\d|[45]\d\d\b)"
)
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
_CLOSING_WORDS = {
    "refuted": re.compile(r"(?i)\b(?:refuted?|false (?:positive|alarm)s?|not (?:a )?real|does not exist)\b"),
    "resolved": re.compile(r"(?i)\b(?:resolved|fixed|repaired)\b"),
}
_CLAUSE_CHARACTERS = 200


def believed(reformatted: Reply, original: str) -> Reply | None:
    """The reply without any approval or dismissal that the original does not state. None if nothing is left of it."""
    no_review = bool(_NO_REVIEW.search(original[:400]))
    if reformatted.approved and (no_review or original.count("{") > original.count("}")):
        return None
    if no_review:
        reply = Reply(approved=False, findings=reformatted.findings, summary=reformatted.summary)
    else:
        reply = evolve(reformatted, rulings=tuple(item for item in reformatted.rulings if _is_backed(item, original)))
    if reply.approved and _approves(original) and (reply.findings or not _OBJECTION.search(original)):
        return reply
    return None if reply.is_bare else evolve(reply, approved=None if reply.approved else False)


def _approves(original: str) -> bool:
    return _states(_APPROVAL, original) and not _TROUBLE.search(_APPROVAL.sub("", original))


def _is_backed(ruling: object, original: str) -> bool:
    words = _CLOSING_WORDS.get(as_text(as_object(ruling).get("ruling")).strip().lower())
    return words is None or _states(words, original)


def _states(claim: re.Pattern[str], text: str) -> bool:
    starts = (match.start() for match in claim.finditer(text))
    return any(not _NEGATION_IN_CLAUSE.search(text[max(0, start - _CLAUSE_CHARACTERS) : start]) for start in starts)
