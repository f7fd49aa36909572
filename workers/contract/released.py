"""Tells a released package from an application, since a weak finding means less in the one than in the other.

A package's callers, settings and log handlers are in other people's projects. That it offers an unsafe option, or makes
a low-level call with what it is given, is its job; whether that does harm is decided where it is used.

The signs are the target's own word, so they never lower a BLOCKER.
"""

import re
from collections.abc import Iterable, Mapping

from attrs import evolve

from workers.contract.finding import Finding, Severity
from workers.contract.rule import Rule

WHY_LOWERED = "Ranked lower because this project is a released package; --as-application ranks it in full."

# Project generators write neither these classifiers nor PKG-INFO, which only a built source distribution has.
_CLASSIFIER = re.compile(r"Development Status :: [4-6]|Intended Audience :: Developers")
_SIGNS = {
    "PKG-INFO": re.compile(r"\AMetadata-Version:"),
    "pyproject.toml": _CLASSIFIER,
    "setup.cfg": _CLASSIFIER,
    "setup.py": _CLASSIFIER,
}
METADATA_FILES = tuple(_SIGNS)
_NEVER_UPLOADED = "Private :: "


def is_released_package(metadata: Mapping[str, str]) -> bool:
    """`metadata` has the text of those `METADATA_FILES` that are at the target's root."""
    if any(_NEVER_UPLOADED in text for text in metadata.values()):
        return False
    return any(_SIGNS[name].search(text) for name, text in metadata.items())


def ranked_for_package(findings: Iterable[Finding], rules: Iterable[Rule]) -> tuple[Finding, ...]:
    """The NON_BLOCKING findings of rules with `in_packages: NOTE` become notes."""
    weak = {rule.id for rule in rules if rule.in_packages is Severity.NOTE}
    return tuple(
        evolve(finding, severity=Severity.NOTE, evidence=f"{finding.evidence}\n{WHY_LOWERED}")
        if finding.claim_class in weak and finding.severity is Severity.NON_BLOCKING
        else finding
        for finding in findings
    )
