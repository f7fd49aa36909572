"""The flow engine: each shard of files is summarised, and cached, on its own; one job then links them all."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import anyio.to_thread
from attrs import evolve, field, frozen

from workers.contract.code_map import ARTIFACT as MAP
from workers.contract.finding import Confidence, Finding, Severity, Site, TraceStep
from workers.contract.outcome import Omission, Outcome
from workers.contract.records import converter
from workers.contract.released import WHY_LOWERED
from workers.contract.rule import Rule
from workers.contract.rule_file import RuleKind
from workers.contract.target import Target, TargetFile
from workers.flow.hit import Hit
from workers.flow.languages import FRONT_ENDS, front_ends_for, is_manifest
from workers.flow.summary import FORMAT, path_and_language
from workers.scanners.contract import LARGEST_PYTHON_BYTES, Scan, ScanError, Scanner, own_file
from workers.scanners.mirror import make_mirror

_SUMMARIES = f"summaries-{FORMAT}.jsonl"
_HITS = "hits.jsonl"
_MOST_LINES_LISTED = 20


@frozen(kw_only=True)
class _Linked:
    languages: Mapping[str, str] = field(factory=dict)
    """For each, a hash of the summaries that its hits were made from."""


class FlowSummaries(Scanner):
    name = "flow-summaries"
    phase = 21
    # Each job learns anew which names matter, which costs as much as reading a hundred files.
    shard_files = 1200
    quick = True
    largest_bytes = LARGEST_PYTHON_BYTES
    incremental = True

    def select(self, target: Target) -> Sequence[TargetFile]:
        return _readable(target.files)

    def uses_target_rules(self, target: Target) -> bool:
        return any(file.from_target and file.kind is RuleKind.FLOW for file in target.rule_files)

    def identity(self, target: Target) -> object:
        return models_of(target)

    def analyses(self, language: str) -> bool:
        """Of a page in another language, only the browser's scripts are read."""
        return any(language in front_end.languages.split() for front_end in FRONT_ENDS.values())

    async def scan(self, scan: Scan) -> Outcome:
        lines = await _summarise(scan, zip(scan.files, scan.paths, strict=True))
        # Each line is a file's summary, as a JSON array, or an omission, as an object.
        summaries = [*_earlier_summaries(scan), *(line for line in lines if line.startswith(b"["))]
        scan.workspace.keep(_SUMMARIES, b"\n".join(sorted(summaries)))
        return Outcome(omitted=tuple(converter.loads(line, Omission) for line in lines if line.startswith(b"{")))


class Flows(Scanner):
    name = "flows"
    phase = 21
    shard_files = None
    after = FlowSummaries.name
    examines = False
    incremental = True

    def select(self, target: Target) -> Sequence[TargetFile]:
        return _readable(target.files)

    def identity(self, target: Target) -> object:
        return target.is_package, models_of(target)

    async def scan(self, scan: Scan) -> Outcome:
        """No value passes between languages, so one whose summaries are as they were keeps its hits and its map."""
        hashes = await anyio.to_thread.run_sync(_hashes_by_language, scan.inputs)
        lines: list[bytes] = []
        linked: Mapping[str, str] = {}
        if earlier := scan.workspace.previous:
            lines = [*earlier.artifacts[_HITS].splitlines(), *earlier.artifacts[MAP].splitlines()]
            linked = earlier.outcome.attached(_Linked).languages
        attacks = [attack for line in lines if line.startswith(b"{") for attack in json.loads(line).get("attacks", ())]
        settled = {language for language, now in hashes.items() if linked.get(language) == now}
        lines = [line for line in lines if _language_of(line) in settled] if settled else []
        if languages := sorted(hashes.keys() - settled):
            paths, is_package = list(map(str, scan.inputs)), scan.target.is_package
            request = {"paths": paths, "languages": languages, "is_package": is_package, "attacks": attacks}
            lines += await _run_pass(scan, "link", request, readable=scan.inputs)
        lines.sort(key=_language_of)
        scan.workspace.files_read = ()
        # Each line is a hit or the untraced sinks, as a JSON object, or a file of the map, as an array.
        hits = [line for line in lines if line.startswith(b"{")]
        scan.workspace.keep(_HITS, b"\n".join(hits))
        scan.workspace.keep(MAP, b"\n".join(line for line in lines if line.startswith(b"[")))
        return Outcome(findings=await anyio.to_thread.run_sync(_findings, hits)).attach(_Linked(languages=hashes))


class FlowMap(Scanner):
    """The whole map. It is not registered: a run that has a use for the callers plans it."""

    name = "flow-map"
    phase = 21
    shard_files = None
    after = FlowSummaries.name
    examines = False

    def select(self, target: Target) -> Sequence[TargetFile]:
        return _readable(target.files)

    def identity(self, target: Target) -> object:
        return models_of(target)

    async def scan(self, scan: Scan) -> Outcome:
        scan.workspace.keep(MAP, await draw_map(scan, with_callers=True))
        return Outcome()


async def draw_map(scan: Scan, *, with_callers: bool) -> bytes:
    """From the summaries that the job was given, or else from the code."""
    if not (summaries := scan.inputs):
        files = [file for file in _readable(scan.target.files) if file.size <= LARGEST_PYTHON_BYTES]
        if not files:
            return b""
        mirror = await make_mirror(scan, files=[file for file in files if not file.utf8])
        copies = {path: str(mirror.folder / name) for name, path in mirror.originals.items()}
        lines = await _summarise(scan, [(file, copies.get(file.path, f"./{file.path}")) for file in files])
        summaries = (own_file(scan, _SUMMARIES, b"\n".join(line for line in lines if line.startswith(b"[")).decode()),)
    request = {"paths": list(map(str, summaries)), "with_callers": with_callers}
    return b"\n".join(await _run_pass(scan, "map", request, readable=scan.inputs))


async def _summarise(scan: Scan, files: Iterable[tuple[TargetFile, str]]) -> list[bytes]:
    rows = [(name, file.path, path) for file, path in files for name in front_ends_for(file.path, file.language)]
    return await _run_pass(scan, "summarise", {"files": rows})


@lru_cache(maxsize=1)
def _readable(files: tuple[TargetFile, ...]) -> Sequence[TargetFile]:
    """A manifest says nothing unless there is code of its language."""
    read = [(file, names) for file in files if (names := front_ends_for(file.path, file.language))]
    used = {
        name for name in FRONT_ENDS if any(name in names and not is_manifest(name, file.path) for file, names in read)
    }
    return [file for file, names in read if not used.isdisjoint(names)]


def models_of(target: Target) -> list[object]:
    """What the user and the target add to our models."""
    return [file.document for file in target.rule_files if file.kind is RuleKind.FLOW]


def _hashes_by_language(files: Iterable[Path]) -> dict[str, str]:
    hashes = defaultdict[str, "hashlib._Hash"](hashlib.sha256)
    for file in files:
        for line in file.read_bytes().splitlines():
            hashes[_language_of(line)].update(line)
    return {language: hashes[language].hexdigest() for language in sorted(hashes)}


def _language_of(line: bytes) -> str:
    """Of a summary, or of anything that linking prints."""
    return path_and_language(line)[1] if line.startswith(b"[") else str(json.loads(line)["language"])


def _earlier_summaries(scan: Scan) -> list[bytes]:
    """The summaries of the unchanged files."""
    lines = scan.workspace.previous.artifacts[_SUMMARIES].splitlines() if scan.workspace.previous else []
    return [line for line in lines if path_and_language(line)[0] in scan.unchanged]


async def _run_pass(scan: Scan, name: str, request: object, readable: Iterable[Path] = ()) -> list[bytes]:
    stdin = json.dumps([request, models_of(scan.target)]).encode()
    done = await scan.workspace.run_python("workers.flow", name, stdin=stdin, readable=readable)
    if not done.ok:
        raise ScanError(done.explain())
    return done.stdout.splitlines()


def _findings(lines: Iterable[bytes]) -> tuple[Finding, ...]:
    records = (record for record in map(json.loads, lines) if "hit" in record)
    return tuple(_finding(Hit(*one["hit"]), converter.structure(one["rule"], Rule)) for one in records)


def untraced_sinks(artifacts: Iterable[Path]) -> list[tuple[str, str, int]]:
    """From what `Flows` kept: the rule, file and line of each sink whose value it could neither trace nor clear."""
    lines = (line for file in artifacts if file.name == _HITS for line in file.read_bytes().splitlines())
    return [(rule, path, line) for each in lines for rule, path, line in json.loads(each).get("untraced", ())]


def _finding(hit: Hit, rule: Rule) -> Finding:
    evidence = [f"{file}:{line}: {what}" for file, line, what in hit.steps]
    if hit.untraced:
        evidence.append("The value is not constant. It was not traced to a request or to input.")
    if hit.also_at:
        evidence.append("The same at line " + ", ".join(map(str, hit.also_at[:_MOST_LINES_LISTED])) + ".")
    if hit.lowered:
        evidence.append(WHY_LOWERED)
    finding = rule.finding(
        hit.file, hit.line, end_line=hit.end_line, evidence="\n".join(evidence), severity=Severity(hit.severity)
    )
    trace = tuple(TraceStep(file=file, line=line, message=what) for file, line, what in hit.steps)
    sites = tuple(Site(file=file, line=line) for file, line in hit.sites)
    return evolve(finding, trace=trace, sites=sites, confidence=Confidence(hit.confidence) if hit.confidence else None)
