"""ast-grep, with our own syntax packs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import anyio.to_thread
from attrs import evolve

from workers.contract.outcome import Omission, OmissionReason, Outcome
from workers.contract.released import ranked_for_package
from workers.contract.target import Target, TargetFile
from workers.patterns.compiler import BROKEN, rule_file
from workers.patterns.copies import Copy, copy_of, suffix_of
from workers.patterns.matches import Match, findings_in, rule_id
from workers.patterns.own_code import read_own_code
from workers.patterns.packs import Pack, pack_for
from workers.scanners.contract import Scan, ScanError, Scanner, json_output
from workers.scanners.culprits import DEEP_STACK
from workers.scanners.mirror import Mirror

# ast-grep passes over files of 3 MB in silence.
_LARGEST_BYTES = 2_000_000
_IGNORE_NOTHING = tuple(f"--no-ignore={kind}" for kind in ("hidden", "dot", "exclude", "global", "parent", "vcs"))
# ast-grep also says `[]` when it has read nothing, so every run includes a file that it must report.
_CANARY = Copy("python", "def (\n")
_CANARY_NAME = "canary.py"

Copies = dict[str, Copy]
"""What is searched in place of each file, by its path in the target."""


class AstGrep(Scanner):
    name = "ast-grep"
    phase = 21
    program = "ast-grep"
    # Each job compiles the rules anew, which costs as much as searching a thousand files.
    shard_files = 4000
    quick = True
    incremental = True

    def select(self, target: Target) -> Sequence[TargetFile]:
        return [file for file in target.files if suffix_of(file)]

    def analyses(self, language: str) -> bool:
        """Of a server's page it reads only the browser's scripts, and its few Python rules only add to others'."""
        return language not in ("jsp", "ejs", "python")

    def identity(self, target: Target) -> object:
        return target.is_package

    def pack(self, grammar: str) -> Pack:
        return pack_for(grammar)

    def copy(self, file: TargetFile, text: str) -> Copy | None:
        return copy_of(file, text)

    def rule_files(self, grammars: Iterable[str]) -> dict[str, str]:
        return {"all.yml": rule_file([*grammars, _CANARY.grammar])}

    async def scan(self, scan: Scan) -> Outcome:
        copies, unread = await anyio.to_thread.run_sync(_read, self, scan)
        mirror = await anyio.to_thread.run_sync(_write_project, self, scan.workspace.stage.work, copies)
        options = ["scan", "--config=../sgconfig.yml", "--json=compact", *_IGNORE_NOTHING, "."]
        done = await scan.workspace.run([scan.program, *options], cwd=mirror.folder, env=DEEP_STACK)
        outcome = await anyio.to_thread.run_sync(_outcome, self, json_output(done), mirror.originals, copies)
        if outcome.findings and scan.target.is_package:
            grammars = {copy.grammar for copy in copies.values()}
            rules = (rule for grammar in grammars for rule in self.pack(grammar).rules)
            outcome = evolve(outcome, findings=ranked_for_package(outcome.findings, rules))
        return evolve(outcome, omitted=(*unread, *outcome.omitted))


def _read(scanner: AstGrep, scan: Scan) -> tuple[Copies, list[Omission]]:
    copies: Copies = {}
    omitted = []
    for file in scan.files:
        text = read_own_code(scan.target.root, file.path, is_utf8=file.utf8)
        if isinstance(text, Omission):
            omitted.append(text)
        elif (copy := scanner.copy(file, text)) and len(copy.code.encode()) > _LARGEST_BYTES:
            omitted.append(Omission(file=file.path, reason=OmissionReason.TOO_LARGE, detail="more than 2 MB of code"))
        elif copy:
            copies[file.path] = copy
    return copies, omitted


def _write_project(scanner: AstGrep, folder: Path, copies: Copies) -> Mirror:
    mirror = Mirror(folder / "code", lambda number, path: f"{number}{copies[path].suffix}")
    for path, copy in copies.items():
        mirror.write(path, copy.code)
    (mirror.folder / _CANARY_NAME).write_text(_CANARY.code)
    (folder / "rules").mkdir()
    for name, text in scanner.rule_files(copy.grammar for copy in copies.values()).items():
        (folder / "rules" / name).write_text(text)
    (folder / "sgconfig.yml").write_text("ruleDirs: [rules]\n")
    return mirror


def _outcome(scanner: AstGrep, matches: list[Match], originals: dict[str, str], copies: Copies) -> Outcome:
    by_name = defaultdict(list)
    for match in matches:
        by_name[Path(match["file"]).name].append(match)
    if not by_name.pop(_CANARY_NAME, None):
        raise ScanError("did not apply our rules; reinstall orchestrate-audit with its dependencies")
    findings, omitted = [], []
    for name, found in by_name.items():
        path = originals[name]
        copy = copies[path]
        findings += findings_in(
            path, scanner.pack(copy.grammar), (match for match in found if rule_id(match) != BROKEN)
        )
        if any(rule_id(match) == BROKEN for match in found):
            cause = "template tags break up its code" if copy.templated else "syntax error"
            omitted.append(Omission(file=path, reason=OmissionReason.UNPARSABLE, detail=f"{cause}; searched in part"))
    return Outcome(findings=tuple(findings), omitted=tuple(omitted))
