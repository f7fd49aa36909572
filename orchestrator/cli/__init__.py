"""The command line: one small module per command."""

from orchestrator import _siblings

_siblings.reclaim()
