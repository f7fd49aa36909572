"""One finding, as people and models write it."""

import json
import os
import posixpath
import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from attrs import evolve

from workers.finding import Finding, Severity

SEVERITY_WORDS = {
    Severity.UGLY: ("ugly", "catastrophic"),
    Severity.BLOCKER: (
        *("blocker", "blockers", "blocking", "critical", "crit", "fatal", "severe", "high", "major", "error"),
        *("must fix", "p0", "p1"),
    ),
    Severity.NON_BLOCKING: (
        *("non blocking", "nonblocking", "non blocker", "nonblocker", "not blocking", "not a blocker", "non critical"),
        *("medium", "med", "moderate", "warning", "warn", "minor", "low", "should fix", "p2", "p3"),
    ),
    Severity.NOTE: (
        *("note", "info", "information", "informational", "nit", "nitpick", "style", "suggestion", "hint"),
        *("trivial", "negligible", "none", "p4"),
    ),
}
_SEVERITY_OF = {word: severity for severity, words in SEVERITY_WORDS.items() for word in words}
_SEVERITY_WORD = re.compile(rf"\b(?:{'|'.join(sorted(_SEVERITY_OF, key=len, reverse=True))})\b")

# For each field, the keys that may hold it, best first, in lower case and without separators.
_ALIASES = {
    "title": ("title", "summary", "message", "issue", "finding", "description", "name"),
    "severity": ("severity", "level", "priority"),
    "source": ("source", "persona", "tool", "scanner", "reviewer"),
    "claim_class": ("claimclass", "ruleid", "rule", "checkid"),
    "cwe": ("cwe", "cweid", "cwes"),
    "file": ("file", "path", "filepath", "filename", "location"),
    "line": ("line", "startline", "linenumber", "lineno", "linestart", "lines"),
    "end_line": ("endline", "lineend"),
    "quote": ("quote", "snippet"),
    "evidence": ("evidence", "description", "details", "detail", "explanation", "rationale"),
    "fix": ("fix", "recommendation", "remediation", "suggestedfix", "suggestion"),
    "ref": ("ref",),
    "report": ("report", "epoch"),
}
_PLACEHOLDERS = frozenset({"", "-", "n/a", "none", "null", "unknown"})
_LINES = re.compile(r"(?i)(?:lines?|l)?[ .:#~]*(\d{1,9})(?:\.0+)?(?!\d)(?: ?(?:[-\u2013\u2014]|\.\.|to) ?l?(\d{1,9}))?")
_GROUPED_DIGITS = re.compile(r"\d{1,2}[,'\u2019 ]\d{3}")
_PLACE_SUFFIX = re.compile(r"(?::|#L)(\d{1,9}(?:-L?\d{1,9})?)(?::\d{1,9})?$")
_NAMED_CWE = re.compile(r"(?i)cwe\W{0,3}_?(?:id\W{0,2}|mitre\.org/data/definitions/)?(\d{1,5})(?!\d)")
_BARE_CWE = re.compile(r"(\d{1,5})(?:\.0)?(?![\d.])")


def parse_finding(raw: object, *, source: str | None = None, report: str | None = None) -> Finding:
    """A given `source` or `report` overrides the finding's own. State, rulings and suppressions are never read."""
    if not isinstance(raw, Mapping):
        raise ValueError(f"a finding must be an object with a title, not {json.dumps(raw, default=str)[:40]}")
    values, extra = _sort_keys(raw)
    title = _text(values.get("title")) or _text(values.get("evidence"))
    if not title:
        raise ValueError('it has no "title"')
    severity, severity_note = parse_severity(values.get("severity"))
    file, lines_in_path = _split_place(_name(values.get("file")))
    line, end_line = parse_lines(values.get("line", lines_in_path))
    stated_end = parse_lines(values.get("end_line"))[0]
    cwe = parse_cwe(values.get("cwe"))
    unread = {key: values[key] for key, read in (("line", line), ("cwe", cwe)) if not read and values.get(key)}
    return Finding(
        title=title,
        severity=severity,
        source=source or _text(values.get("source")),
        claim_class=_name(values.get("claim_class")),
        cwe=cwe,
        file=normalise_path(file) if file else None,
        line=line,
        end_line=stated_end if line and stated_end and stated_end >= line else end_line,
        quote=values["quote"] if isinstance(values.get("quote"), str) else _text(values.get("quote")),
        evidence=_text(values.get("evidence")),
        fix=_text(values.get("fix")),
        ref=None if values.get("ref") is None else str(values["ref"]),
        report=report or _text(values.get("report")),
        notes=(severity_note,) if severity_note else (),
        extra=extra | unread,
    )


def parse_severity(raw: object) -> tuple[Severity, str | None]:
    """The severity, and a note when it was not understood: then it is BLOCKER, so that nothing passes by a typo."""
    text = _text(raw)
    if not text:
        return Severity.BLOCKER, "no severity was given; counted as BLOCKER"
    if severity := _severity_of(text[:200]):
        return severity, None
    return Severity.BLOCKER, f"unknown severity {text[:60]!r}; counted as BLOCKER"


@lru_cache(maxsize=256)
def _severity_of(text: str) -> Severity | None:
    """The label comes first and a remark may follow it: `NOTE (not critical)`. Of `medium/high`, the worse counts."""
    spelled = re.sub(r"(?i)^\W*severity\W+", "", unicodedata.normalize("NFKC", text))
    label = re.split(r"(?<=\w)[*_`\]]* ?(?:[(:;,]| [-\u2013\u2014] )", spelled, maxsplit=1)[0]
    words = " ".join(re.findall(r"[a-z0-9]+", label.lower()))
    rest = _SEVERITY_WORD.sub("", words).split()
    if not set(rest) <= {"very", "to", "or", "severity", "priority", "risk", "impact", "level"}:
        return None
    return max((_SEVERITY_OF[word] for word in _SEVERITY_WORD.findall(words)), default=None)


def parse_lines(raw: object) -> tuple[int | None, int | None]:
    """First and last line from `12`, `"12"`, `"10-12"`, `"L10"` or `[10, 12]`. Zero and nonsense mean no line."""
    if raw is None or (type(raw) is int and 0 <= raw < 10**9):
        return raw or None, None
    if isinstance(raw, list):
        raw = "-".join(map(str, raw[:1] + raw[1:][-1:]))
    text = unicodedata.normalize("NFKC", str(raw)).strip()
    match = _LINES.match(re.sub(r"\D", "", text) if _GROUPED_DIGITS.fullmatch(text) else text)
    if not match:
        return None, None
    lines = sorted({int(number) for number in match.groups() if number} - {0})
    return (lines[0] if lines else None), (lines[1] if len(lines) > 1 else None)


def parse_cwe(raw: object) -> str | None:
    """`CWE-89` from `89`, `"cwe_089"`, `"CWE-89: SQL injection"`, MITRE's address, or the first of a list."""
    if isinstance(raw, dict):
        raw = raw.get("id")
    if isinstance(raw, list):
        return next(filter(None, map(parse_cwe, raw)), None)
    text = str(raw).strip()
    match = _NAMED_CWE.search(text) or _BARE_CWE.match(text)
    return f"CWE-{int(match[1])}" if match and int(match[1]) else None


def normalise_path(path: str) -> str | None:
    """Forward slashes and no `./`. None for the top folder itself."""
    normal = posixpath.normpath(path.replace("\\", "/"))
    return None if normal == "." else normal


def relative_to(finding: Finding, root: Path | None) -> Finding:
    """The finding with its path relative to `root`, if it was given as an absolute one below it."""
    if root and finding.file and finding.file.startswith("/"):
        for prefix in (f"{root.absolute()}/", f"{os.path.realpath(root)}/"):
            if finding.file.startswith(prefix):
                return evolve(finding, file=finding.file.removeprefix(prefix))
    return finding


def _sort_keys(raw: Mapping[Any, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The values of our fields, and everything else."""
    extra = {str(key): value for key, value in raw.items() if value is not None}
    location = extra.get("location")
    usable = tuple(
        key for key, value in extra.items() if value != "" and not (value is location and isinstance(value, dict))
    )
    values = {field: extra.pop(key) for field, key in _keys_of_fields(usable)}
    return (_sort_keys(location)[0] | values if isinstance(location, dict) else values), extra


@lru_cache(maxsize=256)
def _keys_of_fields(keys: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    """Pairs each field with the key that holds it. The findings of one file mostly have the same keys."""
    free = {re.sub(r"[\s_-]", "", key.lower()): key for key in keys}
    found = ((field, next((a for a in aliases if a in free), None)) for field, aliases in _ALIASES.items())
    return tuple((field, free.pop(alias)) for field, alias in found if alias)


def _split_place(place: str | None) -> tuple[str | None, str | None]:
    if not place:
        return None, None
    place = place.strip("`").removeprefix("file://")
    suffix = _PLACE_SUFFIX.search(place)
    return (place[: suffix.start()], suffix[1]) if suffix else (place, None)


def _text(raw: object) -> str | None:
    if raw is None:
        return None
    if isinstance(raw, dict) and isinstance(raw.get("text"), str):
        raw = raw["text"]
    if isinstance(raw, list) and all(isinstance(item, str) for item in raw):
        raw = "\n".join(raw)
    return (raw if isinstance(raw, str) else json.dumps(raw, ensure_ascii=False, default=str)).strip() or None


def _name(raw: object) -> str | None:
    text = _text(raw[0] if isinstance(raw, list) and raw else raw)
    return None if text is None or text.lower() in _PLACEHOLDERS else text
