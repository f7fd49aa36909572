"""How a secret that kingfisher or gitleaks found is ranked and described."""

import re

from workers.contract.finding import Finding, Severity
from workers.contract.paths import is_prose, is_test_or_example
from workers.formats.loose import parse_confidence

# These rules match a shape that harmless values have too; the rest match one provider's own token format.
_BY_SHAPE = re.compile(r"generic|jwt|curl|uri|url|connection|private-key")
_API_DESCRIPTION = re.compile(r"""(?m)^\{? {0,4}["']?(?:openapi|swagger)["']? ?:""")
_COMMENT_OR_EXAMPLE = re.compile(r"(?i)^\s*(?:#|//|/?\*|<!--|>>>)|\bexamples?\W{0,2}[:=]")
_LOCAL_LOGIN = re.compile(r":[a-z_-]{1,20}\d{0,3}@(?:[\w-]++|127\.0\.0\.1)(?![\w.])")
_KEY_MATERIAL = re.compile(r"(?=[A-Za-z+/]{0,31}\d)[A-Za-z0-9+/]{32}")
_LONGEST_KEY = 1_000_000
_FIX = "Revoke it at its provider, since history keeps it; then read it from the environment or a secret store."


def secret_finding(
    *, rule: str, name: str, confidence: str, file: str, line: int | None, description: str | None
) -> Finding:
    return Finding(
        title=f"Hard-coded secret: {name.replace('-', ' ')}",
        severity=secret_severity(rule, confidence, file),
        claim_class=rule,
        cwe="CWE-321" if "private-key" in rule else "CWE-798",
        file=file,
        line=line or None,
        evidence=description,
        fix=_FIX,
        confidence=parse_confidence(confidence),
    )


def secret_severity(rule: str, confidence: str, file: str) -> Severity:
    """A provider's token works just as well from a test file, so it is never a mere NOTE."""
    by_shape = _BY_SHAPE.search(rule)
    if is_test_or_example(file):
        return Severity.NOTE if by_shape else Severity.NON_BLOCKING
    if by_shape and "private-key" not in rule:
        if is_prose(file):
            return Severity.NOTE
        return Severity.BLOCKER if confidence == "high" else Severity.NON_BLOCKING
    return Severity.NON_BLOCKING if confidence == "low" else Severity.BLOCKER


def holds_key(text: str, line: int) -> bool:
    """Whether a key follows the header on this line. Code that writes or strips a key's frame holds the header too."""
    rest = text.split("\n", line - 1)[-1][:_LONGEST_KEY]
    return _KEY_MATERIAL.search(rest.partition("BEGIN")[2].partition("-----END")[0]) is not None


def illustrating_lines(text: str) -> set[int]:
    """The numbers of the lines that show what a value looks like, and do not use one."""
    describes_api = _API_DESCRIPTION.search(text)
    lines = enumerate(text.split("\n"), 1)
    return {number for number, line in lines if describes_api or _COMMENT_OR_EXAMPLE.search(line)}


def logs_in_locally(text: str, line: int) -> bool:
    """Whether each URL on this line has a plain word for a host that only this machine or its containers can name."""
    written = text.split("\n", line)[line - 1 : line]
    return any(0 < len(_LOCAL_LOGIN.findall(one)) == one.count("@") for one in written)
