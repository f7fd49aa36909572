"""Programs that read the target and report findings."""
