"""Removes secret values from findings, which tend to repeat the very secret that they report."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from attrs import evolve

from sandbox.base.text import one_line
from sandbox.redaction import MASK, literal_values, mask_values, redact
from workers.contract.finding import Finding, TraceStep
from workers.contract.records import text_digest
from workers.contract.weaknesses import is_hard_coded_secret

_LONGEST_SECRET_LINES = 100
_LONGEST_CODE = 10_000
_WIDEST_SHOWN, _LONGEST_REDACTED = 120, 2400
_SHORTEST_VALUE = 3
_LONGEST_WORD = 6
_TOO_LONG_FOR_CHANCE = 12
_ABOUT_A_SECRET = re.compile(
    r"(?i)hard.?coded.{0,30}(?:secret|passw|credential|token|key)|^(?:gitleaks|trufflehog|kingfisher|detect.secrets)"
)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(.*?)(?:-----END|\Z)", re.DOTALL)
_KEY_TEXT = re.compile(r"[A-Za-z0-9+/=]{16,}")
_TOKEN = re.compile(r"[\w+/.-]{16,}", re.ASCII)
_HEXADECIMAL_KEY = re.compile(r"[0-9a-fA-F-]{32,}")
_TEXT_FIELDS = ("title", "quote", "evidence", "fix", "excerpt", "suppression")
# Masking these as values would garble every title, and would give them away by the gap that they leave.
_NAMES_NOT_VALUES = re.compile(
    r"(?i)pass(?:word|wd)?|pwd|secret|credentials?|token|key|user(?:name)?|true|false|none|null|utf-?8|"
    r"(?-i:(?:[A-Z]+_)+(?:KEY|TOKEN|SECRET|PASSWORD))"
)


def code_as_shown(code: str) -> str:
    """For evidence or a summary. Clipping comes last, so that it cannot cut a secret into something unrecognised."""
    return one_line(redact(code[:_LONGEST_REDACTED]), _WIDEST_SHOWN)


def holds_secret(finding: Finding) -> bool:
    if finding.cwe:
        return is_hard_coded_secret(finding.cwe)
    return bool(_ABOUT_A_SECRET.search(f"{finding.source} {finding.claim_class} {finding.title}"))


def secret_lines(finding: Finding) -> range:
    """The lines on which the finding says that a secret stands."""
    if not finding.line or not holds_secret(finding):
        return range(0)
    return range(finding.line, min(finding.end_line or finding.line, finding.line + _LONGEST_SECRET_LINES) + 1)


def secret_values(code: str) -> list[str]:
    values = (value.strip() for value in literal_values(code[:_LONGEST_CODE]))
    return [
        value
        for value in values
        if len(value) >= _SHORTEST_VALUE and MASK not in value and not _NAMES_NOT_VALUES.fullmatch(value)
    ]


def random_values(finding: Finding, lines: Sequence[str]) -> list[str]:
    """The lines of the private key that the finding cites, or else its tokens. A password is neither."""
    if not (cited := secret_lines(finding)):
        return []
    first = cited[0] - 1
    code = "\n".join(line[:_LONGEST_CODE] for line in lines[first : cited[-1]])
    if _PRIVATE_KEY.search(code):
        onwards = "\n".join(line[:_LONGEST_CODE] for line in lines[first : first + _LONGEST_SECRET_LINES])
        return _KEY_TEXT.findall(_PRIVATE_KEY.findall(onwards)[0].replace("\\n", "\n"))
    # What redaction knows for a secret with no name beside it has a provider's format, or is random.
    return [token for token in _TOKEN.findall(code) if _HEXADECIMAL_KEY.fullmatch(token) or redact(token) != token]


def value_hash(finding: Finding, lines: Sequence[str]) -> str | None:
    values = random_values(finding, lines)
    return text_digest("".join(values), 16) if values else None


def without_secrets(findings: Sequence[Finding], known: Iterable[str] = ()) -> tuple[Finding, ...]:
    """Mask what looks like a secret, the `known` values, and the values that findings about secrets quote."""
    quoted = (value for f in findings if f.quote and holds_secret(f) for value in secret_values(f.quote))
    scrubber = _Scrubber({*known, *quoted})
    return tuple(scrubber.finding(finding) for finding in findings)


class _Scrubber:
    def __init__(self, known: set[str]) -> None:
        # Looking values up by their first characters keeps the cost independent of how many there are.
        self._by_start: dict[str, list[str]] = {}
        for value in known:
            self._by_start.setdefault(value[:_SHORTEST_VALUE], []).append(value)
        self._text = cache(self._scrubbed)
        self._redact = cache(redact)

    def finding(self, finding: Finding) -> Finding:
        secret = holds_secret(finding)
        changes: dict[str, Any] = {}
        for name in _TEXT_FIELDS:
            if text := getattr(finding, name):
                clean = self._text(mask_values(text) if secret and name == "quote" else text, secret)
                if clean != text:
                    changes[name] = clean
        if finding.claim_class and (rule := self._redact(finding.claim_class)) != finding.claim_class:
            changes["claim_class"] = rule
        if finding.extra and (extra := self._value(finding.extra, "", secret)) != finding.extra:
            changes["extra"] = extra
        if finding.notes and (notes := tuple(self._text(note, secret) for note in finding.notes)) != finding.notes:
            changes["notes"] = notes
        if finding.trace:
            changes["trace"] = tuple(self._step(step, secret) for step in finding.trace)
        return evolve(finding, **changes) if changes else finding

    def _step(self, step: TraceStep, secret: bool) -> TraceStep:
        """A secret's trace begins where the value is written, which need not be the line that the finding cites."""
        code = step.code and self._text(mask_values(step.code) if secret else step.code, secret)
        return evolve(step, message=self._text(step.message, secret), code=code)

    def _value(self, value: Any, name: str, secret: bool) -> Any:
        if isinstance(value, Mapping):
            return {key: self._value(item, key, secret) for key, item in value.items()}
        if isinstance(value, list):
            return [self._value(item, name, secret) for item in value]
        if not isinstance(value, str):
            return value
        name_says_secret = MASK in self._redact(f'{name}="value"')
        return MASK if name_says_secret else self._text(value, secret)

    def _known_in(self, text: str) -> set[str]:
        if not self._by_start:
            return set()
        starts = self._by_start.keys() & {text[index : index + _SHORTEST_VALUE] for index in range(len(text))}
        return {value for start in starts for value in self._by_start[start] if value in text}

    def _scrubbed(self, text: str, about_a_secret: bool) -> str:
        for value in sorted(self._known_in(text), key=lambda value: (-len(value), value)):
            text = re.sub(_pattern_for(value, about_a_secret), MASK, text)
        return redact(text)


def _pattern_for(value: str, about_a_secret: bool) -> str:
    """A password such as `admin` is also a word: in a finding about something else, it is masked only in quotes."""
    if len(value) >= _TOO_LONG_FOR_CHANCE:
        return re.escape(value)
    if len(value) <= _LONGEST_WORD and value.isalpha() and not about_a_secret:
        return rf"(?<=[\"'`]){value}(?=[\"'`])"
    return rf"(?<![^\W_]){re.escape(value)}(?![^\W_])"


def without_neighbouring_secrets(findings: Sequence[Finding]) -> Sequence[Finding]:
    """Mask, in every excerpt and trace, the lines on which another source has found a secret."""
    hidden = {(finding.file, line) for finding in findings if finding.excerpt for line in secret_lines(finding)}
    files = {file for file, _ in hidden}

    def masked_step(step: TraceStep) -> TraceStep:
        return evolve(step, code=mask_values(step.code)) if step.code and (step.file, step.line) in hidden else step

    def masked(finding: Finding) -> Finding:
        if files and finding.trace:
            finding = evolve(finding, trace=tuple(map(masked_step, finding.trace)))
        if finding.file not in files or not finding.excerpt or not finding.excerpt_line:
            return finding
        lines = enumerate(finding.excerpt.split("\n"), finding.excerpt_line)
        excerpt = "\n".join(mask_values(text) if (finding.file, line) in hidden else text for line, text in lines)
        return evolve(finding, excerpt=excerpt)

    return [masked(finding) for finding in findings]
