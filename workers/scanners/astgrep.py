"""ast-grep, with our own syntax packs."""

from collections import defaultdict
from collections.abc import Sequence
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
from workers.patterns.packs import pack_for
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

    async def scan(self, scan: Scan) -> Outcome:
        copies, unread = await anyio.to_thread.run_sync(_read, scan)
        mirror = await anyio.to_thread.run_sync(_write_project, scan.workspace.stage.work, copies)
        options = ["scan", "--config=../sgconfig.yml", "--json=compact", *_IGNORE_NOTHING, "."]
        done = await scan.workspace.run([scan.program, *options], cwd=mirror.folder, env=DEEP_STACK)
        outcome = await anyio.to_thread.run_sync(_outcome, json_output(done), mirror.originals, copies)
        if outcome.findings and scan.target.is_package:
            grammars = {copy.grammar for copy in copies.values()}
            rules = (rule for grammar in grammars for rule in pack_for(grammar).rules)
            outcome = evolve(outcome, findings=ranked_for_package(outcome.findings, rules))
        return evolve(outcome, omitted=(*unread, *outcome.omitted))


def _read(scan: Scan) -> tuple[Copies, list[Omission]]:
    copies: Copies = {}
    omitted = []
    for file in scan.files:
        text = read_own_code(scan.target.root, file.path)
        if isinstance(text, Omission):
            omitted.append(text)
        elif (copy := copy_of(file, text)) and len(copy.code.encode()) > _LARGEST_BYTES:
            omitted.append(Omission(file=file.path, reason=OmissionReason.TOO_LARGE, detail="more than 2 MB of code"))
        elif copy:
            copies[file.path] = copy
    return copies, omitted


def _write_project(folder: Path, copies: Copies) -> Mirror:
    mirror = Mirror(folder / "code", lambda number, path: f"{number}{copies[path].suffix}")
    for path, copy in copies.items():
        mirror.write(path, copy.code)
    (mirror.folder / _CANARY_NAME).write_text(_CANARY.code)
    (folder / "rules").mkdir()
    (folder / "rules" / "all.yml").write_text(rule_file(copy.grammar for copy in (*copies.values(), _CANARY)))
    (folder / "sgconfig.yml").write_text("ruleDirs: [rules]\n")
    return mirror


def _outcome(matches: list[Match], originals: dict[str, str], copies: Copies) -> Outcome:
    by_name = defaultdict(list)
    for match in matches:
        by_name[Path(match["file"]).name].append(match)
    if not by_name.pop(_CANARY_NAME, None):
        raise ScanError("did not apply our rules; reinstall orchestrate-audit with its dependencies")
    findings, omitted = [], []
    for name, found in by_name.items():
        path = originals[name]
        copy = copies[path]
        findings += findings_in(path, copy.grammar, (match for match in found if rule_id(match) != BROKEN))
        if any(rule_id(match) == BROKEN for match in found):
            cause = "template tags break up its code" if copy.templated else "syntax error"
            omitted.append(Omission(file=path, reason=OmissionReason.UNPARSABLE, detail=f"{cause}; searched in part"))
    return Outcome(findings=tuple(findings), omitted=tuple(omitted))
