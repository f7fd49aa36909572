"""Runs the target's own tests, in a throwaway copy with no network."""
