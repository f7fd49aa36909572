"""LCOV trace files. Only line counts are read."""

import re

from sandbox.base.text import decode

_LINE_COUNT = re.compile(r"DA:\s*(\d{1,9})\s*,\s*(-?\d[\d.e+]*)\s*(?:,.*)?")
_OTHER_RECORD_OR_COMMENT = re.compile(r"[A-Z]{2,5}:|#|$")


def read_lcov(data: bytes) -> dict[str, dict[int, bool]]:
    """For each file, whether each of its measured lines ran. What is not whole LCOV raises ValueError."""
    files: dict[str, dict[int, bool]] = {}
    current = None
    for number, line in enumerate(map(str.strip, decode(data).splitlines()), 1):
        if line.startswith("SF:"):
            current = files.setdefault(line[3:].strip(), {})
        elif line == "end_of_record":
            current = None
        elif current is not None and (counted := _LINE_COUNT.fullmatch(line)):
            source_line, hits = int(counted[1]), float(counted[2])
            current[source_line] = current.get(source_line, False) or hits > 0
        elif line.startswith("DA:") or not _OTHER_RECORD_OR_COMMENT.match(line):
            raise ValueError(f"line {number} is not LCOV")
    if current is not None:
        raise ValueError("it ends in the middle of a record")
    return files
