"""CodeQL, for the languages that it can read without a build. It gets source files only, and so nothing to build."""

import os
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from sandbox.footprint import footprint
from sandbox.programs import find_program
from workers.contract.finding import Finding
from workers.contract.outcome import Omission, OmissionReason, Outcome, Reason, Status
from workers.contract.target import Target, TargetFile
from workers.formats.sarif import read_sarif
from workers.scanners.contract import Scan, ScanError, Scanner, json_report
from workers.scanners.mirror import Mirror, make_mirror, overwriting

_LANGUAGES = {
    "python": (".py",),
    "javascript": (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".vue"),
    "ruby": (".rb",),
    "java": (".java",),
    "csharp": (".cs",),
    "cpp": (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp"),
}
_NEED_A_BUILD = (".go", ".kt", ".swift", ".rs")
_SUPPRESSION_COMMENT = r"(?i)\b(?:lgtm|codeql)(?=\s*\[)|\b(?:lgtm|noqa)\b"


class CodeQL(Scanner):
    name = "codeql"
    phase = 22
    program = "codeql"
    install = "unpack the CodeQL bundle from https://github.com/github/codeql-action/releases and put it on PATH"
    shard_files = None
    separable = True

    def __init__(self, *, requested: bool) -> None:
        self.optional = not requested

    def select(self, target: Target) -> Sequence[TargetFile]:
        return target.ending_in(*(suffix for suffixes in _LANGUAGES.values() for suffix in suffixes), *_NEED_A_BUILD)

    async def scan(self, scan: Scan) -> Outcome:
        readable = [file for file in scan.files if not file.path.lower().endswith(_NEED_A_BUILD)]
        mirror = await make_mirror(scan, overwriting(_SUPPRESSION_COMMENT), readable)
        omitted = [
            Omission(file=file.path, reason=OmissionReason.UNREVIEWED, detail="CodeQL would have to build it")
            for file in scan.files
            if file.path.lower().endswith(_NEED_A_BUILD)
        ]
        findings: list[Finding] = []
        failures = []
        for language, suffixes in _LANGUAGES.items():
            if not (paths := [path for path in mirror.originals if path.lower().endswith(suffixes)]):
                continue
            try:
                outcome = await _analyse(scan, mirror, language)
            except ScanError as error:
                failures.append(str(error))
                unread = (Omission(file=path, reason=OmissionReason.UNREVIEWED, detail=str(error)) for path in paths)
                outcome = Outcome(omitted=tuple(unread))
            findings += [each.with_paths(mirror.original) for each in outcome.findings]
            omitted += [evolve(each, file=mirror.original(each.file)) for each in outcome.omitted]
        outcome = Outcome(findings=tuple(findings), omitted=(*mirror.omitted, *omitted))
        if failures:
            # As a failure it is never cached, and the other languages' findings count all the same.
            return evolve(outcome, status=Status.FAILED, reason=Reason.EXECUTION_ERROR, detail="; ".join(failures))
        if readable:
            return outcome
        detail = "all of the code needs a build, which would run the target's own commands"
        return evolve(outcome, status=Status.DEGRADED, reason=Reason.POLICY_STATIC_ONLY, detail=detail)


async def _analyse(scan: Scan, mirror: Mirror, language: str) -> Outcome:
    work = scan.workspace.stage.work
    database, log = work / f"{language}.db", work / f"{language}.sarif"
    # The program is a launcher at the top of its distribution, beside the extractors and the query packs.
    home = scan.program.resolve().parent
    distribution = [home] if (home / "tools").is_dir() and not Path.home().is_relative_to(home) else []
    env, runtime = _runtime(language, scan.workspace.target)
    for step in (
        ("create", database, f"--language={language}", "--build-mode=none", f"--source-root={mirror.folder}"),
        ("analyze", database, "--no-download", "--format=sarifv2.1.0", f"--output={log}"),
    ):
        done = await scan.workspace.run(
            [scan.program, "database", *step], cwd=work, env=env, readable=[*distribution, *runtime]
        )
        if not done.ok:
            raise ScanError(f"`database {step[0]}` for {language} {done.explain()}")
    outcome = read_sarif(json_report(scan, log), root=mirror.folder, source=CodeQL.name)
    if outcome.status is Status.FAILED:
        raise ScanError(outcome.detail)
    return outcome


def _runtime(language: str, target: Path) -> tuple[dict[str, str], list[Path]]:
    """The variables and paths that an extractor needs: Node.js for TypeScript, and a JDK for Java."""
    if language == "javascript" and (node := find_program("node", avoid=target)):
        return {}, list(footprint(node))
    if language != "java":
        return {}, []
    java = find_program("java", avoid=target)
    named = os.environ.get("JAVA_HOME") or (java and java.resolve().parent.parent)
    home = Path(named).resolve() if named else None
    if (
        not home
        or not (home / "bin" / "java").exists()
        or home.is_relative_to(target)
        or Path.home().is_relative_to(home)
    ):
        return {}, []
    # A distribution's JDK links to its settings in /etc.
    return {"JAVA_HOME": os.fspath(home)}, [home, *Path("/etc").glob("java*")]
