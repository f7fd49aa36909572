"""LCOV trace files. Only line counts are read."""

import re

from sandbox.text import decode

_LINE = re.compile(r"DA:\s*(\d{1,9})\s*,\s*(-?\d[\d.e+]*)\s*(?:,.*)?")


def read_lcov(data: bytes) -> dict[str, dict[int, bool]]:
    """For each file, whether each of its measured lines ran. What is not whole LCOV raises ValueError."""
    files: dict[str, dict[int, bool]] = {}
    current = None
    for number, line in enumerate(map(str.strip, decode(data).splitlines()), 1):
        if line.startswith("SF:"):
            current = files.setdefault(line[3:].strip(), {})
        elif line == "end_of_record":
            current = None
        elif current is not None and (counted := _LINE.fullmatch(line)):
            current[int(counted[1])] = current.get(int(counted[1]), False) or float(counted[2]) > 0
        elif line.startswith("DA:") or not re.match(r"[A-Z]{2,5}:|#|$", line):
            raise ValueError(f"line {number} is not LCOV")
    if current is not None:
        raise ValueError("it ends in the middle of a record")
    return files
