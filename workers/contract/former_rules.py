"""The names under which the first release reported what the flow engine reports now.

A suppression that names one of those, or the scanner that ran it, keeps covering the same faults and no others. That
release followed a request only within one function. It had a second rule for text that was assembled from anything
else, so a suppression of the second must not begin to hide what the first reported.
"""

from workers.contract.finding import Confidence, Finding

_SOURCE, _FORMER_SOURCE = "flows", "ast-grep"
_ADVISORIES, _FORMER_ADVISORY_SOURCES = "advisories", ("osv-scanner", "grype")
_LANGUAGES = ("js", "go", "java")

# By today's id, without the prefix of its language.
_RENAMED = {
    "archive-extraction": ["path-traversal"],
    "certificate-check-off": ["tls-unverified"],
    "cookie-readable-by-script": ["cookie-readable", "cookie-unprotected"],
    "cookie-sent-in-clear": ["cookie-insecure", "cookie-unprotected"],
    "cross-site-scripting": ["xss"],
    "csrf-protection-off": ["csrf-off"],
    "error-shown-to-client": ["stack-trace-sent"],
    "permissive-cors": ["cors-any-origin"],
    "predictable-secret": ["weak-random"],
    "server-side-request-forgery": ["ssrf"],
    "weak-hash": ["weak-password-hash"],
    "xml-external-entities": ["xml-entities"],
}
_WHEN_INDIRECT = {
    "code-injection": "dynamic-code",
    "command-injection": "command-assembled",
    "dom-xss": "unescaped-markup",
    "sql-injection": "sql-assembled",
    "unsafe-deserialisation": "object-deserialisation",
}


def rule_names(finding: Finding) -> set[str]:
    """Its rule's id and the former ones, in lower case."""
    rule = (finding.claim_class or "").casefold()
    if finding.dependency:
        # An advisory that is given a CVE later keeps its other names.
        return {rule, *map(str.casefold, finding.dependency.advisory_ids)}
    if not _has_moved(finding):
        return {rule}
    language, _, name = rule.partition("-")
    former = [*_RENAMED.get(name, ())]
    if name in _WHEN_INDIRECT and not _is_direct(finding):
        former.append(_WHEN_INDIRECT[name])
    return {rule, *(f"{language}-{one}" for one in former)}


def source_names(finding: Finding) -> set[str]:
    if finding.source == _ADVISORIES:
        return {_ADVISORIES, *_FORMER_ADVISORY_SOURCES}
    return {(finding.source or "").casefold(), *([_FORMER_SOURCE] if _has_moved(finding) else ())}


def _has_moved(finding: Finding) -> bool:
    return finding.source == _SOURCE and (finding.claim_class or "").partition("-")[0] in _LANGUAGES


def _is_direct(finding: Finding) -> bool:
    """Whether the value comes from a request without leaving its function."""
    leaves = any(step.message.startswith(("passed to", "returned by", "stored in")) for step in finding.trace)
    return finding.confidence is Confidence.HIGH and not leaves
