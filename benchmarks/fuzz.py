"""Feeds each front end damaged copies of the models' own examples, and says where one crashes or stalls.

python -m benchmarks.fuzz [SECONDS FOR EACH LANGUAGE]
"""

import json
import random
import sys
import time
import traceback

from workers.flow.catalogue import load_catalogue
from workers.flow.ir import UnparsableError
from workers.flow.languages import FRONT_ENDS, load_language
from workers.flow.linker.hits import hits_in
from workers.flow.linker.project import Project
from workers.flow.summarise import summarise
from workers.flow.summary import Summary

_PUNCTUATION = b"(){}[]<>.,:;\"'=\n"
_SLOWEST = 5


def _damaged(code: bytes, chance: random.Random) -> bytes:
    data = bytearray(code)
    for _ in range(chance.randint(1, 4)):
        start, other = chance.randint(0, len(data)), chance.randint(0, len(data))
        inserted = chance.choice((b"", data[other : other + chance.choice((1, 8, 40))], [chance.choice(_PUNCTUATION)]))
        data[start : start + chance.choice((0, 1, 3, 12))] = inserted
    return bytes(data)


def faults_of(name: str, seconds: float) -> tuple[int, dict[str, bytes]]:
    """How many inputs were tried, and one input for each distinct fault."""
    language, catalogue, chance = load_language(name), load_catalogue(name), random.Random(0)
    seeds = [(one.file or language.example, code) for one in catalogue.examples for code in one.must_match]
    tried, faults, deadline = 0, {}, time.process_time() + seconds
    while (began := time.process_time()) < deadline:
        path, code = chance.choice(seeds)
        data, tried = _damaged(code.encode(), chance), tried + 1
        try:
            summary = Summary(*json.loads(json.dumps(summarise(path, data, language, catalogue))))
            hits_in(Project([summary], language, catalogue))
        except UnparsableError:
            pass
        except Exception as error:  # noqa: BLE001 - any other is what is looked for
            place = traceback.extract_tb(error.__traceback__)[-1]
            faults[f"{error!r} at {place.filename}:{place.lineno}"] = data
        if time.process_time() - began > _SLOWEST:
            faults["it stalls"] = data
    return tried, faults


def main() -> int:
    failed = False
    for name in FRONT_ENDS:
        tried, faults = faults_of(name, float(sys.argv[1]) if sys.argv[1:] else 30)
        print(f"{name}: {tried} inputs, {len(faults)} faults")
        for fault, data in faults.items():
            print(f"  {fault}: {data!r}")
        failed |= bool(faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
