"""The 71-phase audit."""
