"""Settings: one table that drives flags, environment variables, configuration files and library keywords."""
