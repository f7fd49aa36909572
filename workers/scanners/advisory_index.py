"""An archive of OSV records, indexed by package. Reading a whole one takes seconds, so the index is kept."""

import contextlib
import json
import os
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from workers.contract.records import digest
from workers.supply.osv_records import Record, name_key

_FORMAT = 1
_UNUSED_KEYS = ("details", "references", "credits")
# RuntimeError covers encrypted members, and unknown ways of compressing them.
_BAD_ARCHIVE = (OSError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
_DAMAGE = (*_BAD_ARCHIVE, ValueError, LookupError, TypeError, AttributeError)


class Lookup(NamedTuple):
    records: dict[str, list[Record]]
    """By `name_key`. Withdrawn ones are left out."""
    whole: int
    """How many records of the archive could be read."""
    damaged: int


def look_up(archive: Path, ecosystem: str, names: Iterable[str], tool_cache: Path) -> Lookup:
    keys = {name_key(ecosystem, name) for name in names}
    status = archive.stat()
    stamp = digest(status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    index = tool_cache / f"advisory-index-{_FORMAT}" / f"{digest(os.fspath(archive))}.sqlite"
    with contextlib.suppress(sqlite3.Error, ValueError), _opened(f"{index.absolute().as_uri()}?immutable=1") as kept:
        if kept.execute("SELECT stamp FROM archive").fetchone() == (stamp,):
            return _query(kept, keys)
    # SQLite keeps a database with no name in a file of its own, which it deletes.
    with _opened("") as fresh:
        _fill(fresh, archive, ecosystem, stamp)
        # A cache that cannot be written costs time, and nothing else.
        with contextlib.suppress(OSError, sqlite3.Error):
            _keep(fresh, index)
        return _query(fresh, keys)


def _opened(uri: str) -> "contextlib.closing[sqlite3.Connection]":
    return contextlib.closing(sqlite3.connect(uri, uri=True))


def _keep(connection: sqlite3.Connection, index: Path) -> None:
    index.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=index.parent) as scratch:
        draft = Path(scratch, index.name).absolute()
        with _opened(draft.as_uri()) as copy:
            connection.backup(copy)
        draft.replace(index)


def _query(connection: sqlite3.Connection, keys: Iterable[str]) -> Lookup:
    query = "SELECT record FROM records WHERE name = ?"
    records = {key: [json.loads(row[0]) for row in connection.execute(query, (key,))] for key in keys}
    return Lookup(records, *connection.execute("SELECT whole, damaged FROM archive").fetchone())


def _fill(connection: sqlite3.Connection, archive: Path, ecosystem: str, stamp: str) -> None:
    whole = damaged = 0

    def rows(opened: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
        nonlocal whole, damaged
        for member in opened.infolist():
            # macOS adds a hidden twin of each file to the archives that it makes.
            if member.filename.endswith(".json") and not member.filename.startswith("__MACOSX/"):
                try:
                    yield from _rows(opened.read(member), ecosystem)
                    whole += 1
                except _DAMAGE:
                    damaged += 1

    connection.executescript("CREATE TABLE records (name, record); CREATE TABLE archive (stamp, whole, damaged);")
    try:
        with zipfile.ZipFile(archive) as opened:
            connection.executemany("INSERT INTO records VALUES (?, ?)", rows(opened))
    except _DAMAGE:
        damaged += 1
    connection.execute("INSERT INTO archive VALUES (?, ?, ?)", (stamp, whole, damaged))
    connection.execute("CREATE INDEX by_name ON records (name)")
    connection.commit()


def _rows(content: bytes, ecosystem: str) -> list[tuple[str, str]]:
    record = json.loads(content)
    if not isinstance(record["id"], str):
        raise TypeError("the record has no id")
    if record.get("withdrawn"):
        return []
    names = {name_key(ecosystem, each["package"]["name"]) for each in record.get("affected") or () if "package" in each}
    for key in _UNUSED_KEYS:
        record.pop(key, None)
    text = json.dumps(record)
    return [(name.encode(errors="replace").decode(), text) for name in names]
