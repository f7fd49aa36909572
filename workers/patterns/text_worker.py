"""Searches the files named in a JSON list on stdin, relative to the working folder, and prints an outcome."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path

from workers.contract.finding import Finding
from workers.contract.outcome import Omission, Outcome
from workers.contract.records import to_json
from workers.patterns.own_code import read_own_code
from workers.patterns.text import main_pack


def search_files(root: Path, paths: Iterable[str]) -> Outcome:
    findings: list[Finding] = []
    omitted = []
    for path in paths:
        text = read_own_code(root, path)
        if isinstance(text, Omission):
            omitted.append(text)
        else:
            findings += main_pack().search(path, text)
    return Outcome(findings=tuple(findings), omitted=tuple(omitted))


if __name__ == "__main__":
    print(to_json(search_files(Path(), json.load(sys.stdin))))
