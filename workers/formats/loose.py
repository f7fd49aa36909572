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

from sandbox.base.nesting import check_depth
from workers.contract.finding import Confidence, Finding, TraceStep
from workers.formats.severity import parse_severity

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
    "confidence": ("confidence", "issueconfidence"),
    "trace": ("trace", "dataflow", "codeflow"),
}
_CONFIDENCE_WORDS = {
    Confidence.HIGH: ("high", "veryhigh", "certain", "confirmed"),
    Confidence.MEDIUM: ("medium", "med", "moderate", "firm", "likely"),
    Confidence.LOW: ("low", "verylow", "weak", "tentative"),
}
_LEAST_PROBABILITY = {Confidence.HIGH: 0.8, Confidence.MEDIUM: 0.5, Confidence.LOW: 0.0}
_PROBABILITY = re.compile(r"(0?\.\d+|0|1\.0+)|(\d{1,3}(?:\.\d+)?) ?%")
_STEP_IN_WORDS = re.compile(r"`?([^:`\n]{1,500}):(\d{1,9})(?::\d+|-\d+)?`?[\s:\u2013\u2014-]*(.*)", re.DOTALL)
_PLACEHOLDERS = frozenset({"", "-", "n/a", "none", "null", "unknown"})
_LAST_LINE = 999_999_999
_LINES = re.compile(
    r"(?i)(?:lines?|l)?[ .:#~]*"  # line 10, L10, ~10
    r"(\d{1,9})(?:\.0+)?(?!\d)"  # a spreadsheet writes 10.0
    r"(?: ?(?:[-\u2013\u2014]|\.\.|to) ?l?(\d{1,9}))?"  # -12, ..12, to L12
)
_GROUPED_DIGITS = re.compile(r"\d{1,2}[,'\u2019 ]\d{3}")
_PLACE_SUFFIX = re.compile(r"(?::|#L)(\d{1,9}(?:-L?\d{1,9})?)(?::\d{1,9})?$")
_NAMED_CWE = re.compile(r"(?i)cwe\W{0,3}_?(?:id\W{0,2}|mitre\.org/data/definitions/)?(\d{1,5})(?!\d)")
_BARE_CWE = re.compile(r"(\d{1,5})(?:\.0)?(?![\d.])")


def parse_finding(raw: object, *, source: str | None = None, report: str | None = None) -> Finding:
    """A given `source` or `report` overrides the finding's own. State, rulings and suppressions are never read."""
    if not isinstance(raw, Mapping):
        raise ValueError(f"a finding must be an object with a title, not {json.dumps(raw, default=str)[:40]}")
    values, extra = _ours_and_theirs(raw)
    title = _text(values.get("title")) or _text(values.get("evidence"))
    if not title:
        raise ValueError('it has no "title"')
    severity, severity_note = parse_severity(_text(values.get("severity")))
    file, lines_in_path = _split_place(_name(values.get("file")))
    line, end_line = _parse_lines(values.get("line", lines_in_path))
    stated_end = parse_line(values.get("end_line"))
    cwe = parse_cwe(values.get("cwe"))
    # A line or a CWE that makes no sense is kept among the caller's keys, so that nothing is lost.
    unread = {key: values[key] for key, read in (("line", line), ("cwe", cwe)) if not read and values.get(key)}
    confidence, trace = parse_confidence(values.get("confidence")), _parse_trace(values.get("trace"))
    # So is a confidence that is not one of our words, and a trace of which a step could not be read.
    if "confidence" in values and str(values["confidence"]).lower() != confidence:
        unread["confidence"] = values["confidence"]
    if values.get("trace") and not (trace and all(trace)):
        unread["trace"] = values["trace"]
    if extra := extra | unread:
        check_depth(extra)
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
        confidence=confidence,
        trace=tuple(filter(None, trace)),
        report=report or _text(values.get("report")),
        notes=(severity_note,) if severity_note else (),
        extra=extra,
    )


def parse_line(raw: object) -> int | None:
    return _parse_lines(raw)[0]


def _parse_lines(raw: object) -> tuple[int | None, int | None]:
    """First and last line from `12`, `"12"`, `"10-12"`, `"L10"` or `[10, 12]`. Zero and nonsense mean no line."""
    if raw is None or (type(raw) is int and 0 <= raw <= _LAST_LINE):
        return raw or None, None
    if isinstance(raw, list) and raw:
        raw = f"{raw[0]}-{raw[-1]}"
    text = unicodedata.normalize("NFKC", str(raw)).strip()
    if _GROUPED_DIGITS.fullmatch(text):
        text = re.sub(r"\D", "", text)
    match = _LINES.match(text)
    lines = {int(number) for number in match.groups() if number} - {0} if match else set()
    if not lines:
        return None, None
    return min(lines), max(lines) if len(lines) > 1 else None


def parse_cwe(raw: object) -> str | None:
    """`CWE-89` from `89`, `"cwe_089"`, `"CWE-89: SQL injection"`, MITRE's address, or the first of a list."""
    if isinstance(raw, dict):
        raw = raw.get("id")
    if isinstance(raw, list):
        return next(filter(None, map(parse_cwe, raw)), None)
    return None if raw is None else _cwe_in(str(raw).strip())


@lru_cache(maxsize=1024)
def _cwe_in(text: str) -> str | None:
    match = _NAMED_CWE.search(text) or _BARE_CWE.match(text)
    return f"CWE-{int(match[1])}" if match and int(match[1]) else None


def parse_confidence(raw: object) -> Confidence | None:
    """From a word such as `High` or `very-high`, or a probability such as 0.9 or `90%`. A bare 8 has no known scale."""
    if raw is None:
        return None
    text = str(raw).strip().lower()
    if match := _PROBABILITY.fullmatch(text):
        probability = float(match[1]) if match[1] else float(match[2]) / 100
        return next(level for level, least in _LEAST_PROBABILITY.items() if probability >= least)
    word = re.sub(r"[\W_]|confidence", "", text)
    return next((level for level, words in _CONFIDENCE_WORDS.items() if word in words), None)


def _parse_trace(raw: object) -> list[TraceStep | None]:
    """From a list of steps, or a text with one on each line. None stands for a step that names no file and line."""
    if isinstance(raw, str):
        raw = raw.strip().splitlines()
    return [_parse_step(step) for step in raw] if isinstance(raw, list) else []


def _parse_step(raw: object) -> TraceStep | None:
    if isinstance(raw, str) and (match := _STEP_IN_WORDS.fullmatch(raw.strip().removeprefix("- "))):
        raw = dict(zip(("file", "line", "message"), match.groups(), strict=True))
    if not isinstance(raw, Mapping):
        return None
    values, extra = _ours_and_theirs(raw)
    file, lines_in_path = _split_place(_name(values.get("file")))
    path, line = file and normalise_path(file), parse_line(values.get("line", lines_in_path))
    if not (path and line):
        return None
    message = _text(values.get("title") or values.get("evidence") or extra.get("note"))
    return TraceStep(file=path, line=line, message=message or "", code=_text(extra.get("code") or values.get("quote")))


@lru_cache(maxsize=4096)
def normalise_path(path: str) -> str | None:
    """Forward slashes and no `./`. None for the top folder itself."""
    normal = posixpath.normpath(path.replace("\\", "/"))
    return None if normal == "." else normal


def relative_to(finding: Finding, root: Path | None) -> Finding:
    """The finding with those of its paths that are absolute and below `root` made relative to it."""

    def relative(path: str) -> str:
        if root and path.startswith("/"):
            for prefix in (f"{root.absolute()}/", f"{os.path.realpath(root)}/"):
                if path.startswith(prefix):
                    return path.removeprefix(prefix)
        return path

    return finding.with_paths(relative)


def _ours_and_theirs(raw: Mapping[Any, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The values of our fields by their names, and the caller's other keys."""
    theirs = {str(key): value for key, value in raw.items() if value is not None}
    usable = [key for key, value in theirs.items() if value != ""]
    ours: dict[str, Any] = {}
    # `"location": {"path": …, "line": …}` holds several fields, where `"location": "a.py:3"` is one.
    if isinstance(theirs.get("location"), dict):
        usable.remove("location")
        ours, _ = _ours_and_theirs(theirs["location"])
    for field, key in _keys_of_fields(tuple(usable)).items():
        ours[field] = theirs.pop(key)
    return ours, theirs


@lru_cache(maxsize=256)
def _keys_of_fields(keys: tuple[str, ...]) -> dict[str, str]:
    """For each field, the key that holds it. It is cached because the findings of one file share their keys."""
    unclaimed = {re.sub(r"[\s_-]", "", key.lower()): key for key in keys}
    found = {}
    for field, aliases in _ALIASES.items():
        if alias := next((alias for alias in aliases if alias in unclaimed), None):
            found[field] = unclaimed.pop(alias)
    return found


@lru_cache(maxsize=4096)
def _split_place(place: str | None) -> tuple[str | None, str | None]:
    """The path and the lines of `a.py:12`, `a.py:12:5` or `a.py#L10-L12`."""
    if not place:
        return None, None
    place = place.strip("`").removeprefix("file://")
    suffix = _PLACE_SUFFIX.search(place)
    return (place[: suffix.start()], suffix[1]) if suffix else (place, None)


def _text(raw: object) -> str | None:
    if raw is None:
        return None
    if isinstance(raw, str):
        return raw.strip() or None
    if isinstance(raw, dict) and isinstance(raw.get("text"), str):
        raw = raw["text"]
    if isinstance(raw, list) and all(isinstance(item, str) for item in raw):
        raw = "\n".join(raw)
    return (raw if isinstance(raw, str) else json.dumps(raw, ensure_ascii=False, default=str)).strip() or None


def _name(raw: object) -> str | None:
    """One name, or None for a placeholder such as `N/A`."""
    text = _text(raw[0] if isinstance(raw, list) and raw else raw)
    return None if text is None or text.lower() in _PLACEHOLDERS else text
