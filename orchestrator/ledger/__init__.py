"""Reduces findings to issues and follows them over time."""
