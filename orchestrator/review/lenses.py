"""Lenses: short lists of what to look for, of which a reviewer gets those that the code before it calls for."""

import re
from collections.abc import Collection, Iterable

from attrs import frozen

from skills_index.signals import clues
from workers.contract.languages import language_of
from workers.supply.names import format_of


@frozen
class Lens:
    name: str
    signals: str
    """Any one of these words calls for it."""
    text: str


LENSES = (
    Lens(
        "memory safety",
        "manual_memory",
        "For each copy, index and pointer step, find the buffer's real size and who chooses the length. Look for sizes "
        "that wrap, change sign or are truncated before the check, a missing terminator, reads past the end of short "
        "input, and use or a second free after an error path or a reallocation. In unsafe Rust, ask whether any safe "
        "caller can break the block's assumption about length, aliasing, lifetime or threads.",
    ),
    Lens(
        "access control",
        "auth api multitenant",
        "For each operation, name who may do it to which object, and find the line that enforces that before the "
        "effect. Compare sibling handlers: the one that lacks a check is the fault. Look for ids, roles, owners and "
        "tenants taken from the request, fields assigned in bulk, and a check made on another spelling of the path.",
    ),
    Lens(
        "injection",
        "api database interpreter",
        "Follow each outside value, stored ones too, into queries, commands, templates, headers and evaluated code. "
        "Escaping must fit the place: identifiers, sort orders and options that begin with a dash are often missed. "
        "Try to get past each filter by encoding, case, nesting or a value of another type.",
    ),
    Lens(
        "identity",
        "auth",
        "Check that tokens are unguessable, verified in full, bound to one user and purpose, and dead after use, "
        "expiry or a change of password. Try an empty or missing credential, a skipped step, and an error inside the "
        "check. Look for a session that survives login, and for unlimited guesses.",
    ),
    Lens(
        "files and paths",
        "files",
        "Try each name with `..`, an absolute path, a backslash, an encoded form and a link, archive entries included. "
        "Containment must be tested after resolving, and a shared prefix is not containment. Look for guessable "
        "temporary files, loose permissions, and a write that leaves half a file.",
    ),
    Lens(
        "outgoing requests",
        "network third_party webhook",
        "Ask who chooses the host, also after a redirect, and whether the check and the client parse the address "
        "alike. Look for credentials sent on to another host, certificates or signatures left unchecked, no timeout, "
        "and a retry or replay that repeats an effect.",
    ),
    Lens(
        "browser",
        "frontend",
        "Follow outside text into markup, attributes, URLs and scripts, wherever escaping is switched off or done for "
        "another context. Look for `javascript:` links, open redirects, messages from any origin, and requests that "
        "change state with no proof of where they came from. A place to go to can allow two faults, each with its own "
        "fix: a scheme that runs script, and a host that is not ours.",
    ),
    Lens(
        "parsing and limits",
        "parsing",
        "Feed it input that is empty, cut short, huge, deeply nested or self-referring. Look for allocation by a "
        "claimed length, patterns that backtrack, loops that may not advance, formats that build objects or fetch "
        "entities, and keys such as `__proto__` that reach a merge.",
    ),
    Lens(
        "cryptography",
        "crypto",
        "Look for a key or nonce that is fixed or used twice, guessable randomness, ciphertext that nothing "
        "authenticates, an algorithm that the sender chooses, a fast hash of a password, a comparison that leaks by "
        "its timing, and a result of verification that is ignored.",
    ),
    Lens(
        "money",
        "payment commerce shopify",
        "Prices, quantities and entitlements must come from the server. Try zero, a negative amount, another currency "
        "and rounding. Send the same payment, refund or coupon twice at once, and deliver events out of order.",
    ),
    Lens(
        "concurrency",
        "concurrency",
        "Name the state that is shared, and run two actors through it in the worst order. Look for a gap between check "
        "and use, a lock missed on one path or taken in two orders, work that nobody awaits, and cancellation that "
        "skips the clean-up.",
    ),
    Lens(
        "stored data",
        "database",
        "Stop it between any two writes, and see what is left. Look for updates and deletions whose filter can be "
        "empty, lost updates, queries with no bound, and a migration that locks, drops data or breaks the version "
        "that is still running.",
    ),
    Lens(
        "exposure",
        "pii auth",
        "Follow secrets and personal data into logs, errors, URLs, caches and responses that serialise a whole "
        "record. Check that deletion reaches every copy, and that sensitive actions still leave a record.",
    ),
    Lens(
        "language models",
        "ai",
        "Whoever wrote any text that the model reads can steer it. Ask what its tools can then do and with whose "
        "rights, and where its output is run, rendered or trusted.",
    ),
    Lens(
        "deployment",
        "iac cloud github_actions mobile",
        "Look for what becomes public, exported or privileged, for wildcards in permissions, and for a change that "
        "replaces a resource which holds data. In CI, follow a stranger's text or code into any step that has secrets.",
    ),
    Lens(
        "dependencies",
        "dependencies",
        "For each package that is added or moved, check its spelling, its source, its pin and what it runs on "
        "installation. Check that the manifest and the lock file agree, and that callers fit the new version.",
    ),
    Lens(
        "tests",
        "tests",
        "Break the code in your head, and see whether a test fails. Look for assertions that were loosened, skipped or "
        "removed, and for a mock of the very thing under test.",
    ),
)
"""The more dangerous first."""

_MANUAL_MEMORY = frozenset({"c", "cpp", "objective-c", "cuda", "zig"})
_UNSAFE = {"rust": re.compile(r"\bunsafe\b"), "go": re.compile(r'\bunsafe\.|import "C"')}
# What code does through its standard library, which the signals of the phases do not tell.
_IN_SOURCE = {
    "interpreter": r"\b(?:eval|exec\w{0,20}|system|popen|spawn\w{0,20}|Command)\s*+\(|subprocess|child_process|"
    r"ProcessBuilder|Command::new|new Function|render_template_string",
    "files": r"\b(?:f?open|(?:read|write|send|Read|Write|Open)_?[fF]ile\w*+|File|extract\w*+|unlink|rmtree)\s*+\(|"
    r"\b(?:os\.path|path\.(?:join|resolve)|filepath\.|pathlib|Paths\.get|fs::|[tT]ar[fF]ile|[zZ]ip[fFE])",
    "network": r"\b(?:fetch|urlopen|curl_\w++)\s*+\(|\b(?:requests\.|httpx|aiohttp|axios|reqwest|HttpClient|"
    r"URLConnection|Net::HTTP|https?\.(?:[gG]et|Post|request|NewRequest))",
    "parsing": r"(?:[pP]arse|[dD]ecode|[uU]n(?:marshal|serialize|pack)|[dD]eseriali[sz]e|loads|readObject|[mM]erge|"
    r"RegExp|\b(?:re|regexp|Pattern)\.(?:Must)?[cC]ompile)\w{0,20}+ ?\(",
    "concurrency": r"[tT]hread|Mutex|\bR?[lL]ock\(|synchronized|[aA]tomic|go func|asyncio|Promise\.all|tokio::",
}
_PATTERNS = {signal: re.compile(pattern) for signal, pattern in _IN_SOURCE.items()}


def signals_in(path: str, text: str, part: str | None = None) -> set[str]:
    """The signals of a file. If only a `part` of its text is under review, what the rest does is left out."""
    signals = {signal for signal, _ in clues(path, text)}
    if format_of(path) or path.endswith("go.sum"):
        signals.add("dependencies")
    if (language := language_of(path, text)) is None:
        return signals
    if language in _MANUAL_MEMORY or (language in _UNSAFE and _UNSAFE[language].search(text)):
        signals.add("manual_memory")
    return signals | {signal for signal, code in _PATTERNS.items() if code.search(text if part is None else part)}


def lenses_for(signals: Collection[str]) -> list[Lens]:
    return [lens for lens in LENSES if any(signal in signals for signal in lens.signals.split())]


def described(lenses: Iterable[Lens]) -> str:
    return "\n".join(f"- **{lens.name.capitalize()}.** {lens.text}" for lens in lenses)
