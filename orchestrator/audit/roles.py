"""The phases that the audit treats specially, by ordinal. `skills_index.catalogue` lists all 71."""

IMPORTS = 0
"""Findings from outside come before phase 1, so that the phases which rule on issues see them too."""
SCOPING = range(1, 7)
"""Every later guided phase is given their summaries."""
DIFFERENTIAL_REVIEW = 10
CODE_SCAN = 21
SECRET_SCAN = 23
VARIANT_ANALYSIS = 28
FALSE_POSITIVE_CHECK = 30
REACHABILITY_TRIAGE = 31
SARIF_PARSING = 63
CONSOLIDATOR = 64
REMEDIATION = 65
RETEST = 69
JUDGES = (70, 71)
"""They are given the whole ledger."""
