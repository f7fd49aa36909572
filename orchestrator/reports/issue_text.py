"""One issue, whole, for a terminal or a model: its code, its trace, and what each source said."""

import sys
from collections.abc import Iterator

from orchestrator.ledger.folding import is_folded, places_of
from orchestrator.ledger.issue import Issue
from orchestrator.reports import wording
from orchestrator.reports.text import Screen, headline
from sandbox.base.text import printable, without_runner_commands

_COLUMN = 10


def render(issue: Issue, screen: Screen, most_places: int = sys.maxsize) -> str:
    blocks = [[headline(issue, screen)], _code(issue), _trace(issue, screen), _details(issue, screen)]
    blocks += [_places(issue, most_places)] if is_folded(issue) else _other_findings(issue, screen)
    blocks.append(_patch(issue))
    return without_runner_commands("\n\n".join(filter(None, map("\n".join, blocks))) + "\n")


def _code(issue: Issue) -> Iterator[str]:
    code, first = wording.excerpt(issue)
    for offset, line in enumerate(code.split("\n") if code else ()):
        number = first + offset if first else ""
        yield f"{'>' if number == issue.line else ' '}{number:>6} | {printable(line.expandtabs(4))}".rstrip()


def _trace(issue: Issue, screen: Screen) -> Iterator[str]:
    for number, step in enumerate(wording.trace(issue), 1):
        yield from _labelled(
            "Trace" if number == 1 else "", f"{number}. {step.file}:{step.line} {step.message}", screen
        )
        if step.code:
            yield " " * (_COLUMN + 5) + printable(step.code.strip())


def _details(issue: Issue, screen: Screen) -> Iterator[str]:
    steps = {f"{step.file}:{step.line}: {step.message}" for step in wording.trace(issue)}
    for label, text in wording.details(issue):
        if not (label == "Also at" and is_folded(issue)):
            # The evidence of a flow repeats its trace.
            yield from _labelled(label, "\n".join(line for line in text.split("\n") if line not in steps), screen)
    if confidence := wording.confidence(issue):
        yield from _labelled("", f"with {confidence} confidence", screen)


def _other_findings(issue: Issue, screen: Screen) -> list[Iterator[str]]:
    said = wording.evidence(issue), wording.fix(issue)

    def account(source: str, heading: str, *texts: str | None) -> Iterator[str]:
        yield from _labelled("Also", f"{source}: {heading}", screen)
        for text in texts:
            if text and text not in said:
                yield from _labelled("", text, screen)

    return [
        account(each.source or "", f"{each.severity} {wording.place(each)} {each.title}", each.evidence, each.fix)
        for each in issue.findings[1:]
    ]


def _places(issue: Issue, most: int) -> Iterator[str]:
    places = places_of(issue)
    yield from (
        printable(f"  {each.id}  {wording.place(each)}  {wording.quote(each).strip()}") for each in places[:most]
    )
    if len(places) > most:
        yield f"  and {len(places) - most:,} more"


def _patch(issue: Issue) -> Iterator[str]:
    if issue.patch:
        yield printable(f"A verified patch ({'; '.join(issue.patch.checks)}):")
        yield printable(issue.patch.diff.rstrip("\n"), multiline=True)


def _labelled(label: str, text: str, screen: Screen) -> Iterator[str]:
    for number, line in enumerate(filter(str.strip, text.split("\n"))):
        yield screen.labelled("" if number else f"  {label}", line, column=_COLUMN, limit=sys.maxsize)
