"""What it takes to write an agent or a scanner of your own."""

from workers.agents.contract import Agent, AgentError, AgentOptions, Request
from workers.contract.finding import Finding
from workers.contract.outcome import Outcome, Usage
from workers.contract.target import Target, TargetFile
from workers.contract.workspace import Workspace
from workers.scanners.contract import Scan, ScanError, Scanner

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
