"""Tells a released package from an application, since the same code means less in the one than in the other.

A package's callers, settings and log handlers are in other people's projects. That it offers an unsafe option, or makes
a low-level call with what it is given, is its job; whether that does harm is decided where it is used.
"""

import re
from collections.abc import Iterable
from contextlib import suppress

from attrs import evolve

from workers.checks.rule import Rule
from workers.finding import Finding
from workers.target import Target

WHY_LOWERED = "Ranked lower because this project is a released package."

# Project generators write neither these classifiers nor PKG-INFO, which only a built source distribution has.
_CLASSIFIER = re.compile(r"Development Status :: [4-6]|Intended Audience :: Developers")
_SIGNS = {
    "PKG-INFO": re.compile(r"\AMetadata-Version:"),
    "pyproject.toml": _CLASSIFIER,
    "setup.cfg": _CLASSIFIER,
    "setup.py": _CLASSIFIER,
}
_NEVER_UPLOADED = "Private :: "


def is_released_package(target: Target) -> bool:
    """The manifests are read even if they are out of scope, so that a narrower audit ranks as the whole one does."""
    texts = {}
    for name in _SIGNS:
        with suppress(OSError):
            texts[name] = target.read(name)
    if any(_NEVER_UPLOADED in text for text in texts.values()):
        return False
    return any(_SIGNS[name].search(text) for name, text in texts.items())


def ranked_for_package(findings: Iterable[Finding], rules: Iterable[Rule]) -> tuple[Finding, ...]:
    """Each finding with no more than its rule's `in_packages` severity."""
    ceilings = {rule.id: rule.in_packages for rule in rules}
    ranked = []
    for finding in findings:
        ceiling = ceilings.get(finding.claim_class or "")
        if ceiling and ceiling < finding.severity:
            ranked.append(evolve(finding, severity=ceiling, evidence=f"{finding.evidence}\n{WHY_LOWERED}"))
        else:
            ranked.append(finding)
    return tuple(ranked)
