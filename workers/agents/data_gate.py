"""The data gate: which hosts may be sent to, and what is taken out of a text first. It does no I/O."""

import ipaddress
import re
from collections import Counter
from collections.abc import Mapping
from urllib.parse import SplitResult, urlsplit

from attrs import define, field

from sandbox.base.errors import UsageError
from sandbox.base.text import counted
from sandbox.redaction import MASK, redact

# All three kinds use the one mask, which the citation check knows to skip in a quote.
_MASK = re.escape(MASK)
_EMAIL = re.compile(r"(?<![\w.%+-])[\w%+-][\w.%+-]{0,63}+@(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,24}\b")
_HOME = (
    r"(?:(?<![\w.])(?:/var|/usr|/export)?/home/|(?:(?<![\w.])|(?<=/[a-z]))/Users/|"
    r"(?i:\b[a-z]:[\\/]{1,4}Users[\\/]{1,4}))"
)
# The name after a home folder, where it may be two or three words as on Windows, or after `~`.
_USER = re.compile(
    rf"({_HOME})(?:[\w.-]+(?: [A-Z][\w.-]*){{1,2}}(?=[\\/])|\w[\w.-]*)|((?<![\w~])~)[a-z][\w.-]{{0,31}}(?=/)"
)
_MASKED = re.compile(rf"(?P<email>{_MASK}@{_MASK})|(?P<user>(?:{_HOME}|~){_MASK})|(?P<secret>{_MASK})")
_NOUNS = {
    "secret": ("secret", "secrets"),
    "email": ("e-mail address", "e-mail addresses"),
    "user": ("user name in a path", "user names in paths"),
}


@define
class DataGate:
    allowed_hosts: tuple[str, ...] = ()
    """Each is `host`, `host:port` or `*.domain`. Loopback needs no entry."""
    known_secrets: tuple[str, ...] = ()
    withheld: Counter[str] = field(factory=Counter, init=False)

    def check(self, url: str) -> None:
        """Raises UsageError unless `url` may be sent to. Call it for each redirect too."""
        address = _split(url)
        if not is_loopback(url) and not any(_covers(entry, address) for entry in self.allowed_hosts):
            host = address.hostname
            raise UsageError(f"{host} is not an allowed host; add --allow-host {host} if it may see this code")

    def masked(self, text: str) -> str:
        """The text without secrets, e-mail addresses and user names in paths. It keeps its line count."""
        text = redact(text, self.known_secrets)
        text = _EMAIL.sub(f"{MASK}@{MASK}", text) if "@" in text else text
        return _USER.sub(lambda match: (match[1] or match[2]) + MASK, text)

    def outgoing(self, text: str) -> str:
        """Like `masked`, for a text that is about to be sent: each mask in it is counted in `withheld`."""
        text = self.masked(text)
        self.withheld.update(match.lastgroup or "" for match in _MASKED.finditer(text))
        return text


def disclosure(withheld: Mapping[str, int], url: str) -> str | None:
    """What was redacted, by kind and never by value."""
    parts = [counted(withheld[kind], *nouns) for kind, nouns in _NOUNS.items() if withheld.get(kind)]
    return f"redacted before sending to {urlsplit(url).hostname}: {', '.join(parts)}" if parts else None


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def port_of(address: SplitResult) -> int:
    return address.port or (443 if address.scheme == "https" else 80)


def _split(url: str) -> SplitResult:
    """Only a plain URL is accepted, so that the HTTP client cannot read another host from it than the gate did."""
    try:
        address = urlsplit(url)
        plain = re.fullmatch(r"(?:(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?|\[[\da-fA-F:.]+\])(?::\d+)?", address.netloc)
        if address.scheme in ("http", "https") and plain and re.fullmatch(r"[!-~]+", url) and port_of(address):
            return address
    except ValueError:
        pass
    shown = redact(url)
    raise UsageError(f"{shown!r} is not an endpoint; write it like http://localhost:11434/v1, with no user or password")


def _covers(entry: str, address: SplitResult) -> bool:
    try:
        allowed = urlsplit(_as_url(entry.strip()))
        same_port = allowed.port in (None, port_of(address))
    except ValueError:
        return False
    name, host = (allowed.hostname or "").rstrip("."), (address.hostname or "").rstrip(".")
    return same_port and (host == name or (name.startswith("*.") and host.endswith(name[1:])))


def _as_url(entry: str) -> str:
    """People also give a whole URL, or an IPv6 address without its brackets."""
    if "://" in entry:
        return entry
    is_bare_ipv6 = entry.count(":") > 1 and "[" not in entry
    return f"//[{entry}]" if is_bare_ipv6 else f"//{entry}"
