"""A report's data (`model`), its `verdict`, one module for each of the `formats`, and the `report` that joins them.

`wording`, `scope` and `summary` hold the sentences that the formats share; each format makes them safe in its own way.
"""
