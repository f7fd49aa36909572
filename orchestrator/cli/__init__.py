"""The command line: one small module per command."""

from orchestrator import _name_clashes

_name_clashes.resolve()
