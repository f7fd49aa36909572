"""Any program that writes SARIF, named in a `[[tool]]` table of the user's own configuration."""

from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from sandbox.supervisor import Completed
from workers.contract.attachments import ExaminedBy
from workers.contract.command_line import CommandLine
from workers.contract.finding import State
from workers.contract.outcome import OmissionReason, Outcome, Reason
from workers.contract.target import Target, TargetFile
from workers.formats.sarif import read_sarif
from workers.scanners.contract import Scan, ScanError, Scanner, json_output, json_report
from workers.scanners.tool_spec import ToolSpec

OUTPUT, TARGET = "{output}", "{target}"
_OUT_OF_SCOPE = (OmissionReason.EXCLUDED, OmissionReason.IGNORED, OmissionReason.VENDORED)


class UserTool(Scanner):
    shard_files = None
    needs_files = False
    needs_signal = False
    examines = False
    demotes_tests = False
    # Nothing tells us what else the command reads.
    cacheable = False

    def __init__(self, spec: ToolSpec) -> None:
        self.name, self.phase, self._spec = spec.name, spec.phase, spec
        self.command_line = CommandLine(spec.command, Path(spec.folder))
        self.install = f"provide {spec.command[0]}, or remove this [[tool]] from your configuration"

    def select(self, target: Target) -> Sequence[TargetFile]:
        return target.files

    def analyses(self, language: str) -> bool:
        return language in self._spec.languages if self._spec.languages else super().analyses(language)

    def identity(self, target: Target) -> object:
        return self._spec

    async def scan(self, scan: Scan) -> Outcome:
        line, root = self.command_line, scan.target.root
        output = scan.workspace.stage.work / "results.sarif"
        if line.program(root) is None:
            return Outcome.failed(f"not installed: {self.install}", Reason.TOOL_ABSENT)
        argv = [word.replace(OUTPUT, str(output)).replace(TARGET, str(root)) for word in line.argv(root)]
        done = await scan.workspace.run(argv, env=line.environment(root, output.parent), readable=line.mounts(root))
        allowed = self._spec.exit_codes or (0, 1)
        if done.problem or done.exit_code not in allowed:
            raise ScanError(done.explain())
        outcome = self._read(scan, done, output)
        # 1 is both how scanners say that they found something and how programs crash.
        if done.exit_code and not outcome.findings and not self._spec.exit_codes:
            raise ScanError(f"reported nothing and {done.explain()}")
        declared = (file.path for file in scan.target.written_in(*self._spec.languages))
        return in_scope(evolve(outcome, examined=(*outcome.examined, *declared)), scan.target)

    def _read(self, scan: Scan, done: Completed, output: Path) -> Outcome:
        to_file = any(OUTPUT in word for word in self._spec.command)
        if to_file and not output.exists():
            raise ScanError(f"wrote nothing to {OUTPUT} ({done.explain()})")
        document = json_report(scan, output) if to_file else json_output(done, exit_codes=(done.exit_code,))
        try:
            return read_sarif(document, root=scan.target.root, source=self.name)
        except ValueError as error:
            raise ScanError(f"its output cannot be used: {error}") from error


def in_scope(outcome: Outcome, target: Target) -> Outcome:
    """Drop findings in files that the audit leaves out, and reopen those that the target's comments suppressed."""
    files = {file.path for file in target.files}
    left_out = {omission.file for omission in target.omitted if omission.reason in _OUT_OF_SCOPE}
    folders = tuple(name for name in left_out if name.endswith("/"))
    findings = [
        evolve(finding, state=State.OPEN, suppression=None) if finding.state is State.SUPPRESSED else finding
        for finding in outcome.findings
        if finding.file not in left_out and not (finding.file or "").startswith(folders)
    ]
    return evolve(outcome, findings=tuple(findings), examined=tuple(files.intersection(outcome.examined))).attach(
        ExaminedBy()
    )
