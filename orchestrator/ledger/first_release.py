"""Baselines that release 0.1.0 wrote. It ranked a fault by how its code was packaged, and gave a trace only as text."""

from typing import Any

from attrs import evolve

from orchestrator.ledger.baseline import Baseline
from workers.formats.json_node import Node
from workers.formats.sarif.run import OUR_TOOL

_VERSION = "0.1.0"


def is_from_first_release(document: Any) -> bool:
    """For a JSON report or a SARIF log."""
    node = Node(document)
    drivers = [run["tool"]["driver"] for run in node["runs"]]
    if drivers:
        return all((each["name"].text, each["semanticVersion"].text) == (OUR_TOOL, _VERSION) for each in drivers)
    return bool(node["issues"]) and node["version"].text == _VERSION


def with_old_traces(baseline: Baseline) -> Baseline:
    """Each step is a line of evidence, as in `web.py:14: comes from request.args`."""
    traces = {}
    for issue in baseline.issues:
        lines = (line for member in issue.findings for line in (member.evidence or "").splitlines())
        traces[issue.id] = tuple(message for line in lines if (message := line.partition(": ")[2]))
    return evolve(baseline, old_traces=traces)
