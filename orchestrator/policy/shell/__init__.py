"""What a shell command would do, worked out from its syntax tree and the packs."""

from orchestrator.policy.shell.footprint import UNKNOWN, Disk, Footprint, Write, WriteKind
from orchestrator.policy.shell.walker import analyse

__all__ = ["UNKNOWN", "Disk", "Footprint", "Write", "WriteKind", "analyse"]
