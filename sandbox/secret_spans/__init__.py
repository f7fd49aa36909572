"""The ways to find where a secret stands in a text. `sandbox.redaction` masks the spans that they yield.

The text is hostile, so every repeat in a pattern is bounded or cannot be entered twice.
"""

Span = tuple[int, int]
