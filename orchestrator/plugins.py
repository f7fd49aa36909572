"""What it takes to write an agent or a scanner of your own."""

from workers.agents.contract import Agent, AgentError, AgentOptions, Request
from workers.finding import Finding
from workers.outcome import Outcome, Usage
from workers.scanners.contract import Scan, ScanError, Scanner
from workers.target import Target, TargetFile
from workers.workspace import Workspace

__all__ = [
    "Agent",
    "AgentError",
    "AgentOptions",
    "Finding",
    "Outcome",
    "Request",
    "Scan",
    "ScanError",
    "Scanner",
    "Target",
    "TargetFile",
    "Usage",
    "Workspace",
]
