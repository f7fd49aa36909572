"""Our readers of manifests and lock files, and the bill of materials that is made of what they say."""

import json
import random
import re
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.fuzz.mutations import spoiled
from benchmarks.fuzz.trial import Files, MisreadError, Trial, evenly
from sandbox.base.text import decode
from workers.contract.records import converter, to_json
from workers.supply.bill import read_bill
from workers.supply.cyclonedx_in import from_cyclonedx
from workers.supply.cyclonedx_out import to_cyclonedx
from workers.supply.declared import declared_names
from workers.supply.model import Bill
from workers.supply.names import ecosystem_of, format_of, is_read_by_us


def trials(files: Files, chance: random.Random) -> Iterator[Trial]:
    """Each is read with the sound files of its ecosystem that lie beside it."""
    readable = {path: data for path, data in files.items() if is_read_by_us(path)}
    for path, sound in evenly(readable, format_of, chance):
        folder, data = path.rpartition("/")[0], spoiled(path, sound, chance)
        beside = {
            other: text
            for other, text in readable.items()
            if other.rpartition("/")[0] == folder and ecosystem_of(other) == ecosystem_of(path)
        }
        yield Trial(path, data, partial(_check, beside, path, data))


def _bill_of(files: Files) -> Bill:
    with tempfile.TemporaryDirectory() as folder:
        for path, data in files.items():
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_bytes(data)
        return read_bill(Path(folder), sorted(files))


def _check(sound: Files, path: str, data: bytes) -> None:
    declared_names(path, decode(data))
    bill = _bill_of(sound | {path: data})
    if converter.structure(json.loads(to_json(bill)), Bill) != bill:
        raise MisreadError(f"a value of the wrong type gets through from a {format_of(path)}")
    from_cyclonedx(json.loads(json.dumps(to_cyclonedx(bill, ["orchestrate"]))))
    is_mentioned = any(each.file == path for each in (*bill.packages, *bill.omitted))
    if not is_mentioned and any(word in path.rpartition("/")[2] for word in ("lock", "shrinkwrap")):
        code = re.sub(r"(?m)^\s*#.*", "", decode(data))
        lost = [one for one in _bill_of(sound).packages if one.file == path and str(one.version) in code]
        if len(lost) > 1:
            raise MisreadError(f"a {format_of(path)} that still lists versions is silently read as empty")
