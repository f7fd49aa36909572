"""Splits a surface into shards of bounded size. Nothing is dropped: a long file, or line, runs on in the next one."""

from collections.abc import Iterable, Iterator

from attrs import frozen

from orchestrator.panel.patches import Patch
from sandbox.text import printable

_LEAST_ROOM = 80
"""For a piece's text, however little the limit leaves beside a long file name."""


@frozen
class Shard:
    files: tuple[str, ...]
    text: str


def shards_of(patches: Iterable[Patch], limit: int) -> list[Shard]:
    """At least one. `limit` is in bytes of UTF-8."""
    groups, room = [list[tuple[str, bytes]]()], limit
    for patch in patches:
        for piece in _pieces(patch, limit):
            if len(piece) > room and groups[-1]:
                groups.append([])
                room = limit
            groups[-1].append((patch.path, piece))
            room -= len(piece)
    return [Shard(tuple(dict(group)), b"".join(piece for _, piece in group).decode()) for group in groups]


def _pieces(patch: Patch, limit: int) -> Iterator[bytes]:
    shown = Patch(path=patch.path, body=printable(patch.body, multiline=True), whole=patch.whole)
    whole = (patch.heading() + shown.body + "\n" * (shown.body[-1:] not in ("", "\n"))).encode()
    if len(whole) <= limit:
        yield whole
        return
    room = max(limit - len(patch.heading(f"continued at line {10**9}").encode()), _LEAST_ROOM)
    heading, body = patch.heading(), bytearray()
    for number, line in shown.numbered():
        for part in _parts(line.encode(), room - 1):
            if len(body) + len(part) >= room:
                yield heading.encode() + body
                heading, body = patch.heading(f"continued at line {number}"), bytearray()
            body += part + b"\n"
    yield heading.encode() + body


def _parts(line: bytes, size: int) -> Iterator[bytes]:
    start = 0
    while len(line) - start > size:
        part = line[start : start + size].decode(errors="ignore").encode()
        yield part
        start += len(part)
    yield line[start:]
