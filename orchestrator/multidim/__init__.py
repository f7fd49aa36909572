"""Multidim: turns a subject into a grid to fill in, then checks the filled analysis. It stands alone."""

from orchestrator.multidim.model import MultidimError
from orchestrator.multidim.operations import analyze, contexts, learn, validate

__all__ = ["MultidimError", "analyze", "contexts", "learn", "validate"]
