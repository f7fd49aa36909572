"""Turns a reply into an outcome: only what a reviewer may say is kept, checked against the source and redacted."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
from attrs import evolve, frozen

from sandbox.base.text import counted
from sandbox.redaction import redact
from workers.agents.reply import Reply
from workers.agents.untrusted_json import as_list, as_object, as_text
from workers.citations.checking import ground
from workers.citations.secrecy import holds_secret, secret_values, without_secrets
from workers.contract.attachments import DuplicateGroups
from workers.contract.finding import Finding, Judgement, Ruling
from workers.contract.outcome import Outcome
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
        return Outcome(
            findings=without_secrets(findings, self.secrets) if self.secrets else findings,
            approved=reply.approved,
            summary=clean(reply.summary),
            rulings=self._rulings(reply.rulings, clean),
            fixes={
                key: clean(fix) for key, item in self._by_finding_key(reply.fixes) if (fix := as_text(item.get("fix")))
            },
            notices=tuple(map(clean, notices)),
        ).attach(DuplicateGroups(groups))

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

    def _rulings(self, items: Iterable[Any], clean: Callable[[str], str]) -> dict[str, Ruling]:
        rulings: dict[str, Ruling] = {}
        for key, item in self._by_finding_key(items):
            word, reason = as_text(item.get("ruling")).strip().lower(), as_text(item.get("reason")).strip()
            judgement = Judgement(word) if word in list(Judgement) else Judgement.UNSURE
            unreasoned = judgement.closes and not re.search(r"\w", reason)
            contradicted = key in rulings and rulings[key].ruling is not judgement
            judgement = Judgement.UNSURE if unreasoned or contradicted else judgement
            rulings[key] = Ruling(ruling=judgement, reason=clean(reason), by=self.worker)
        return rulings

    def _by_finding_key(self, items: Iterable[Any]) -> list[tuple[str, dict[str, Any]]]:
        """Each item once for every finding of the issue that it names. Ids that were not shown are dropped."""
        named = ((str(_depth_limited(item.get("id"))).strip(" `[]#"), item) for item in map(as_object, items))
        return [(key, item) for name, item in named for key in self.issues.get(name, ())]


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
