"""Walks one file's IR in the order in which it runs, and summarises it. It knows nothing of other files."""
