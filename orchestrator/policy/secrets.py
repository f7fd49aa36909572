"""Which files hold credentials, and taking secrets out of what is stored."""

from __future__ import annotations

import posixpath
import re

from orchestrator.policy.packs import shipped
from orchestrator.policy.patterns import like_any

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

REDACTED = "[redacted]"
PATH_KEYS = ("file_path", "notebook_path", "absolute_path", "path", "paths", "glob")
"""The arguments in which file tools name what they open."""
SAFER = "list the names without their values, or let the program that needs it read it"

_NAME = (
    r"(?:password|passwd|passphrase|[_-]pass|[_-]pwd|secret|token|[_-]key|apikey|credentials?|auth|cookie|signature)"
)
_VALUE = r"""(?P<secret>"[^"\n]+"|'[^'\n]+'|[^\s"'&;]+)"""
_SECRETS = (
    r"(?s)(?P<secret>-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z))",
    r"""(?i)\b(?:authorization|cookie)["']?[ \t]*[:=][ \t]*["']?(?:(?:bearer|basic|token) )?(?P<secret>[^"'\n]+)""",
    r"(?i)\bbearer[ \t]+(?P<secret>[\w.~+/=-]+)",
    r"://[^\s/:@]*:(?P<secret>[^\s/]+)@",
    rf"""(?i){_NAME}(?:\\?["'])?[ \t]*[:=][ \t]*\\?{_VALUE}""",
    rf"(?i)(?:(?<!\S)-[\w-]{{0,40}}?{_NAME}|_access_key|_?authtoken|identified by|\bpassword(?= '))[ \t]+(?!-){_VALUE}",
    r"""(?<!\S)(?:-u[ \t]*|--user[ \t=]+)["']?[^\s:]+:(?P<secret>[^\s"']+)""",
    rf"\b(?:mysql\w*|mariadb[\w-]*)\b[^\n|;]{{0,300}}? -p{_VALUE}",
    rf"\b(?:sshpass|login|mongo\w*|sqlcmd)\b[^\n|;]{{0,300}}? -[pP][ \t]*{_VALUE}",
    rf"\b(?:redis|valkey)-cli\b[^\n|;]{{0,300}}? -a[ \t]+{_VALUE}",
    r"\b(?P<secret>(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|sk-|[sr]k_(?:live|test)_|npm_|pypi-|hf_|AIza)[\w-]{16,})",
    r"\b(?P<secret>A[KS]IA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]+\.[\w-]*)",
)


def is_credential(path: str) -> bool:
    names = shipped("credentials")["paths"]
    path = f"/{posixpath.normpath(path)}"
    return like_any(path, names["credentials"]) and not like_any(path, names["harmless"])


def credentials_named(arguments: Any) -> list[str]:
    """Those among the arguments of a file tool."""
    values = (arguments.get(key) for key in PATH_KEYS)
    paths = (path for value in values for path in (value if isinstance(value, list) else [value]))
    return [path for path in paths if isinstance(path, str) and is_credential(path)]


def redact(value: Any) -> Any:
    """The same JSON value, less what looks like a secret by its form, its name, or the file that it goes into."""
    if isinstance(value, str):
        for pattern in _SECRETS:
            value = re.sub(pattern, _without_secret, value)
        return value
    if isinstance(value, list | tuple):
        return [redact(item) for item in value]
    if not hasattr(value, "items"):
        return value
    is_all_secret = bool(credentials_named(value))
    return {
        key: REDACTED
        if (is_all_secret and key not in PATH_KEYS) or re.search(rf"(?i){_NAME}$|^authorization$", str(key))
        else redact(item)
        for key, item in value.items()
    }


def _without_secret(match: re.Match[str]) -> str:
    return (
        match.string[match.start() : match.start("secret")] + REDACTED + match.string[match.end("secret") : match.end()]
    )
