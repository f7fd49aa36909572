"""Asking a model, the same way in audits, panels and merges."""
