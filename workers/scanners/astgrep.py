"""ast-grep, with our own syntax packs."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import anyio.to_thread

from sandbox.files import MEBIBYTE
from workers.checks.patterns.compiler import BROKEN, rule_file
from workers.checks.patterns.copies import SUFFIXES, Copy, copy_of
from workers.checks.patterns.matches import Match, findings_in, rule_id
from workers.checks.patterns.own_code import read_own_code
from workers.outcome import Omission, OmissionReason, Outcome
from workers.scanners.contract import Scan, ScanError, Scanner, json_output
from workers.target import Target, TargetFile

# ast-grep passes over files of 3 MB in silence.
_LARGEST_BYTES = 2_000_000
_IGNORE_NOTHING = tuple(f"--no-ignore={kind}" for kind in ("hidden", "dot", "exclude", "global", "parent", "vcs"))
# Following a value through a concatenation of a few thousand parts overflows the default stack.
_DEEP_STACK = {"RUST_MIN_STACK": str(64 * MEBIBYTE)}
# ast-grep also says `[]` when it has read nothing, so every run includes a file that it must report.
_CANARY = Copy("python", "def (\n")
_CANARY_NAME = "canary.py"

Copies = dict[str, tuple[str, Copy]]
"""The target's path and the copy, by the name of the copy."""


class AstGrep(Scanner):
    name = "ast-grep"
    phase = 21
    program = "ast-grep"
    # Each job compiles the rules anew, which costs as much as searching a thousand files.
    shard_files = 4000
    incremental = True

    def select(self, target: Target) -> Sequence[TargetFile]:
        return target.ending_in(*SUFFIXES)

    async def scan(self, scan: Scan) -> Outcome:
        folder = scan.workspace.stage.work / "search"
        copies, omitted = await anyio.to_thread.run_sync(_prepare, scan, folder)
        options = ["scan", "--config=../sgconfig.yml", "--json=compact", *_IGNORE_NOTHING, "."]
        matches = json_output(await scan.workspace.run([scan.program, *options], cwd=folder / "code", env=_DEEP_STACK))
        return await anyio.to_thread.run_sync(_outcome, matches, copies, omitted)


def _prepare(scan: Scan, folder: Path) -> tuple[Copies, list[Omission]]:
    copies: Copies = {}
    omitted = []
    for file in scan.files:
        text = read_own_code(scan.target.root, file.path)
        if isinstance(text, Omission):
            omitted.append(text)
        elif (copy := copy_of(file.path, text)) and len(copy.code.encode()) > _LARGEST_BYTES:
            omitted.append(Omission(file=file.path, reason=OmissionReason.TOO_LARGE, detail="more than 2 MB of code"))
        elif copy:
            copies[f"{len(copies)}{copy.suffix}"] = (file.path, copy)
    _write_project(folder, {name: copy for name, (_, copy) in copies.items()} | {_CANARY_NAME: _CANARY})
    return copies, omitted


def _write_project(folder: Path, copies: dict[str, Copy]) -> None:
    for part in ("code", "rules"):
        (folder / part).mkdir(parents=True)
    for name, copy in copies.items():
        (folder / "code" / name).write_bytes(copy.code.encode())
    (folder / "rules" / "all.yml").write_text(rule_file(copy.grammar for copy in copies.values()))
    (folder / "sgconfig.yml").write_text("ruleDirs: [rules]\n")


def _outcome(matches: list[Match], copies: Copies, omitted: list[Omission]) -> Outcome:
    by_copy = defaultdict(list)
    for match in matches:
        by_copy[Path(match["file"]).name].append(match)
    if not by_copy.pop(_CANARY_NAME, None):
        raise ScanError("did not apply our rules; reinstall orchestrate-audit with its dependencies")
    findings = []
    for name, found in by_copy.items():
        path, copy = copies[name]
        findings += findings_in(path, copy.grammar, (match for match in found if rule_id(match) != BROKEN))
        if any(rule_id(match) == BROKEN for match in found):
            cause = "template tags break up its code" if copy.templated else "syntax error"
            omitted.append(Omission(file=path, reason=OmissionReason.UNPARSABLE, detail=f"{cause}; searched in part"))
    return Outcome(findings=tuple(findings), omitted=tuple(omitted))
