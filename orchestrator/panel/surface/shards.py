"""Splits a surface into shards of bounded size. Nothing is dropped: a long file, or line, runs on in the next one."""

from collections.abc import Iterable, Iterator

from attrs import evolve, frozen

from orchestrator.panel.surface.patches import Patch
from orchestrator.review.prompts import numbered_line
from sandbox.base.text import printable

_LEAST_ROOM = 80
"""Bytes for a piece's text, however few the limit leaves beside a long file name."""
_SUMMARISED = "a lock file, summarised; the file itself is in your working folder"
_WIDEST_LINE_NUMBER = 10**9


@frozen
class Shard:
    files: tuple[str, ...]
    text: str


def shards_of(patches: Iterable[Patch], limit: int, *, plain: bool = False) -> list[Shard]:
    """At least one. `limit` is in bytes of UTF-8. `plain` ones have no line numbers, and no summaries."""
    shards = []
    files: dict[str, None] = {}
    text = bytearray()
    for patch in patches:
        for piece in _pieces(patch, limit, plain=plain):
            if text and len(text) + len(piece) > limit:
                shards.append(Shard(tuple(files), text.decode()))
                files, text = {}, bytearray()
            files[patch.path] = None
            text += piece
    return [*shards, Shard(tuple(files), text.decode())]


def _lines(patch: Patch, *, plain: bool) -> Iterator[tuple[int, str]]:
    """A line that the change removes has no number, and neither has the header of a hunk."""
    for number, line in patch.numbered():
        if plain or (not patch.whole and line.startswith(("@@", "\\"))):
            yield number, line
        else:
            yield number, numbered_line(number if patch.whole or not line.startswith("-") else None, line)


def _pieces(patch: Patch, limit: int, *, plain: bool) -> Iterator[bytes]:
    """The patch, whole if it fits, and otherwise in pieces that each have a heading."""
    if patch.summary and not plain:
        patch, plain = evolve(patch, body=patch.summary, whole=True, remarks=(*patch.remarks, _SUMMARISED)), True
    lines = list(_lines(evolve(patch, body=printable(patch.body, multiline=True)), plain=plain))
    whole = (patch.heading() + "".join(f"{line}\n" for _, line in lines)).encode()
    if len(whole) <= limit:
        yield whole
        return
    room = max(limit - len(_continuation(patch, _WIDEST_LINE_NUMBER)), _LEAST_ROOM)
    heading, body = patch.heading().encode(), bytearray()
    for number, line in lines:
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
