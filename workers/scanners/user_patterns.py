"""The syntax and text rules of a user or of the target.

Each set has a scanner of its own, so a rule that is broken or never ends costs none of the findings of any other set.
"""

import json
import re
from collections.abc import Iterable, Sequence

from attrs import evolve

from workers.contract.outcome import Outcome
from workers.contract.records import converter
from workers.contract.released import ranked_for_package
from workers.contract.rule_file import RuleFile, RuleKind
from workers.contract.target import Target, TargetFile
from workers.formats.notebook import is_notebook
from workers.patterns.compiler import documents
from workers.patterns.copies import Copy, copy_of, suffix_of, without_ignore_comments
from workers.patterns.packs import Pack
from workers.patterns.pages import PAGES
from workers.patterns.text import text_rules
from workers.patterns.user_packs import GRAMMARS, packs_of
from workers.scanners.astgrep import AstGrep
from workers.scanners.contract import Scan, ScanError, Scanner, json_output


def pattern_scanners(files: Sequence[RuleFile]) -> list[Scanner]:
    return [
        scanner(f"{owner}-{kind}-rules", own)
        for owner, from_target in (("user", False), ("target", True))
        for kind, scanner in ((RuleKind.SYNTAX, UserSyntaxRules), (RuleKind.TEXT, UserTextRules))
        if (own := [file for file in files if file.kind is kind and file.from_target == from_target])
    ]


class UserSyntaxRules(AstGrep):
    def __init__(self, name: str, files: Sequence[RuleFile]) -> None:
        self.name, self._files, self._packs = name, files, packs_of(files)

    def select(self, target: Target) -> Sequence[TargetFile]:
        return [file for file in target.files if _grammar_of(file) in self._packs]

    def analyses(self, language: str) -> bool:
        """A few patterns are no analysis of a language."""
        return False

    def uses_target_rules(self, target: Target) -> bool:
        return self._files[0].from_target

    def identity(self, target: Target) -> object:
        return target.is_package, [file.document for file in self._files]

    def pack(self, grammar: str) -> Pack:
        return self._packs[grammar]

    def copy(self, file: TargetFile, text: str) -> Copy | None:
        grammar = _grammar_of(file)
        return copy_of(file, text) if suffix_of(file) in PAGES else Copy(grammar, without_ignore_comments(text))

    def rule_files(self, grammars: Iterable[str]) -> dict[str, str]:
        """One for each rule, since ast-grep names only the file when it refuses one."""
        own = (document for grammar, pack in self._packs.items() for document in documents(grammar, pack))
        # The canary needs only this rule.
        canary = documents("python", Pack(root=GRAMMARS["python"].root, rules=(), utils={}))
        return {f"{one['id']}.yml": json.dumps(one) for one in (*canary, *own)}

    async def scan(self, scan: Scan) -> Outcome:
        try:
            return await super().scan(scan)
        except ScanError as error:
            said = scan.workspace.last_run.stderr.decode(errors="replace") if scan.workspace.last_run else ""
            for file in self._files:
                for name in (rule["id"] for rule in file.rules if f".{rule['id']}.yml" in said):
                    cause = re.sub(r"^\W+", "", said.strip().splitlines()[-1])
                    raise ScanError(f"{file.name}: rule {name}: ast-grep refuses it ({cause}); correct it") from error
            raise


def _grammar_of(file: TargetFile) -> str:
    path = file.path.lower()
    if path.endswith((".yml", ".yaml")):
        return "yaml"
    if file.language == "javascript" or path.endswith((".tsx", *PAGES)):
        return "tsx"
    return "" if is_notebook(path) else file.language or ""


class UserTextRules(Scanner):
    phase = 21
    shard_files = 2000
    quick = True
    examines = False

    def __init__(self, name: str, files: Sequence[RuleFile]) -> None:
        self.name, self._files, self._documents = name, files, [file.document for file in files]

    def select(self, target: Target) -> Sequence[TargetFile]:
        """Even the patterns for names are matched in the worker, where a time limit can stop them."""
        return target.files

    def analyses(self, language: str) -> bool:
        return False

    def uses_target_rules(self, target: Target) -> bool:
        return self._files[0].from_target

    def identity(self, target: Target) -> object:
        return target.is_package, self._documents

    async def scan(self, scan: Scan) -> Outcome:
        request = json.dumps({"paths": [file.path for file in scan.files], "documents": self._documents})
        done = await scan.workspace.run_python("workers.patterns.text_worker", stdin=request.encode())
        outcome = converter.structure(json_output(done), Outcome)
        if scan.target.is_package:
            return evolve(outcome, findings=ranked_for_package(outcome.findings, text_rules(self._documents)))
        return outcome
