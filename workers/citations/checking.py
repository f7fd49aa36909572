"""Where findings meet the source: citations are checked, excerpts taken and secrets removed."""

import bisect
import itertools
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from functools import cached_property
from pathlib import Path

from attrs import evolve

from sandbox.base.files import MEBIBYTE, read_within
from sandbox.base.text import counted, decode, some, source_lines
from sandbox.redaction import MASK, mask_values, redact, redact_settings
from workers.citations.allow_comments import covering_comment, describe_comment
from workers.citations.anchors import anchor_at
from workers.citations.secrecy import holds_secret, secret_lines, secret_values, value_hash, without_secrets
from workers.citations.shapes import shape_at
from workers.contract.finding import Finding
from workers.formats.loose import relative_to

_LARGEST_FILE = 16 * MEBIBYTE
_CONTEXT_LINES = 2
_MOST_CITED_LINES = 6
_WIDEST_LINE, _WIDEST_READ = 200, 2000
_MOST_OCCURRENCES = 10_000
_LONGEST_KEY_LINES = 120
_SETTINGS_FILE = re.compile(
    r"(?i)\.(?:env|ya?ml|ini|cfg|cnf|conf|properties|npmrc|pypirc)$|(?:^|/)\.env\.|credentials$"
)
_ELLIPSIS = re.compile(rf"\.\.\.|\u2026|{re.escape(MASK)}")
_LINE_NUMBER = re.compile(r"(?m)^[ \t]*\d+[ \t]*[:|\t\u2192]")


def ground(
    findings: Iterable[Finding], root: Path, *, verify: bool, unchanged: Container[str] = ()
) -> tuple[Finding, ...]:
    """The same findings in the same order, with anchors, excerpts, allow-comments and the code of each step, and
    without secrets.

    With `verify`, a line is moved to its quote, and a citation that does not match the source gets a `doubt`.
    The findings in `unchanged` files were grounded before. Those files are read only for their secrets, which are
    masked in the findings of every file.
    """
    grounded = [relative_to(finding, root) for finding in findings]
    by_file = defaultdict(list)
    for position, finding in enumerate(grounded):
        if finding.file:
            by_file[finding.file].append(position)
    stepped_on = defaultdict(set)
    for finding in grounded:
        for step in finding.trace:
            stepped_on[step.file].add(step.line)
    known: set[str] = set()
    code: dict[tuple[str, int], str] = {}
    for file in dict.fromkeys([*by_file, *stepped_on]):
        positions = by_file[file]
        if file in unchanged and file not in stepped_on and not any(secret_lines(grounded[at]) for at in positions):
            continue
        source = _Source(root, file)
        cited = [source.verified(grounded[position]) if verify else grounded[position] for position in positions]
        hidden = {line for finding in cited for line in secret_lines(finding) if line <= len(source.lines)}
        known.update(value for line in hidden for value in secret_values(source.lines[line - 1]))
        if file not in unchanged:
            for position, finding in zip(positions, cited, strict=True):
                grounded[position] = source.annotated(finding, hidden)
        code |= {(file, line): source.code_at(line, hidden) for line in stepped_on[file] if line <= len(source.lines)}
    grounded = _with_shaped_sites(grounded, root)
    return without_secrets([_with_code(finding, code, verify=verify) for finding in grounded], known)


def redacted_lines(root: Path, file: str, numbers: Iterable[int], hidden: set[int]) -> dict[int, str]:
    """Those of the lines that the file has, as an excerpt would show them. Every value on a `hidden` one is masked."""
    source = _Source(root, file)
    lines: dict[int, str] = {}
    present = sorted(number for number in numbers if number <= len(source.lines))
    for _, group in itertools.groupby(enumerate(present), key=lambda pair: pair[1] - pair[0]):
        span = [number for _, number in group]
        lines |= dict(zip(span, source.excerpt(span[0], span[-1], hidden).split("\n"), strict=False))
    return lines


def _with_shaped_sites(findings: list[Finding], root: Path) -> list[Finding]:
    places = sorted({(site.file, site.line) for each in findings if not holds_secret(each) for site in each.sites})
    shapes: dict[tuple[str, int], str] = {}
    for file, own in itertools.groupby(places, key=lambda place: place[0]):
        source = _Source(root, file)
        shapes |= {(file, line): source.shape_at(line) for _, line in own if line <= len(source.lines)}

    def shaped(finding: Finding) -> Finding:
        sites = (evolve(site, shape=shapes.get((site.file, site.line))) for site in finding.sites)
        return evolve(finding, sites=() if holds_secret(finding) else tuple(sites))

    return [shaped(finding) if finding.sites else finding for finding in findings]


def _with_code(finding: Finding, code: Mapping[tuple[str, int], str], *, verify: bool) -> Finding:
    """Where the source lacks a step's line, a tool's own copy of it is kept, and a model's is not."""
    if not finding.trace:
        return finding
    trace = tuple(
        evolve(step, code=code.get((step.file, step.line), None if verify else step.code)) for step in finding.trace
    )
    missing = [f"{step.file}:{step.line}" for step in trace if verify and step.code is None]
    notes = (f"its trace names lines that do not exist: {some(missing)}",) if missing else ()
    return evolve(finding, trace=trace, notes=(*finding.notes, *notes))


class _Source:
    def __init__(self, root: Path, file: str) -> None:
        self.file = file
        self.lines: list[str] = []
        self._problem = None
        try:
            self.lines = source_lines(decode(read_within(root, file, _LARGEST_FILE)))
        except (FileNotFoundError, NotADirectoryError, UnicodeError):
            self._problem = f"{file} does not exist"
        except OSError as error:
            self._problem = f"{file} cannot be read: {error.strerror}"

    def verified(self, finding: Finding) -> Finding:
        if self._problem:
            return evolve(finding, doubt=self._problem)
        if finding.quote and finding.quote.strip():
            spans = self._find(finding.quote) or self._find(_undecorated(finding.quote))
            if not spans:
                return evolve(finding, doubt=f"the quote is not in {self.file}")
            finding = _moved(finding, spans)
        if finding.line and finding.line > len(self.lines):
            return evolve(finding, doubt=f"{self.file} has only {counted(len(self.lines), 'line')}")
        return finding

    def annotated(self, finding: Finding, hidden: set[int]) -> Finding:
        line = finding.line
        if not line or line > len(self.lines):
            return finding
        end = max(line, min(finding.end_line or line, line + _MOST_CITED_LINES - 1, len(self.lines)))
        first, last = max(1, line - _CONTEXT_LINES), min(len(self.lines), end + _CONTEXT_LINES)
        comment = covering_comment(self.lines, line, end)
        return evolve(
            finding,
            anchor=anchor_at(self.lines, line, python=self.file.endswith(".py"), secret=holds_secret(finding)),
            shape=None if holds_secret(finding) else self.shape_at(line),
            value_hash=value_hash(finding, self.lines),
            excerpt=self.excerpt(first, last, hidden),
            excerpt_line=first,
            allowed_at=comment,
            suppression=describe_comment(self.file, comment) if comment else finding.suppression,
        )

    def shape_at(self, line: int) -> str:
        return shape_at(self.lines, line, python=self.file.endswith(".py"))

    def code_at(self, line: int, hidden: set[int]) -> str:
        return self.excerpt(line, line, hidden).strip()

    def excerpt(self, first: int, last: int, hidden: set[int]) -> str:
        """Clipping comes last, so that it cannot cut a secret into something that is no longer recognised."""
        start = self._lead_in(first)
        read = {number: self.lines[number - 1][:_WIDEST_READ] for number in range(start, last + 1)}
        clean = redact_settings if _SETTINGS_FILE.search(self.file) else redact
        text = clean("\n".join(mask_values(line) if number in hidden else line for number, line in read.items()))
        shown = text.split("\n")[first - start :]
        return "\n".join(f"{line[:_WIDEST_LINE]}\u2026" if len(line) > _WIDEST_LINE else line for line in shown)

    def _lead_in(self, first: int) -> int:
        """What marks a value as secret may stand above the excerpt: its name, or the header of a private key."""
        above = bisect.bisect_left(self._key_headers, first)
        if above and first - self._key_headers[above - 1] <= _LONGEST_KEY_LINES:
            return self._key_headers[above - 1]
        return max(1, first - 1)

    @cached_property
    def _key_headers(self) -> list[int]:
        return [number for number, line in enumerate(self.lines, 1) if "-----BEGIN" in line]

    @cached_property
    def _squeezed(self) -> tuple[str, list[int]]:
        """The text without white space, and the offset in it at which each line ends."""
        lines = [_squeeze(line) for line in self.lines]
        return "".join(lines), list(itertools.accumulate(map(len, lines)))

    def _find(self, quote: str) -> list[tuple[int, int]]:
        """The first and last line of each place where the quote stands. `...` in it skips some text."""
        text, ends = self._squeezed
        pieces = [piece for piece in map(_squeeze, _ELLIPSIS.split(quote)) if piece]
        spans: list[tuple[int, int]] = []
        start = text.find(pieces[0]) if pieces else -1
        while start >= 0 and len(spans) < _MOST_OCCURRENCES:
            end = start
            for piece in pieces:
                if (found := text.find(piece, end)) < 0:
                    return spans
                end = found + len(piece)
            spans.append((bisect.bisect_right(ends, start) + 1, bisect.bisect_left(ends, end) + 1))
            start = text.find(pieces[0], start + 1)
        return spans


def _squeeze(text: str) -> str:
    return "".join(text.split()).replace("'", '"')


def _undecorated(quote: str) -> str:
    """Models copy code together with its fence, its line numbers or its diff markers."""
    code = re.sub(r"^```\w*\n|^`+|`+$", "", quote.strip())
    return re.sub(r"(?m)^[+-]", "", _LINE_NUMBER.sub("", code))


def _moved(finding: Finding, spans: list[tuple[int, int]]) -> Finding:
    line = finding.line or spans[0][0]
    end = finding.end_line or line
    first, last = min(spans, key=lambda span: max(span[0] - end, line - span[1], 0))
    if finding.line and first <= end and line <= last:
        return finding
    notes = (*finding.notes, f"moved from line {line} to the quote") if finding.line else finding.notes
    return evolve(finding, line=first, end_line=last if last > first else None, notes=notes)
