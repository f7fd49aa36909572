"""Sandboxed, resumable code audits and adversarial review panels, reduced to one ledger."""

# The hooks import this package on every tool call of a coding agent, so nothing is imported here eagerly.
__version__ = "0.1.0"
