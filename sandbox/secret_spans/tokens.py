"""Secrets that give themselves away: by the prefix that their issuer uses, or by looking random."""

import re
from collections.abc import Iterator

from sandbox.secret_spans import Span

_LONG_WORD = re.compile(r"[A-Za-z0-9+/_.-]{16,}={0,2}")
_UNLIKE_A_NAME = re.compile(r"\d|_(?:live|test)_|gh._|[a-z]{20}")
_PREFIXES = (
    r"gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_(?:live|test)_|whsec_|xox[a-z]-|xapp-|npm_|pypi-|hf_|shp[a-z]{2}_|"
    r"dop_v1_|SG\.|AIza|ya29\.|AKIA|ASIA"
)
_PREFIXED = re.compile(rf"(?<![A-Za-z0-9])(?:{_PREFIXES})(?P<body>[\w.-]{{13,}}[^\W_])")
_CHECKSUM = re.compile(r"sha\d{1,3}-")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{20,}={0,2}")
_PATH_SEGMENT = re.compile(r"[A-Za-z0-9+_-]{20,}={0,2}")
_HEX = re.compile(r"(?i)(?:0x)?[0-9a-f]+")
_RUNS = re.compile(r"[0-9]+|[A-Z]?[a-z]+|[A-Z]+")


def tokens(text: str) -> Iterator[Span]:
    for word in _LONG_WORD.finditer(text):
        if word[0].islower() and not _UNLIKE_A_NAME.search(word[0]):
            continue
        position, end = word.span()
        may_be_random = not _CHECKSUM.match(word[0])
        for token in _PREFIXED.finditer(text, position, end):
            if _is_token(token["body"]):
                if may_be_random:
                    yield from _random_words(text, position, token.start())
                yield token.span()
                position = token.end()
        if may_be_random:
            yield from _random_words(text, position, end)


def could_be_a_key(value: str) -> bool:
    """A weaker test than `tokens` makes, for a value whose name already suggests a secret."""
    has_digit_after_letter = re.search(r"[^\W\d_]\d", value) is not None
    return len(value) >= 8 and " " not in value and len(_RUNS.findall(value)) >= 3 and has_digit_after_letter


def _is_token(body: str) -> bool:
    """`sk-learn-preprocessing` and `hf_hub_download_url` only begin like tokens."""
    return bool(re.search(r"[A-Za-z0-9]{16}", body) or re.search(r"\d.{0,40}\d", body[:200]) or not body.islower())


def _random_words(text: str, start: int, end: int) -> Iterator[Span]:
    """Base64 may hold slashes, and so may a path, of which only a random segment goes."""
    for word in _BASE64.finditer(text, start, end):
        is_path = word[0].startswith("/") and word[0].count("/") > 2
        if not is_path and _looks_random(word[0]):
            yield word.span()
        elif "/" in word[0]:
            yield from (part.span() for part in _PATH_SEGMENT.finditer(text, *word.span()) if _looks_random(part[0]))


def _looks_random(word: str) -> bool:
    """Identifiers change between digits, capitals and lower case every few words; keys do so every few characters.

    Hexadecimal is taken for a commit, a checksum or an id unless a name says otherwise.
    """
    parts = [part for part in re.split(r"[/_-]", word) if not _HEX.fullmatch(part)]
    runs = [run for part in parts if len(part) >= 8 for run in _RUNS.findall(part)]
    length = sum(map(len, runs))
    irregular = sum(run.isdigit() or run.isupper() for run in runs)
    return length >= 18 and length / len(runs) < 3 and irregular >= 4 and len(set(word)) >= 10
