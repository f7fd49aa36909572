"""What audits, panels and batches share: starting, resuming and pruning a run, and reading its state."""
