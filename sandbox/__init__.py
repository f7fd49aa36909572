"""Stages, isolation, process supervision and redaction."""
