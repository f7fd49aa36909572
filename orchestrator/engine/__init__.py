"""Runs jobs under limits and journals them. It knows no audit, panel or backend."""
