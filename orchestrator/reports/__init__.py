"""The report (`model`), its `verdict`, and one module for each of the `formats`.

`wording` and `summary` hold the sentences that the formats share; each format makes them safe in its own way.
"""
