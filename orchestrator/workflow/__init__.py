"""Bounded phases: declare a small piece of work, prove it, have it reviewed, close it."""

# The hooks import `glance` and `scope` on every tool call of a coding agent, so nothing is imported here eagerly.
