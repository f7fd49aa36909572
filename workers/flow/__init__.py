"""Follows values through a Python project, from where they enter to where they do harm.

`summarise` reads one file and knows nothing of the others, so that its result can be cached. `link` joins the
summaries and reports. Both run in a subprocess that starts often, so this package uses the standard library alone.
"""
