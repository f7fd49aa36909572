"""Turns a reply into an outcome: only what a reviewer may say is kept, checked against the source and redacted."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
from attrs import evolve, field, frozen

from sandbox.base.text import counted
from sandbox.redaction import redact
from workers.agents.reply import Reply
from workers.agents.reply_rulings import links_of, named_id, read_rulings
from workers.agents.untrusted_json import as_list, as_object, as_text
from workers.citations.checking import ground
from workers.citations.secrecy import holds_secret, secret_values, without_secrets
from workers.contract.attachments import DuplicateGroups, Links
from workers.contract.finding import Finding
from workers.contract.outcome import Omission, OmissionReason, Outcome
from workers.formats.loose import parse_finding, relative_to

_LONGEST_TEXT = 20_000
_QUOTED_CHARACTERS = 300
_DEEPEST_VALUE = 4
_FEWEST_WORDS_IN_A_CLAIM = 4
_OURS_TO_SET = frozenset(attrs.fields_dict(Finding)) - {"confidence", "trace"}


@frozen(kw_only=True)
class Reader:
    worker: str
    report: str | None
    issues: Mapping[str, Sequence[str]]
    """The findings behind each issue id that the reviewer was shown."""
    other_issues: Mapping[str, Sequence[str]] = field(factory=dict)
    """The same for those that it may only name as the original of a duplicate."""
    target: Path
    working_tree: Path
    """Where the reviewer saw the target, which may be a copy."""
    secrets: tuple[str, ...]

    def outcome(self, reply: Reply) -> Outcome:
        claims, notices = self._claims(reply.findings)
        # A secret that a finding quotes may be repeated in the summary, where nothing else would mark it as one.
        quoted = [value for claim in claims if holds_secret(claim) for value in secret_values(claim.quote or "")]

        def clean(text: str) -> str:
            return redact(text, [*self.secrets, *quoted])[:_LONGEST_TEXT]

        findings = ground(claims, self.target, verify=True)
        groups = tuple(tuple(str(_depth_limited(name)) for name in as_list(group)) for group in reply.groups)
        listed = {**self.other_issues, **self.issues}
        rulings = {
            name: ruling if ruling.duplicate_of in listed else evolve(ruling, duplicate_of=None)
            for name, ruling in read_rulings(reply.rulings, self.issues, self.worker, clean).items()
        }
        return Outcome(
            findings=without_secrets(findings, self.secrets) if self.secrets else findings,
            approved=reply.approved,
            summary=clean(reply.summary),
            omitted=tuple(self._unreviewed(clean(name)) for name in dict.fromkeys(reply.not_reviewed)),
            rulings={key: ruling for name, ruling in rulings.items() for key in self.issues[name]},
            fixes={key: clean(fix) for key, fix in self._fixes(reply.fixes).items()},
            notices=tuple(map(clean, notices)),
        ).attach(DuplicateGroups(groups), Links(links_of(rulings, listed)))

    def _unreviewed(self, name: str) -> Omission:
        path = name.removeprefix(f"{self.working_tree}/").removeprefix("./")[:_QUOTED_CHARACTERS]
        return Omission(file=path, reason=OmissionReason.UNREVIEWED, source=self.worker, detail="its reviewer says so")

    def _claims(self, items: Iterable[Any]) -> tuple[list[Finding], list[str]]:
        """The findings without exact repeats, and notices about those that were malformed."""
        claims: dict[object, Finding] = {}
        salvaged = 0
        unusable = []
        for item in map(_depth_limited, items):
            try:
                finding = parse_finding(item)
            except ValueError:
                if not (titled := _with_title(item)):
                    unusable.append(json.dumps(item))
                    continue
                finding = parse_finding(titled)
                salvaged += 1
            extra = {key: value for key, value in finding.extra.items() if key not in _OURS_TO_SET}
            # A caller's `ref` is passed through as it is, but a model's could hold anything.
            ref = finding.ref and redact(finding.ref, self.secrets)
            placed = relative_to(finding, self.working_tree)
            claim = evolve(placed, source=self.worker, report=self.report, ref=ref, extra=extra)
            claims[claim.key, claim.quote, claim.ref] = claim
        notices = []
        if salvaged:
            notices.append(f"{self.worker}: {counted(salvaged, 'malformed finding')} kept as written")
        if unusable:
            shown = redact(", ".join(unusable[:5]), self.secrets)[:_QUOTED_CHARACTERS]
            notices.append(f"{self.worker}: {counted(len(unusable), 'malformed finding')} could not be read: {shown}")
        return list(claims.values()), notices

    def _fixes(self, items: Iterable[Any]) -> dict[str, str]:
        """By finding key. Ids that were not shown are dropped."""
        fixes = ((named_id(item.get("id")), as_text(item.get("fix"))) for item in map(as_object, items))
        return {key: fix for name, fix in fixes if fix for key in self.issues.get(name, ())}


def _with_title(item: object) -> dict[str, Any] | None:
    """A malformed finding with a title made up for it, or None if it says too little to be looked into."""
    if isinstance(item, str):
        return {"title": item} if len(item.split()) >= _FEWEST_WORDS_IN_A_CLAIM else None
    if not isinstance(item, dict):
        return None
    finding = parse_finding({**item, "title": "untitled"})
    about = finding.claim_class or finding.cwe or "finding"
    has_readable_fields = len(item) > 1 and not finding.notes
    is_a_claim = finding.file or finding.quote or has_readable_fields
    return {**item, "title": f"Untitled {about} in {finding.file or 'the target'}"} if is_a_claim else None


def _depth_limited(value: Any, depth: int = 0) -> Any:
    """The value with nothing nested so deeply that later recursion over it could fail."""
    if isinstance(value, dict | list) and depth >= _DEEPEST_VALUE:
        return None
    if isinstance(value, dict):
        return {key: _depth_limited(item, depth + 1) for key, item in value.items()}
    return [_depth_limited(item, depth + 1) for item in value] if isinstance(value, list) else value
