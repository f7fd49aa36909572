"""Reads SARIF 2.1.0, from any tool. Its fingerprints are ignored: some tools give every result the same one."""

from collections import defaultdict
from pathlib import Path

from workers.contract.attachments import ExaminedBy
from workers.contract.finding import Finding
from workers.contract.outcome import Omission, Outcome, Reason, Status
from workers.formats.json_node import Node
from workers.formats.sarif.run import Run


def read_sarif(document: object, *, root: Path | None = None, source: str | None = None) -> Outcome:
    """All runs of a log as one outcome, failed if any of them is. What is not SARIF raises ValueError.

    `source` replaces the name that the tool gives itself. `data["examined_by"]` lists, for each tool that succeeded,
    the files that the log shows it looked at.
    """
    log = Node(document)
    _check_shape(log)
    failures = ["the log has no runs: the tool that wrote it failed"] if log["runs"].value is None else []
    findings: list[Finding] = []
    omitted: list[Omission] = []
    examined_by: dict[str, set[str]] = defaultdict(set)
    for entry in log["runs"]:
        run = Run(entry, root=root, source=source)
        found, missed = list(run.findings()), list(run.omissions())
        findings += found
        omitted += missed
        if failure := run.failure():
            failures.append(failure)
        else:
            seen = {*run.listed_files(), *(finding.file for finding in found if finding.file)}
            examined_by[run.source] |= seen - {omission.file for omission in missed}
    return Outcome(
        status=Status.FAILED if failures else Status.COMPLETED,
        reason=Reason.EXECUTION_ERROR if failures else Reason.SELECTED,
        detail="; ".join(failures),
        findings=tuple(findings),
        examined=tuple(sorted(set().union(*examined_by.values()))),
        omitted=tuple(dict.fromkeys(omitted)),
    ).attach(ExaminedBy({tool: sorted(files) for tool, files in examined_by.items()}))


def _check_shape(log: Node) -> None:
    """A `Node` reads a mistyped array as an empty one, which for runs or results would look like a clean scan."""
    version = log["version"].text
    if not isinstance(log.value, dict) or not ("runs" in log.value or version.startswith("2.1")):
        raise ValueError('it is not a SARIF log: it has no "runs"')
    if version.startswith("1."):
        raise ValueError(f"it is SARIF {version}; have the tool write SARIF 2.1.0")
    if log["runs"].value is not None and not log["runs"].is_array_of_objects:
        raise ValueError('its "runs" is not an array of objects')
    for run in log["runs"]:
        if run["results"].value is not None and not run["results"].is_array_of_objects:
            raise ValueError('the "results" of a run is not an array of objects')
