"""What can be done with a stored run of any kind: reporting on it, resuming it and pruning it."""
