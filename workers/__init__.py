"""Does one job in one stage and returns a typed outcome."""
