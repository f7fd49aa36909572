"""An evaluation's totals, as data and in words."""

import shlex
from collections.abc import Iterator
from typing import Any

from attrs import asdict, frozen

from orchestrator.evaluation.scoring import Result
from orchestrator.evaluation.trials import Evaluation
from sandbox.base.text import counted, dollars
from workers.contract.outcome import Usage

_FORMAT_VERSION = 1


@frozen(kw_only=True)
class Totals:
    cases: int
    scored: int
    """Those whose vulnerable version was reviewed to the end."""
    found: int
    checked_after_fix: int
    """Of those found."""
    silent_after_fix: int
    other_issues: int
    """Above NOTE in the vulnerable versions."""
    waiting: int
    """Versions, like `unfinished`."""
    unfinished: int
    usage: Usage


def totals_of(evaluation: Evaluation) -> Totals:
    cases = evaluation.cases
    scores = [score for case in cases for score in (case.vulnerable, case.fixed)]
    scored = [case for case in cases if case.vulnerable.result in (Result.FOUND, Result.MISSED)]
    after = [case.fixed.result for case in cases if case.vulnerable.result is Result.FOUND]
    return Totals(
        cases=len(cases),
        scored=len(scored),
        found=len(after),
        checked_after_fix=after.count(Result.SILENT) + after.count(Result.STILL_REPORTED),
        silent_after_fix=after.count(Result.SILENT),
        other_issues=sum(len(case.vulnerable.others) for case in scored),
        waiting=sum(score.result is Result.WAITING for score in scores),
        unfinished=sum(score.result is Result.UNFINISHED for score in scores),
        # Cases in the same files of one version share a run.
        usage=sum({score.run_id: score.usage for score in scores}.values(), Usage()),
    )


def as_document(evaluation: Evaluation) -> dict[str, Any]:
    return {
        "version": _FORMAT_VERSION,
        **asdict(evaluation),
        "state_dirs": {side: str(path) for side, path in evaluation.state_dirs.items()},
        "totals": asdict(totals_of(evaluation)),
    }


def rows(evaluation: Evaluation) -> list[dict[str, object]]:
    return [
        {
            "case": case.id,
            "language": case.language,
            "cwe": case.cwe,
            "vulnerable": case.vulnerable.result.replace("_", " "),
            "fixed": case.fixed.result.replace("_", " "),
            "tokens": (case.vulnerable.usage + case.fixed.usage).tokens,
            "note": case.vulnerable.detail or case.fixed.detail,
        }
        for case in evaluation.cases
    ]


def sentences(evaluation: Evaluation) -> Iterator[str]:
    totals = totals_of(evaluation)
    if totals.scored:
        others = counted(totals.other_issues, "other issue")
        yield f"Found: {_share(totals.found, totals.scored)}, beside {others} above NOTE."
    if totals.checked_after_fix:
        yield f"Of those, silent after the fix: {_share(totals.silent_after_fix, totals.checked_after_fix)}."
    if (usage := totals.usage).tokens:
        estimated = f" ({usage.estimated_tokens:,} of them estimated)" if usage.estimated_tokens else ""
        cost = dollars(usage.cost_usd) if usage.cost_usd else "no cost reported"
        yield f"Spend: {usage.input_tokens:,} tokens in, {usage.output_tokens:,} out{estimated}, {cost}."
    if totals.unfinished:
        yield f"Unfinished, and so not counted: {counted(totals.unfinished, 'version')}. The same command goes on."
    if totals.waiting:
        yield f"Waiting: {counted(totals.waiting, 'version')}. Give each line to another reviewer, without its label:"
        for side, folder in evaluation.state_dirs.items():
            yield f"  {side + ':':<12}orchestrate task next --all-runs --state-dir {shlex.quote(str(folder))}"
        yield "When they are done, the same command scores the replies."
    else:
        yield from (f"The runs of the {side} versions are in {path}." for side, path in evaluation.state_dirs.items())


def _share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,} ({part / whole:.0%})"
