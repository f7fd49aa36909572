"""Reduces findings to issues and follows them over time. `ledger.build_ledger` is the way in.

`inputs` and `saved` read files of findings. `reducer` groups them, `consensus` makes an issue of each
group, and `identity` and `twins` name it. `suppressions` closes issues, and `baseline` and `pairing` compare with an
earlier run.
"""
