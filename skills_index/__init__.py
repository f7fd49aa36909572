"""The phase catalogue, its skills and the signals that make a phase apply."""
