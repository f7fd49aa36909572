"""Runs the examples of rule files, each on the engine that an audit would use."""

import json
import tempfile
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from attrs import asdict, frozen

from sandbox.base.errors import UsageError
from workers.contract.outcome import Outcome, Status
from workers.contract.pool import Pool
from workers.contract.rule_file import RuleFile, RuleKind
from workers.contract.target import Target, TargetFile
from workers.flow.catalogue import Catalogue, catalogue_with
from workers.flow.ir import UnparsableError
from workers.flow.languages import load_language
from workers.flow.linker.hits import hits_in
from workers.flow.linker.project import Project
from workers.flow.summarise import summarise
from workers.flow.summary import Summary
from workers.patterns.text import TextPack
from workers.patterns.user_packs import GRAMMARS, LANGUAGES
from workers.scanners.contract import Scanner
from workers.scanners.jobs import scanner_jobs

_KEYS = ("must_match", "must_not_match")
_SECONDS = 300


@frozen(kw_only=True)
class Result:
    file: str
    rule: str
    key: str
    """`must_match` or `must_not_match`."""
    code: str
    fault: str
    """Empty if the example passed."""


def _examples(table: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(key, code) for key in _KEYS for code in table.get(key, ())]


def _judged(file: RuleFile, rule: str, key: str, code: str, *, is_reported: bool, fault: str = "") -> Result:
    if not fault and is_reported != (key == "must_match"):
        fault = "is reported" if is_reported else "is not reported"
    return Result(file=file.name, rule=rule, key=key, code=code, fault=fault)


def flow_results(files: Sequence[RuleFile], added: Sequence[RuleFile]) -> Iterator[Result]:
    """`added` are the files whose models count beside ours."""

    @cache
    def catalogue(language: str) -> Catalogue:
        return catalogue_with(language, [file.document for file in added if file.kind is RuleKind.FLOW])

    for file in files:
        for example in file.document.get("example", ()):
            language, models = load_language(file.language), catalogue(file.language)
            for key, code in _examples(example):
                path, rule = example.get("file") or language.example, example["rule"]
                try:
                    summary = summarise(path, textwrap.dedent(code).encode(), language, models)
                except UnparsableError as error:
                    yield _judged(file, rule, key, code, is_reported=False, fault=f"cannot be parsed ({error})")
                    continue
                hits = hits_in(Project([Summary(*json.loads(json.dumps(summary)))], language, models))
                fault = "cannot be parsed" if summary.skipped else ""
                yield _judged(file, rule, key, code, is_reported=any(hit.weakness == rule for hit in hits), fault=fault)


def text_results(file: RuleFile) -> Iterator[Result]:
    pack = TextPack([file.document])
    for rule in pack.rules:
        for key, code in _examples(asdict(rule)):
            found = {finding.claim_class for finding in pack.search(rule.example_file, f"{code}\n")}
            yield _judged(file, rule.id, key, code, is_reported=rule.id in found)


async def syntax_results(files: Sequence[RuleFile], scanner: Scanner, pool: Pool) -> list[Result]:
    cases = [(file, rule["id"], key, code) for file in files for rule in file.rules for key, code in _examples(rule)]
    names = [f"{number}{GRAMMARS[LANGUAGES[file.language][0]].suffix}" for number, (file, *_) in enumerate(cases)]
    root = Path(tempfile.mkdtemp(dir=pool.scratch.root))
    for name, (*_, code) in zip(names, cases, strict=True):
        (root / name).write_text(f"{code}\n", encoding="utf-8")
    target = Target(root=root, files=tuple(TargetFile(name, digest="", size=1, lines=1) for name in sorted(names)))
    jobs = scanner_jobs(scanner, target, step="examples", tool_cache=pool.tool_cache)
    outcomes = (
        [jobs]
        if isinstance(jobs, Outcome)
        else [await pool.execute(job, job_folder=root / "log", timeout=_SECONDS) for job in jobs]
    )
    if failed := next((outcome for outcome in outcomes if outcome.status is Status.FAILED), None):
        raise UsageError(failed.detail)
    found = {(finding.file, finding.claim_class) for outcome in outcomes for finding in outcome.findings}
    return [_judged(*case, is_reported=(name, case[1]) in found) for name, case in zip(names, cases, strict=True)]
