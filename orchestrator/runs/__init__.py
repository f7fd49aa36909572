"""What audits, panels and batches share: a session in which to start or attempt a run, and reading its state."""
