"""What personas and the adjudicator are told."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence

from orchestrator.ledger.issue import Issue
from orchestrator.panel.personas.lenses import lenses_of
from orchestrator.panel.personas.persona import Persona
from orchestrator.panel.subject import Mode, Subject
from orchestrator.panel.surface.reading import Surface
from orchestrator.panel.surface.shards import shards_of
from orchestrator.review import lenses, prompts
from workers.contract.finding import Ruling

OPEN_ISSUES_SHOWN = 150
_LINES_LISTED = 200
_EXCERPT_BYTES = 60_000
_REASON_CHARACTERS = 600

_PANEL = """\
This is a review panel. Its personas try to break this code, not to approve it, and an adjudicator then checks what
they claim. Your own part is described after the material. A persona's mandate says where to start looking; it does not
limit what may be reported. Personas work apart, so each reports every fault that it meets. Check each suspicion against
the source, and prefer one fault that you can prove to five that you cannot. Finding nothing is a valid result. A
persona votes YES only if it has read all of the surface and knows of no open BLOCKER or UGLY."""

_DIFF = """\
The change, as a unified diff for each file. Your working folder holds the tree after the change, and the number before
each `|` is a line of that tree. Report what the change breaks, exposes or leaves undone; an older fault that it leaves
alone is a NOTE."""
_WHOLE = """\
These files are under review in full, each line after its number and a `|`. Your working folder holds them, and the code
around them."""

_LEDGER = """\
These were raised earlier. Their lines may have moved, and the code may have been repaired since. Give a ruling on each
that you can check against the code as it is now: silence leaves an issue open. Do not list them again as findings."""
_CLOSED = "Raise one of these again only with evidence that its ruling did not consider."


def instructions(persona: Persona, signals: Collection[str]) -> str:
    role = f" ({persona.role})" if persona.role else ""
    looks = lenses.described(lenses_of(persona, signals))
    return prompts.joined(
        f"## Your part\n\nYou sit on the panel as {persona.name}{role}.",
        persona.mandate,
        looks and f"This code calls for a close look at:\n\n{looks}",
    )


def opening(subject: Subject, guidance: Sequence[str]) -> str:
    """How every prompt of an epoch begins."""
    return prompts.joined(_PANEL, prompts.GROUND_RULES, _context(subject, guidance))


def _context(subject: Subject, guidance: Sequence[str]) -> str:
    """The words of whoever convened the panel, which alone are not fenced as untrusted."""
    said = (
        ("Why this review matters", subject.why),
        ("What is under review", subject.what),
        ("In scope", subject.in_scope),
        ("Out of scope, unless it is UGLY", subject.out_of_scope),
        ("Guidance from the person at the gate", guidance),
    )
    return prompts.joined(*(prompts.section(title, "\n".join(lines)) for title, lines in said))


def ledger(issues: Sequence[Issue]) -> str:
    still_open = prompts.issue_lines([each for each in issues if each.is_open], limit=OPEN_ISSUES_SHOWN, in_full=True)
    closed = prompts.issue_lines([each for each in issues if not each.is_open], limit=_LINES_LISTED)
    return prompts.joined(
        prompts.section("Open issues", still_open and f"{_LEDGER}\n\n{still_open}"),
        prompts.section("Closed issues", closed and f"{_CLOSED}\n\n{closed}"),
    )


def shard(surface: Surface, number: int, mode: Mode) -> str:
    """One shard's text, after the names of the files that it lacks. `number` counts from 0."""
    own, count = surface.shards[number], len(surface.shards)
    elsewhere = sorted({patch.path for patch in surface.patches}.difference(own.files))
    left_out = (f"{each.file}: {each.reason} {each.detail}".strip() for each in surface.not_shown)
    title = "The surface" if count == 1 else f"The surface, part {number + 1} of {count}"
    text = prompts.untrusted(own.text) or "No text differs from the base."
    return prompts.joined(
        _untrusted_list("In other parts, reviewed apart", elsewhere),
        _untrusted_list("Part of the surface, but not shown", left_out),
        prompts.section(title, f"{_WHOLE if mode is Mode.PATHS else _DIFF}\n\n{text}"),
    )


def is_small(surface: Surface) -> bool:
    """Whether the adjudicator is shown all of it, in the very words that the personas have had cached."""
    return len(surface.shards) == 1 and len(surface.shards[0].text) <= _EXCERPT_BYTES


def for_adjudicator(surface: Surface, issues: Sequence[Issue], proposals: Mapping[str, Sequence[Ruling]]) -> str:
    """The diff is shown because a claim may be about a line that the change removed. `proposals` is by issue id."""
    files = set() if is_small(surface) else {member.file for issue in issues for member in issue.findings}
    diffs = (patch for patch in surface.patches if patch.path in files and not patch.whole)
    first, *rest = shards_of(diffs, surface.room)
    title = "What changed in these files (the beginning)" if rest else "What changed in these files"
    said = (_proposal_line(issue, proposal) for issue in issues for proposal in proposals.get(issue.id, ()))
    return prompts.joined(
        prompts.section(title, prompts.untrusted(first.text)),
        _untrusted_list("What reviewers now say of the claims", said),
    )


def _proposal_line(issue: Issue, proposal: Ruling) -> str:
    reason = prompts.clipped(proposal.reason, _REASON_CHARACTERS)
    said = {"says": proposal.ruling, "severity": proposal.severity, "duplicate_of": proposal.duplicate_of}
    return json.dumps(
        {"about": issue.id, "by": proposal.by, **{key: said[key] for key in said if said[key]}, "why": reason}
    )


def _untrusted_list(title: str, lines: Iterable[str]) -> str:
    return prompts.section(title, prompts.untrusted(prompts.listed(lines, _LINES_LISTED)))
