"""Measures a reviewer on known faults: what it finds, what it still reports after the fix, and what that costs."""
