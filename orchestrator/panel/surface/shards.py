"""Splits a surface into shards of bounded size. Nothing is dropped: a long file, or line, runs on in the next one."""

from collections.abc import Iterable, Iterator

from attrs import evolve, frozen

from orchestrator.panel.surface.patches import Patch
from sandbox.base.text import printable

_LEAST_ROOM = 80
"""Bytes for a piece's text, however few the limit leaves beside a long file name."""
_WIDEST_LINE_NUMBER = 10**9


@frozen
class Shard:
    files: tuple[str, ...]
    text: str


def shards_of(patches: Iterable[Patch], limit: int) -> list[Shard]:
    """At least one. `limit` is in bytes of UTF-8."""
    shards = []
    files: dict[str, None] = {}
    text = bytearray()
    for patch in patches:
        for piece in _pieces(patch, limit):
            if text and len(text) + len(piece) > limit:
                shards.append(Shard(tuple(files), text.decode()))
                files, text = {}, bytearray()
            files[patch.path] = None
            text += piece
    return [*shards, Shard(tuple(files), text.decode())]


def _pieces(patch: Patch, limit: int) -> Iterator[bytes]:
    """The patch, whole if it fits, and otherwise in pieces that each have a heading."""
    patch = evolve(patch, body=printable(patch.body, multiline=True))
    whole = ((patch.heading() + patch.body).removesuffix("\n") + "\n").encode()
    if len(whole) <= limit:
        yield whole
        return
    room = max(limit - len(_continuation(patch, _WIDEST_LINE_NUMBER)), _LEAST_ROOM)
    heading, body = patch.heading().encode(), bytearray()
    for number, line in patch.numbered():
        for part in _parts(line.encode(), room - len(b"\n")):
            if len(body) + len(part) >= room:
                yield heading + body
                heading, body = _continuation(patch, number), bytearray()
            body += part + b"\n"
    yield heading + body


def _continuation(patch: Patch, line: int) -> bytes:
    return patch.heading(f"continued at line {line}").encode()


def _parts(line: bytes, size: int) -> Iterator[bytes]:
    """Parts of at most `size` bytes, cut between characters."""
    start = 0
    while len(line) - start > size:
        part = line[start : start + size].decode(errors="ignore").encode()
        yield part
        start += len(part)
    yield line[start:]
