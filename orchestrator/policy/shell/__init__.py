"""What a shell command would do, worked out from its syntax tree and a table of programs."""

from orchestrator.policy.shell.footprint import UNKNOWN, Change, Disk, Footprint, Write
from orchestrator.policy.shell.walker import analyse

__all__ = ["UNKNOWN", "Change", "Disk", "Footprint", "Write", "analyse"]
